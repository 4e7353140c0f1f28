//! The states, and the parts of a frame of play. Plugins put their systems in these groups.

use ecs_core::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Screen {
    Menu,
    Level,
    GameOver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Clock {
    Running,
    Paused,
}

#[derive(SystemGroup)]
#[system_group(in_state = Screen::Level, in_state = Clock::Running)]
pub struct Play;

#[derive(SystemGroup)]
#[system_group(group = Play)]
pub struct Think;

#[derive(SystemGroup)]
#[system_group(group = Play, after = Think)]
pub struct Act;

#[derive(SystemGroup)]
#[system_group(group = Play, after = Act)]
pub struct Resolve;

/// The dead are still there, for whoever has to deal with their estate.
#[derive(SystemGroup)]
#[system_group(group = Play, after = Resolve)]
pub struct Mourn;
