//! Plays one game straight and with rollbacks, and compares the two.

use std::collections::VecDeque;

use ecs_core::app::{App, Plugins};
use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;
use ecs_core::{Error, Result};

use super::determinism::{Setup, THREADS, as_setup, game};

const LONGEST_ROLLBACK: u64 = 7;

/// Checks that a game which is rolled back after every frame goes as one that never is, for that many frames.
///
/// The straight game runs on one thread, and computes each checksum from scratch. The other runs on four, and its
/// snapshots, restores and checksums skip what they take to be unchanged. So this also finds state that a snapshot
/// misses, and a `Copy` component that changes without being written.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component, Clone, Copy)] struct Position(f32);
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
/// ecs_core::testing::assert_rollback_exact(setup, 10);
/// ```
///
/// # Panics
/// If the two differ, or a frame, a snapshot or a checksum fails.
#[track_caller]
pub fn assert_rollback_exact(setup: impl Fn(&mut World, &mut Schedule), frames: u64) {
    assert_same(&as_setup(setup), frames);
}

/// Like [`assert_rollback_exact`], for a game that is made of plugins. Only the one with rollbacks runs its view.
///
/// # Panics
/// As for that, or if a plugin or the view fails.
#[track_caller]
pub fn assert_plugins_rollback_exact(plugins: impl Plugins, frames: u64) {
    assert_same(&|app| app.add(&plugins as &dyn Plugins), frames);
}

#[track_caller]
fn assert_same(setup: Setup<'_>, frames: u64) {
    if let Err(error) = play(setup, frames) {
        panic!("{error}");
    }
}

fn play(setup: Setup<'_>, frames: u64) -> Result {
    let (mut straight, mut rolled) = (game(setup, 1, None)?, game(setup, THREADS, Some(0))?);
    // The latest first.
    let mut ring = VecDeque::<Snapshot>::new();
    for frame in 1..=frames {
        straight.run()?;
        advance(&mut rolled, &mut ring)?;
        compare(&straight, &rolled, format_args!("in frame {frame}"))?;
        rolled.run_view()?;

        let depth = ring.len().min((frame % LONGEST_ROLLBACK) as usize + 1);
        rolled.world.restore(&mut rolled.schedule, &ring[depth - 1])?;
        ring.rotate_left(depth);
        (0..depth).try_for_each(|_| advance(&mut rolled, &mut ring))?;
        let when = format_args!("once frames {} to {frame} were played again", frame + 1 - depth as u64);
        compare(&straight, &rolled, when)?;
        // A chunk that a restore has wrongly skipped may have kept its hash too.
        if frame % LONGEST_ROLLBACK == 0 || frame == frames {
            rolled.world.options_mut().skip_unchanged = false;
            compare(&straight, &rolled, when)?;
            rolled.world.options_mut().skip_unchanged = true;
        }
    }
    Ok(())
}

/// Takes a snapshot, and plays one frame.
fn advance(app: &mut App, ring: &mut VecDeque<Snapshot>) -> Result {
    let is_full = ring.len() as u64 == LONGEST_ROLLBACK;
    let mut snapshot =
        ring.pop_back_if(|oldest| is_full || oldest.frame() >= Some(app.world.time().frame())).unwrap_or_default();
    app.world.snapshot_into(&mut app.schedule, &mut snapshot)?;
    ring.push_front(snapshot);
    app.run()
}

fn compare(straight: &App, rolled: &App, when: std::fmt::Arguments<'_>) -> Result {
    straight.world.diff(&rolled.world)?.map_or(Ok(()), |difference| {
        Err(Error::other(format!("a straight game (the first) and one with rollbacks differ {when}: {difference}")))
    })
}
