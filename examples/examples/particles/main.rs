//! Plays one fountain of sparks twice, with `#[component(split)]` and without, and says what the attribute bought.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Parser;
use ecs_core::inspect::Report;
use ecs_examples::output::writable_path;

/// The components with some attribute, and the game over them. A real game has one such module, and needs no macro.
macro_rules! fountain {
    ($module:ident, $(#[$storage:meta])?) => {
        #[path = "."]
        #[allow(dead_code, clippy::duplicate_mod, reason = "one game is compiled twice, and drawn once")]
        mod $module {
            use ecs_core::Component;
            use glam::{Vec2, Vec3};

            pub mod fountain;

            #[derive(Component, Clone, Copy)]
            $(#[$storage])?
            struct Motion { position: Vec3, velocity: Vec3 }

            /// The velocity with which the spark leaves the nozzle.
            #[derive(Component, Clone, Copy)]
            $(#[$storage])?
            struct Launch(Vec3);

            #[derive(Component, Clone, Copy)]
            $(#[$storage])?
            struct Life { age: f32, span: f32 }

            #[derive(Component, Clone, Copy, Default)]
            $(#[$storage])?
            struct Sprite { point: Vec2, colour: Vec3 }
        }
    };
}
fountain!(ordinary,);
fountain!(split, #[component(split)]);

/// Plays a fountain of sparks with split components and with ordinary ones, and compares their frames.
#[derive(Parser)]
struct Flags {
    /// How many sparks there are
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..=20_000_000))]
    sparks: u32,
    /// How many frames to play
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// Write a picture of the last frame
    #[arg(long, value_name = "FILE", value_parser = writable_path)]
    image: Option<PathBuf>,
    /// Write the HTML report of the split game
    #[arg(long, value_name = "FILE", value_parser = writable_path)]
    report: Option<PathBuf>,
}

const TRACED_FRAMES: u32 = 30;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let flags = Flags::parse();
    let mut games = [ordinary::fountain::new(flags.sparks), split::fountain::new(flags.sparks)];
    let mut times: [Vec<Duration>; 2] = Default::default();
    // They take turns, so that a busy machine slows both alike.
    for frame in 0..flags.frames {
        for ((world, schedule), times) in games.iter_mut().zip(&mut times) {
            if frame == flags.frames.saturating_sub(TRACED_FRAMES) {
                world.start_trace(TRACED_FRAMES as usize);
            }
            let start = Instant::now();
            schedule.run(world)?;
            times.push(start.elapsed());
        }
    }
    if ordinary::fountain::sprites(&games[0].0) != split::fountain::sprites(&games[1].0) {
        return Err("the two fountains differ".into());
    }

    let medians = times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    for (((world, schedule), median), name) in games.iter_mut().zip(medians).zip(["ordinary", "split"]) {
        println!("{name}: {median:.1?} a frame");
        Report::new(schedule, world)?.loops().iter().for_each(|summary| println!("  {summary}"));
    }
    println!("split is {:.2} times as fast", medians[0].div_duration_f64(medians[1]));

    let (world, schedule) = &mut games[1];
    if let Some(path) = &flags.image {
        split::fountain::draw(world).save(path)?;
    }
    if let Some(path) = &flags.report {
        std::fs::write(path, Report::new(schedule, world)?.to_html())?;
    }
    println!("checksum: {:016x}", world.checksum()?);
    Ok(())
}
