//! What a scared boid does instead of flocking.

use ecs_core::prelude::*;
use glam::Vec2;
use serde::{Deserialize, Serialize};

use super::{Colour, Position, Steering, Velocity};

const SPEED: f32 = 95.0;
const AGILITY: f32 = 6.0;
const SECONDS: f32 = 0.5;

/// Takes over a boid's steering and colour: systems that write those under `FilterWriteGroup` skip the boid, and so
/// run at the same time as the ones here.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[write_group(Steering, Colour)]
pub struct Panicked {
    pub(super) threat: Vec2,
    pub(super) seconds_left: f32,
}

impl Panicked {
    pub(super) fn by(threat: Vec2) -> Self {
        Self { threat, seconds_left: SECONDS }
    }
}

#[system(for_each)]
pub(super) fn flee(steering: &mut Steering, position: &Position, velocity: &Velocity, panicked: &Panicked) {
    let away = (position.0 - panicked.threat).normalize_or(Vec2::X);
    steering.0 = (away * SPEED - velocity.0) * AGILITY;
}

#[system(for_each)]
pub(super) fn blanch(colour: &mut Colour, panicked: &Panicked) {
    colour.0 = if panicked.seconds_left > SECONDS / 2.0 { [255, 240, 170] } else { [255, 170, 60] };
}

#[system(for_each)]
pub(super) fn calm_down(entity: Entity, panicked: &mut Panicked, time: Time, mut commands: Commands) {
    panicked.seconds_left -= time.delta_secs();
    if panicked.seconds_left <= 0.0 {
        commands.remove::<Panicked>(entity);
    }
}
