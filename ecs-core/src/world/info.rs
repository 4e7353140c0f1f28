//! What a world holds, for tools that do not know its types.

use std::fmt;

use super::World;
use crate::component::ComponentInfo;
use crate::entity::Entity;
use crate::error::Result;
use crate::query::{Mismatch, PresentComponent, QueryInfo};
use crate::util::sort::sort_by_key;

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
    id: Entity,
    label: String,
    components: Vec<PresentComponent>,
    values: Vec<Option<String>>,
}

impl EntityInfo {
    /// Its id, and its [`Name`](crate::Name) if it has one, as messages show them.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Its components, sorted by name, and whether each is on.
    pub fn components(&self) -> &[(&'static ComponentInfo, bool)] {
        &self.components
    }
}

impl fmt::Display for EntityInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "entity {}", self.label)?;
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
        let values = self.read_view("`World::entity_info`")?.values_at(at).into_iter();
        let (components, values) = values
            .filter(|(value, _)| self.check_direct_read(value.info()).is_ok())
            .map(|(value, is_on)| {
                // The text of a tag would only repeat its name.
                let has_value = value.info().layout().size() > 0;
                ((value.info(), is_on), has_value.then(|| value.debug_text(0)).flatten())
            })
            .unzip();
        Ok(EntityInfo { id: entity, label: self.storage().label(entity), components, values })
    }

    /// Every reason why `query` turns the entity away. A filter of changes counts as passed, for it depends on who
    /// asks.
    pub fn mismatches(&self, query: &QueryInfo, entity: &EntityInfo) -> Vec<Mismatch> {
        let any_target = |holder: &ComponentInfo, query: &QueryInfo| {
            let mut targets = self.links_of(entity.id, holder).into_iter().filter_map(|id| self.entity_info(id).ok());
            // That it has no link at all is a reason of its own.
            entity.components.iter().all(|(held, _)| *held != holder)
                || targets.any(|target| self.mismatches(query, &target).is_empty())
        };
        query.mismatches(&entity.components, self.storage().tables().precedence(), &any_target)
    }
}

/// A line for each table that has entities, and for each sparse component.
impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "world at frame {}, entities: {}", self.time.frame(), self.len())?;
        for table in self.tables().filter(|table| table.rows > 0) {
            let names: Vec<_> = table.components.iter().map(|info| info.name()).collect();
            write!(f, "\n{:>10} x ({}), {} bytes", table.rows, names.join(", "), table.used_bytes())?;
        }
        let mut sparse: Vec<_> =
            self.storage().sparse_sets().map(|set| (set.info().name(), set.entities().len())).collect();
        sort_by_key(&mut sparse, |&(name, _)| name);
        sparse.iter().try_for_each(|(name, count)| write!(f, "\n{count:>10} x sparse {name}"))?;
        self.storage().resources.names().iter().try_for_each(|name| write!(f, "\n  resource {name}"))
    }
}
