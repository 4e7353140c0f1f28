//! The components that have become required since a save was made.

use std::any::TypeId;

use super::links::LoadedTable;
use crate::component::{ComponentList, Requirement, Traits};
use crate::entity::Entity;
use crate::storage::{RawVec, Selection, Storage, Version};
use crate::util::sort::sort_by_key;

/// The values are made before a world is touched, for a constructor may panic.
pub(super) struct MissingRequired(Vec<(Entity, Vec<RawVec>)>);

impl MissingRequired {
    pub(super) fn make(tables: &[LoadedTable], loaded_id: impl Fn(Entity) -> Entity) -> Self {
        let mut all = Vec::new();
        for table in tables {
            let infos = || table.columns.iter().map(|column| column.values.info());
            let has_everywhere = |required| {
                table
                    .columns
                    .iter()
                    .any(|one| one.values.info() == required && one.values.len() == table.entities.len())
            };
            let is_whole = infos().all(|info| info.required().all(has_everywhere));
            if is_whole || infos().any(|info| info.traits.has(Traits::DESPAWNED)) {
                continue;
            }
            let mut rows = vec![ComponentList::new(); table.entities.len()];
            for column in &table.columns {
                (0..column.values.len()).for_each(|index| rows[column.row(index)].push(column.values.info()));
            }
            for (&entity, mut given) in table.entities.iter().zip(rows) {
                sort_by_key(&mut given, |info| info.name());
                let values = Vec::from_iter(Requirement::missing(&given, &|_| false).into_iter().map(RawVec::required));
                all.extend((!values.is_empty()).then(|| (loaded_id(entity), values)));
            }
        }
        Self(all)
    }

    /// The entities that lack this component.
    pub(super) fn lacking(&self, component: TypeId) -> impl Iterator<Item = Entity> {
        let lacks = move |values: &[RawVec]| values.iter().any(|value| value.info().id == component);
        self.0.iter().filter(move |(_, values)| lacks(values)).map(|(entity, _)| *entity)
    }

    pub(super) fn add_to(self, storage: &mut Storage, now: Version) {
        for (entity, mut values) in self.0 {
            storage.insert(Selection::Row(storage.locate(entity).expect("it was loaded")), &mut values, now);
        }
    }
}
