//! The grid, walking, collisions, and a physics engine that lives outside the world.

use std::{collections::BTreeMap, sync::Arc};

use ecs_core::change::{Index, IndexKey};
use ecs_core::{Result, Timer, app::App, prelude::*};
use serde::{Deserialize, Serialize};

use crate::phase::{Act, Resolve};

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cell(pub i32, pub i32);

impl IndexKey for Cell {
    type Component = Self;

    fn key(cell: &Self) -> Self {
        *cell
    }
}

impl Cell {
    pub fn distance(self, other: Cell) -> i32 {
        (self.0 - other.0).abs() + (self.1 - other.1).abs()
    }

    /// The cells up to `radius` steps away, the nearest first.
    pub fn around(self, radius: i32) -> impl Iterator<Item = Cell> {
        let ring = move |r: i32| (0..r).flat_map(move |i| [(r - i, i), (-i, r - i), (i - r, -i), (i, i - r)]);
        std::iter::once(self).chain((1..=radius).flat_map(ring).map(move |(x, y)| Cell(self.0 + x, self.1 + y)))
    }
}

#[derive(Component, Clone, Hash, Serialize, Deserialize)]
pub struct Map(pub Arc<[String]>);

impl Map {
    pub fn is_open(&self, cell: Cell) -> bool {
        self.0.get(cell.1 as usize).and_then(|row| row.as_bytes().get(cell.0 as usize)) == Some(&b'.')
    }
}

/// The cells still to walk, the next one last.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
pub struct Route(pub Vec<Cell>);

#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Route)]
struct Legs(Timer);

#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Body {
    warmth: i32,
}

#[derive(Event, Clone, Serialize, Deserialize)]
pub struct Bumped(pub Entity, pub Entity);

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[component(cleanup)]
pub struct PhysicsHandle(u32);

#[derive(Debug, PartialEq)]
pub struct Physics(pub BTreeMap<PhysicsHandle, Cell>);

impl Physics {
    pub fn of(world: &World) -> Self {
        Self(world.query::<(&PhysicsHandle, &Cell)>().iter().map(|(handle, cell)| (*handle, *cell)).collect())
    }
}

#[system(for_each, group = Act)]
fn walk(cell: &mut Cell, legs: &mut Legs, route: &mut Route, time: Time) {
    for _ in 0..legs.0.tick(time.delta()) {
        *cell = route.0.pop().unwrap_or(*cell);
    }
}

/// Each pair of bodies in one cell evens out its warmth.
#[system(group = Resolve, run_if = |time: Time| time.tick().is_multiple_of(10))]
fn collide(cells: Index<Cell>, mut bodies: Query<&mut Body>, mut bumps: EventWriter<Bumped>) {
    for (_, here) in cells.iter() {
        for (place, &first) in here.iter().enumerate() {
            for &second in &here[place + 1..] {
                if let Ok([a, b]) = bodies.get_disjoint_mut([first, second]) {
                    let flow = (a.warmth - b.warmth) / 4;
                    (a.warmth, b.warmth) = (a.warmth - flow, b.warmth + flow);
                    bumps.send(Bumped(first, second));
                }
            }
        }
    }
}

#[system(group = Presentation)]
fn sync_physics(
    new: Query<(Entity, &Cell), (With<Body>, Without<PhysicsHandle>)>,
    moved: Query<(&PhysicsHandle, &Cell), Changed<Cell>>,
    gone: Query<(Entity, &PhysicsHandle), Without<Body>>,
    (mut created, mut physics, mut commands): (Local<u32>, Host<Physics>, Commands),
) {
    for (entity, &cell) in &new {
        *created += 1;
        physics.0.insert(PhysicsHandle(*created), cell);
        commands.insert(entity, PhysicsHandle(*created));
    }
    physics.0.extend(moved.iter().map(|(handle, cell)| (*handle, *cell)));
    for (entity, handle) in &gone {
        physics.0.remove(handle);
        commands.remove::<PhysicsHandle>(entity);
    }
}

pub fn plugin(app: &mut App) -> Result {
    app.insert_host(Physics::of(&app.world));
    app.name_types(|types| types.component::<Cell>("cell").component::<Map>("map").component::<Route>("route"));
    app.name_types(|types| types.component::<Legs>("legs").component::<Body>("body").event::<Bumped>("bumped"));
    app.name_types(|types| types.component::<PhysicsHandle>("physics_handle"));
    app.schedule.add((walk, collide, sync_physics));
    Ok(())
}
