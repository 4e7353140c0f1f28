//! Writes the report and the trace.

use std::error::Error;
use std::fs;
use std::path::Path;

use ecs_core::inspect::{self, Report};
use ecs_core::prelude::*;

/// Two seconds of the game.
pub const TRACED_FRAMES: usize = 120;

pub fn write_report(path: &Path, schedule: &mut Schedule, world: &mut World) -> Result<(), Box<dyn Error>> {
    write(path, &Report::new(schedule, world)?.to_html())
}

pub fn write_trace(path: &Path, world: &World) -> Result<(), Box<dyn Error>> {
    write(path, &inspect::to_chrome_trace(&world.trace()))
}

fn write(path: &Path, text: &str) -> Result<(), Box<dyn Error>> {
    Ok(fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}
