//! What the tests share. The manual's snippets are compiled here too.

#[cfg(doctest)]
mod manual;
mod probes;
mod rendezvous;
pub mod upstream;

pub use probes::{Log, assert_error, each_world, forced_world, panic_message, play};
pub use rendezvous::{Rendezvous, watchdog};
