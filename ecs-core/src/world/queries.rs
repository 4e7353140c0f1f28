//! Caches the states of the queries that are made directly on the world.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::World;
use crate::access::AccessSet;
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{Description, QueryData, QueryDesc, QueryFilter, QueryState, RunCursor};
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
    /// The state stays where it is until the tables change.
    #[inline]
    pub(super) fn current<D: QueryData + 'static, F: QueryFilter + 'static>(
        &self,
        tables: &Tables,
    ) -> *const QueryState {
        current(&mut lock(&self.typed), TypeId::of::<(D, F)>(), Description::of::<D, F>, tables)
    }

    /// Like `current`, with no lock.
    #[inline]
    pub(super) fn current_mut<D: QueryData + 'static, F: QueryFilter + 'static>(
        &mut self,
        tables: &Tables,
    ) -> *const QueryState {
        current(unshared(&mut self.typed), TypeId::of::<(D, F)>(), Description::of::<D, F>, tables)
    }
    pub(super) fn drop_described(&mut self) {
        *unshared(&mut self.described) = DescribedStates::default();
    }
}

/// A program can make any number of descriptions, so one is dropped when it has gone unused for this many new ones.
const DESCRIPTIONS_PER_SWEEP: usize = 1024;

#[derive(Default)]
struct DescribedStates {
    recent: HashMap<QueryDesc, Arc<QueryState>>,
    /// The states that nobody has asked for since the last sweep.
    older: HashMap<QueryDesc, Arc<QueryState>>,
    made_since_sweep: usize,
}

type TypedStates = HashMap<TypeId, Arc<QueryState>>;

impl World {
    /// The entities that a description matches, in the order of iteration.
    ///
    /// # Errors
    /// If the description contradicts itself.
    #[track_caller]
    pub fn matching(&self, desc: &QueryDesc) -> Result<Vec<Entity>> {
        let state = self.described_query(desc)?;
        let mut access_set = AccessSet::new();
        state.add_filter_access(&mut access_set);
        self.note_query_reads(&state.description);
        let runs = RunCursor::new(&state, state.active(), self.wait_for_grant(&access_set));
        Ok(runs.flat_map(|run| &self.storage().tables()[run.table].entities()[run.rows()]).copied().collect())
    }

    /// The current state of a described query. A job that holds an older one keeps that.
    pub(crate) fn described_query(&self, desc: &QueryDesc) -> Result<Arc<QueryState>> {
        let state = self.cached_query(desc)?;
        state.view_data.map_or(Ok(()), |component| self.check_direct_read(component)).map(|()| state)
    }

    fn cached_query(&self, desc: &QueryDesc) -> Result<Arc<QueryState>> {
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
    if let Some(filter) = description.exact_filters().first() {
        let cure = "put it on a `Query` parameter or a `for_each` system, or use `ChunkChanged`";
        panic!("`{filter}` compares with a system's last run, so a query on the world cannot have it; {cure}");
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
