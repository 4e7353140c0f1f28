//! The swarm simulation, and what the example programs share.

pub mod canvas;
pub mod output;
pub mod swarm;
