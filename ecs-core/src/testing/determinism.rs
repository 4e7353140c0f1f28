//! Plays one game twice, and finds the system that makes the two differ.

use std::fmt;

use ecs_core::Result;
use ecs_core::app::{App, Plugins};
use ecs_core::inspect::Detail;
use ecs_core::prelude::*;
use ecs_core::snapshot::Difference;

pub(super) const THREADS: usize = 4;
const SEEDS: u64 = 3;
/// A race does not show in every run, so a system counts as innocent only after this many.
const TRIES: u64 = 8;

/// Where two runs of one game first differ. Its text names all of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Divergence {
    frame: u64,
    system: Option<String>,
    difference: Difference,
    seed: u64,
}

impl Divergence {
    /// The number of the frame, from 1. It is 0 if the setup itself differs from run to run.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// The first system whose work or commands differ, if one is to blame.
    pub fn system(&self) -> Option<&str> {
        self.system.as_deref()
    }

    /// The entity and component, or whatever else differs. The first world is the one on one thread.
    pub fn difference(&self) -> &Difference {
        &self.difference
    }
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, difference, seed, .. } = self;
        match &self.system {
            _ if *frame == 0 => return write!(f, "two runs differ after the setup: {difference}"),
            Some(system) => write!(f, "two runs differ in frame {frame}, at the system `{system}`")?,
            None => write!(f, "two runs differ in frame {frame}")?,
        }
        write!(f, ": {difference} (1 thread against {THREADS}, shuffled with seed {seed})")
    }
}

/// Checks that a game does not depend on threads, or on anything outside its world, for that many frames.
///
/// It calls [`find_divergence`] with three seeds.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Position(f32);
///
/// #[system(for_each)]
/// fn wander(position: &mut Position, mut rng: Rng) {
///     position.0 += rng.f32();
/// }
///
/// let setup = |world: &mut World, schedule: &mut Schedule| {
///     world.spawn_batch((0..100).map(|_| Position(0.0)));
///     schedule.add(wander);
/// };
/// ecs_core::testing::assert_deterministic(setup, 10);
/// ```
///
/// # Panics
/// If two runs differ, or a frame or a checksum fails.
#[track_caller]
pub fn assert_deterministic(setup: impl Fn(&mut World, &mut Schedule), frames: u64) {
    assert_no_divergence(&as_setup(setup), frames);
}

/// Like [`assert_deterministic`], for a game that is made of plugins. Each run has the host data that they add.
///
/// # Panics
/// As for that, or if a plugin fails.
#[track_caller]
pub fn assert_plugins_deterministic(plugins: impl Plugins, frames: u64) {
    assert_no_divergence(&|app| app.add(&plugins as &dyn Plugins), frames);
}

#[track_caller]
fn assert_no_divergence(setup: Setup<'_>, frames: u64) {
    for seed in 0..SEEDS {
        match search(setup, frames, seed) {
            Ok(None) => {}
            Ok(Some(divergence)) => panic!("{divergence}"),
            Err(error) => panic!("{error}"),
        }
    }
}

/// Plays a game on one thread, and on four with the jobs in an order drawn from `seed`, and compares the two worlds
/// after each frame.
///
/// To find the system, it plays the game again and again up to one update of the frame that differed. So
/// `setup` may be called many times. It must fill the world that it is given, and not replace it.
///
/// # Errors
/// If a frame or a checksum fails.
pub fn find_divergence(
    setup: impl Fn(&mut World, &mut Schedule),
    frames: u64,
    seed: u64,
) -> Result<Option<Divergence>> {
    search(&as_setup(setup), frames, seed)
}

pub(super) type Setup<'a> = &'a dyn Fn(&mut App) -> Result;

pub(super) fn as_setup(fill: impl Fn(&mut World, &mut Schedule)) -> impl Fn(&mut App) -> Result {
    move |app| {
        fill(&mut app.world, &mut app.schedule);
        Ok(())
    }
}

fn search(setup: Setup<'_>, frames: u64, seed: u64) -> Result<Option<Divergence>> {
    let Some(mut found) = play(setup, frames, seed, None)? else { return Ok(None) };
    // The runs are known to differ after the update `guilty`, and not before `innocent`.
    let (mut innocent, mut guilty) = (0, count_updates(setup, found.frame)?);
    while innocent < guilty {
        let middle = innocent.midpoint(guilty);
        let mut tries = (0..TRIES).map(|_| play(setup, found.frame, seed, Some(middle)));
        match tries.find_map(Result::transpose).transpose()? {
            Some(earlier) if earlier.frame < found.frame => {
                (innocent, guilty) = (0, count_updates(setup, earlier.frame)?);
                found = earlier;
            }
            Some(narrower) => (found, guilty) = (narrower, middle),
            None => innocent = middle + 1,
        }
    }
    Ok(Some(found))
}

fn count_updates(setup: Setup<'_>, frame: u64) -> Result<u32> {
    let (mut app, mut count) = (game(setup, 1, None)?, 0);
    (1..=frame).try_for_each(|_| app.run_stepped(Detail::Updates, |update, _| count = update.number() + 1))?;
    Ok(count)
}

/// On one thread it skips nothing in a checksum.
pub(super) fn game(setup: Setup<'_>, threads: usize, shuffle: Option<u64>) -> Result<App> {
    let mut app = App::new(World::with_threads(threads));
    setup(&mut app)?;
    app.world.options_mut().shuffle = shuffle;
    app.world.options_mut().skip_unchanged = threads > 1;
    Ok(app)
}

/// With `stop`, the last frame is compared after the update of that number. Until then its jobs run side by side.
fn play(setup: Setup<'_>, frames: u64, seed: u64, stop: Option<u32>) -> Result<Option<Divergence>> {
    let [mut first, mut second] = [game(setup, 1, None)?, game(setup, THREADS, Some(seed))?];
    for frame in 0..=frames {
        let (mut found, mut system) = (Ok(None), None);
        match stop.filter(|_| frame == frames) {
            None => {
                [&mut first, &mut second].into_iter().filter(|_| frame > 0).try_for_each(App::run)?;
                found = first.world.diff(&second.world);
            }
            Some(stop) => first.run_stepped(Detail::Updates, |update, ours| {
                if update.number() == stop {
                    let mut compared = Ok(None);
                    let ran = second.run_stepped(Detail::Updates, |other, theirs| {
                        if other.number() == stop {
                            compared = ours.diff(theirs);
                        }
                    });
                    (found, system) = (ran.and(compared), update.system().map(str::to_owned));
                }
            })?,
        }
        if let Some(difference) = found? {
            return Ok(Some(Divergence { frame, system, difference, seed }));
        }
    }
    Ok(None)
}
