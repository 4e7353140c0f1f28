//! Tools for `cargo test` on game logic. They use nothing but the public API.
//!
//! ```
//! use ecs_core::prelude::*;
//! use ecs_core::testing::Harness;
//! use std::time::Duration;
//!
//! #[derive(Component)] struct Age(f32);
//!
//! #[system(for_each)]
//! fn grow(age: &mut Age, time: Time) {
//!     age.0 += time.delta_secs();
//! }
//!
//! let mut test = Harness::new(grow);
//! let tree = test.world_mut().spawn(Age(0.0));
//! test.run(4, Duration::from_millis(500))?;
//! assert_eq!(test.world().get::<Age>(tree).unwrap().0, 2.0);
//! # Ok::<(), ecs_core::Error>(())
//! ```

mod determinism;
mod harness;
mod logs;
mod rollback;

pub use determinism::{Divergence, assert_deterministic, assert_plugins_deterministic, find_divergence};
pub use harness::Harness;
pub use rollback::{assert_plugins_rollback_exact, assert_rollback_exact};
