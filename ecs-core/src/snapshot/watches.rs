//! Copies of what the watches of a system remember.

use std::any::TypeId;

use crate::access::{Data, DataAccess, Mode};
use crate::error::{Result, catch};
use crate::shadow::Extent;
use crate::system::{DoneTrackers, Runner, WatchMemory, WatchSlot};
use crate::world::World;

/// The watch of a type that is left out stays as it is, and so sees the net difference across a restore or a load.
fn is_copied(slot: &WatchSlot, world: &World) -> bool {
    slot.watch.kind().is_some()
        && match slot.watch.data() {
            Data::Component(info) => !world.leaves_out_component(info),
            _ => !world.leaves_out_resource(slot.watched()),
        }
}

/// For each watch that is copied: its data, and what it remembers unless it is as new.
pub(crate) fn capture_watches(
    runner: &mut Runner,
    world: &World,
    extent_of: &dyn Fn(TypeId) -> Extent,
    done: &mut DoneTrackers,
) -> Result<Vec<(Data, WatchMemory)>> {
    let mut memories = Vec::new();
    let is_spent = runner.is_spent();
    for slot in runner.params.watches.iter_mut().filter(|slot| !is_spent && is_copied(slot, world)) {
        let access_set = [DataAccess::everywhere(slot.watch.data(), Mode::Read)];
        let extent = extent_of(slot.watched());
        let memory = catch("a `Clone` or `PartialEq`", || {
            Ok(slot.watch.capture(world.wait_for_grant(&access_set), extent, done))
        });
        memories.extend(memory?.map(|memory| (slot.watch.data(), memory)));
    }
    Ok(memories)
}

/// Each watch takes the next memory of its kind and type. One without starts anew.
pub(super) fn install_watches(
    runner: &mut Runner,
    mut memories: Vec<WatchMemory>,
    world: &World,
    done: &mut DoneTrackers,
) {
    for slot in runner.params.watches.iter_mut().filter(|slot| is_copied(slot, world)) {
        let fits = |memory: &WatchMemory| (memory.watched, Some(memory.kind)) == (slot.watched(), slot.watch.kind());
        let memory = memories.iter().position(fits).map(|index| memories.remove(index));
        let access_set = [DataAccess::everywhere(slot.watch.data(), Mode::Read)];
        slot.watch.install(world.wait_for_grant(&access_set), memory.as_ref(), done);
    }
}
