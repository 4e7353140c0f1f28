//! The systems, written as a user would: scalar code for one entity, and no hints.

use bench_harness::{Slot, blends, rules};
use ecs_core::prelude::*;

use crate::components::*;

/// The sum that a reading system found.
#[derive(Resource)]
pub struct Tally(pub u32);

/// How many entities [`record_spawns`] asks for.
#[derive(Resource)]
pub struct Wanted(pub u32);

/// A schedule of one system.
pub fn only(system: fn() -> System) -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add(system);
    schedule
}

/// The eight light systems.
pub fn frame() -> Schedule {
    let mut schedule = Schedule::new();
    schedule.add((gravity, drag, integrate, clamp, spin, age, regenerate, build_matrix));
    schedule
}

/// This many tiny systems.
pub fn tiny(systems: u32) -> Schedule {
    let mut schedule = Schedule::new();
    for (index, system) in blends!(blend, systems).enumerate() {
        schedule.add(system.named(index.to_string()));
    }
    schedule
}

#[system(for_each)]
fn gravity(velocity: &mut Velocity, time: Time) {
    rules::gravity(&mut velocity.0, time.delta_secs());
}

#[system(for_each)]
fn drag(velocity: &mut Velocity) {
    rules::drag(&mut velocity.0);
}

/// Moves each entity by its velocity.
#[system(for_each)]
pub fn integrate(position: &mut Position, velocity: &Velocity, time: Time) {
    rules::integrate(&mut position.0, velocity.0, time.delta_secs());
}

#[system(for_each)]
fn clamp(position: &mut Position) {
    rules::clamp(&mut position.0);
}

#[system(for_each)]
fn spin(rotation: &mut Rotation, time: Time) {
    rules::spin(&mut rotation.0, time.delta_secs());
}

#[system(for_each)]
fn age(age: &mut Age, time: Time) {
    rules::age(&mut age.0, time.delta_secs());
}

#[system(for_each)]
fn regenerate(health: &mut Health, time: Time) {
    rules::regenerate(&mut health.0, time.delta_secs());
}

#[system(for_each)]
fn build_matrix(matrix: &mut Matrix, position: &Position, rotation: &Rotation) {
    rules::build_matrix(&mut matrix.0, position.0, rotation.0);
}

#[system(for_each)]
pub(crate) fn invert(matrix: &mut Matrix) {
    rules::invert(&mut matrix.0);
}

#[system(for_each)]
fn blend<W: Slot + Component, R: Slot + Component>(written: &mut W, read: &R) {
    rules::blend(written, read);
}

#[system(for_each)]
pub(crate) fn double(health: &mut Health) {
    rules::double(&mut health.0);
}

#[system]
pub(crate) fn record_spawns(wanted: Res<Wanted>, mut commands: Commands) {
    for index in 0..wanted.0 {
        commands.spawn(mover(index));
    }
}

#[system(for_each, filter = With<Position>)]
pub(crate) fn record_despawn(entity: Entity, mut commands: Commands) {
    commands.despawn(entity);
}

#[system]
pub(crate) fn read_changed(changed: Query<&Position, ChunkChanged<Position>>, mut tally: ResMut<Tally>) {
    tally.0 = changed.iter().map(|position| position.0).fold(0, rules::tally);
}

#[system]
pub(crate) fn read_exact(changed: Query<&Position, Changed<Position>>, mut tally: ResMut<Tally>) {
    tally.0 = changed.iter().map(|position| position.0).fold(0, rules::tally);
}
