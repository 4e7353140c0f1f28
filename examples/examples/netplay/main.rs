//! A two-player game with rollback, on the ggrs crate. One peer draws and the other does not, and they never differ.

mod duel;
mod game;
mod network;
mod peer;
#[cfg(test)]
mod tests;
mod view;
#[cfg(feature = "window")]
mod window;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use ecs_examples::canvas::Canvas;
use ecs_examples::output::writable_path;

use duel::Duel;
use view::Tally;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Plays a duel between two peers in one process, over a network that delays and loses packets.
#[derive(Parser)]
struct Flags {
    /// How many frames to play
    #[arg(long, default_value_t = 1200, value_parser = value_parser!(u32).range(1..=1_000_000), conflicts_with = "window")]
    frames: u32,
    /// How many frames a packet takes
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u8).range(..=30))]
    delay: u8,
    /// How many packets in a hundred are lost
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u8).range(..=50))]
    loss: u8,
    /// Write a picture of the last view
    #[arg(long, value_name = "FILE", value_parser = writable_path)]
    image: Option<PathBuf>,
    /// Fly the left ship yourself. It needs the feature `window`
    #[arg(long)]
    window: bool,
}

/// Gives the number of frames that count.
fn play(duel: &mut Duel, flags: &Flags) -> Result<usize> {
    match flags.window {
        false => duel.play(flags.frames as usize).map(|()| flags.frames as usize),
        #[cfg(feature = "window")]
        true => window::show(duel).map(|()| duel.confirmed_frames()),
        #[cfg(not(feature = "window"))]
        true => Err("this build has no window; add `--features window` to the cargo command".into()),
    }
}

fn run(flags: &Flags) -> Result {
    let mut duel = Duel::new(flags.delay.into(), f32::from(flags.loss) / 100.0)?;
    let frames = play(&mut duel, flags)?;
    let (checksum, app) = (duel.checksum(frames)?, &duel.left.app);
    let Tally { predicted, confirmed, cancelled } = app.world.resource().ok_or("the view has no tally")?;
    let [predicted, confirmed, cancelled] = [predicted, confirmed, cancelled].map(|hits| hits[0] + hits[1]);
    println!(
        "the peers agree on {frames} frames, after {} and {} rollbacks",
        duel.left.rollbacks, duel.right.rollbacks
    );
    println!("the view heard {predicted} hits: {confirmed} were confirmed and {cancelled} cancelled");
    if let Some((path, canvas)) = flags.image.as_ref().zip(app.host::<Canvas>()) {
        canvas.save(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    println!("checksum: {checksum:016x}");
    Ok(())
}

fn main() -> ExitCode {
    run(&Flags::parse())
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
