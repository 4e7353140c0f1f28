//! The trace, the report, the exports, and the answers about write groups.

mod exports;
mod report;
mod spans;
mod trace;
mod values;
mod write_groups;

use std::thread::sleep;
use std::time::Duration;

use ecs_core::prelude::*;

#[derive(Component, Clone, Copy)]
struct Heat(f32);

#[derive(Component, Clone, Copy)]
struct Glow(f32);

#[derive(Resource, Default)]
struct Score(u32);

/// Keeps a job in flight while the frame's thread goes on. Tests repeat what relies on it.
const NAP: Duration = Duration::from_millis(20);

#[system]
fn slow_warm(heats: Query<&mut Heat>, mut score: ResMut<Score>) {
    sleep(NAP);
    heats.into_iter().for_each(|heat| heat.0 += 1.0);
    score.0 += 1;
}

#[system(for_each)]
fn warm(heat: &mut Heat) {
    heat.0 += 1.0;
}

#[system(for_each)]
fn shine(glow: &mut Glow, heat: &Heat) {
    glow.0 = heat.0;
}

#[system]
fn take_stock(world: &mut World) {
    assert!(!world.is_empty());
}

#[system]
fn impatient(state: &mut SystemState) -> ecs_core::Result {
    let sum = JobData::new(0_u8);
    state.schedule(sum.write(), state.dependency(), |_| sleep(NAP))?;
    sum.get().map(drop)
}

/// A world with three stoves, whose trace is on.
fn kitchen(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    world.spawn_batch([(Heat(0.0), Glow(0.0)); 3]);
    world.insert_resource(Score::default());
    world.start_trace(100);
    world
}

fn run(schedule: &mut Schedule, world: &mut World, frames: usize) {
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}
