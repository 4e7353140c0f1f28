//! Adds decoded entities to a world that has others.

use super::links::{DeadLink, LoadedTable};
use super::required::MissingRequired;
use crate::entity::Entity;
use crate::error::{Result, catch};
use crate::world::World;

/// Entities that have passed every check, so that spawning them cannot fail.
pub(super) struct NewEntities {
    tables: Vec<LoadedTable>,
    dead_links: Vec<DeadLink>,
    missing: MissingRequired,
    /// In the order in which their hooks run.
    ids: Vec<Entity>,
}

impl NewEntities {
    /// Table by table, the entities will get the world's upcoming ids. `new_id` gives each that one.
    pub(super) fn new(
        mut tables: Vec<LoadedTable>,
        dead_links: Vec<DeadLink>,
        ids: Vec<Entity>,
        new_id: &dyn Fn(Entity) -> Entity,
    ) -> Result<Self> {
        let missing = catch("making a required component", || Ok(MissingRequired::make(&tables, new_id)))?;
        tables.retain(|table| !table.entities.is_empty());
        Ok(Self { tables, dead_links, missing, ids })
    }

    pub(super) fn spawn(self, world: &mut World) {
        let Self { tables, dead_links, missing, ids } = self;
        world.change_storage(|storage, now| {
            let filled: Vec<_> = tables
                .into_iter()
                .map(|table| storage.spawn_loaded(table.entities.len(), table.columns, now))
                .collect();
            filled.into_iter().for_each(|table| storage.finish_loaded(table, now));
            dead_links.into_iter().for_each(|link| link.drop_from(storage, now));
            missing.add_to(storage, now);
        });
        world.run_arrival_hooks(&ids);
    }
}
