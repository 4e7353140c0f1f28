//! Where two worlds first differ.

use std::fmt;

use super::checksum::{hash_resource, hash_values, occupied_tables};
use super::rules::Role;
use crate::component::ComponentInfo;
use crate::entity::{Entity, Location};
use crate::error::Result;
use crate::storage::{RawSlice, ReadView};
use crate::world::World;

/// The first thing in which two worlds differ, from [`World::diff`]. Its text says what and how, with both values
/// if their type is `Debug`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    entity: Option<Entity>,
    component: Option<&'static ComponentInfo>,
    text: String,
}

impl Difference {
    /// The entity, unless the difference is in a resource, the time or the like.
    pub fn entity(&self) -> Option<Entity> {
        self.entity
    }

    /// The component, if both worlds have the entity but not the same in it.
    pub fn component(&self) -> Option<&'static ComponentInfo> {
        self.component
    }

    fn of_world(text: String) -> Self {
        Self { entity: None, component: None, text }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[derive(Clone, Copy)]
struct Side<'a> {
    world: &'a World,
    read_view: ReadView<'a>,
    name: &'static str,
}

impl World {
    /// The first difference from another world, or `None` if their [checksums](Self::checksum) are equal.
    ///
    /// Entities come first, in this world's order of iteration; then resources and events, and then the rest.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Health(u32);
    ///
    /// let (mut ours, mut theirs) = (World::new(), World::new());
    /// let knight = ours.spawn(Health(10));
    /// theirs.spawn(Health(9));
    ///
    /// let difference = ours.diff(&theirs)?.unwrap();
    /// assert_eq!(difference.entity(), Some(knight));
    /// assert_eq!(difference.component(), Some(ComponentInfo::of::<Health>()));
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `checksum`.
    pub fn diff(&self, other: &Self) -> Result<Option<Difference>> {
        if self.checksum()? == other.checksum()? {
            return Ok(None);
        }
        let first = Side { world: self, read_view: self.read_view("`World::diff`")?, name: "first" };
        let second = Side { world: other, read_view: other.read_view("`World::diff`")?, name: "second" };
        for search in [Side::entity_not_in, Side::resource_not_in] {
            for (ours, theirs) in [(first, second), (second, first)] {
                if let Some(difference) = search(ours, theirs)? {
                    return Ok(Some(difference));
                }
            }
        }
        if self.hash_waiting_commands()? != other.hash_waiting_commands()? {
            return Ok(Some(Difference::of_world("the commands that wait for a later frame differ".to_owned())));
        }
        Ok(Some(first.other_difference(second)))
    }
}

impl<'a> Side<'a> {
    fn entities(self) -> impl Iterator<Item = Entity> {
        occupied_tables(self.read_view)
            .flat_map(move |table| self.read_view.storage().tables()[table].entities())
            .copied()
    }

    fn locate(self, entity: Entity) -> Option<Location> {
        self.read_view.storage().locate(entity)
    }

    fn counted_values(self, at: Location) -> Vec<(RawSlice<'a>, bool)> {
        let mut values = self.read_view.values_at(at);
        values.retain(|(value, _)| !self.world.leaves_out_component(value.info()));
        values
    }

    fn label(self, entity: Entity) -> String {
        self.read_view.storage().label(entity)
    }

    fn entity_not_in(self, other: Self) -> Result<Option<Difference>> {
        for entity in self.entities() {
            let (Some(here), Some(there)) = (self.locate(entity), other.locate(entity)) else {
                let text = format!("entity {} is alive only in the {} world", self.label(entity), self.name);
                return Ok(Some(Difference { entity: Some(entity), component: None, text }));
            };
            let found = match self.component_not_in(here, other, there)? {
                None => other.component_not_in(there, self, here)?,
                found => found,
            };
            if let Some((component, how)) = found {
                let text = format!("`{component}` of entity {} {how}", self.label(entity));
                return Ok(Some(Difference { entity: Some(entity), component: Some(component), text }));
            }
        }
        Ok(None)
    }

    fn component_not_in(
        self,
        here: Location,
        other: Self,
        there: Location,
    ) -> Result<Option<(&'static ComponentInfo, String)>> {
        let their_values = other.counted_values(there);
        for (ours, is_on) in self.counted_values(here) {
            let how = match their_values.iter().find(|(theirs, _)| theirs.info() == ours.info()) {
                None => format!("exists only in the {} world", self.name),
                Some(&(theirs, _)) if hash_values(ours)? != hash_values(theirs)? => {
                    self.other_value(ours.debug_text(0), other, theirs.debug_text(0))
                }
                Some((_, false)) if is_on => format!("is switched on only in the {} world", self.name),
                Some(_) => continue,
            };
            return Ok(Some((ours.info(), how)));
        }
        Ok(None)
    }

    fn resource_not_in(self, other: Self) -> Result<Option<Difference>> {
        let theirs = other.world.counted_resources(other.read_view);
        for ours in self.world.counted_resources(self.read_view) {
            let how = match theirs.iter().find(|theirs| theirs.id() == ours.id()) {
                None => format!("exists only in the {} world", self.name),
                Some(&theirs) if hash_resource(ours)? != hash_resource(theirs)? => {
                    self.other_value(ours.debug_text(), other, theirs.debug_text())
                }
                Some(_) => continue,
            };
            return Ok(Some(Difference::of_world(format!("{} {how}", Role::of(ours)))));
        }
        Ok(None)
    }

    fn other_value(self, ours: Option<String>, other: Self, theirs: Option<String>) -> String {
        let Some((ours, theirs)) = ours.zip(theirs).filter(|(ours, theirs)| ours != theirs) else {
            return "has another value".to_owned();
        };
        let common = ours.chars().zip(theirs.chars()).take_while(|(ours, theirs)| ours == theirs).count();
        let (ours, theirs) = (excerpt(&ours, common), excerpt(&theirs, common));
        format!("has another value: {ours} in the {} world, and {theirs} in the {}", self.name, other.name)
    }

    fn has_same_next_ids(self, other: Self) -> bool {
        let (ours, theirs) = (self.read_view.storage().allocator(), other.read_view.storage().allocator());
        ours.slot_count() == theirs.slot_count() && ours.vacant_ids().eq(theirs.vacant_ids())
    }

    /// For worlds that hold the same data.
    fn other_difference(self, other: Self) -> Difference {
        let places = |side: Self| side.entities().map(move |entity| (entity, side.locate(entity).map(|at| at.row)));
        if let Some(((entity, _), _)) = places(self).zip(places(other)).find(|(ours, theirs)| ours != theirs) {
            let text = format!("entity {entity} has another place in the order of iteration");
            return Difference { entity: Some(entity), component: None, text };
        }
        let (ours, theirs) = (self.world, other.world);
        Difference::of_world(if ours.time().to_parts().numbers() != theirs.time().to_parts().numbers() {
            let moment = |world: &World| format!("frame {} at {:?}", world.time().frame(), world.time().elapsed());
            format!("the time or its settings differ: {} and {}", moment(ours), moment(theirs))
        } else if ours.seed() != theirs.seed() {
            format!("the seeds differ: {} and {}", ours.seed(), theirs.seed())
        } else if ours.seed.lone_runs != theirs.seed.lone_runs {
            "`run_system` was called more often in one, so it will draw other random numbers".to_owned()
        } else if ours.hash_table_order(self.read_view) != theirs.hash_table_order(other.read_view) {
            "their tables, empty ones included, were made in another order, so new entities will come in another"
                .to_owned()
        } else if !self.has_same_next_ids(other) {
            "the ids that the next entities will get differ".to_owned()
        } else {
            "their data is the same, but a checksum has missed a change: a `Copy` component shows something that changes without a write, as through a `&'static` reference; drop its `Copy`, or leave that out of its `StateHash`".to_owned()
        })
    }
}

/// A long text is cut down to what lies around the character at `position`.
fn excerpt(text: &str, position: usize) -> String {
    const MOST_CHARS: usize = 400;
    let start = position.saturating_sub(MOST_CHARS / 2).min(text.chars().count().saturating_sub(MOST_CHARS));
    let mut rest = text.chars().skip(start);
    let shown: String = rest.by_ref().take(MOST_CHARS).collect();
    format!("{}{shown}{}", if start > 0 { "…" } else { "" }, if rest.next().is_some() { "…" } else { "" })
}
