//! What every benchmark shares: the workloads, their data and arithmetic, and the stopwatch.
//!
//! A library takes part with one function, `fn cases(Workload) -> Vec<Case>`, which gives a
//! [`Case`] for each idiom that might be its fastest, and none if it lacks the feature.

pub mod arena;
mod case;
pub mod columns;
mod components;
mod digest;
pub mod input;
pub mod process;
pub mod report;
pub mod rules;
mod select;
mod workload;

pub use case::{Case, interleave};
pub use components::Slot;
pub use digest::Digest;
pub use glam;
pub use select::select;
pub use workload::{Linking, THREADS, Threads, Workload, Writes};
