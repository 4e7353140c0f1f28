//! Queries made directly on the world.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::World;
use crate::access::AccessSet;
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{Description, Query, QueryData, QueryDesc, QueryFilter, QueryState, ReadOnlyQueryData, RunCursor};
use crate::storage::Tables;
use crate::util::lock::{lock, unshared};

/// Lets each query look only at the tables that are new since it was last made.
#[derive(Default)]
pub(super) struct QueryCache {
    /// An entry changes only while it is out of date, which takes a `&mut World` since it was last handed out.
    typed: Mutex<TypedStates>,
    described: Mutex<DescribedStates>,
}

impl QueryCache {
    pub(super) fn drop_described(&mut self) {
        *unshared(&mut self.described) = DescribedStates::default();
    }
}

/// A program can make any number of descriptions, so one is dropped when it has gone unused for this many new ones.
const DESCRIPTIONS_PER_SWEEP: usize = 1024;

#[derive(Default)]
struct DescribedStates {
    recent: HashMap<QueryDesc, Arc<QueryState>>,
    /// Those that nobody has asked for since the last sweep.
    older: HashMap<QueryDesc, Arc<QueryState>>,
    made_since_sweep: usize,
}

type TypedStates = HashMap<TypeId, Arc<QueryState>>;

impl World {
    /// A query that reads. It first waits for the jobs that write what it reads.
    #[inline]
    #[track_caller]
    pub fn query<D: ReadOnlyQueryData + 'static>(&self) -> Query<'_, D> {
        self.query_filtered()
    }

    /// Like [`query`](Self::query), with a filter.
    #[inline]
    #[track_caller]
    pub fn query_filtered<D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static>(&self) -> Query<'_, D, F> {
        let key = TypeId::of::<(D, F)>();
        let state = current(&mut lock(&self.queries.typed), key, Description::of::<D, F>, self.storage().tables());
        // SAFETY: the state is `D`'s and current, and a shared world is enough for reading.
        unsafe { self.open_query(state) }
    }

    /// A query that may write. It first waits for the jobs that it conflicts with.
    ///
    /// # Panics
    /// If `D` asks twice for a component that it writes.
    #[inline]
    #[track_caller]
    pub fn query_mut<D: QueryData + 'static>(&mut self) -> Query<'_, D> {
        self.query_filtered_mut()
    }

    /// Like [`query_mut`](Self::query_mut), with a filter.
    #[inline]
    #[track_caller]
    pub fn query_filtered_mut<D: QueryData + 'static, F: QueryFilter + 'static>(&mut self) -> Query<'_, D, F> {
        let (key, tables) = (TypeId::of::<(D, F)>(), self.shared.storage().tables());
        let state = current(unshared(&mut self.queries.typed), key, Description::of::<D, F>, tables);
        // SAFETY: the state is `D`'s and current, and the query borrows the world mutably.
        unsafe { self.open_query(state) }
    }

    /// The entities that a description matches, in the order of iteration.
    ///
    /// # Errors
    /// If the description contradicts itself.
    #[track_caller]
    pub fn matching(&self, desc: &QueryDesc) -> Result<Vec<Entity>> {
        let state = self.described_query(desc)?;
        let mut access_set = AccessSet::new();
        state.add_filter_access(&mut access_set);
        self.job_tracker.wait_for(&access_set);
        let runs = RunCursor::new(&state, state.active(), self.scope());
        Ok(runs.flat_map(|run| &self.storage().tables()[run.table].entities()[run.rows()]).copied().collect())
    }

    /// The current state of a described query. A job that holds an older one keeps that.
    pub(crate) fn described_query(&self, desc: &QueryDesc) -> Result<Arc<QueryState>> {
        let mut states = lock(&self.queries.described);
        if let Some(state) = states.recent.get_mut(desc) {
            return Ok(refreshed(state, self.storage().tables()).clone());
        }
        let mut state = match states.older.remove(desc) {
            Some(state) => state,
            None => {
                states.made_since_sweep = (states.made_since_sweep + 1) % DESCRIPTIONS_PER_SWEEP;
                if states.made_since_sweep == 0 {
                    states.older = std::mem::take(&mut states.recent);
                }
                Arc::new(QueryState::new(desc.describe()?, false))
            }
        };
        refreshed(&mut state, self.storage().tables());
        states.recent.insert(desc.clone(), state.clone());
        Ok(state)
    }

    /// # Safety
    /// `state` is from `current`, for `D`. If `D` writes, the caller has the world borrowed mutably.
    #[inline(always)]
    #[track_caller]
    unsafe fn open_query<D: QueryData, F: QueryFilter>(&self, state: *const QueryState) -> Query<'_, D, F> {
        // SAFETY: the cache keeps a current state as it is while the world is borrowed.
        let state = unsafe { &*state };
        if !self.job_tracker.is_clear() {
            self.wait_for_query(state);
        }
        // SAFETY: the jobs that conflict have finished, and no new one starts while the world is borrowed.
        unsafe { Query::new(state, self.scope()) }
    }

    #[cold]
    #[track_caller]
    fn wait_for_query(&self, state: &QueryState) {
        let mut access_set = AccessSet::new();
        state.add_access(&mut access_set);
        self.job_tracker.wait_for(&access_set);
    }
}

#[inline]
fn current(states: &mut TypedStates, key: TypeId, describe: fn() -> Description, tables: &Tables) -> *const QueryState {
    Arc::as_ptr(refreshed(states.entry(key).or_insert_with(|| new_state(describe())), tables))
}

#[cold]
fn new_state(description: Description) -> Arc<QueryState> {
    if let Err(error) = description.check_aliasing() {
        panic!("{error}");
    }
    Arc::new(QueryState::new(description, true))
}

#[inline]
fn refreshed<'a>(state: &'a mut Arc<QueryState>, tables: &Tables) -> &'a Arc<QueryState> {
    if !state.is_current(tables) {
        Arc::make_mut(state).refresh(tables);
    }
    state
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::ChunkChanged;
    use crate::storage::Version;

    #[derive(ecs_macros::Component)]
    struct Part<const N: u8>;

    #[test]
    fn change_is_seen_once_across_the_end_of_32_bits() {
        let mut world = World::with_threads(1);
        let entity = world.spawn_batch((0..2000).map(|_| Part::<0>))[1000];
        let long_ago = world.mark_version();
        world.version = Version(u64::from(u32::MAX));
        let just_before = world.mark_version();
        world.get_mut::<Part<0>>(entity);
        let after = world.mark_version();
        let changed = |since| world.query_filtered::<(), ChunkChanged<Part<0>>>().changed_since(since).count();
        assert_eq!([long_ago, just_before, after].map(changed), [128, 128, 0]);
    }

    #[test]
    fn query_does_not_visit_the_tables_that_chained_inserts_left_empty() -> Result {
        let mut world = World::with_threads(1);
        let entity = world.spawn(Part::<0>);
        world.insert(entity, Part::<1>)?;
        world.insert(entity, Part::<2>)?;
        let state = world.described_query(&QueryDesc::new().read::<Part<0>>())?;
        assert_eq!((world.storage().tables().as_slice().len(), state.active().len()), (3, 1));
        Ok(())
    }
}
