//! Saves, in a compact binary form and in JSON. Every later release opens them.
//!
//! ```
//! use ecs_core::prelude::*;
//! use ecs_core::save::{Format, SaveTypes};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Component, Serialize, Deserialize)]
//! struct Health(u32);
//!
//! let types = SaveTypes::new().component::<Health>("health");
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! let knight = world.spawn(Health(10));
//! let save = world.save(&mut schedule, &types, Format::Json)?;
//!
//! let mut later = World::new();
//! later.load(&mut schedule, &types, &save)?;
//! assert_eq!(later.get::<Health>(knight).unwrap().0, 10);
//! # Ok::<(), ecs_core::Error>(())
//! ```

mod binary;
mod built_in;
mod commands;
mod comparison;
mod digest;
mod document;
mod envelope;
mod file;
mod guard;
mod ids;
mod input;
mod json_values;
mod keys;
mod leaves;
mod left_out;
mod links;
mod lone_value;
mod new_entities;
mod numbers;
mod pairing;
mod payload;
mod place;
mod read;
mod read_game;
mod required;
mod saved_type;
#[cfg(feature = "scene")]
mod scene;
mod systems;
mod translation;
mod types;
mod watches;
mod write;
mod write_game;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result, catch};
use crate::schedule::Schedule;
use crate::snapshot::Schedules;
use crate::world::{ObserverEdits, World};

use input::Purpose;
pub use lone_value::read_postcard;
use read::Reading;
#[cfg(feature = "scene")]
pub use scene::{Scene, SpawnedScene};
pub use types::SaveTypes;
use write::Writing;

/// The form of a save. Both hold the same, and loading tells them apart by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Compact, and guarded by a checksum.
    Binary,
    /// For people to read and edit.
    Json,
}

impl World {
    /// Saves the world, and what the systems of `schedules` remember, once every job has finished.
    ///
    /// The save is read back before it is returned, so one that would not load is never handed out.
    ///
    /// # Errors
    /// If a failure has not been returned yet, a type is neither in `types` nor left out, a value does not fit the
    /// format, or a command that is not plain data waits for a later frame.
    pub fn save<'a>(&mut self, schedules: impl Schedules<'a>, types: &SaveTypes, format: Format) -> Result<Vec<u8>> {
        self.observer_edits.check_same(&ObserverEdits::default(), "a save")?;
        let schedules = self.game_schedules(schedules, "`World::save`")?;
        self.save_some(Some(schedules), None, types, format)
    }

    /// Like [`save`](Self::save), to a file: as JSON if its name ends in `.json`, and else binary. It is replaced in one
    /// step, so a crash leaves the old save or the new one.
    ///
    /// # Errors
    /// As for `save`, or if the file cannot be written. Then it is as it was.
    pub fn save_file<'a>(
        &mut self,
        schedules: impl Schedules<'a>,
        types: &SaveTypes,
        path: impl AsRef<Path>,
    ) -> Result {
        let path = path.as_ref();
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        file::write_atomically(path, &self.save(schedules, types, if is_json { Format::Json } else { Format::Binary })?)
    }

    /// Saves these entities with their descendants and linked groups, for [`load_entities`](Self::load_entities).
    ///
    /// # Errors
    /// As for [`save`](Self::save), or if one of them is dead.
    pub fn save_entities(&mut self, entities: &[Entity], types: &SaveTypes, format: Format) -> Result<Vec<u8>> {
        self.save_some(None, Some(entities), types, format)
    }

    /// Replaces the game with a saved one, which goes on exactly, ids included. No hook runs.
    ///
    /// Resources that the save does not mention stay.
    ///
    /// # Errors
    /// If the save is damaged or from a newer release, or holds a type, a field or a `Local` that the program has no
    /// place for. Then nothing changes.
    pub fn load<'a>(&mut self, schedules: impl Schedules<'a>, types: &SaveTypes, save: &[u8]) -> Result {
        let schedules = self.game_schedules(schedules, "`World::load`")?;
        self.adopting_cursors(|world| world.load_game(schedules, types, save))
    }

    /// Like [`load`](Self::load), from a file.
    ///
    /// # Errors
    /// As for `load`, or if the file cannot be read.
    pub fn load_file<'a>(
        &mut self,
        schedules: impl Schedules<'a>,
        types: &SaveTypes,
        path: impl AsRef<Path>,
    ) -> Result {
        let path = path.as_ref();
        let save = std::fs::read(path).map_err(|error| file::failed("read", path, &error))?;
        self.load(schedules, types, &save).map_err(|error| error.context(path.display()))
    }

    /// Adds the entities of any save to this world, and gives the new id for each saved one.
    ///
    /// Ids in their components become the new ones, and those of entities that were not saved become
    /// [`Entity::DANGLING`]. After that the `on_add` hooks run. A link whose target was not saved is dropped,
    /// so such a child becomes a root.
    ///
    /// # Errors
    /// As for [`load`](Self::load).
    pub fn load_entities(&mut self, types: &SaveTypes, save: &[u8]) -> Result<BTreeMap<Entity, Entity>> {
        self.read_view("`World::load_entities`")?;
        Reading::open(save, &types.with_left_out(self), Purpose::Load, |reading| reading.add_to_world(self))
    }

    fn save_some(
        &mut self,
        mut schedules: Option<Vec<&mut Schedule>>,
        entities: Option<&[Entity]>,
        types: &SaveTypes,
        format: Format,
    ) -> Result<Vec<u8>> {
        self.check_fit_to_copy("`World::save`")?;
        let types = types.with_left_out(self);
        let writing = Writing::new(self, self.read_view("`World::save`")?, &types, format);
        let (save, non_finite) = catch("saving a value", || {
            let (document, non_finite) = writing.document(schedules.as_deref_mut(), entities)?;
            Ok((envelope::encode(document, format)?, non_finite))
        })?;
        let read_back = catch("loading a value", || {
            Reading::open(&save, &types, Purpose::ReadBack, |reading| {
                match &mut schedules {
                    Some(schedules) => drop(reading.game(schedules, self)?),
                    None => drop(reading.tables(None)?),
                }
                reading.check_non_finite(&non_finite)
            })
        });
        read_back.map(|()| save).map_err(|error| {
            let fault = error.to_string();
            unsavable(format_args!("it would not load again: {}", fault.trim_start_matches(CANNOT_LOAD)))
        })
    }

    fn load_game(&mut self, mut schedules: Vec<&mut Schedule>, types: &SaveTypes, save: &[u8]) -> Result {
        self.read_view("`World::load`")?;
        let game = Reading::open(save, &types.with_left_out(self), Purpose::Load, |reading| {
            catch("loading a value", || reading.game(&mut schedules, self))
        })?;
        catch("the `Drop` of a value that the loaded game replaced", || {
            game.install(self, schedules);
            Ok(())
        })
    }
}

const CANNOT_LOAD: &str = "cannot load the save: ";

#[cold]
fn invalid(fault: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidSave, format!("{CANNOT_LOAD}{fault}"))
}

#[cold]
fn unsavable(fault: impl fmt::Display) -> Error {
    Error::new(ErrorKind::NotSavable, format!("cannot save: {fault}"))
}
