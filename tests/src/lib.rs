//! What the tests share. The manual's snippets are compiled here too.

#[cfg(doctest)]
mod manual;
mod rendezvous;

pub use rendezvous::{Rendezvous, watchdog};
