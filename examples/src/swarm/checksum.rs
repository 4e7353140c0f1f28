//! One number that stands for the state of all creatures.

use ecs_core::prelude::*;
use glam::Vec2;

use super::{Colour, Panicked, Position, Steering, Velocity};

/// An FNV-1a hash of every creature's id and values, in the order of iteration.
pub fn checksum(world: &World) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut add = |bytes: &[u8]| {
        for &byte in bytes {
            hash = (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    };
    let bytes = |vector: Vec2| vector.to_array().map(f32::to_le_bytes);
    for (entity, position, velocity, steering, colour, panicked) in
        world.query::<(Entity, &Position, &Velocity, &Steering, &Colour, Option<&Panicked>)>()
    {
        add(&entity.to_bits().to_le_bytes());
        add([position.0, velocity.0, steering.0].map(bytes).as_flattened().as_flattened());
        add(&colour.0);
        if let Some(panicked) = panicked {
            add(bytes(panicked.threat).as_flattened());
            add(&panicked.seconds_left.to_le_bytes());
        }
    }
    hash
}
