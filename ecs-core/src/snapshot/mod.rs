//! Exact rollback: snapshots of a game, checksums of a world, and the first difference between two worlds.
//!
//! ```
//! use ecs_core::prelude::*;
//!
//! #[derive(Component, Clone)] struct Height(f32);
//!
//! #[system(for_each)]
//! fn fall(height: &mut Height) {
//!     height.0 -= 1.0;
//! }
//!
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! world.spawn(Height(10.0));
//! schedule.add(fall);
//!
//! let (before, checksum) = (world.snapshot(&mut schedule)?, world.checksum()?);
//! schedule.run(&mut world)?;
//! assert_ne!(world.checksum()?, checksum);
//!
//! world.restore(&mut schedule, &before)?;
//! assert_eq!(world.checksum()?, checksum);
//! # Ok::<(), ecs_core::Error>(())
//! ```

mod checksum;
mod chunk_hashes;
mod copy;
mod diff;
mod rules;
mod systems;
mod values;
mod watches;

use crate::error::Result;
use crate::schedule::Schedule;
use crate::world::World;

pub use crate::component::{StateHash, StateHasher};
pub use copy::Snapshot;
pub use diff::Difference;
pub use values::ValueRef;
#[cfg(feature = "serde")]
pub(crate) use {
    rules::Role,
    systems::{LocalValue, RunnerState, install_memories, is_left_out, reader_positions},
    watches::capture_watches,
};

/// The schedules whose systems are part of a game: `&mut schedule`, an array of such, or `()` for none.
///
/// Give them in the same order each time.
#[diagnostic::on_unimplemented(note = "pass `&mut schedule`, `[&mut first, &mut second]`, or `()` for none")]
pub trait Schedules<'a>: sealed::Sealed<'a> {}

impl<'a, S: sealed::Sealed<'a>> Schedules<'a> for S {}

impl World {
    /// The schedules that `call` was given, unless one is a view.
    pub(crate) fn game_schedules<'a>(
        &mut self,
        given: impl Schedules<'a>,
        call: &str,
    ) -> Result<Vec<&'a mut Schedule>> {
        let list = given.into_list();
        list.iter().try_for_each(|schedule| schedule.check_is_game(call))?;
        list.iter().for_each(|schedule| schedule.own_states_in(self));
        Ok(list)
    }
}

mod sealed {
    pub trait Sealed<'a> {
        fn into_list(self) -> Vec<&'a mut super::Schedule>;
    }
}

impl<'a> sealed::Sealed<'a> for () {
    fn into_list(self) -> Vec<&'a mut Schedule> {
        Vec::new()
    }
}

impl<'a> sealed::Sealed<'a> for &'a mut Schedule {
    fn into_list(self) -> Vec<&'a mut Schedule> {
        vec![self]
    }
}

impl<'a, const N: usize> sealed::Sealed<'a> for [&'a mut Schedule; N] {
    fn into_list(self) -> Vec<&'a mut Schedule> {
        self.into()
    }
}
