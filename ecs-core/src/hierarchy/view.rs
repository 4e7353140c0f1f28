//! Reading the hierarchy.

use super::Parent;
use crate::entity::Entity;
use crate::query::{Run, TableColumns};
use crate::relationship::Relations;
use crate::simd::Repeat;
use crate::system::{
    Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, derived_param, repeated_param,
};
use crate::world::World;

/// The [`Relations`] of [`Parent`], in the words of a family. Take it as a parameter of any system, or from
/// [`World::hierarchy`].
///
/// It sees disabled entities and prefabs too. A dead entity has no parent and no children.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Window;
/// #[derive(Resource)] struct DrawOrder(Vec<Entity>);
///
/// #[system]
/// fn order(windows: Query<Entity, With<Window>>, hierarchy: Hierarchy, mut order: ResMut<DrawOrder>) {
///     order.0 = windows.iter().flat_map(|window| hierarchy.depth_first(window)).collect();
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Hierarchy<'w>(Relations<'w, Parent>);

impl<'w> Hierarchy<'w> {
    /// The entity's parent.
    #[inline]
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        self.0.target(entity)
    }

    /// The entity's children, in their order.
    #[inline]
    pub fn children(&self, entity: Entity) -> impl DoubleEndedIterator<Item = Entity> + ExactSizeIterator + use<'w> {
        self.0.sources(entity)
    }

    /// The entity's parent, then that one's, and so on up to the root.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + use<'w> {
        self.0.ancestors(entity)
    }

    /// `top` and its descendants, each before its children, and siblings in their order: the order to draw them in.
    pub fn depth_first(&self, top: Entity) -> impl Iterator<Item = Entity> + use<'w> {
        self.0.depth_first(top)
    }
}

impl World {
    /// The parents and children of this world's entities.
    #[track_caller]
    pub fn hierarchy(&self) -> Hierarchy<'_> {
        Hierarchy(self.relations())
    }
}

derived_param!(read_only [] Hierarchy<'_> => Hierarchy<'w>, |relations: Relations<'static, Parent>| Ok(Hierarchy(relations)));
repeated_param!([] Hierarchy<'_>);
