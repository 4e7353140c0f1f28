//! A fountain of sparks. It does not know whether its components are split.

use ecs_core::prelude::*;
use ecs_examples::canvas::Canvas;
use glam::{Vec2, Vec3};

use super::{Launch, Life, Motion, Sprite};

const GRAVITY: f32 = 9.8;
const DRAG: f32 = 0.02;
/// What is left of a spark's speed after it hits the ground.
const BOUNCE: f32 = 0.45;
const NOZZLE: Vec3 = Vec3::new(0.0, 0.2, 0.0);
const HOT: Vec3 = Vec3::new(255.0, 240.0, 170.0);
const COLD: Vec3 = Vec3::new(150.0, 30.0, 10.0);
const PICTURE: Vec2 = Vec2::new(960.0, 540.0);

/// It pulls the sparks aside, and goes to and fro.
#[derive(Resource, Clone)]
struct Magnet(Vec3);

#[system]
fn swing(mut magnet: ResMut<Magnet>, time: Time) {
    magnet.0.x = ((time.tick() % 480) as f32 - 240.0).abs() / 20.0 - 6.0;
}

#[system(for_each)]
fn relaunch(life: &mut Life, motion: &mut Motion, launch: &Launch, time: Time) {
    life.age += time.delta_secs();
    if life.age > life.span {
        life.age = 0.0;
        *motion = Motion { position: NOZZLE, velocity: launch.0 };
    }
}

#[system(for_each)]
fn accelerate(motion: &mut Motion, magnet: Res<Magnet>, time: Time) {
    let way = magnet.0 - motion.position;
    let squared = way.length_squared() + 1.0;
    let pull = way * (40.0 / (squared * squared.sqrt()));
    // With `portable-math`, glam's `length` takes libm's square root, which does not vectorise.
    let drag = motion.velocity * motion.velocity.length_squared().sqrt() * DRAG;
    motion.velocity += (pull - drag - Vec3::Y * GRAVITY) * time.delta_secs();
}

#[system(for_each)]
fn fly(motion: &mut Motion, time: Time) {
    motion.position += motion.velocity * time.delta_secs();
    if motion.position.y < 0.0 {
        motion.position.y = -motion.position.y;
        motion.velocity *= Vec3::new(BOUNCE, -BOUNCE, BOUNCE);
    }
}

#[system(for_each)]
fn project(sprite: &mut Sprite, motion: &Motion, life: &Life) {
    let scale = 1100.0 / (motion.position.z + 25.0).max(1.0);
    sprite.point = PICTURE * Vec2::new(0.5, 0.88) + Vec2::new(motion.position.x, -motion.position.y) * scale;
    sprite.colour = HOT.lerp(COLD, life.age / life.span);
}

pub fn new(sparks: u32) -> (World, Schedule) {
    let (mut world, mut schedule, mut rng) = (World::new(), Schedule::new(), Rng::new(1));
    world.insert_resource(Magnet(Vec3::new(0.0, 7.0, 0.0)));
    world.spawn_batch((0..sparks).map(|_| {
        let mut spread = || rng.range(-1.5..1.5) + rng.range(-1.5..1.5);
        let velocity = Vec3::new(spread(), 13.0 + spread(), spread());
        let life = Life { age: rng.range(0.0..3.0), span: rng.range(3.0..4.5) };
        (Motion { position: NOZZLE, velocity }, Launch(velocity), life, Sprite::default())
    }));
    schedule.add((swing, relaunch, accelerate, fly, project));
    (world, schedule)
}

/// Outside a `for_each` system, a split component is reached by value.
pub fn sprites(world: &World) -> Vec<(Vec2, Vec3)> {
    world.query::<Copied<Sprite>>().iter().map(|sprite| (sprite.point, sprite.colour)).collect()
}

pub fn draw(world: &World) -> Canvas {
    let mut canvas = Canvas::new(PICTURE.x as u32, PICTURE.y as u32, [12, 10, 24]);
    for (point, colour) in sprites(world) {
        canvas.dot(point, colour.to_array().map(|channel| channel as u8));
    }
    canvas
}
