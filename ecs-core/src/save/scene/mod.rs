//! Scenes: entities in a RON file that a designer writes. docs/scenes.md describes the format.

mod decode;
mod names;
mod nodes;
pub(super) mod references;
mod syntax;
pub(super) mod value;
mod write;

use std::fmt;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::envelope::line_of;
use super::{SaveTypes, file};
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::util::impls::impl_debug;
use crate::world::World;

use names::Names;

const MAX_BYTES: usize = 256 << 20;

/// The text of a scene, to spawn any number of times. Its clones share the text.
///
/// ```
/// use ecs_core::prelude::*;
/// use ecs_core::save::{SaveTypes, Scene};
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Component, Serialize, Deserialize)] struct Guards(Entity);
///
/// let scene = Scene::new("castle.ron", r#"(entities: [
///     (name: "knight", components: { "guards": "gate" }),
///     (name: "gate"),
/// ])"#)?;
/// let mut world = World::new();
/// let castle = world.spawn_scene(&scene, &SaveTypes::new().component::<Guards>("guards"))?;
/// assert_eq!(world.get::<Guards>(castle.find("knight")?).unwrap().0, castle.find("gate")?);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Scene {
    file: Arc<str>,
    text: Arc<str>,
}

impl Scene {
    /// Takes the contents of a file, and the name that errors call it by.
    ///
    /// # Errors
    /// If it is larger than 256 MiB, or is not text. Its other mistakes are found when it is spawned.
    pub fn new(file: &str, contents: impl AsRef<[u8]>) -> Result<Self> {
        let bytes = contents.as_ref();
        if bytes.len() > MAX_BYTES {
            let line = bytes[..MAX_BYTES].iter().filter(|&&byte| byte == b'\n').count() + 1;
            return Err(mistake(
                file,
                line,
                "the file goes on past the limit of 256 MiB; split it into several scenes",
            ));
        }
        let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
        if let Some((before, _)) = text.split_once(char::REPLACEMENT_CHARACTER).filter(|_| has_errors) {
            return Err(mistake(file, before.matches('\n').count() + 1, "this is not UTF-8; save the file as UTF-8"));
        }
        // RON ends a comment only at `\n`, and would keep a `\r` in a string that spans lines.
        Ok(Self { file: file.into(), text: text.replace("\r\n", "\n").replace('\r', "\n").into() })
    }

    /// Reads a file.
    ///
    /// # Errors
    /// As for [`new`](Self::new), or if the file cannot be read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|error| file::failed("read", path, &error))?;
        Self::new(&path.display().to_string(), bytes)
    }

    /// The line on which a part of the text begins, from 1.
    fn line_of(&self, part: &str) -> usize {
        line_of(&self.text, part).unwrap_or(1)
    }

    /// `part` is a part of the text.
    #[cold]
    fn mistake(&self, part: &str, message: impl fmt::Display) -> Error {
        mistake(&self.file, self.line_of(part), message)
    }
}

impl_debug!([] Scene, |this| file = this.file);

#[cold]
fn mistake(file: &str, line: usize, message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidScene, format!("{file}:{line}: {message}"))
}

/// The entities of a scene that has been spawned.
#[derive(Clone)]
pub struct SpawnedScene {
    roots: Vec<Entity>,
    /// By their `NodeIndex`.
    ids: Arc<[Entity]>,
    names: Arc<Names>,
}

impl SpawnedScene {
    /// The entries of `prefabs` and then those of `entities`, without their children.
    pub fn roots(&self) -> &[Entity] {
        &self.roots
    }

    /// The entity or the prefab that the scene calls by this name or path. It may have died since.
    ///
    /// # Errors
    /// If the scene has none, or several.
    pub fn find(&self, path: &str) -> Result<Entity> {
        let found = self.names.find(None, path).map_err(|fault| Error::new(ErrorKind::NotSingle, fault))?;
        Ok(self.ids[found.get()])
    }
}

impl_debug!([] SpawnedScene, |this| roots = this.roots);

impl World {
    /// Spawns all of a scene, with what its components require, and then runs the `on_add` hooks.
    ///
    /// # Errors
    /// If the scene has a mistake or is past a limit. The text gives the file, the line and the cure, and nothing is
    /// spawned.
    pub fn spawn_scene(&mut self, scene: &Scene, types: &SaveTypes) -> Result<SpawnedScene> {
        self.add_scene(scene, types, false)
    }

    /// Like [`spawn_scene`](Self::spawn_scene), and every entity is a [`Prefab`](crate::Prefab).
    ///
    /// # Errors
    /// As for that.
    pub fn spawn_scene_as_prefabs(&mut self, scene: &Scene, types: &SaveTypes) -> Result<SpawnedScene> {
        self.add_scene(scene, types, true)
    }

    fn add_scene(&mut self, scene: &Scene, types: &SaveTypes, as_prefabs: bool) -> Result<SpawnedScene> {
        self.read_view("`World::spawn_scene`")?;
        let (new_entities, spawned) = decode::decode(scene, types, self, as_prefabs)?;
        new_entities.spawn(self);
        Ok(spawned)
    }

    /// The text of a scene with these entities, their descendants and their linked groups. Cleanup components and those
    /// that are left out are not written. It is read back before it is returned.
    ///
    /// # Errors
    /// If one of them is dead, a type is neither in `types` nor left out, or a component names a living entity that is
    /// not written.
    pub fn write_scene(&mut self, entities: &[Entity], types: &SaveTypes) -> Result<String> {
        self.check_fit_to_copy("`World::write_scene`")?;
        let text = write::write(self, entities, types)?;
        let read_back = Scene::new("the scene", &text).and_then(|scene| decode::decode(&scene, types, self, false));
        read_back.map(|_| text).map_err(|error| super::unsavable(format_args!("it would not load again: {error}")))
    }
}

/// A question that names the most similar of the `known` names, if there are any.
fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    // The comparison is quadratic.
    let short = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
    let name = short(name);
    let best = known.into_iter().min_by_key(|known| strsim::osa_distance(&name, &short(known)));
    best.map(|best| format!(" (the nearest is \"{best:.80}\")")).unwrap_or_default()
}
