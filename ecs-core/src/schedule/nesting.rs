//! Frames that are run from inside a frame of the same world, by a command or a system.

use std::cell::Cell;

use crate::index::UniqueId;
use crate::world::World;

thread_local! {
    /// The world of the innermost frame on this thread's stack. A flag in the world would leave with it if it were
    /// swapped out in the middle of a frame.
    static INNERMOST: Cell<UniqueId> = const { Cell::new(UniqueId::NONE) };
}

/// Marks a frame as running on this thread, until it is dropped.
pub(super) struct Nesting {
    outer: UniqueId,
}

impl Nesting {
    /// `None` inside a frame of this world that has failed. That one would forget its failure when ours ends.
    #[inline]
    pub(super) fn enter(world: &mut World) -> Option<Self> {
        let nesting = Self { outer: INNERMOST.replace(world.id()) };
        if world.flight.is_frame_spoiled() {
            std::hint::cold_path();
            if nesting.outer == world.id() {
                return None;
            }
            // The world was swapped out of the frame that failed, and so never saw its end.
            world.flight.end_frame();
        }
        Some(nesting)
    }
}

impl Drop for Nesting {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.set(self.outer);
    }
}
