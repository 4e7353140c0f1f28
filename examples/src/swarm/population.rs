//! Where creatures come from.

use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{Arena, Boid, Colour, Dice, Grid, Input, PLAYERS, Position, Predator, Steering, Velocity};
use super::{flocking, grid, predators};

/// The largest swarm that the program makes or loads.
pub const MAX_BOIDS: u32 = 10_000_000;

const AREA_PER_BOID: f32 = 30.0;
const BOIDS_PER_PREDATOR: usize = 2_500;

/// How many boids there should be, and how many have hatched to keep it so.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// The number of boids at the start.
    pub wanted: usize,
    /// The number that have replaced eaten ones.
    pub hatched: u64,
}

/// Fills an empty world with `boids` boids and their predators, in an arena that suits their number.
pub fn populate(world: &mut World, boids: usize, seed: u64) {
    let shape = Vec2::new(16.0, 9.0);
    let size = shape * (boids.max(100) as f32 * AREA_PER_BOID / shape.element_product()).sqrt();
    let mut dice = Dice(seed);
    world.spawn_batch((0..boids).map(|_| boid(dice.point(size), dice.direction() * flocking::SPEED)));
    world.spawn_batch((0..PLAYERS.max(boids / BOIDS_PER_PREDATOR)).map(|index| {
        let predator = Predator { player: (index < PLAYERS).then_some(index) };
        let velocity = Velocity(dice.direction() * predators::SPEED);
        (predator, Position(dice.point(size)), velocity, Steering::default(), Colour([255, 60, 70]))
    }));
    world.insert_resource(Arena { size });
    world.insert_resource(Census { wanted: boids, hatched: 0 });
    grid::add_to(world);
    world.insert_resource(Input::default());
    world.insert_resource(dice);
}

fn boid(position: Vec2, velocity: Vec2) -> impl Bundle {
    (Boid, Position(position), Velocity(velocity), Steering::default(), Colour::default())
}

/// Replaces each eaten boid with one that hatches beside a living one.
#[system]
pub(super) fn hatch(grid: Res<Grid>, mut census: ResMut<Census>, mut dice: ResMut<Dice>, mut commands: Commands) {
    let living = grid.boids();
    for _ in living.len()..census.wanted {
        let parent = living.get((dice.fraction() * living.len() as f32) as usize);
        let (nest, velocity) = parent.map_or((Vec2::ONE, Vec2::X), |parent| (parent.position, parent.velocity));
        commands.spawn(boid(nest + dice.direction(), velocity));
        census.hatched += 1;
    }
}
