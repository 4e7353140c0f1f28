//! Draws the swarm.

use ecs_core::prelude::*;

use super::{Arena, Boid, Colour, Position, Predator, Velocity};
use crate::canvas::Canvas;

/// The whole arena, `width` pixels wide and in the ratio 16 to 9.
pub fn picture(world: &World, width: u32) -> Canvas {
    let mut canvas = Canvas::new(width, width * 9 / 16, [10, 14, 28]);
    let scale = world.resource::<Arena>().map_or(1.0, |arena| width as f32 / arena.size.x);
    for (position, velocity, colour) in world.query_filtered::<(&Position, &Velocity, &Colour), With<Boid>>() {
        let tail = position.0 - velocity.0.normalize_or_zero();
        canvas.line(tail * scale, position.0 * scale, colour.0);
    }
    for (position, colour) in world.query_filtered::<(&Position, &Colour), With<Predator>>() {
        canvas.disc(position.0 * scale, (4.0 * scale).max(2.0), colour.0);
    }
    canvas
}
