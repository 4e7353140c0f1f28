//! One number for the state of a world.

use std::hash::{Hash, Hasher};

use super::rules::Role;
use crate::component::StateHasher;
use crate::entity::TableId;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::{Column, ResourceRef, Settled, ValuesRef};
use crate::world::World;

impl World {
    /// A number that two worlds share if their game is in the same state, once every job has finished.
    ///
    /// It covers the entities with their ids and their order, components with their enabled bits, resources, events,
    /// the ids to come, the time and the seed. One program gives the same number in every run and at any thread count.
    /// Another build of it may not, so do not store it.
    ///
    /// # Errors
    /// If a type that is not left out has a field with none of [`StateHash`](super::StateHash), `Hash` and `Debug`.
    #[track_caller]
    pub fn checksum(&self) -> Result<u64> {
        let (settled, mut hasher) = (self.settled("`World::checksum`")?, StateHasher::new());
        let storage = settled.storage();
        for table in occupied_tables(settled) {
            let entities = storage.tables()[table].entities();
            entities.hash(&mut hasher);
            for (column, values) in self.counted_columns(settled, table) {
                column.info().name().hash(&mut hasher);
                hasher.write_u64(hash_values(values)?);
                if column.info().is_enableable() {
                    column.marks(entities.len()).for_each(|marks| marks.off.hash(&mut hasher));
                }
            }
        }
        for resource in self.counted_resources(settled) {
            (resource.name(), hash_resource(resource)?).hash(&mut hasher);
        }
        storage.allocator().vacant_ids().for_each(|entity| entity.hash(&mut hasher));
        storage.allocator().slot_count().hash(&mut hasher);
        self.time().to_parts().numbers().iter().chain([&self.seed()]).for_each(|number| number.hash(&mut hasher));
        Ok(hasher.finish())
    }

    pub(super) fn counted_columns<'a>(
        &self,
        settled: Settled<'a>,
        table: TableId,
    ) -> impl Iterator<Item = (&'a Column, ValuesRef<'a>)> {
        settled.columns(table).filter(|(column, _)| !self.leaves_out_component(column.info()))
    }

    pub(super) fn counted_resources<'a>(&self, settled: Settled<'a>) -> Vec<ResourceRef<'a>> {
        let mut resources = settled.resources();
        resources.retain(|resource| !self.leaves_out_resource(resource.id()) && !resource.is_blank());
        resources
    }
}

pub(super) fn occupied_tables(settled: Settled<'_>) -> impl Iterator<Item = TableId> {
    let tables = settled.storage().tables();
    tables.ids().filter(|&table| tables[table].len() > 0)
}

pub(super) fn hash_values(values: ValuesRef<'_>) -> Result<u64> {
    let mut hasher = StateHasher::new();
    values.hash(&mut hasher);
    finish(&hasher, || Role::Component(values.info().name()))
}

pub(super) fn hash_resource(resource: ResourceRef<'_>) -> Result<u64> {
    let mut hasher = StateHasher::new();
    resource.hash(&mut hasher);
    finish(&hasher, || Role::of(resource))
}

fn finish(hasher: &StateHasher, role: impl FnOnce() -> Role) -> Result<u64> {
    let Some(field) = hasher.opaque() else { return Ok(hasher.finish()) };
    let role = role();
    let message = format!(
        "a checksum cannot read the `{field}` in {role}; derive `Debug` or `Hash` for it (or add that bound, if it is a type parameter), implement `StateHash`, or use {}",
        role.leave_out()
    );
    Err(Error::new(ErrorKind::NotCopyable, message))
}
