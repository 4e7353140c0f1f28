//! The counters that version 1 has no field for. They are saved as a resource of the library's, if any is needed.

use serde::{Deserialize, Serialize};

use super::SaveTypes;
use crate::world::Counters;
use ecs_macros::Resource;

/// Its fields are part of the format.
#[derive(Resource, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MoreCounters {
    /// The fixed steps so far, unless they follow from `stepped_ns`.
    pub(super) steps: Option<u64>,
    pub(super) steps_are_claimed: bool,
    /// For each reader in `run_system`: its system, its type of event, and the number of the next one to read.
    pub(super) readers: Vec<(String, String, u64)>,
}

impl MoreCounters {
    pub(super) const NAME: &str = "ecs.counters";

    /// `None` if the save says the same without them.
    pub(super) fn of(counters: &Counters, types: &SaveTypes) -> Option<Self> {
        let time = counters.time.to_parts();
        let readers = counters.lone_readers.iter().filter_map(|(system, queue, next)| {
            Some((system.to_string(), types.of_queue(queue.resource.id())?.0.name.to_string(), next.0))
        });
        let more = Self { steps: time.steps, steps_are_claimed: time.steps_are_claimed, readers: readers.collect() };
        (more != Self::default()).then_some(more)
    }
}
