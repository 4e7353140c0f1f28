//! The game that both peers play: two ships that shoot at each other. It knows nothing of the network or the screen.

use ecs_core::app::App;
use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

pub const ARENA: Vec2 = Vec2::new(800.0, 450.0);
pub const SHIP_RADIUS: f32 = 16.0;
const SHIP_SPEED: f32 = 220.0;
const BULLET_SPEED: f32 = 520.0;
const RELOAD_FRAMES: u8 = 12;

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Player {
    Left,
    Right,
}

impl Player {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];
}

/// What one player does in one frame.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Each is -1, 0 or 1.
    pub steer: [i8; 2],
    pub fires: bool,
}

impl Input {
    /// What a computer player does. It changes its mind every few frames, which the other peer then mispredicts.
    pub fn of_bot(player: Player, frame: u64) -> Self {
        let mut rng = Rng::new(player as u64).fork(frame / 9);
        Self { steer: [rng.range(-1..2), rng.range(-1..2)], fires: rng.range(0..3) > 0 }
    }
}

#[derive(Resource, Clone, Default)]
pub struct Inputs(pub [Input; 2]);

#[derive(Component, Clone, Copy)]
pub struct Position {
    pub now: Vec2,
    /// A frame ago, for a view to interpolate from.
    pub before: Vec2,
}

impl Position {
    fn at(point: Vec2) -> Self {
        Self { now: point, before: point }
    }

    fn move_to(&mut self, point: Vec2) {
        *self = Self { now: point, before: self.now };
    }
}

#[derive(Component, Clone, Copy)]
pub struct Owner(pub Player);

#[derive(Component, Clone, Copy)]
pub struct Ship {
    reload: u8,
}

#[derive(Component, Clone, Copy)]
struct Bullet {
    velocity: Vec2,
}

/// It says who was hit and not where, so that a replay in which the ship is a little off has the same event.
#[derive(Event, Clone, Debug, PartialEq)]
pub struct Hit {
    pub victim: Player,
}

#[system(for_each, filter = With<Ship>)]
fn fly_ships(position: &mut Position, owner: &Owner, inputs: Res<Inputs>, time: Time) {
    let step = Vec2::from(inputs.0[owner.0 as usize].steer.map(f32::from)) * SHIP_SPEED * time.delta_secs();
    position.move_to((position.now + step).clamp(Vec2::splat(SHIP_RADIUS), ARENA - SHIP_RADIUS));
}

/// A ship aims at where the other is now, so the other can dodge.
#[system(for_each)]
fn fire(
    (ship, position, owner): (&mut Ship, &Position, &Owner),
    ships: Query<(&Position, &Owner), With<Ship>>,
    inputs: Res<Inputs>,
    mut commands: Commands,
) {
    ship.reload = ship.reload.saturating_sub(1);
    if let Some((target, _)) = ships.iter().find(|(_, other)| other.0 != owner.0)
        && inputs.0[owner.0 as usize].fires
        && ship.reload == 0
    {
        ship.reload = RELOAD_FRAMES;
        let velocity = (target.now - position.now).normalize_or(Vec2::X) * BULLET_SPEED;
        commands.spawn((Bullet { velocity }, *owner, Position::at(position.now)));
    }
}

#[system(for_each, filter = Without<Ship>)]
fn fly_bullets(
    (entity, bullet, position, owner): (Entity, &Bullet, &mut Position, &Owner),
    ships: Query<(&Position, &Owner), With<Ship>>,
    time: Time,
    mut hits: EventWriter<Hit>,
    mut commands: Commands,
) {
    let now = position.now + bullet.velocity * time.delta_secs();
    position.move_to(now);
    let struck = ships.iter().find(|(ship, other)| other.0 != owner.0 && ship.now.distance(now) < SHIP_RADIUS);
    if let Some((_, &Owner(victim))) = struck {
        hits.send(Hit { victim });
    }
    if struck.is_some() || now != now.clamp(Vec2::ZERO, ARENA) {
        commands.despawn(entity);
    }
}

pub fn plugin(app: &mut App) -> ecs_core::Result {
    app.world.insert_resource(Inputs::default());
    for (player, x) in Player::BOTH.into_iter().zip([0.25, 0.75]) {
        app.world.spawn((Ship { reload: 0 }, Owner(player), Position::at(ARENA * Vec2::new(x, 0.5))));
    }
    app.schedule.add((fly_ships, fire, fly_bullets));
    Ok(())
}
