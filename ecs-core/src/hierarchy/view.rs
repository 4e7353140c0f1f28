//! Reading the hierarchy.

use std::iter::successors;

use super::Links;
use crate::component::{Disabled, Prefab};
use crate::entity::Entity;
use crate::query::{Allow, Query, Run, TableColumns};
use crate::simd::Repeat;
use crate::system::{
    Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, derived_param, repeated_param,
};
use crate::world::World;

pub(super) type HiddenToo = (Allow<Disabled>, Allow<Prefab>);
type LinkQuery<'w> = Query<'w, &'static Links, HiddenToo>;

/// Finds parents, children and subtrees. Take it as a parameter of any system, or from [`World::hierarchy`].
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
pub struct Hierarchy<'w>(LinkQuery<'w>);

impl<'w> Hierarchy<'w> {
    #[inline]
    fn links(&self, entity: Entity) -> Links {
        self.0.get(entity).copied().unwrap_or_default()
    }

    /// The entity's parent.
    #[inline]
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        self.links(entity).parent
    }

    /// The entity's children, in their order.
    pub fn children(&self, entity: Entity) -> impl DoubleEndedIterator<Item = Entity> + ExactSizeIterator + use<'w> {
        Children { hierarchy: self.clone(), rest: self.links(entity) }
    }

    /// The entity's parent, then that one's, and so on up to the root.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> + use<'w> {
        let hierarchy = self.clone();
        successors(self.parent(entity), move |&ancestor| hierarchy.parent(ancestor))
    }

    /// `top` and its descendants, each before its children, and siblings in their order: the order to draw them in.
    pub fn depth_first(&self, top: Entity) -> impl Iterator<Item = Entity> + use<'w> {
        let hierarchy = self.clone();
        successors(Some(top), move |&entity| hierarchy.following(entity, top))
    }

    fn following(&self, mut entity: Entity, top: Entity) -> Option<Entity> {
        let mut links = self.links(entity);
        if links.first_child.is_some() {
            return links.first_child;
        }
        while entity != top {
            if links.next.is_some() {
                return links.next;
            }
            entity = links.parent?;
            links = self.links(entity);
        }
        None
    }
}

struct Children<'w> {
    hierarchy: Hierarchy<'w>,
    /// The ends and the number of those that are still to come.
    rest: Links,
}

impl Iterator for Children<'_> {
    type Item = Entity;

    #[inline]
    fn next(&mut self) -> Option<Entity> {
        self.rest.child_count = self.rest.child_count.checked_sub(1)?;
        self.rest.first_child.inspect(|&child| self.rest.first_child = self.hierarchy.links(child).next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.rest.child_count as usize, Some(self.rest.child_count as usize))
    }
}

impl DoubleEndedIterator for Children<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Entity> {
        self.rest.child_count = self.rest.child_count.checked_sub(1)?;
        self.rest.last_child.inspect(|&child| self.rest.last_child = self.hierarchy.links(child).previous)
    }
}

impl ExactSizeIterator for Children<'_> {}

impl World {
    /// The parents and children of this world's entities.
    pub fn hierarchy(&self) -> Hierarchy<'_> {
        Hierarchy(self.query_filtered())
    }
}

derived_param!(read_only [] Hierarchy<'_> => Hierarchy<'w>, |query: LinkQuery<'static>| Ok(Hierarchy(query)));

repeated_param!([] Hierarchy<'_>);
