//! Runs the swarm from the command line.

mod flags;
mod frame_times;
mod inspection;
mod replay;
#[cfg(feature = "window")]
mod window;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use ecs_core::app::App;
use ecs_core::recording::Recorder;
use ecs_core::{ErrorKind, World};
use ecs_examples::swarm::{self, Boid, Census, Duel, Game, Panicked, Predator};
use indicatif::ProgressIterator;

use flags::Flags;
use frame_times::FrameTimes;

const IMAGE_WIDTH: u32 = 1280;

fn main() -> ExitCode {
    match run(&Flags::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn start(app: &mut App, flags: &Flags) -> ecs_core::Result {
    match &flags.load {
        Some(path) => swarm::load(&mut app.world, &mut app.schedule, path)?,
        None => swarm::populate(&mut app.world, flags.entities as usize, flags.seed),
    }
    Ok(())
}

fn play(
    app: &mut App,
    flags: &Flags,
    recorder: &mut Option<Recorder>,
    times: &mut FrameTimes,
) -> Result<(), Box<dyn Error>> {
    let mut run_frame = |app: &mut App| {
        let Some(recorder) = recorder else { return times.measure(|| app.run()) };
        match times.measure(|| recorder.run(app)) {
            // A full disk is no reason to end the game.
            Err(error) if error.kind() == ErrorKind::Io => {
                eprintln!("warning: {error}");
                Ok(())
            }
            outcome => outcome,
        }
    };
    if flags.window {
        #[cfg(feature = "window")]
        return window::show(app, run_frame, flags.report.as_deref());
        #[cfg(not(feature = "window"))]
        return Err("this build has no window; add `--features window` to the cargo command".into());
    }
    Ok((0..flags.frames).progress().try_for_each(|_| run_frame(app))?)
}

/// Leaves the second peer's game in `app`.
fn duel(mut app: App, lag: u8, flags: &Flags, times: &mut FrameTimes) -> Result<App, Box<dyn Error>> {
    let mut other = swarm::app(World::with_threads(1));
    start(&mut other, flags)?;
    let games = [(other.world, other.schedule), (app.world, app.schedule)];
    let mut duel = Duel::new(games.map(|(world, schedule)| Game { world, schedule }), lag.into());
    (0..flags.frames).progress().try_for_each(|_| times.measure(|| duel.advance()))?;
    duel.settle()?;
    writeln!(io::stdout(), "rollback: {duel}")?;
    [_, Game { world: app.world, schedule: app.schedule }] = duel.into_games();
    Ok(app)
}

fn run(flags: &Flags) -> Result<(), Box<dyn Error>> {
    let (mut app, mut times, mut out) = (swarm::app(flags.world()), FrameTimes::default(), io::stdout());
    if flags.report.is_some() || flags.trace.is_some() || flags.window {
        app.world.start_trace(inspection::TRACED_FRAMES);
    }
    let (mut history, mut recorded) = (None, None);
    if let Some(path) = &flags.replay {
        (app, history) = replay::play(path, app, flags, &mut times)?;
    } else {
        start(&mut app, flags)?;
        let record = |path| Recorder::create(path, &mut app, &swarm::inputs());
        let mut recorder = flags.record.as_ref().map(record).transpose()?;
        match flags.rollback {
            Some(lag) => app = duel(app, lag, flags, &mut times)?,
            None => play(&mut app, flags, &mut recorder, &mut times)?,
        }
        recorded = recorder.map(|recorder| recorder.finish(&mut app));
    }

    let world = &app.world;
    let (boids, panicked) = (world.query::<&Boid>().count(), world.query::<&Panicked>().count());
    let predators = world.query::<&Predator>().count();
    let hatched = world.resource::<Census>().map_or(0, |census| census.hatched);
    writeln!(
        out,
        "after {} frames: {boids} boids ({panicked} in panic), {predators} predators, {hatched} hatched",
        world.time().tick()
    )?;
    writeln!(out, "frame time: {times}")?;
    if let Some(path) = &flags.save {
        swarm::save(&mut app.world, &mut app.schedule, path)?;
        writeln!(out, "save: {}", path.display())?;
    }
    if let Some(path) = &flags.image {
        let picture = swarm::picture(&app.world, IMAGE_WIDTH);
        picture.save(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        writeln!(out, "picture: {}", path.display())?;
    }
    if let Some(path) = &flags.report {
        inspection::write_report(path, &mut app, history.as_ref())?;
        writeln!(out, "report: {}", path.display())?;
    }
    if let Some(path) = &flags.trace {
        inspection::write_trace(path, &app.world)?;
        writeln!(out, "trace: {}", path.display())?;
    }
    if let (Some(path), Some(Ok(_))) = (&flags.record, &recorded) {
        writeln!(out, "recording: {}", path.display())?;
    }
    writeln!(out, "checksum: {:016x}", app.world.checksum()?)?;
    recorded.transpose()?;
    Ok(())
}
