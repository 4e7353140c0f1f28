//! Frames that are run from inside a frame of the same world, by a command or a system.
//!
//! A frame of another world may lie anywhere on the stack, for rayon runs unrelated tasks on a thread that waits. It
//! inherits nothing.

use std::cell::Cell;

use crate::system::{LentValue, lend};
use crate::util::defer::defer;
use crate::util::index::UniqueId;
use crate::world::{Phase, World, Written};

thread_local! {
    /// The world of the innermost frame on this thread's stack. A flag in the world would leave with it if it were
    /// swapped out in the middle of a frame.
    static INNERMOST: Cell<UniqueId> = const { Cell::new(UniqueId::NONE) };
}

/// Whether this thread is running a frame of the world, or one of its systems alone.
#[inline]
pub(super) fn is_inside(world: &World) -> bool {
    INNERMOST.get() == world.id()
}

/// Calls `run` as a frame of the world, whose systems can take the values in `lent`. With `None` they can take those of
/// an outer frame of the same world.
///
/// Gives `None` inside a frame of this world that has failed. That one would forget its failure when ours ends.
#[inline]
pub(super) fn frame<T>(
    world: &mut World,
    lent: Option<&[LentValue<'_>]>,
    run: impl FnOnce(&mut World) -> T,
) -> Option<T> {
    let outer = INNERMOST.replace(world.id());
    let (is_nested, _restore) = (outer == world.id(), defer(|| INNERMOST.set(outer)));
    if world.job_tracker.has_frame_failed() {
        std::hint::cold_path();
        if is_nested {
            return None;
        }
        // The world was swapped out of the frame that failed, and so never saw its end.
        world.job_tracker.end_frame();
    }
    if !is_nested {
        // A world that was swapped out of a system has kept that system's phase.
        world.time_mut().set_phase(Phase::BETWEEN_FRAMES);
        world.note_direct_write(Written::Other("run a system, commands or another frame"));
        world.open_death_log();
    }
    let phase = world.time().phase();
    let outcome = lend(lent.or((!is_nested).then_some(&[])), || run(world));
    world.time_mut().set_phase(phase);
    if !is_nested {
        world.close_death_log();
    }
    Some(outcome)
}
