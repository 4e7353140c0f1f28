//! Runs the swarm from the command line.

mod flags;
mod frame_times;
mod inspection;
#[cfg(feature = "window")]
mod window;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use ecs_core::World;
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

fn start(mut world: World, flags: &Flags) -> ecs_core::Result<Game> {
    let mut schedule = swarm::schedule();
    match &flags.load {
        Some(path) => swarm::load(&mut world, &mut schedule, path)?,
        None => swarm::populate(&mut world, flags.entities as usize, flags.seed),
    }
    Ok(Game { world, schedule })
}

fn run(flags: &Flags) -> Result<(), Box<dyn Error>> {
    let Game { mut world, mut schedule } = start(flags.world(), flags)?;
    let mut out = io::stdout();

    let mut times = FrameTimes::default();
    if flags.report.is_some() || flags.trace.is_some() || flags.window {
        world.start_trace(inspection::TRACED_FRAMES);
    }
    if flags.window {
        #[cfg(feature = "window")]
        window::show(&mut schedule, &mut world, &mut times, flags.report.as_deref())?;
        #[cfg(not(feature = "window"))]
        return Err("this build has no window; add `--features window` to the cargo command".into());
    } else if let Some(lag) = flags.rollback {
        let mut duel = Duel::new([start(World::with_threads(1), flags)?, Game { world, schedule }], lag.into());
        (0..flags.frames).progress().try_for_each(|_| times.measure(|| duel.advance()))?;
        duel.settle()?;
        writeln!(out, "rollback: {duel}")?;
        [_, Game { world, schedule }] = duel.into_games();
    } else {
        for _ in (0..flags.frames).progress() {
            times.measure(|| schedule.run(&mut world))?;
        }
    }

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
        swarm::save(&mut world, &mut schedule, path)?;
        writeln!(out, "save: {}", path.display())?;
    }
    if let Some(path) = &flags.image {
        let picture = swarm::picture(&world, IMAGE_WIDTH);
        picture.save(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        writeln!(out, "picture: {}", path.display())?;
    }
    if let Some(path) = &flags.report {
        inspection::write_report(path, &mut schedule, &mut world)?;
        writeln!(out, "report: {}", path.display())?;
    }
    if let Some(path) = &flags.trace {
        inspection::write_trace(path, &world)?;
        writeln!(out, "trace: {}", path.display())?;
    }
    writeln!(out, "checksum: {:016x}", world.checksum()?)?;
    Ok(())
}
