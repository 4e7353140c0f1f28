//! [`Query`], the typed view of a world's entities.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::slice;
use std::sync::Arc;

use super::iter::RowCursor;
use super::narrowed::Narrowed;
use super::state::{ActiveTable, MatchIndex, TermColumn};
use super::{
    Description, Piece, QueryData, QueryFilter, QueryIter, QueryIterMut, QuerySlices, QueryState, ReadOnlyQueryData,
    RowScope, Run, RunCursor, RunList, StampRows, TableColumns,
};
use crate::component::{ComponentInfo, SharedComponent, probe};
use crate::entity::{Entity, Location, Locator};
use crate::error::{Error, ErrorKind, Result};
use crate::jobs::{LoopCosts, Workers};
use crate::simd::{Loop, Rows};
use crate::storage::{Address, Grant, Storage, Version, timeline};
use crate::util::{inlined, some};

/// The entities that have the data `D` and pass the filter `F`.
///
/// Entities come table by table, in the order in which the tables were made. The order is the same on every run.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Health(u32);
/// #[derive(Component)] struct Shielded;
///
/// #[system]
/// fn burn(mut victims: Query<&mut Health, Without<Shielded>>) {
///     for health in &mut victims {
///         health.0 -= 1;
///     }
/// }
///
/// let mut world = World::new();
/// world.spawn(Health(10));
/// world.run_system(burn)?;
/// assert_eq!(world.query::<&Health>().single()?.0, 9);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Query<'w, D, F = ()> {
    pub(super) state: &'w QueryState,
    pub(super) grant: Grant<'w>,
    pub(super) narrowed: Narrowed,
    finder: EntityFinder<'w>,
    types: PhantomData<fn() -> (D, F)>,
}

/// All that the usual look-up needs, by value, so that a loop of look-ups keeps it in registers.
#[derive(Clone, Copy)]
pub struct EntityFinder<'w> {
    scope: RowScope<'w>,
    locator: Locator<'w>,
    /// Empty if being in a matched table is not enough. It lets a look-up reach its first term with one load.
    first_values: &'w [Option<Address>],
    by_table: &'w [MatchIndex],
    places: &'w [TermColumn],
}

impl<'w> EntityFinder<'w> {
    /// # Safety
    /// `state` looks entities up, and is current for the storage. For `'w` the caller has the access of its filter.
    #[inline(always)]
    pub(super) unsafe fn new(state: &'w QueryState, storage: &'w Storage, since: Version) -> Self {
        let (by_table, first_values) = state.by_table();
        let first_values = if state.is_dense() { first_values } else { &[] };
        let scope = RowScope { state, storage, since };
        Self { scope, locator: storage.locator(), first_values, by_table, places: state.places() }
    }

    /// `width` is the number of the query's terms, and `now` what writes are stamped with.
    #[inline(always)]
    pub(super) fn find(
        &self,
        entity: Entity,
        width: usize,
        narrowed: Option<&Arc<[ActiveTable]>>,
        now: Version,
    ) -> Option<(TableColumns<'w>, usize)> {
        let at = some!(self.locator.locate(entity));
        // The choice is the same for each look-up, so a loop of them gets a version without the call.
        #[expect(clippy::comparison_to_empty, reason = "`is_empty` is a call in a debug build")]
        let first = some!(if let [] = self.first_values {
            let RowScope { state, storage, since } = self.scope;
            find_by_tests(state, narrowed.map(|list| &**list), storage, since, at)
        } else {
            // SAFETY: a living entity's table exists, and a current state has an entry for each table.
            unsafe { *self.first_values.as_ptr().add(at.table.get()) }
        });
        // SAFETY: the table matches, so it exists and the query has an entry for it.
        let (table, matched) = unsafe {
            let tables = self.scope.storage.tables().as_slice();
            (&*tables.as_ptr().add(at.table.get()), *self.by_table.as_ptr().add(at.table.get()))
        };
        let mut columns = TableColumns::new(self.scope, self.places, matched, width, table, now);
        columns.start_at(first);
        Some((columns, at.row.get()))
    }
}

// `F` has no bound here, so that a wrong filter gets one error, and not another for each use of the query.
impl<'w, D: QueryData, F> Query<'w, D, F> {
    /// # Safety
    /// `state` describes `D`, does not alias itself, and is current for the scope's storage. For `'w` the caller has
    /// the access that it declares.
    #[inline(always)]
    pub(crate) unsafe fn new(state: &'w QueryState, grant: Grant<'w>) -> Self {
        debug_assert!(state.is_current(grant.storage.tables()));
        grant.check(|| state.access_set());
        // SAFETY: as the caller promises.
        let finder = unsafe { EntityFinder::new(state, grant.storage, grant.since) };
        Self { state, grant, narrowed: Narrowed(None), finder, types: PhantomData }
    }

    /// Iterates for reading.
    #[inline]
    pub fn iter(&self) -> QueryIter<'w, '_, D> {
        QueryIter { cursor: self.row_cursor(self.narrowed.clone(), StampRows::Nothing), query: PhantomData }
    }

    /// Iterates for writing.
    #[inline]
    pub fn iter_mut(&mut self) -> QueryIterMut<'_, D> {
        self.reborrow().into_iter()
    }

    /// Iterates over runs of neighbouring entities that match, with a slice in place of each reference.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component, Clone, Debug, PartialEq)] struct Vertex(u16);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([Vertex(1), Vertex(2)]);
    ///
    /// let mut upload = Vec::new();
    /// for vertices in world.query::<&Vertex>().iter_slices() {
    ///     upload.extend_from_slice(vertices);
    /// }
    /// assert_eq!(upload, [Vertex(1), Vertex(2)]);
    /// ```
    #[inline]
    pub fn iter_slices(&self) -> QuerySlices<'w, D>
    where
        D: ReadOnlyQueryData,
    {
        QuerySlices(self.row_cursor(self.narrowed.clone(), StampRows::Run))
    }

    /// Like [`iter_slices`](Self::iter_slices), for a query that writes.
    #[inline]
    pub fn iter_slices_mut(&mut self) -> QuerySlices<'_, D> {
        QuerySlices(self.row_cursor(self.narrowed.clone(), StampRows::Run))
    }

    /// Reads one entity, if it is alive and matches.
    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<D::Ref<'w, '_>> {
        let (mut columns, row) = some!(self.find(entity));
        // SAFETY: the row matches, and writing takes `&mut self`.
        Some(unsafe { D::read(D::locate(&mut columns), row) })
    }

    /// Writes one entity, if it is alive and matches.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<D::Item<'_>> {
        // SAFETY: the item borrows the whole query.
        unsafe { self.get_unchecked(entity) }
    }

    /// Writes several different entities at once.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Gold(u32);
    ///
    /// let mut world = World::new();
    /// let (thief, merchant) = (world.spawn(Gold(0)), world.spawn(Gold(9)));
    ///
    /// let mut purses = world.query_mut::<&mut Gold>();
    /// let [poor, rich] = purses.get_disjoint_mut([thief, merchant])?;
    /// poor.0 += std::mem::take(&mut rich.0);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an entity comes twice, is dead, or does not match. Then nothing counts as changed.
    pub fn get_disjoint_mut<const N: usize>(&mut self, entities: [Entity; N]) -> Result<[D::Item<'_>; N]> {
        for (index, &entity) in entities.iter().enumerate() {
            if !self.contains(entity) {
                return Err(self.mismatch(entity));
            } else if entities[..index].contains(&entity) {
                let message = format!("`get_disjoint_mut` was given entity {entity} twice; compare the ids first");
                return Err(Error::new(ErrorKind::Conflict, message));
            }
        }
        // Stamping one entity can make a change filter pass others, but never fail one.
        // SAFETY: the entities differ, and the items borrow the whole query.
        Ok(entities.map(|entity| unsafe { self.get_unchecked(entity) }.expect("the entity matched")))
    }

    #[cold]
    fn mismatch(&self, entity: Entity) -> Error {
        if self.grant.storage.locate(entity).is_none() {
            return entity.dead("get");
        }
        let (entity, name) = (self.label(entity), self.name());
        let message = format!("entity {entity} does not match `{name}`; test with `Query::contains` first");
        Error::new(ErrorKind::MissingComponent, message)
    }

    /// # Safety
    /// For `'a`, which is within `'w`, the query gives nothing else for this entity.
    #[inline(always)]
    unsafe fn get_unchecked<'a>(&self, entity: Entity) -> Option<D::Item<'a>> {
        let (columns, row) = some!(self.find(entity));
        // SAFETY: the row matches, and the caller has it alone.
        Some(unsafe { D::rows(D::locate(&mut columns.stamping(StampRows::Row(row))), row, 1).row(0) })
    }

    /// Whether the entity is alive and matches.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.find(entity).is_some()
    }

    /// Reads the only entity that matches.
    ///
    /// # Errors
    /// If none does, or several.
    pub fn single(&self) -> Result<D::Ref<'w, '_>> {
        self.check_single()?;
        Ok(self.iter().next().expect("one entity matches"))
    }

    /// Writes the only entity that matches.
    ///
    /// # Errors
    /// If none does, or several.
    pub fn single_mut(&mut self) -> Result<D::Item<'_>> {
        self.check_single()?;
        Ok(self.iter_mut().next().expect("one entity matches"))
    }

    /// How many entities match.
    pub fn count(&self) -> usize {
        self.runs().map(Run::len).sum()
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        self.runs().next().is_none()
    }

    /// Calls `body` for each entity, in order, on this thread and in the tuned loop.
    #[inline]
    pub fn for_each<'s>(&'s mut self, body: impl FnMut(D::Item<'s>)) {
        // SAFETY: the query is borrowed mutably for `'s`.
        unsafe { self.grant.workers.options.default_shape().run(ForEachLoop(self, body)) };
    }

    /// The same query for a shorter time, to pass by value and go on using afterwards.
    #[inline]
    pub fn reborrow(&mut self) -> Query<'_, D, F> {
        Query { narrowed: self.narrowed.clone(), ..*self }
    }

    /// Makes [`ChunkChanged`](super::ChunkChanged) look for changes since `version`.
    #[must_use]
    pub fn changed_since(mut self, version: timeline::Version) -> Self {
        self.grant.since = self.grant.storage.timeline.since(version);
        self.finder.scope.since = self.grant.since;
        self
    }

    /// Keeps only the entities whose shared component `T` equals `value`. It compares once for each table.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component, PartialEq, Debug)] #[component(shared)] struct Team(u8);
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([Team(1), Team(2), Team(1)]);
    /// assert_eq!(world.query::<Entity>().with_shared(&Team(1)).count(), 2);
    /// assert_eq!(world.query::<Entity>().shared_values::<Team>(), [&Team(1), &Team(2)]);
    /// ```
    #[must_use]
    pub fn with_shared<T: SharedComponent>(mut self, value: &T) -> Self {
        let has_value =
            |active: &ActiveTable| self.shared_value::<T>(*active).is_some_and(|own| own.same_shared_value(value));
        self.narrowed.0 = Some(self.active().iter().copied().filter(has_value).collect());
        self.finder.first_values = &[];
        self
    }

    /// The distinct values of the shared component `T` among the entities that match, in the order of iteration.
    pub fn shared_values<T: SharedComponent + PartialEq>(&self) -> Vec<&'w T> {
        let mut values: Vec<&'w T> = Vec::new();
        let has_match =
            |active: &&ActiveTable| RunCursor::new(self.state, slice::from_ref(active), self.grant).next().is_some();
        for value in self.active().iter().filter(has_match).filter_map(|&active| self.shared_value::<T>(active)) {
            if !values.iter().any(|known| probe::same_shared_value(*known, value)) {
                values.push(value);
            }
        }
        values
    }

    fn shared_value<T: SharedComponent>(&self, active: ActiveTable) -> Option<&'w T> {
        self.grant.storage.tables()[active.table].shared_value(ComponentInfo::of::<T>())?.downcast().first()
    }

    #[inline(always)]
    fn active(&self) -> &[ActiveTable] {
        self.narrowed.0.as_deref().unwrap_or(self.state.active())
    }

    #[inline(always)]
    pub(crate) fn runs(&self) -> RunCursor<'_> {
        RunCursor::new(self.state, self.active(), self.grant)
    }

    #[inline(always)]
    fn row_cursor(&self, narrowed: Narrowed, stamp: StampRows) -> RowCursor<'w, D> {
        // SAFETY: the state and the grant are this query's, and so is the list of tables.
        unsafe { RowCursor::new(self.state, self.grant, narrowed, stamp) }
    }

    /// Any entity's id for a message, with its name.
    pub(crate) fn label(&self, entity: Entity) -> String {
        self.grant.storage.label(entity)
    }

    pub(crate) fn name(&self) -> &'static str {
        self.state.description().name
    }

    /// The query's runs, marked as changed before any thread begins.
    pub(crate) fn stamped_runs(&self) -> RunList {
        let runs: RunList = self.runs().collect();
        runs.stamp(self.state, self.grant);
        runs
    }

    pub(crate) fn workers(&self) -> (Workers<'w>, &'w LoopCosts) {
        (self.grant.workers, &self.state.loop_costs)
    }

    /// The data of each run, with its length.
    ///
    /// # Safety
    /// The runs are this query's, and for `'a` the query gives nothing else for their rows.
    #[inline(always)]
    pub(crate) unsafe fn rows<'a>(
        &self,
        runs: impl Iterator<Item = Run>,
        stamp: StampRows,
    ) -> impl Iterator<Item = (D::Rows<'a>, usize)> {
        // SAFETY: as the caller promises.
        unsafe {
            Piece::new(self.state, self.grant, D::WIDTH, runs, stamp).map(
                #[inline(always)]
                |(run, mut columns)| (D::rows(D::locate(&mut columns), run.start(), run.len()), run.len()),
            )
        }
    }

    #[inline(always)]
    fn find(&self, entity: Entity) -> Option<(TableColumns<'w>, usize)> {
        self.finder.find(entity, D::WIDTH, self.narrowed.0.as_ref(), self.grant.now)
    }

    fn check_single(&self) -> Result {
        match self.count() {
            1 => Ok(()),
            count => Err(not_single(self.state, count)),
        }
    }
}

/// The loop of `for_each`. It may be run if the query is borrowed mutably for `'s`.
struct ForEachLoop<'s, 'w, D: QueryData, F, B>(&'s Query<'w, D, F>, B);

impl<'s, D: QueryData, F, B: FnMut(D::Item<'s>)> Loop for ForEachLoop<'s, '_, D, F, B> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<const SHAPE: u8>(self) {
        let Self(query, mut body) = self;
        // Dense and tested queries go through one loop, so that the body is inlined once.
        let tested = (!query.state.is_dense()).then(|| query.stamped_runs());
        let is_stamped = tested.is_some() || (query.narrowed.0.is_none() && query.state.stamp_records(query.grant.now));
        let (tested, active, tables) =
            (tested.as_ref().map(RunList::as_slice), query.active(), query.grant.storage.tables().as_slice());
        // SAFETY: a matched table exists. Runs do not overlap, and the items borrow the whole query.
        unsafe {
            let whole = |active: ActiveTable| Run::new(active, 0..tables.get_unchecked(active.table.get()).len());
            let run = |index: usize| tested.map_or_else(|| whole(active[index]), |runs| runs[index]);
            let runs = (0..tested.map_or(active.len(), <[Run]>::len)).map(run);
            for (rows, len) in query.rows(runs, if is_stamped { StampRows::Nothing } else { StampRows::Whole }) {
                rows.sweep::<SHAPE>(0..len, inlined!(|item| body(item)));
            }
        }
    }
}

#[cold]
fn find_by_tests(
    state: &QueryState,
    narrowed: Option<&[ActiveTable]>,
    storage: &Storage,
    since: Version,
    at: Location,
) -> Option<Address> {
    let matched = state.find(at.table)?;
    let is_kept = |tables: &[ActiveTable]| tables.binary_search_by_key(&matched, |active| active.matched).is_ok();
    (narrowed.is_none_or(is_kept)
        && state.test(matched).is_none_or(|test| test.passes(RowScope { state, storage, since }, at)))
    .then(|| state.by_table().1[at.table.get()])?
}

#[cold]
fn not_single(state: &QueryState, count: usize) -> Error {
    let name = state.description().name;
    Error::new(
        ErrorKind::NotSingle,
        format!("`{name}` matches {count} entities, not exactly one; iterate over it, or change its filter"),
    )
}

impl Description {
    pub(crate) fn of<D: QueryData, F: QueryFilter>() -> Self {
        const {
            assert!(
                !<D::Rows<'static> as Rows>::IS_SPLIT,
                "a split component is stored word by word, so only a `for_each` system can take a reference to it: in a query, write `Copied<T>` for `&T` and `CopiedMut<T>` for `&mut T`"
            );
        }
        Self::typed(std::any::type_name::<Query<'static, D, F>>(), D::describe, F::condition)
    }
}

impl<D: ReadOnlyQueryData, F> Clone for Query<'_, D, F> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { narrowed: self.narrowed.clone(), ..*self }
    }
}

impl<D: QueryData, F> fmt::Debug for Query<'_, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.name()).field("count", &self.count()).finish()
    }
}

impl<'w, D: QueryData, F> IntoIterator for Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIterMut<'w, D>;

    #[inline]
    fn into_iter(mut self) -> Self::IntoIter {
        let narrowed = std::mem::take(&mut self.narrowed);
        QueryIterMut(self.row_cursor(narrowed, StampRows::Run))
    }
}

impl<'w: 's, 's, D: QueryData, F> IntoIterator for &'s Query<'w, D, F> {
    type Item = D::Ref<'w, 's>;
    type IntoIter = QueryIter<'w, 's, D>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'s, D: QueryData, F> IntoIterator for &'s mut Query<'_, D, F> {
    type Item = D::Item<'s>;
    type IntoIter = QueryIterMut<'s, D>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
