//! A fast, safe entity component system, with the same result at any thread count.
//!
//! Put `#[derive(Component)]` on plain structs and `#[system]` on plain functions. A [`Schedule`] works out from the
//! parameter types which systems can run at once, and gives the result of running them one after another.
//!
//! ```
//! use ecs_core::prelude::*;
//!
//! #[derive(Component)] struct Position(f32);
//! #[derive(Component)] struct Velocity(f32);
//!
//! #[system(for_each)]
//! fn integrate(position: &mut Position, velocity: &Velocity, time: Time) {
//!     position.0 += velocity.0 * time.delta_secs();
//! }
//!
//! let mut world = World::new();
//! let ball = world.spawn((Position(0.0), Velocity(60.0)));
//!
//! let mut schedule = Schedule::new();
//! schedule.add(integrate);
//! schedule.run(&mut world)?;
//!
//! assert_eq!(world.get::<Position>(ball).unwrap().0, 1.0);
//! # Ok::<(), ecs_core::Error>(())
//! ```

// Lets the macros, which write `::ecs_core`, work in here too.
extern crate self as ecs_core;

// From the lowest floor to the highest. A module uses only those before it.
mod util;

mod error;

mod entity;
mod random;

mod component;

mod access;

mod trace;

mod jobs;

mod simd;

mod storage;

mod shadow;

mod query;

mod world;

mod commands;
mod event;

pub mod parallel;
pub mod state;

mod system;

mod schedule;

pub mod relationship;

pub mod change;
pub mod hierarchy;
mod prefab;

mod delay;
pub mod task;

#[cfg(feature = "transform")]
pub mod transform;

pub mod snapshot;

#[cfg(feature = "serde")]
pub mod save;

pub mod app;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod handles;
pub mod inspect;
pub mod prelude;
#[cfg(feature = "recording")]
pub mod recording;
pub mod slices;
pub mod testing;
pub mod view;

pub use rayon;

pub use access::Access;
pub use commands::{EndOfGroup, PendingEntity};
pub use component::{EnableableComponent, Name, SharedComponent};
pub use delay::DelayedCommands;
pub use error::{Error, ErrorKind, Result};
pub use event::EventIter;
pub use jobs::RunOptions;
#[doc(inline)]
pub use prelude::*;
pub use query::{QueryData, QueryFilter, QueryIter, QueryIterMut, ReadOnlyQueryData};
pub use random::RandomRange;
pub use schedule::Warning;
pub use storage::timeline::Version;
pub use system::{HostData, IntoSystems, ReadOnlySystemParam, RunCondition, SystemName, SystemParam};
pub use world::{CommandKind, CommandRecord, Observer, ObserverId, Precedence, Timer};
