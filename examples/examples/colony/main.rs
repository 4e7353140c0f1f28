//! Settlers hold a hearth against growing waves of raiders and spiders: a whole game with states, plugins, timers, tasks
//! and a scene.
#![allow(clippy::type_complexity, reason = "a system's parameters say what it touches")]

mod ai;
mod buffs;
mod combat;
mod flow;
mod inventory;
mod level;
mod phase;
#[cfg(feature = "terminal")]
mod play;
mod social;
mod space;
#[cfg(test)]
mod tests;
mod view;

use std::path::PathBuf;

use clap::Parser;
use ecs_core::{Result, app::App, prelude::*, save::Scene, state::State};

use flow::{Input, NetId, Record};
use phase::Screen;

const LEVEL: &str = include_str!("level.ron");

/// Plays two games by a fixed script, and prints a checksum.
#[derive(Parser)]
struct Arguments {
    /// Play it yourself, in the terminal. It needs the cargo feature `terminal`
    #[arg(long)]
    play: bool,
    /// A scene to play in place of the built-in one
    #[arg(long, value_name = "FILE")]
    level: Option<PathBuf>,
    /// Where the keys S and L save and load
    #[arg(long, value_name = "FILE", default_value = "colony.save")]
    save: PathBuf,
}

fn main() -> Result {
    let arguments = Arguments::parse();
    let scene = arguments.level.map_or_else(|| Scene::new("level.ron", LEVEL), Scene::from_file)?;
    let mut app = App::new(World::new());
    app.add(level::plugin(scene))?;
    match arguments.play {
        false => follow_script(&mut app),
        #[cfg(feature = "terminal")]
        true => play::play(&mut app, &arguments.save),
        #[cfg(not(feature = "terminal"))]
        true => Err(ecs_core::Error::other("`--play` needs a build with `--features terminal`")),
    }
}

fn screen(world: &World) -> Option<Screen> {
    world.resource::<State<Screen>>().map(|screen| *screen.get())
}

fn follow_script(app: &mut App) -> Result {
    let mut checksum = 0_u64;
    let mut press = |app: &mut App, input, frames| {
        app.world.send_event(input);
        (0..frames).try_for_each(|_| app.run())?;
        app.world.checksum().map(|now| checksum = checksum.rotate_left(1) ^ now)
    };
    // A short game that is given up from the pause screen, and then one to the end.
    for (input, frames) in [(Input::Confirm, 700), (Input::Pause, 100), (Input::Quit, 5), (Input::Confirm, 2)] {
        press(app, input, frames)?;
    }
    let first = app.world.query::<&NetId>().iter().min().map_or(0, |first| first.0);
    for second in 0..300 {
        if screen(&app.world) == Some(Screen::Level) {
            press(app, Input::Heal(NetId(first + 1 + second % 5)), 60)?;
        }
    }
    let (frames, record) = (app.world.time().tick(), app.world.resource::<Record>().cloned().unwrap_or_default());
    println!("{frames} frames, {record:?}\nchecksum: {checksum:016x}");
    Ok(())
}
