//! What a world holds, for tools that do not know its types.

use std::fmt;

use super::World;
use crate::component::ComponentInfo;
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{Mismatch, PresentComponent, QueryInfo};

/// The size of one table: the entities with one set of components, and one set of shared values.
#[derive(Clone, Debug)]
pub struct TableInfo {
    components: Vec<&'static ComponentInfo>,
    rows: usize,
    allocated_bytes: usize,
}

impl TableInfo {
    /// Its components, sorted by name.
    pub fn components(&self) -> &[&'static ComponentInfo] {
        &self.components
    }

    /// How many entities it holds.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// What their ids and values take, without what a value owns on the heap.
    pub fn used_bytes(&self) -> usize {
        self.rows * (size_of::<Entity>() + self.components.iter().map(|info| info.layout().size()).sum::<usize>())
    }

    /// As `used_bytes`, with the room for rows to come.
    pub fn allocated_bytes(&self) -> usize {
        self.allocated_bytes
    }
}

/// The components of one entity. `Display` lists them, with the value of each whose type is `Debug`.
#[derive(Clone, Debug)]
pub struct EntityInfo {
    entity: Entity,
    components: Vec<PresentComponent>,
    values: Vec<Option<String>>,
}

impl EntityInfo {
    /// Its components, sorted by name, and whether each is on.
    pub fn components(&self) -> &[(&'static ComponentInfo, bool)] {
        &self.components
    }
}

impl fmt::Display for EntityInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entity {}", self.entity)?;
        for ((info, on), value) in self.components.iter().zip(&self.values) {
            write!(f, "\n  {info}{}", if *on { "" } else { " (off)" })?;
            info.write_group_targets().try_for_each(|target| write!(f, ", in the write group of {target}"))?;
            value.iter().try_for_each(|value| write!(f, ": {value}"))?;
        }
        Ok(())
    }
}

impl World {
    /// Its tables, empty ones too, in the order in which queries visit them.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = TableInfo> {
        self.storage().tables().as_slice().iter().map(|table| TableInfo {
            components: table.components().collect(),
            rows: table.len(),
            allocated_bytes: table.allocated_bytes(),
        })
    }

    /// The components of an entity with their values, once every job has finished.
    ///
    /// # Errors
    /// If the entity is dead.
    #[track_caller]
    pub fn entity_info(&self, entity: Entity) -> Result<EntityInfo> {
        let at = self.storage().locate(entity).ok_or_else(|| entity.dead("inspect"))?;
        let (columns, row) = (self.read_view("`World::entity_info`")?.columns(at.table), at.row.get());
        let (components, values) = columns
            .map(|(column, values)| {
                // The text of a tag would only repeat its name.
                let has_value = column.info().layout().size() > 0;
                ((column.info(), column.is_on(row)), has_value.then(|| values.debug_text(row)).flatten())
            })
            .unzip();
        Ok(EntityInfo { entity, components, values })
    }

    /// Every reason why `query` turns the entity away. `ChunkChanged` counts as passed, for that depends on who asks.
    pub fn mismatches(&self, query: &QueryInfo, entity: &EntityInfo) -> Vec<Mismatch> {
        query.mismatches(&entity.components, self.storage().tables().precedence())
    }
}

/// A line for each table that has entities.
impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "world at frame {}, entities: {}", self.time.frame(), self.len())?;
        for table in self.tables().filter(|table| table.rows > 0) {
            let names: Vec<_> = table.components.iter().map(|info| info.name()).collect();
            write!(f, "\n{:>10} x ({}), {} bytes", table.rows, names.join(", "), table.used_bytes())?;
        }
        self.storage().resources.names().iter().try_for_each(|name| write!(f, "\n  resource {name}"))
    }
}
