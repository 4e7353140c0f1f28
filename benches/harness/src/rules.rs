//! The arithmetic for one entity, which every library runs, so that all give the same bits.
//!
//! However often a rule runs, no value decays to a subnormal, on which a CPU slows down.

use std::time::Duration;

use glam::{Mat4, Vec3, Vec4};

/// A frame's length. It is 1/64 s, which both nanoseconds and `f32` hold exactly.
pub const STEP: Duration = Duration::from_micros(15_625);
/// [`STEP`] in seconds.
pub const DT: f32 = 1.0 / 64.0;
/// What a changed position gains. With a round number, the [`tally`] of 10,000 would wrap to that of none.
pub const NUDGE: f32 = 0.3;

const GRAVITY_AND_WIND: Vec3 = Vec3::new(0.5, -9.8, 0.25);
const BOUND: Vec3 = Vec3::splat(50_000.0);
const SPIN: Vec3 = Vec3::new(0.1, 0.2, 0.3);
const INVERSIONS: usize = 100;

/// Accelerates.
#[inline]
pub fn gravity(velocity: &mut Vec3, dt: f32) {
    *velocity += GRAVITY_AND_WIND * dt;
}

/// Slows down.
#[inline]
pub fn drag(velocity: &mut Vec3) {
    *velocity *= 0.99;
}

/// Moves.
#[inline]
pub fn integrate(position: &mut Vec3, velocity: Vec3, dt: f32) {
    *position += velocity * dt;
}

/// Keeps inside a box.
#[inline]
pub fn clamp(position: &mut Vec3) {
    *position = position.clamp(-BOUND, BOUND);
}

/// Turns.
#[inline]
pub fn spin(rotation: &mut Vec3, dt: f32) {
    *rotation += SPIN * dt;
}

/// Grows older.
#[inline]
pub fn age(age: &mut f32, dt: f32) {
    *age += dt;
}

/// Heals, up to a limit.
#[inline]
pub fn regenerate(health: &mut f32, dt: f32) {
    *health = (*health + dt).min(100.0);
}

/// The small-angle form of a transform, which needs no trigonometry and so stays light.
#[inline]
pub fn build_matrix(matrix: &mut Mat4, position: Vec3, rotation: Vec3) {
    *matrix = Mat4::from_cols(
        Vec4::new(1.0, rotation.z, -rotation.y, 0.0),
        Vec4::new(-rotation.z, 1.0, rotation.x, 0.0),
        Vec4::new(rotation.y, -rotation.x, 1.0, 0.0),
        position.extend(1.0),
    );
}

/// Heavy work on one entity.
#[inline]
pub fn invert(matrix: &mut Mat4) {
    for _ in 0..INVERSIONS {
        *matrix = matrix.inverse();
    }
}

/// Doubles.
#[inline]
pub fn double(value: &mut f32) {
    *value *= 2.0;
}

/// The body of a tiny system.
#[inline]
pub fn blend<W: crate::Slot, R: crate::Slot>(written: &mut W, read: &R) {
    *written.value_mut() += read.value() * DT;
}

/// Adds a position to a sum whose order does not count.
#[inline]
pub fn tally(sum: u32, position: Vec3) -> u32 {
    sum.wrapping_add(position.x.to_bits())
}
