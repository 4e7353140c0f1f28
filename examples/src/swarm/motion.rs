//! Turns steering into movement.

use ecs_core::prelude::*;
use glam::Vec2;

use super::{Arena, Position, Steering, Velocity};

/// The steering that brings a creature to `speed` without turning it.
pub(super) fn cruise(velocity: Vec2, speed: f32) -> Vec2 {
    const EAGERNESS: f32 = 4.0;
    (velocity.normalize_or(Vec2::X) * speed - velocity) * EAGERNESS
}

#[system(for_each)]
pub(super) fn fly(
    position: &mut Position,
    velocity: &mut Velocity,
    steering: &Steering,
    arena: Res<Arena>,
    time: Time,
) {
    velocity.0 += steering.0 * time.delta_secs();
    let moved = position.0 + velocity.0 * time.delta_secs();
    position.0 = moved - (moved / arena.size).floor() * arena.size;
}
