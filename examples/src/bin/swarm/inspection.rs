//! Writes the report and the trace.

use std::error::Error;
use std::fs;
use std::path::Path;

use ecs_core::app::App;
use ecs_core::inspect::{self, Report};
use ecs_core::prelude::*;
use ecs_core::recording::History;

/// Two seconds of the game.
pub const TRACED_FRAMES: usize = 120;

pub fn write_report(path: &Path, app: &mut App, history: Option<&History>) -> Result<(), Box<dyn Error>> {
    let report = Report::new(&mut app.schedule, &mut app.world)?;
    write(path, &history.into_iter().fold(report, Report::with_history).to_html())
}

pub fn write_trace(path: &Path, world: &World) -> Result<(), Box<dyn Error>> {
    write(path, &inspect::to_chrome_trace(&world.trace()))
}

fn write(path: &Path, text: &str) -> Result<(), Box<dyn Error>> {
    Ok(fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}
