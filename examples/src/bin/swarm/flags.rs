//! The command line.

use std::path::PathBuf;

use clap::{Parser, value_parser};
use ecs_core::{Entity, World};
use ecs_examples::output::{savable_path, writable_path};
use ecs_examples::swarm::MAX_BOIDS;

/// Boids flock while predators hunt them. The checksum at the end is the same on any number of threads.
#[derive(Debug, Parser)]
#[command(name = "swarm")]
pub struct Flags {
    /// How many boids there are
    #[arg(long, default_value_t = 50_000, value_parser = value_parser!(u32).range(..=i64::from(MAX_BOIDS)))]
    pub entities: u32,

    /// How many frames to run, each a sixtieth of a second of the game's time, counted from the loaded state
    #[arg(long, default_value_t = 600)]
    pub frames: u32,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// Decides where everyone starts
    #[arg(long, default_value_t = 1)]
    pub seed: u64,

    /// Saves the game at the end: as JSON if the name ends in .json, and otherwise in the binary form
    #[arg(long, value_name = "FILE", value_parser = savable_path)]
    pub save: Option<PathBuf>,

    /// Goes on with a saved game
    #[arg(long, value_name = "FILE", conflicts_with_all = ["entities", "seed"])]
    pub load: Option<PathBuf>,

    /// Plays on two peers, one with a single thread, whose inputs reach each other LAG frames late
    #[arg(long, value_name = "LAG", value_parser = value_parser!(u8).range(..=120), conflicts_with = "window")]
    pub rollback: Option<u8>,

    /// Records the game as it runs
    #[arg(long, value_name = "FILE", value_parser = writable_path, conflicts_with = "rollback")]
    pub record: Option<PathBuf>,

    /// Plays a recording to its end
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["entities", "frames", "seed", "load", "rollback", "record", "window"])]
    pub replay: Option<PathBuf>,

    /// Says who gave an entity, such as 7v1, each of its values, or who despawned it. The report then shows its history
    #[arg(long, value_name = "ENTITY", requires = "replay")]
    pub why: Option<Entity>,

    /// Saves a picture of the last frame
    #[arg(long, value_name = "FILE.png", value_parser = writable_path)]
    pub image: Option<PathBuf>,

    /// Saves a page that shows the last frames: what waited for what, and why
    #[arg(long, value_name = "FILE.html", value_parser = writable_path)]
    pub report: Option<PathBuf>,

    /// Saves a trace of the last frames, for Perfetto
    #[arg(long, value_name = "FILE.json", value_parser = writable_path)]
    pub trace: Option<PathBuf>,

    /// Shows the swarm until you press Esc: the mouse leads a predator, and R saves the report [needs the cargo feature `window`]
    #[arg(long, conflicts_with = "frames")]
    pub window: bool,

    /// Uses the baseline version of every loop, in place of the fastest one for this processor
    #[arg(long)]
    pub no_tuned_loop: bool,
}

impl Flags {
    /// An empty world that runs as the flags say.
    pub fn world(&self) -> World {
        let mut world = self.threads.map_or_else(World::new, |threads| World::with_threads(threads.into()));
        world.options_mut().tuned_loop = !self.no_tuned_loop;
        world
    }
}
