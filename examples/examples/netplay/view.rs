//! What one player sees. It may run at any rate or not at all, and the game goes the same.

use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::view::{Cancelled, Confirmed};
use ecs_examples::canvas::{Canvas, Rgb};
use glam::Vec2;

use crate::game::{self, ARENA, Hit, Owner, Player, Position, SHIP_RADIUS, Ship};

const BACKGROUND: Rgb = [14, 16, 28];
const COLOURS: [Rgb; 2] = [[80, 190, 255], [255, 130, 80]];
const FLASH_SECONDS: f32 = 0.3;
const TRAIL_POINTS: usize = 8;
const MARKS_IN_A_ROW: u32 = 32;

#[derive(Component)]
#[component(view)]
struct Sprite {
    radius: f32,
    colour: Rgb,
    /// Where it was drawn lately, the latest last.
    trail: Vec<Vec2>,
}

/// A ship was hit, as far as this peer knows. It holds the seconds that are left.
#[derive(Component)]
#[component(view)]
struct Flash(f32);

/// How many hits each player has taken, by what the view has heard.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub predicted: [u32; 2],
    pub confirmed: [u32; 2],
    pub cancelled: [u32; 2],
}

#[system(for_each, filter = Without<Sprite>)]
fn add_sprites(entity: Entity, owner: &Owner, ship: Option<&Ship>, mut commands: Commands) {
    let radius = if ship.is_some() { SHIP_RADIUS } else { 4.0 };
    commands.insert(entity, Sprite { radius, colour: COLOURS[owner.0 as usize], trail: Vec::new() });
}

/// A hit flashes at once and ends early if it was a wrong guess. It scores only once it is sure.
#[system]
fn react_to_hits(
    mut predicted: EventReader<Hit>,
    (mut confirmed, mut cancelled): (EventReader<Confirmed<Hit>>, EventReader<Cancelled<Hit>>),
    ships: Query<(Entity, &Owner), With<Ship>>,
    mut tally: ResMut<Tally>,
    mut commands: Commands,
) {
    let ship_of = |player: Player| ships.iter().filter(move |(_, owner)| owner.0 == player).map(|(ship, _)| ship);
    for hit in cancelled.read() {
        tally.cancelled[hit.event.victim as usize] += 1;
        commands.remove_batch::<Flash>(ship_of(hit.event.victim));
    }
    for hit in predicted.read() {
        tally.predicted[hit.victim as usize] += 1;
        commands.insert_batch(ship_of(hit.victim).map(|ship| (ship, Flash(FLASH_SECONDS))));
    }
    confirmed.read().for_each(|hit| tally.confirmed[hit.event.victim as usize] += 1);
}

#[system(for_each)]
fn fade_flashes(entity: Entity, flash: &mut Flash, time: Time, mut commands: Commands) {
    flash.0 -= time.delta_secs();
    if flash.0 <= 0.0 {
        commands.remove::<Flash>(entity);
    }
}

#[system(for_each)]
fn interpolate(position: &Position, sprite: &mut Sprite, time: Time) {
    sprite.trail.push(position.before.lerp(position.now, time.step_fraction()));
    sprite.trail.drain(..sprite.trail.len().saturating_sub(TRAIL_POINTS));
}

#[system]
fn draw(sprites: Query<(&Sprite, Option<&Flash>)>, tally: Res<Tally>, mut canvas: Host<Canvas>) {
    *canvas = blank();
    for (sprite, flash) in &sprites {
        let Some(&point) = sprite.trail.last() else { continue };
        sprite.trail.windows(2).for_each(|pair| canvas.line(pair[0], pair[1], sprite.colour));
        if let Some(flash) = flash {
            canvas.disc(point, sprite.radius + 12.0 * flash.0 / FLASH_SECONDS, [255, 240, 170]);
        }
        canvas.disc(point, sprite.radius, sprite.colour);
    }
    // Each player's side has a mark for each hit that the other has taken.
    for (scorer, hits) in tally.confirmed.into_iter().rev().enumerate() {
        for mark in 0..hits {
            let place = Vec2::new((mark % MARKS_IN_A_ROW) as f32, (mark / MARKS_IN_A_ROW) as f32);
            let corner = Vec2::new(10.0 + scorer as f32 * ARENA.x / 2.0, 10.0) + place * 12.0;
            canvas.rectangle(corner, corner + 8.0, COLOURS[scorer]);
        }
    }
}

fn blank() -> Canvas {
    Canvas::new(ARENA.x as u32, ARENA.y as u32, BACKGROUND)
}

pub fn plugin(app: &mut App) -> ecs_core::Result {
    app.needs(game::plugin)?;
    app.insert_host(blank());
    app.world.insert_resource(Tally::default());
    app.world.leave_out_resource::<Tally>();
    app.view.add((add_sprites, fade_flashes, react_to_hits, flush, interpolate, draw));
    Ok(())
}
