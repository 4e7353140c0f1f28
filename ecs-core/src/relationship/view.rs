//! Reading the links of one kind, both ways.

use std::any::type_name;
use std::fmt;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::Sources;
use crate::component::{Disabled, Prefab, Relationship, ToOne};
use crate::entity::Entity;
use crate::query::{Allow, Query, Run, TableColumns};
use crate::simd::Repeat;
use crate::system::{
    Abort, Context, Params, ReadOnlySystemParam, RowParam, SystemParam, derived_param, repeated_param,
};
use crate::world::World;

pub(crate) type HiddenToo = (Allow<Disabled>, Allow<Prefab>);
type Holders<'w, R> = Query<'w, Option<&'static <R as Relationship>::Holder>, HiddenToo>;
type Indexes<'w, R> = Query<'w, Option<&'static Sources<R>>, HiddenToo>;

/// Follows the links of the kind `R` in either direction. Take it as a parameter of any system, or from
/// [`World::relations`].
///
/// It sees disabled entities and prefabs too. A dead entity has no links.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::relationship::Relations;
///
/// #[derive(Component)] #[relationship] struct CarriedBy(Entity);
/// #[derive(Component)] struct Weight(u32);
/// #[derive(Component)] struct Load(u32);
///
/// #[system(for_each)]
/// fn weigh(carrier: Entity, load: &mut Load, carried: Relations<CarriedBy>, weights: Query<&Weight>) {
///     load.0 = carried.sources(carrier).filter_map(|item| weights.get(item)).map(|weight| weight.0).sum();
/// }
///
/// let mut world = World::new();
/// let mule = world.spawn(Load(0));
/// world.spawn_batch([20, 30].map(|weight| (Weight(weight), CarriedBy(mule))));
/// world.run_system(weigh)?;
/// assert_eq!(world.get::<Load>(mule).unwrap().0, 50);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Relations<'w, R: Relationship> {
    holders: Holders<'w, R>,
    indexes: Indexes<'w, R>,
}

impl<'w, R: Relationship> Relations<'w, R> {
    /// The entities that link to `target`, in the order of linking.
    #[inline]
    pub fn sources(&self, target: Entity) -> impl DoubleEndedIterator<Item = Entity> + ExactSizeIterator + use<'w, R> {
        Sources::iter(self.indexes.get(target).flatten())
    }

    /// The entities that `source` links to, in the order of linking.
    #[inline]
    pub fn targets(&self, source: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        self.holders.get(source).flatten().into_iter().flat_map(R::__targets)
    }

    /// The entity that `source` links to.
    #[inline]
    pub fn target(&self, source: Entity) -> Option<Entity>
    where
        R: ToOne,
    {
        self.holders.get(source).flatten().map(R::target)
    }

    /// The targets of `source`, then theirs, depth first. Each comes once, and `source` itself never.
    pub fn ancestors(&self, source: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        let relations = self.clone();
        walk::<R, _>(source, move |entity| relations.targets(entity)).skip(1)
    }

    /// `top`, then its sources in their order, each followed by its own. Each comes once.
    pub fn depth_first(&self, top: Entity) -> impl Iterator<Item = Entity> + use<'w, R> {
        let relations = self.clone();
        walk::<R, _>(top, move |entity| relations.sources(entity))
    }
}

/// Depth first, without recursion, and lazily, so that its first steps are cheap at any degree.
fn walk<R: Relationship, I: Iterator<Item = Entity>>(
    start: Entity,
    step: impl Fn(Entity) -> I,
) -> impl Iterator<Item = Entity> {
    let (mut path, mut seen) = (SmallVec::<[I; 4]>::new(), HashSet::new());
    // In a forest there is one way to each entity.
    let mut is_new = move |entity| (R::IS_TO_ONE && R::IS_ACYCLIC) || seen.insert(entity);
    is_new(start);
    std::iter::successors(Some(start), move |&latest| {
        // A chain then needs no memory.
        if path.last().is_some_and(|rest| rest.size_hint().1 == Some(0)) {
            path.pop();
        }
        path.push(step(latest));
        loop {
            match path.last_mut()?.find(|&entity| is_new(entity)) {
                None => drop(path.pop()),
                found => return found,
            }
        }
    })
}

impl<R: Relationship> Clone for Relations<'_, R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { holders: self.holders.clone(), indexes: self.indexes.clone() }
    }
}

impl<R: Relationship> fmt::Debug for Relations<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Relations<{}>", type_name::<R>())
    }
}

impl World {
    /// The links of the kind `R` between this world's entities.
    #[track_caller]
    pub fn relations<R: Relationship>(&self) -> Relations<'_, R> {
        Relations { holders: self.query_filtered(), indexes: self.query_filtered() }
    }
}

derived_param!(read_only [R: Relationship] Relations<'_, R> => Relations<'w, R>,
    |queries: (Holders<'static, R>, Indexes<'static, R>)| Ok(Relations { holders: queries.0, indexes: queries.1 }));
repeated_param!([R: Relationship] Relations<'_, R>);
