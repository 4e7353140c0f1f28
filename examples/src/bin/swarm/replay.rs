//! Plays a recording, and says why an entity is as it is.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;

use ecs_core::app::App;
use ecs_core::recording::History;
use ecs_examples::swarm;
use indicatif::ProgressBar;

use crate::flags::Flags;
use crate::frame_times::FrameTimes;
use crate::inspection::TRACED_FRAMES;

/// Ten seconds of the game.
const HISTORY_FRAMES: u64 = 600;

/// Gives the game as the recording has left it, and the history for the report.
pub fn play(
    path: &Path,
    app: App,
    flags: &Flags,
    times: &mut FrameTimes,
) -> Result<(App, Option<History>), Box<dyn Error>> {
    let (mut replay, mut out, mut history) = (swarm::replay(app, path)?, io::stdout(), None);
    let (first, last) = replay.frames().into_inner();
    if replay.is_cut() {
        writeln!(out, "replay: the recording is cut after frame {last}, as by a crash, and plays up to there")?;
    }
    let progress = ProgressBar::new(last - first);
    for frame in progress.wrap_iter(first + 1..=last) {
        times.measure(|| replay.seek(frame).map(drop))?;
    }
    progress.finish_and_clear();

    if let Some(entity) = flags.why {
        let changes = replay.why_all(entity, last)?;
        changes.iter().try_for_each(|change| writeln!(out, "why: {change}"))?;
        if flags.report.is_some() {
            let despawn = changes.last().filter(|change| change.new_value().is_none());
            let end = despawn.and_then(|change| change.update()).map_or(last, |update| update.frame());
            history = Some(replay.history(entity, end.saturating_sub(HISTORY_FRAMES - 1)..=end)?);
        }
        // The trace is to show whole frames, and not the stepped ones of the search.
        (last.saturating_sub(TRACED_FRAMES as u64 + 2).max(first)..=last)
            .try_for_each(|frame| replay.seek(frame).map(drop))?;
    }
    Ok((replay.into_app(), history))
}
