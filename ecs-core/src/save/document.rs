//! Version 2 of the format, as docs/saves.md describes it.
//!
//! Both forms store these fields by name, and users' files depend on each. A new one needs `#[serde(default)]`, with
//! which older saves read as they are.

use std::collections::BTreeMap;

use disqualified::ShortName;
use serde::{Deserialize, Serialize};

use super::binary::Shape;
use super::numbers::NumberKinds;
use super::payload::{List, Single};
use crate::entity::Entity;
use crate::system::WatchKind;
use crate::world::TimeParts;

pub(super) const VERSION: u32 = 2;

// One entry of `changed` and `toggled` stands for this many rows.
const _: () = assert!(crate::storage::CHUNK_ROWS == 128, "convert the versions in saves to the new size");

/// The `point` of delayed commands, by whether they go by the fixed steps.
pub(super) fn clock_name(in_steps: bool) -> &'static str {
    if in_steps { "ecs.step_time" } else { "ecs.frame_time" }
}

/// The library's own systems and groups go by their last name, so that they may move between modules.
pub(super) fn system_name(path: &str) -> String {
    match path.strip_prefix("ecs_core::").and_then(|path| path.rsplit("::").next()) {
        Some(last) if !path.contains('<') => format!("ecs.{last}"),
        _ => crate::util::portable_name::portable_name(path).into_owned(),
    }
}

/// What a condition goes by. A closure has no name of its own.
pub(super) fn function_name(path: &str) -> String {
    if path.contains("{{closure}}") { String::new() } else { ShortName(path).to_string() }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document<'a> {
    #[serde(borrow)]
    pub(super) tables: Vec<Table<'a>>,
    /// `None` in a save of only some entities.
    #[serde(borrow)]
    pub(super) game: Option<Game<'a>>,
    /// By the name of each type that has a value in a binary save.
    #[serde(default)]
    pub(super) shapes: BTreeMap<String, Shape>,
    /// Likewise for JSON.
    #[serde(skip)]
    pub(super) numbers: BTreeMap<String, NumberKinds>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table<'a> {
    pub(super) entities: Vec<Entity>,
    #[serde(borrow)]
    pub(super) columns: Vec<Column<'a>>,
    /// In JSON, of the table as it was written.
    #[serde(default)]
    pub(super) digest: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Column<'a> {
    pub(super) r#type: String,
    #[serde(borrow)]
    pub(super) values: List<'a>,
    /// For a sparse component, the entities that have the values.
    #[serde(default)]
    pub(super) only: Option<Vec<Entity>>,
    /// Whether it is a relationship, whose targets list these entities.
    #[serde(default)]
    pub(super) listed: bool,
    #[serde(default)]
    pub(super) off: Vec<Entity>,
    #[serde(default)]
    pub(super) changed: Vec<u64>,
    #[serde(default)]
    pub(super) toggled: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Game<'a> {
    pub(super) time: TimeParts,
    /// In hexadecimal, because many JSON tools round large numbers.
    pub(super) seed: String,
    pub(super) lone_runs: u64,
    pub(super) change_version: u64,
    pub(super) slots: u64,
    pub(super) free: Vec<Entity>,
    #[serde(borrow)]
    pub(super) resources: Vec<Value<'a>>,
    #[serde(borrow)]
    pub(super) events: Vec<Events<'a>>,
    pub(super) absent_resources: Vec<String>,
    pub(super) absent_events: Vec<String>,
    #[serde(borrow)]
    pub(super) schedules: Vec<Vec<System<'a>>>,
    #[serde(borrow)]
    pub(super) pending: Vec<Buffer<'a>>,
    pub(super) skipped_commands: Vec<(String, u64)>,
    /// For each reader in `run_system`: its system, its type of event, and the number of the next one to read.
    #[serde(default)]
    pub(super) lone_readers: Vec<(String, String, u64)>,
    #[serde(default, borrow)]
    pub(super) shadows: Vec<Shadow<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Value<'a> {
    pub(super) r#type: String,
    #[serde(borrow)]
    pub(super) value: Single<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Events<'a> {
    pub(super) r#type: String,
    #[serde(borrow)]
    pub(super) values: List<'a>,
    pub(super) first: u64,
    /// Each is a tick, and the number of the first event sent in it.
    pub(super) frames: Vec<(u64, u64)>,
    pub(super) keep_frames: u32,
    pub(super) keep_latest: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct System<'a> {
    pub(super) name: String,
    pub(super) condition: u32,
    #[serde(default)]
    pub(super) function: String,
    /// For a hook, an entry or an exit: when it runs.
    #[serde(default)]
    pub(super) hook: String,
    pub(super) enabled: bool,
    pub(super) updated: bool,
    pub(super) since: u64,
    pub(super) runs: u64,
    #[serde(default)]
    pub(super) walks: Vec<u32>,
    #[serde(borrow)]
    pub(super) locals: Vec<Local<'a>>,
    /// Each is an event type, and the number of the next event to read.
    pub(super) readers: Vec<(String, u64)>,
    #[serde(default)]
    pub(super) watches: Vec<Watch>,
}

/// A filter or a parameter that looks for exact changes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Watch {
    pub(super) r#type: String,
    #[serde(with = "SavedWatchKind")]
    pub(super) kind: WatchKind,
    /// A place in the game's `shadows`. `None` if it knows its resource as that is, and the save is binary.
    pub(super) shadow: Option<u64>,
    /// The entities that it has yet to report, whatever their values.
    pub(super) marked: Vec<Entity>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "WatchKind", rename_all = "snake_case")]
enum SavedWatchKind {
    Added,
    Changed,
    Changes,
    Resource,
}

/// What some watches know of one type.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shadow<'a> {
    pub(super) r#type: String,
    /// Whether `departed` has all the entities that they know, and not only those that the world shows otherwise.
    pub(super) is_whole: bool,
    pub(super) unseen: Vec<Entity>,
    pub(super) departed: Vec<Entity>,
    /// The old value of each of `departed`, or that of a resource if it had one.
    #[serde(borrow)]
    pub(super) values: List<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Local<'a> {
    /// Of its parameter.
    #[serde(default)]
    pub(super) name: String,
    pub(super) r#type: String,
    #[serde(borrow)]
    pub(super) value: Single<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Buffer<'a> {
    pub(super) system: String,
    pub(super) point: String,
    /// For delayed commands, whose `point` names the clock.
    #[serde(default)]
    pub(super) due_ns: Option<u64>,
    /// The frame that recorded them. `None` is the latest.
    #[serde(default)]
    pub(super) frame: Option<u64>,
    #[serde(borrow)]
    pub(super) commands: Vec<Command<'a>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub(super) enum Command<'a> {
    Spawn {
        placeholder: Entity,
        #[serde(borrow)]
        components: Vec<Value<'a>>,
    },
    Instantiate {
        placeholder: Entity,
        prefab: Entity,
        #[serde(borrow)]
        components: Vec<Value<'a>>,
    },
    Despawn {
        entity: Entity,
    },
    Insert {
        entity: Entity,
        #[serde(borrow)]
        components: Vec<Value<'a>>,
    },
    Remove {
        entity: Entity,
        types: Vec<String>,
    },
    SetEnabled {
        entity: Entity,
        r#type: String,
        on: bool,
    },
}
