//! Structural changes to many entities. Each ends as the same changes, made one by one, would.

use std::any::type_name;

use super::World;
use super::change::{Despawn, Insert, Remove, Spawn, is_hooked};
use super::entities::dead;
use crate::component::{Bundle, Despawned, Disabled, PartsOf, Prefab, Traits};
use crate::entity::{Entity, Location, Row, TableId};
use crate::error::{Error, FirstPanic, Result, both};
use crate::query::{Absent, Allow, QueryFilter};
use crate::storage::Selection;

impl World {
    /// Whether a change to these components takes more than moving the bytes of their columns.
    #[inline(always)]
    fn goes_one_by_one<B: Bundle>(&self) -> bool {
        B::PART_TRAITS.has(Traits::SHARED.with(Traits::SPARSE)) || is_hooked(self.storage(), &PartsOf::<B>::SET)
    }

    /// Spawns an entity for each bundle.
    #[inline]
    #[track_caller]
    pub fn spawn_batch<B: Bundle>(&mut self, bundles: impl IntoIterator<Item = B>) -> Vec<Entity> {
        let (mut spawned, bundles) = (Vec::new(), bundles.into_iter());
        let expected = bundles.size_hint().0;
        self.spawn_into(bundles, expected, &mut spawned);
        spawned
    }

    #[inline]
    #[track_caller]
    pub(crate) fn spawn_into<B: Bundle>(
        &mut self,
        bundles: impl Iterator<Item = B>,
        expected: usize,
        spawned: &mut Vec<Entity>,
    ) {
        if self.goes_one_by_one::<B>() {
            spawned.extend(bundles.map(|bundle| self.spawn_from_batch(bundle)));
        } else {
            let (options, bundles) = (self.options, &mut Some(bundles));
            self.change_storage(|storage, now| {
                spawned.extend_from_slice(storage.spawn_batch(bundles, expected, &options, now))
            });
        }
    }

    /// A second call of `spawn` would keep that from being inlined where the game calls it.
    #[inline]
    #[track_caller]
    fn spawn_from_batch<B: Bundle>(&mut self, bundle: B) -> Entity {
        if const { B::PART_TRAITS.has(Traits::SHARED.with(Traits::SPARSE)) } {
            return self.spawn(bundle);
        }
        let (entity, outcome) = self.apply_with_hooks(Spawn(&mut Some(bundle)));
        outcome.unwrap_or_else(|error| self.keep_failure(error));
        entity
    }

    /// Inserts each bundle on its entity.
    ///
    /// # Errors
    /// If an entity is dead, and then nothing changes; or if a hook failed.
    #[track_caller]
    pub fn insert_batch<B: Bundle>(&mut self, batch: impl IntoIterator<Item = (Entity, B)>) -> Result {
        let error = |entity| dead(entity, "insert", type_name::<B>(), "on");
        let batch = self.all_alive(batch, error)?;
        let is_refused = |entity: &Entity| self.storage().locate(*entity).is_some_and(|at| !self.takes::<B>(at));
        match batch.iter().map(|(entity, _)| *entity).find(is_refused) {
            Some(entity) => Err(error(entity)),
            None => self.one_by_one(batch, Self::insert_if_taken),
        }
    }

    /// A hook may have despawned the entity since its batch was checked.
    fn insert_if_taken<B: Bundle>(&mut self, entity: Entity, at: Location, bundle: B) -> Result {
        if self.takes::<B>(at) { self.insert_at(entity, at, &mut Some(bundle)) } else { Ok(()) }
    }

    /// Drops those of the bundle's components that each entity has.
    ///
    /// # Errors
    /// If an entity is dead or would keep a component that requires one of them, and then nothing changes; or if a hook
    /// failed.
    #[track_caller]
    pub fn remove_batch<B: Bundle>(&mut self, entities: impl IntoIterator<Item = Entity>) -> Result {
        let batch = self.all_alive(bare(entities), |entity| dead(entity, "remove", type_name::<B>(), "from"))?;
        let mut places = batch.iter().filter_map(|&(entity, ())| self.storage().locate(entity));
        places.try_for_each(|at| self.check_removal(at, &PartsOf::<B>::SET))?;
        self.one_by_one(batch, |world, _, at, ()| world.remove_at(at, PartsOf::<B>::SET))
    }

    /// Despawns each entity. One may be named twice.
    ///
    /// # Errors
    /// If an entity is dead, and then nothing changes; or if a hook failed.
    #[track_caller]
    pub fn despawn_batch(&mut self, entities: impl IntoIterator<Item = Entity>) -> Result {
        let batch = self.all_alive(bare(entities), |entity| entity.dead("despawn"))?;
        self.one_by_one(batch, |world, _, at, ()| world.despawn_at(at))
    }

    /// Inserts a clone of the bundle on each entity that passes the filter, and returns how many did.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Enemy;
    /// #[derive(Component, Clone)] struct Frozen;
    ///
    /// let mut world = World::new();
    /// world.spawn_batch([Enemy, Enemy]);
    /// assert_eq!(world.insert_matching::<With<Enemy>>(Frozen), 2);
    /// assert_eq!(world.remove_matching::<With<Enemy>, Frozen>(), 2);
    /// assert_eq!(world.despawn_matching::<Without<Frozen>>(), 2);
    /// ```
    #[track_caller]
    pub fn insert_matching<F: QueryFilter + 'static>(&mut self, bundle: impl Bundle + Clone) -> usize {
        self.insert_clones::<(F, Absent<Despawned>), _>(bundle)
    }

    #[track_caller]
    fn insert_clones<F: QueryFilter + 'static, B: Bundle + Clone>(&mut self, bundle: B) -> usize {
        self.change_matching::<F>(
            self.goes_one_by_one::<B>(),
            Traits::SHARED,
            |world, table, rows, panic| {
                let mut bundles = vec![bundle.clone(); rows];
                panic.run(|| world.apply_silently(Insert(Selection::Table(table), &mut bundles)));
            },
            |world, entity, at| world.insert_if_taken(entity, at, bundle.clone()),
        )
    }

    /// Drops the components of `B` from each entity that passes the filter, and returns how many passed.
    ///
    /// If one would keep a component that requires any of them, nothing changes and the count is 0. The error is left for
    /// the next call that returns failures.
    #[track_caller]
    pub fn remove_matching<F: QueryFilter + 'static, B: Bundle>(&mut self) -> usize {
        if let Err(error) = self.check_removal_from_matching::<F, B>() {
            self.keep_failure(error);
            return 0;
        }
        self.change_matching::<F>(
            self.goes_one_by_one::<B>(),
            Traits::SHARED.with(Traits::CLEANUP),
            |world, table, _, panic| {
                panic.run(|| world.apply_silently(Remove(Selection::Table(table), PartsOf::<B>::SET)))
            },
            |world, _, at| world.remove_at(at, PartsOf::<B>::SET),
        )
    }

    #[track_caller]
    fn check_removal_from_matching<F: QueryFilter + 'static, B: Bundle>(&mut self) -> Result {
        self.job_tracker.wait_for_all();
        let (query, storage) = (self.query_filtered::<Entity, F>(), self.storage());
        for run in query.runs().filter(|run| storage.any_has(Selection::Table(run.table), Traits::REQUIRES)) {
            // Without sparse components, the first row stands for all.
            let differing = if storage.tables()[run.table].has(Traits::SPARSE) { run.len() } else { 1 };
            let mut rows = run.rows().take(differing).map(|row| Location { table: run.table, row: Row::new(row) });
            rows.try_for_each(|at| self.check_removal(at, &PartsOf::<B>::SET))?;
        }
        Ok(())
    }

    /// Despawns each entity that passes the filter, and returns how many did.
    #[track_caller]
    pub fn despawn_matching<F: QueryFilter + 'static>(&mut self) -> usize {
        self.change_matching::<F>(
            false,
            Traits::HOOKED.with(Traits::CLEANUP),
            |world, table, _, panic| panic.run(|| world.apply_silently(Despawn(Selection::Table(table)))),
            |world, _, at| world.despawn_at(at),
        )
    }

    /// Despawns every entity, hidden ones too. Old ids stay dead. Resources stay, and so do cleanup components, until
    /// their systems have removed them.
    #[track_caller]
    pub fn clear(&mut self) {
        let (mut panic, logged) = (FirstPanic::default(), self.direct_write_count());
        panic.run(|| _ = self.despawn_matching::<(Allow<Disabled>, Allow<Prefab>)>());
        panic.run(|| self.despawn_all_with_hooks());
        // What hooks have spawned since goes without hooks, so that this ends.
        self.despawn_all(&mut panic);
        self.locate_direct_write(logged);
        panic.resume();
    }

    /// Despawns every entity, and runs no hook.
    pub(super) fn despawn_all(&mut self, panic: &mut FirstPanic) {
        for id in self.storage().tables().ids() {
            let table = &self.storage().tables()[id];
            if !self.storage().any_has(Selection::Table(id), Traits::CLEANUP) {
                panic.run(|| self.apply_silently(Despawn(Selection::Table(id))));
            } else if !table.has(Traits::DESPAWNED) {
                for entity in table.entities().to_vec() {
                    let at = self.storage().locate(entity).expect("nothing else despawns meanwhile");
                    panic.run(|| self.apply_silently(Despawn(Selection::Row(at))));
                }
            }
        }
    }

    /// Makes room to spawn `additional` more entities with the components of `B`.
    #[track_caller]
    pub fn reserve<B: Bundle>(&mut self, additional: usize) {
        self.storage_mut().reserve(&PartsOf::<B>::SET, additional);
    }

    /// Gives back the memory that no entity uses. What stays is each table's header, and 12 bytes for each id that
    /// was ever alive at once. No result of the game depends on this call.
    #[track_caller]
    pub fn shrink_to_fit(&mut self) {
        self.storage_mut().shrink_to_fit();
        self.pending().drop_spares();
        self.queries.drop_described();
        self.deaths.shrink_to_fit();
    }

    /// Changes whole tables where all their rows match and none has any of `awkward`; else entity by entity.
    #[track_caller]
    fn change_matching<F: QueryFilter + 'static>(
        &mut self,
        always_one_by_one: bool,
        awkward: Traits,
        mut whole_table: impl FnMut(&mut Self, TableId, usize, &mut FirstPanic),
        mut one_entity: impl FnMut(&mut Self, Entity, Location) -> Result,
    ) -> usize {
        self.job_tracker.wait_for_all();
        let (query, tables) = (self.query_filtered::<Entity, F>(), self.storage().tables());
        let count = query.count();
        if always_one_by_one
            || query.runs().any(|run| {
                run.len() < tables[run.table].len() || self.storage().any_has(Selection::Table(run.table), awkward)
            })
        {
            let batch = bare(query).collect();
            if let Err(error) = self.one_by_one(batch, |world, entity, at, ()| one_entity(world, entity, at)) {
                self.keep_failure(error);
            }
        } else {
            let (mut panic, logged) = (FirstPanic::default(), self.direct_write_count());
            // A table that takes in the rows of an earlier one is changed with them, which does them no harm.
            for table in query.runs().map(|run| run.table).collect::<Vec<_>>() {
                whole_table(self, table, self.storage().tables()[table].len(), &mut panic);
            }
            self.locate_direct_write(logged);
            panic.resume();
        }
        count
    }

    fn all_alive<T>(
        &self,
        batch: impl IntoIterator<Item = (Entity, T)>,
        error: impl Fn(Entity) -> Error,
    ) -> Result<Vec<(Entity, T)>> {
        batch.into_iter().map(|item| if self.contains(item.0) { Ok(item) } else { Err(error(item.0)) }).collect()
    }

    /// Skips entities that die on the way, and goes on after a hook's error.
    #[track_caller]
    fn one_by_one<T>(
        &mut self,
        batch: Vec<(Entity, T)>,
        mut change: impl FnMut(&mut Self, Entity, Location, T) -> Result,
    ) -> Result {
        // Here, and not in the closure, the trace still learns who the caller is.
        if !batch.is_empty() {
            self.job_tracker.wait_for_all();
        }
        let logged = self.direct_write_count();
        #[allow(clippy::manual_try_fold, reason = "an error must not stop the rest of the batch")]
        let outcome = batch.into_iter().fold(Ok(()), |outcome, (entity, item)| match self.storage().locate(entity) {
            Some(at) => both(outcome, change(self, entity, at, item)),
            None => outcome,
        });
        self.locate_direct_write(logged);
        outcome
    }
}

fn bare(entities: impl IntoIterator<Item = Entity>) -> impl Iterator<Item = (Entity, ())> {
    entities.into_iter().map(|entity| (entity, ()))
}
