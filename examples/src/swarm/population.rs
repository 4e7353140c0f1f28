//! Where creatures come from.

use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{Arena, Boid, Colour, Grid, Input, PLAYERS, Position, Predator, Steering, Velocity};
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
    /// Decides where they hatch.
    pub seed: u64,
}

/// Fills an empty world with `boids` boids and their predators, in an arena that suits their number.
pub fn populate(world: &mut World, boids: usize, seed: u64) {
    let shape = Vec2::new(16.0, 9.0);
    let size = shape * (boids.max(100) as f32 * AREA_PER_BOID / shape.element_product()).sqrt();
    let rng = &mut Rng::new(seed);
    world.spawn_batch((0..boids).map(|_| boid(point(rng, size), direction(rng) * flocking::SPEED)));
    world.spawn_batch((0..PLAYERS.max(boids / BOIDS_PER_PREDATOR)).map(|index| {
        let predator = Predator { player: (index < PLAYERS).then_some(index) };
        let velocity = Velocity(direction(rng) * predators::SPEED);
        (predator, Position(point(rng, size)), velocity, Steering::default(), Colour([255, 60, 70]))
    }));
    world.insert_resource(Arena { size });
    world.insert_resource(Census { wanted: boids, hatched: 0, seed });
    grid::add_to(world);
    world.insert_resource(Input::default());
}

fn boid(position: Vec2, velocity: Vec2) -> impl Bundle {
    (Boid, Position(position), Velocity(velocity), Steering::default(), Colour::default())
}

fn point(rng: &mut Rng, size: Vec2) -> Vec2 {
    Vec2::new(rng.f32(), rng.f32()) * size
}

fn direction(rng: &mut Rng) -> Vec2 {
    (point(rng, Vec2::ONE) - 0.5).normalize_or(Vec2::X)
}

/// Replaces each eaten boid with one that hatches beside a living one.
#[system]
pub(super) fn hatch(grid: Res<Grid>, mut census: ResMut<Census>, time: Time, mut commands: Commands) {
    // An `Rng` parameter would count its runs in the schedule, and this game keeps all its state in the world.
    let rng = &mut Rng::new(census.seed).fork(time.tick());
    let living = grid.boids();
    for _ in living.len()..census.wanted {
        let parent = rng.pick(living);
        let (nest, velocity) = parent.map_or((Vec2::ONE, Vec2::X), |parent| (parent.position, parent.velocity));
        commands.spawn(boid(nest + direction(rng), velocity));
        census.hatched += 1;
    }
}
