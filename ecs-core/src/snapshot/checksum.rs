//! One number for the state of a world.

use std::hash::{Hash, Hasher};

use hashbrown::HashSet;

use super::rules::Role;
use crate::component::{StateHash, StateHasher, Traits};
use crate::entity::TableId;
use crate::error::{Error, ErrorKind, Result, accumulate, catch};
use crate::random::hash_name;
use crate::storage::{Column, RawSlice, ReadView, ResourceRef};
use crate::world::{CommandView, PlaybackKey, RecordedBuffer, World};

impl World {
    /// A number that two worlds share if their game is in the same state, once every job has finished.
    ///
    /// It covers the entities with their ids and their order, components with their enabled bits, the order of tables,
    /// resources, recent events, waiting commands, the ids to come, the time and the seed. One program gives the same
    /// number in every run, at any thread count and on every platform. Another version of it may not, so do not store it.
    ///
    /// Of a `Copy` component it reads only the chunks that were written since the last call.
    ///
    /// # Errors
    /// If a type that is not left out has a field with none of [`StateHash`](super::StateHash), `Hash` and `Debug`, or
    /// one that shows an address or hides its contents.
    #[track_caller]
    pub fn checksum(&self) -> Result<u64> {
        let (read_view, mut hasher) = (self.read_view("`World::checksum`")?, StateHasher::new());
        let storage = read_view.storage();
        hasher.write_u64(self.hash_entities(read_view)?);
        let resources = self.counted_resources(read_view).into_iter();
        hasher.write_u64(unordered(
            resources.map(|resource| Ok(named(resource.name(), hash_resource(resource)?).finish())),
        )?);
        hasher.write_u64(self.hash_table_order(read_view));
        hasher.write_u64(self.hash_waiting_commands()?);
        storage.allocator().slot_count().hash(&mut hasher);
        self.seed.lone_runs.hash(&mut hasher);
        self.time().to_parts().numbers().iter().chain([&self.seed()]).for_each(|number| number.hash(&mut hasher));
        Ok(hasher.finish())
    }

    /// Where future entities will come in the order of iteration. Tables that differ only in what is left out count once.
    pub(super) fn hash_table_order(&self, read_view: ReadView<'_>) -> u64 {
        let (mut hasher, mut seen, tables) = (StateHasher::new(), HashSet::new(), read_view.storage().tables());
        for table in tables.ids() {
            let names =
                self.counted_columns(read_view, table).map(|(column, _)| named(column.info().name(), 0).finish());
            let archetype = names.fold(0, u64::wrapping_add);
            // An empty one of several tables is the place of the next new shared value.
            if seen.insert(archetype) || (tables[table].has(Traits::SHARED) && tables[table].len() == 0) {
                hasher.write_u64(archetype);
            }
        }
        hasher.finish()
    }

    /// Of a closure it can only tell that it waits, and for which entity.
    pub(super) fn hash_waiting_commands(&self) -> Result<u64> {
        let (mut hasher, mut outcome) = (StateHasher::new(), Ok(()));
        let mut add = |(point, frame): (_, u64),
                       system: &str,
                       CommandView { kind, target, components, lend, .. }: CommandView<'_>| {
            (hash_name(system), kind as u8).hash(&mut hasher);
            if let PlaybackKey::Due(due) = point {
                (due, frame).hash(&mut hasher);
            }
            target.state_hash(&mut hasher);
            for (index, info) in components.iter().enumerate().filter(|(_, info)| !self.leaves_out_component(info)) {
                hasher.write_u64(hash_name(info.name()));
                lend(index, &mut |value| {
                    accumulate(&mut outcome, hash_values(value).map(|hash| hasher.write_u64(hash)))
                });
            }
        };
        self.pending().with_pending(|pending| {
            catch("hashing a value", || {
                for RecordedBuffer { point, frame, system, buffer, .. } in pending {
                    buffer.outline(&mut |outline| add((*point, *frame), system, outline));
                }
                Ok(())
            })
        })?;
        outcome.map(|()| hasher.finish())
    }

    pub(super) fn counted_columns<'a>(
        &self,
        read_view: ReadView<'a>,
        table: TableId,
    ) -> impl Iterator<Item = (&'a Column, RawSlice<'a>)> {
        read_view.columns(table).filter(|(column, _)| !self.leaves_out_component(column.info()))
    }

    pub(super) fn counted_resources<'a>(&self, read_view: ReadView<'a>) -> Vec<ResourceRef<'a>> {
        let mut resources = read_view.resources();
        resources.retain(|resource| !self.leaves_out_resource(resource.id()) && !resource.is_blank());
        resources
    }
}

pub(super) fn named(name: &str, hash: u64) -> StateHasher {
    let mut hasher = StateHasher::new();
    (hash_name(name), hash).hash(&mut hasher);
    hasher
}

/// Types are sorted by name, which is neither unique nor the same on every platform.
fn unordered(mut hashes: impl Iterator<Item = Result<u64>>) -> Result<u64> {
    hashes.try_fold(0_u64, |sum, hash| Ok(sum.wrapping_add(hash?)))
}

pub(super) fn occupied_tables(read_view: ReadView<'_>) -> impl Iterator<Item = TableId> {
    let tables = read_view.storage().tables();
    tables.ids().filter(|&table| tables[table].len() > 0)
}

pub(super) fn hash_values(values: RawSlice<'_>) -> Result<u64> {
    let mut hasher = StateHasher::new();
    values.hash(&mut hasher);
    finish(&hasher, || Role::Component(values.info().name()))
}

pub(super) fn hash_resource(resource: ResourceRef<'_>) -> Result<u64> {
    let mut hasher = StateHasher::new();
    resource.hash(&mut hasher);
    finish(&hasher, || Role::of(resource))
}

pub(super) fn finish(hasher: &StateHasher, role: impl FnOnce() -> Role) -> Result<u64> {
    let Some(field) = hasher.opaque() else { return Ok(hasher.finish()) };
    let role = role();
    let message = format!(
        "a checksum cannot read the `{field}` in {role}, which shows nothing, an address or only a part of itself; derive `Debug` or `Hash` for it (or add that bound, if it is a type parameter), implement `StateHash`, or use {}",
        role.leave_out()
    );
    Err(Error::new(ErrorKind::NotCopyable, message))
}
