//! The term and the filter that look at the target of a link. Each has a query of its own, inside the one that it is in.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;

use super::values::Values;
use super::view::EntityFinder;
use super::{
    Description, FilterExpr, QueryBuilder, QueryData, QueryFilter, QueryState, ReadOnlyQueryData, TableColumns,
};
use crate::component::{ComponentInfo, Relationship, ToOne, assert_not_split};
use crate::entity::{Entity, Location};
use crate::simd::Rows;
use crate::storage::{Storage, Version};
use crate::util::index::index_type;

index_type! {
    /// A query's place among those for the targets of another.
    pub(super) TargetQuery
}

/// Query data that follows the link `R`, and reads `D` on its target if that passes the filter `F`.
///
/// The query then matches the entities that have an `R`, or all if the term is in an `Option`. It cannot write what it
/// reads on targets, unless its filter and `F` keep the two apart.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::relationship::Target;
///
/// #[derive(Component)] #[relationship] struct Chases(Entity);
/// #[derive(Component)] struct Position(f32);
/// #[derive(Component)] struct Velocity(f32);
///
/// #[system(for_each)]
/// fn chase(position: &Position, velocity: &mut Velocity, prey: Target<Chases, &Position>) {
///     velocity.0 = prey.get().map_or(0.0, |there| there.0 - position.0);
/// }
///
/// let mut world = World::new();
/// let hare = world.spawn(Position(5.0));
/// let fox = world.spawn((Position(1.0), Velocity(0.0), Chases(hare)));
/// world.run_system(chase)?;
/// assert_eq!(world.get::<Velocity>(fox).unwrap().0, 4.0);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Target<'w, R, D: ReadOnlyQueryData, F = ()> {
    entity: Entity,
    data: Option<D::Item<'w>>,
    types: PhantomData<fn() -> (R, F)>,
}

impl<'w, R, D: ReadOnlyQueryData, F> Target<'w, R, D, F> {
    /// Makes one, to call a system's body in a test.
    #[inline(always)]
    pub fn new(entity: Entity, data: Option<D::Item<'w>>) -> Self {
        Self { entity, data, types: PhantomData }
    }

    /// The target.
    #[inline(always)]
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The target's data, unless `Query<D, F>` would not match it.
    #[inline(always)]
    pub fn get(&self) -> Option<D::Item<'w>>
    where
        D::Item<'w>: Clone,
    {
        self.data.clone()
    }

    /// Like [`get`](Self::get), for data that is not `Clone`.
    #[inline(always)]
    pub fn into_inner(self) -> Option<D::Item<'w>> {
        self.data
    }
}

impl<'w, R, D: ReadOnlyQueryData<Item<'w>: Clone>, F> Clone for Target<'w, R, D, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self::new(self.entity, self.get())
    }
}

impl<'w, R, D: ReadOnlyQueryData<Item<'w>: fmt::Debug>, F> fmt::Debug for Target<'w, R, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.entity).field(&self.data).finish()
    }
}

pub struct TargetRows<'w, R, Item> {
    links: Values<R>,
    first: usize,
    finder: EntityFinder<'w>,
    item: PhantomData<fn() -> Item>,
}

impl<'w, R: ToOne, Item> TargetRows<'w, R, Item> {
    /// # Safety
    /// The row exists. The query may read its `R`, and the finder is of a query for `D`, whose access is part of ours.
    #[inline(always)]
    unsafe fn follow<D: ReadOnlyQueryData, F>(&self, index: usize) -> Option<Target<'w, R, D, F>> {
        // SAFETY: as the caller promises, and `D` only reads.
        unsafe {
            let target = self.links.at(self.first + index)?.as_ref().target();
            let found = self.finder.find(target, D::WIDTH, None, Version::NEVER);
            Some(Target::new(target, found.map(|(mut columns, row)| D::rows(D::locate(&mut columns), row, 1).row(0))))
        }
    }
}

/// Implements `QueryData` for `$term`, which reads the link as `$link` and makes its item of what `follow` gives.
macro_rules! target_term {
    ($term:ty => $item:ty, $link:ty, |$followed:ident| $make:expr) => {
        impl<'w, R: ToOne, D: ReadOnlyQueryData, F> Rows for TargetRows<'w, R, $item> {
            type Item = $item;
            type Stage = ();

            #[inline(always)]
            unsafe fn row(&mut self, index: usize) -> Self::Item {
                // SAFETY: the row matches this term, whose `rows` made these.
                unsafe {
                    let $followed = self.follow(index);
                    $make
                }
            }
        }

        // SAFETY: one term, which is read, and one query for targets, which only reads.
        unsafe impl<R: ToOne, D: ReadOnlyQueryData, F: QueryFilter> QueryData for $term {
            type Item<'w> = $item;
            type Ref<'w: 's, 's> = $item;
            type Slices<'w> = ();
            type Rows<'w> = TargetRows<'w, R, $item>;
            // The finder is good for as long as the access to the rows.
            type Pointers = (Values<R>, EntityFinder<'static>);
            const WIDTH: usize = 1;

            fn describe(builder: &mut QueryBuilder) {
                assert_not_split::<R>();
                <$link>::describe(builder);
                builder.targets.push(Description::of::<D, F>().into());
            }

            #[inline(always)]
            unsafe fn locate(columns: &mut TableColumns<'_>) -> Self::Pointers {
                let (query, storage, since) = columns.next_target();
                // SAFETY: our term is next. The query is current, and it and the storage outlive the use of pointers.
                unsafe {
                    let finder = EntityFinder::new(&*std::ptr::from_ref(query), &*std::ptr::from_ref(storage), since);
                    (<$link>::locate(columns), finder)
                }
            }

            #[inline(always)]
            unsafe fn rows<'w>((links, finder): Self::Pointers, first: usize, _: usize) -> Self::Rows<'w> {
                TargetRows { links, first, finder, item: PhantomData }
            }

            unsafe fn slices<'w>(_: Self::Pointers, _: usize, _: usize) -> Self::Slices<'w> {
                const {
                    panic!(
                        "the targets of links do not lie side by side, so there is no slice of them: loop over the rows"
                    )
                }
            }

            #[inline(always)]
            unsafe fn read<'w: 's, 's>(pointers: Self::Pointers, row: usize) -> Self::Ref<'w, 's> {
                // SAFETY: as the caller promises.
                unsafe { Self::rows(pointers, row, 1).row(0) }
            }
        }

        // SAFETY: it only reads.
        unsafe impl<R: ToOne, D: ReadOnlyQueryData, F: QueryFilter> ReadOnlyQueryData for $term {}
    };
}

target_term!(Target<'_, R, D, F> => Target<'w, R, D, F>, &R, |followed| followed.unwrap_unchecked());
target_term!(Option<Target<'_, R, D, F>> => Option<Target<'w, R, D, F>>, Option<&R>, |followed| followed);

/// The entity has a link `R` to a target that passes the filter `F`. Of many links, one is enough.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::relationship::TargetMatches;
///
/// #[derive(Component)] #[relationship] struct OwnedBy(Entity);
/// #[derive(Component)] struct Player;
///
/// let mut world = World::new();
/// let owners = [world.spawn(Player), world.spawn(())];
/// let [sword, _] = owners.map(|owner| world.spawn(OwnedBy(owner)));
/// assert_eq!(world.query_filtered::<Entity, TargetMatches<OwnedBy, With<Player>>>().single()?, sword);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Debug)]
pub struct TargetMatches<R, F>(PhantomData<(R, F)>);

impl<R: Relationship, F: QueryFilter> QueryFilter for TargetMatches<R, F> {
    const TESTS_ROWS: bool = true;

    fn condition(builder: &mut QueryBuilder) -> FilterExpr {
        let (holder, query) = (ComponentInfo::of::<R::Holder>(), TargetQuery::new(builder.targets.len()));
        builder.targets.push(Description::of::<(), F>().into());
        let filter = TargetFilter { holder, query, any_target: any_target::<R> };
        FilterExpr::All(vec![FilterExpr::On(holder), FilterExpr::Target(Box::new(filter))])
    }
}

/// A [`TargetMatches`], for code that does not know its types.
#[derive(Clone, Copy, Debug)]
pub struct TargetFilter {
    pub(super) holder: &'static ComponentInfo,
    pub(super) query: TargetQuery,
    any_target: unsafe fn(&Storage, Location, &dyn Fn(Entity) -> bool) -> bool,
}

impl TargetFilter {
    /// `state` is the current one of the query that has this filter, and the caller has its access.
    pub(super) fn passes(&self, state: &QueryState, storage: &Storage, since: Version, at: Location) -> bool {
        // SAFETY: the query for targets is as current as its owner, whose access covers it and the links.
        unsafe {
            let finder = EntityFinder::new(&state.targets[self.query.get()], storage, since);
            (self.any_target)(storage, at, &|target| finder.find(target, 0, None, Version::NEVER).is_some())
        }
    }
}

/// # Safety
/// Nobody is writing the links of the entity in that row.
unsafe fn any_target<R: Relationship>(storage: &Storage, at: Location, accept: &dyn Fn(Entity) -> bool) -> bool {
    let entity = storage.tables()[at.table].entities()[at.row.get()];
    let cell = storage.cell(entity, at, ComponentInfo::of::<R::Holder>());
    // SAFETY: as the caller promises.
    cell.is_some_and(|cell| R::__targets(unsafe { &*cell.value() }).any(accept))
}
