//! What a calm boid does. `FilterWriteGroup` lets other modules take over, without a word about them here.

use ecs_core::prelude::*;
use glam::Vec2;

use super::motion::cruise;
use super::{Boid, Colour, Grid, Position, Steering, Velocity};

pub(super) const SPEED: f32 = 45.0;
const SIGHT: f32 = 12.0;
const ELBOW_ROOM: f32 = 3.5;
const ALIGNMENT: f32 = 5.0;
const COHESION: f32 = 5.0;
const SEPARATION: f32 = 16.0;

/// Reynolds' three rules: fly as the neighbours do, keep with them, and do not crowd them.
#[system(for_each, filter = (With<Boid>, FilterWriteGroup))]
pub(super) fn flock(steering: &mut Steering, position: &Position, velocity: &Velocity, grid: Res<Grid>) {
    let (mut seen, mut offsets, mut velocities, mut push) = (0.0_f32, Vec2::ZERO, Vec2::ZERO, Vec2::ZERO);
    for row in grid.around(position.0, SIGHT) {
        for other in row {
            // Weights that fade to zero stand in for branches, which the processor could not predict here.
            let offset = other.position - position.0;
            let closeness = |range: f32| (1.0 - offset.length_squared() * (range * range).recip()).max(0.0);
            let weight = closeness(SIGHT);
            seen += weight;
            offsets += offset * weight;
            velocities += other.velocity * weight;
            push -= offset * closeness(ELBOW_ROOM);
        }
    }
    // A boid sees itself, so `seen` is at least 1.
    let (towards_centre, common_velocity) = (offsets / seen, velocities / seen);
    steering.0 = (common_velocity - velocity.0) * ALIGNMENT
        + towards_centre * COHESION
        + push * SEPARATION
        + cruise(velocity.0, SPEED);
}

/// Colours by heading, so that each flock has a colour of its own.
#[system(for_each, filter = (With<Boid>, FilterWriteGroup))]
pub(super) fn tint(colour: &mut Colour, velocity: &Velocity) {
    let heading = velocity.0.normalize_or_zero();
    let shade = |middle: f32, swing: f32| ((middle + swing) / 16.0) as u8 * 16;
    colour.0 = [shade(100.0, 80.0 * heading.y), shade(185.0, 65.0 * heading.x), shade(205.0, -50.0 * heading.x)];
}
