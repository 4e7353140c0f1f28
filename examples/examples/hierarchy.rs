//! A thousand tanks from one prefab. A write group takes over the turrets near a beacon, and their barrels follow.
//!
//! `cargo run --example hierarchy -- --picture tanks.png`

use std::f32::consts::TAU;
use std::path::PathBuf;

use clap::Parser;
use ecs_core::prelude::*;
use ecs_core::transform::glam::{Affine3A, Quat, Vec2, Vec3, Vec3Swizzles};
use ecs_core::transform::{LocalToWorld, LocalTransform, TransformGroup, propagate_transforms};
use ecs_core::{Error, Result};
use ecs_examples::canvas::{Canvas, Rgb};
use ecs_examples::output::writable_path;

const COLUMNS: usize = 40;
const ROWS: usize = 25;
const FRAMES: usize = 60;
/// Lengths are in pixels.
const SPACING: f32 = 40.0;
const FIELD: Vec2 = Vec2::new(COLUMNS as f32 * SPACING, ROWS as f32 * SPACING);
const BEACON: Vec3 = Vec3::new(FIELD.x / 2.0, FIELD.y / 2.0, 0.0);
const BEACON_RANGE: f32 = 350.0;
const TURRET_MOUNT: Vec3 = Vec3::new(-2.0, 0.0, 0.0);
const BARREL_MOUNT: Vec3 = Vec3::new(11.0, 0.0, 0.0);

/// Instantiates tanks from one prefab, moves them, and checks their poses and their draw order.
#[derive(Parser)]
struct Arguments {
    /// Write the last frame to this PNG file
    #[arg(long, value_name = "FILE", value_parser = writable_path)]
    picture: Option<PathBuf>,
}

#[derive(Component, Clone, Copy, Debug, PartialEq)]
enum Part {
    Hull,
    Turret,
    Barrel,
}

/// On the hull. Each copy's ids are those of its own parts.
#[derive(Component, Clone)]
struct Tank {
    turret: Entity,
    barrel: Entity,
}

/// While it is on, `propagate_transforms` leaves this entity's matrix to `lock_on`.
#[derive(Component, Clone)]
#[component(enableable)]
#[write_group(LocalToWorld)]
struct LockedOn;

#[system(for_each, filter = With<Tank>, before = lock_on)]
fn turn(hull: &mut LocalTransform, time: Time) {
    hull.rotation = (hull.rotation * Quat::from_rotation_z(time.delta_secs())).normalize();
}

/// Keeps a turret on its hull, and facing the beacon however the hull turns.
#[system(for_each, filter = With<LockedOn>)]
fn lock_on(turret: &mut LocalToWorld, hull: &Parent, poses: Query<&LocalTransform>) {
    if let Some(hull) = poses.get(hull.0) {
        let position = hull.to_affine().transform_point3(TURRET_MOUNT);
        let facing = Quat::from_rotation_z((BEACON - position).xy().to_angle());
        turret.0 = Affine3A::from_rotation_translation(facing, position);
    }
}

fn tank_prefab(world: &mut World) -> Result<Entity> {
    let part = |part: Part, mount| (part, LocalTransform::from_position(mount), LocalToWorld::IDENTITY);
    let hull = world.spawn(part(Part::Hull, Vec3::ZERO));
    let turret = world.spawn((part(Part::Turret, TURRET_MOUNT), Parent(hull), LockedOn));
    let barrel = world.spawn((part(Part::Barrel, BARREL_MOUNT), Parent(turret)));
    world.set_enabled::<LockedOn>(turret, false)?;
    world.insert(hull, Tank { turret, barrel })?;
    world.insert_linked(hull, Prefab)?;
    Ok(hull)
}

/// Returns the army, whose children are the hulls.
fn deploy(world: &mut World) -> Result<Entity> {
    let (prefab, army, mut rng) = (tank_prefab(world)?, world.spawn(()), Rng::new(1));
    let places = (0..COLUMNS * ROWS).map(|index| {
        let position = (Vec2::new((index % COLUMNS) as f32, (index / COLUMNS) as f32) + 0.5) * SPACING;
        let heading = Quat::from_rotation_z(rng.f32() * TAU);
        (LocalTransform::from_position(position.extend(0.0)).with_rotation(heading), Parent(army))
    });
    for hull in world.instantiate_batch(prefab, places)? {
        let is_near = get::<LocalTransform>(world, hull)?.position.distance(BEACON) < BEACON_RANGE;
        world.set_enabled::<LockedOn>(get::<Tank>(world, hull)?.turret, is_near)?;
    }
    Ok(army)
}

fn get<T: Component>(world: &World, entity: Entity) -> Result<&T> {
    world.get(entity).ok_or_else(|| Error::other(format!("entity {entity} has no `{}`", ComponentInfo::of::<T>())))
}

/// Returns how many turrets are locked on.
fn check_poses(world: &World) -> Result<usize> {
    let mut locked = 0;
    for (hull, tank) in world.query::<(&LocalToWorld, &Tank)>() {
        let mount = hull.0.transform_point3(TURRET_MOUNT);
        let is_locked = world.is_enabled::<LockedOn>(tank.turret) == Some(true);
        let aim = if is_locked { (BEACON - mount).normalize() } else { hull.0.transform_vector3(Vec3::X) };
        let barrel = get::<LocalToWorld>(world, tank.barrel)?.position();
        assert!(barrel.abs_diff_eq(mount + aim * BARREL_MOUNT.x, 0.01), "barrel {} is out of place", tank.barrel);
        locked += usize::from(is_locked);
    }
    Ok(locked)
}

/// Queries go table by table, so their order would not keep the parts of one tank together.
fn check_draw_order(world: &World, army: Entity, order: &[Entity]) -> Result {
    assert_eq!(order.len(), 3 * COLUMNS * ROWS);
    for (parts, hull) in order.chunks(3).zip(world.hierarchy().children(army)) {
        let tank = get::<Tank>(world, hull)?;
        assert_eq!(parts, [hull, tank.turret, tank.barrel], "a tank is drawn from the bottom up");
    }
    Ok(())
}

fn draw(world: &World, order: &[Entity]) -> Result<Canvas> {
    let mut canvas = Canvas::new(FIELD.x as u32, FIELD.y as u32, [24, 28, 34]);
    for &entity in order {
        let matrix = get::<LocalToWorld>(world, entity)?.0;
        let is_locked = world.is_enabled::<LockedOn>(entity) == Some(true);
        match get::<Part>(world, entity)? {
            Part::Hull => draw_box(&mut canvas, matrix, Vec2::new(12.0, 8.0), [74, 104, 72]),
            Part::Turret if is_locked => draw_box(&mut canvas, matrix, Vec2::splat(5.0), [240, 130, 50]),
            Part::Turret => draw_box(&mut canvas, matrix, Vec2::splat(5.0), [132, 168, 120]),
            Part::Barrel => draw_box(&mut canvas, matrix, Vec2::new(8.0, 1.0), [232, 232, 224]),
        }
    }
    canvas.disc(BEACON.xy(), 7.0, [255, 70, 70]);
    Ok(canvas)
}

/// Fills a turned rectangle with dots that lie closer than pixels do.
fn draw_box(canvas: &mut Canvas, matrix: Affine3A, half_size: Vec2, colour: Rgb) {
    let steps = |half: f32| (0..=(4.0 * half) as u32).map(move |step| step as f32 / 2.0 - half);
    for x in steps(half_size.x) {
        steps(half_size.y).for_each(|y| canvas.dot(matrix.transform_point3(Vec3::new(x, y, 0.0)).xy(), colour));
    }
}

fn main() -> Result {
    let arguments = Arguments::parse();
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let army = deploy(&mut world)?;
    schedule.add((turn, lock_on.before_group::<TransformGroup>(), propagate_transforms));
    (0..FRAMES).try_for_each(|_| schedule.run(&mut world))?;

    let (locked, tanks) = (check_poses(&world)?, world.query::<&Tank>().count());
    assert!(0 < locked && locked < tanks, "some turrets should be locked on, and some not");
    println!("{tanks} tanks: {locked} barrels point at the beacon, and the others follow their hulls");

    let order: Vec<Entity> = world.hierarchy().depth_first(army).skip(1).collect();
    check_draw_order(&world, army, &order)?;
    println!("draw order: hull, turret, barrel, tank by tank");
    println!("checksum: {:016x}", world.checksum()?);

    if let Some(path) = arguments.picture {
        draw(&world, &order)?.save(&path).map_err(Error::other)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}
