//! The arena, written as the manual teaches.

use bench_harness::arena::{self, Flight, Form, Recruit};
use bench_harness::glam::Vec3;
use bench_harness::{Case, Digest, Threads};
use ecs_core::app::App;
use ecs_core::prelude::*;
use ecs_core::transform::{LocalToWorld, LocalTransform, propagate_transforms};
use serde::{Deserialize, Serialize};

use crate::new_world;

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Position(Vec3);

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
struct Velocity(Vec3);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Flight")]
struct SavedFlight {
    frames: u32,
    burns: bool,
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Seat(u32);

#[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
struct Health(i32);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Aim(Entity);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Cooldown(u32);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Burning(u32);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Tag<const NUMBER: u8>;

#[derive(Component, Clone, Serialize, Deserialize)]
struct Shot {
    target: Entity,
    #[serde(with = "SavedFlight")]
    flight: Flight,
}

/// A unit's health bar.
#[derive(Component, Clone, Serialize, Deserialize)]
struct Bar;

#[derive(Event, Clone, Serialize, Deserialize)]
struct Hit {
    target: Entity,
    burns: bool,
}

#[derive(Resource, Clone, Serialize, Deserialize)]
struct Roster(Vec<Entity>);

#[system(for_each)]
fn steer(
    (seat, position): (&Seat, &Position),
    (aim, velocity): (&mut Aim, &mut Velocity),
    positions: Query<&Position>,
    roster: Res<Roster>,
    time: Time,
) {
    match positions.get(aim.0) {
        Some(target) => arena::steer(&mut velocity.0, position.0, target.0),
        None => aim.0 = roster.0[arena::next_target(seat.0, time.tick() as u32, roster.0.len())],
    }
}

#[system(for_each)]
fn advance(position: &mut Position, velocity: &Velocity) {
    arena::advance(&mut position.0, velocity.0);
}

#[system(for_each)]
fn fire(
    cooldown: &mut Cooldown,
    (seat, aim, position, velocity): (&Seat, &Aim, &Position, &Velocity),
    time: Time,
    mut commands: Commands,
) {
    if let Some(flight) = arena::fire(&mut cooldown.0, seat.0, time.tick() as u32) {
        commands.spawn((Position(position.0), Velocity(velocity.0), Shot { target: aim.0, flight }));
    }
}

#[system(for_each)]
fn land(entity: Entity, shot: &mut Shot, mut hits: EventWriter<Hit>, mut commands: Commands) {
    if arena::counts_down(&mut shot.flight.frames) {
        hits.send(Hit { target: shot.target, burns: shot.flight.burns });
        commands.despawn(entity);
    }
}

#[system(for_each)]
fn burn(entity: Entity, burning: &mut Burning, mut commands: Commands) {
    if arena::counts_down(&mut burning.0) {
        commands.remove::<Burning>(entity);
    }
}

#[system]
fn suffer(mut hits: EventReader<Hit>, mut units: Query<&mut Health>, mut commands: Commands) {
    for hit in hits.read() {
        if let Some(health) = units.get_mut(hit.target) {
            health.0 -= arena::DAMAGE;
            if hit.burns {
                commands.insert(hit.target, Burning(arena::BURNING_FRAMES));
            }
        }
    }
}

#[system(for_each, filter = With<Seat>)]
fn place(transform: &mut LocalTransform, position: &Position) {
    transform.position = position.0;
}

#[system]
fn show_health(
    units: Query<(Entity, &Health), Changed<Health>>,
    hierarchy: Hierarchy,
    mut bars: Query<&mut LocalTransform, With<Bar>>,
) {
    for (unit, health) in &units {
        for child in hierarchy.children(unit) {
            if let Some(bar) = bars.get_mut(child) {
                bar.scale = arena::bar_scale(health.0);
            }
        }
    }
}

#[system]
fn replace_the_dead(
    #[arg] form: Form,
    units: Query<(Entity, &Seat, &Health)>,
    mut roster: ResMut<Roster>,
    time: Time,
    mut commands: Commands,
) {
    for (unit, seat, health) in &units {
        if health.0 <= 0 {
            commands.despawn(unit);
            roster.0[seat.0 as usize] = recruit(&mut commands, form, seat.0, time.tick() as u32);
        }
    }
}

#[system]
fn begin(#[arg] form: Form, #[arg] units: u32, mut roster: ResMut<Roster>, mut commands: Commands) {
    roster.0.extend((0..units).map(|seat| recruit(&mut commands, form, seat, 0)));
    for (position, children) in arena::scenery(units).filter(|_| form == Form::Tree) {
        let root = commands.spawn(LocalTransform::from_position(position)).placeholder();
        commands.spawn_batch(children.map(|child| (LocalTransform::from_position(child), Parent(root))));
    }
}

fn recruit(commands: &mut Commands, form: Form, seat: u32, frame: u32) -> Entity {
    let Recruit { position, health, cooldown, tags } = Recruit::new(seat, frame);
    let bundle = (
        Seat(seat),
        Position(position),
        Velocity(Vec3::ZERO),
        Aim(Entity::DANGLING),
        Health(health),
        Cooldown(cooldown),
    );
    let unit = match form {
        Form::Flat => commands.spawn(bundle),
        Form::Tree => commands.spawn((bundle, LocalTransform::from_position(position))),
    };
    if tags[0] {
        commands.insert(unit, Tag::<0>);
    }
    if tags[1] {
        commands.insert(unit, Tag::<1>);
    }
    if tags[2] {
        commands.insert(unit, Tag::<2>);
    }
    let unit = unit.placeholder();
    if form == Form::Tree {
        let bar = LocalTransform::from_position(arena::BAR_OFFSET).with_scale(arena::bar_scale(health));
        commands.spawn((LocalTransform::from_position(arena::TURRET_OFFSET), Parent(unit)));
        commands.spawn((bar, Bar, Parent(unit)));
    }
    unit
}

fn digest(world: &mut World) -> Digest {
    let units = world.query::<(&Seat, &Position, &Health, Option<&Burning>, (Has<Tag<0>>, Has<Tag<1>>, Has<Tag<2>>))>();
    let units = units.iter().map(|(seat, position, health, burning, tags)| {
        arena::unit_digest(seat.0, position.0, health.0, burning.map(|burning| burning.0), tags.into())
    });
    let (shots, nodes) = (world.query::<(&Position, &Shot)>(), world.query::<&LocalToWorld>());
    let shots = shots.iter().map(|(position, shot)| arena::shot_digest(position.0, shot.flight.frames));
    units.chain(shots).chain(nodes.iter().map(|node| arena::node_digest(node.position(), node.0.x_axis.x))).sum()
}

/// The game once it has warmed up. The flat one can be saved.
pub fn app(units: u32, form: Form, threads: Threads) -> App {
    let mut app = App::new(new_world(threads));
    app.name_types(|types| {
        let types = types.component::<Position>("position").component::<Velocity>("velocity").component::<Seat>("seat");
        let types = types.component::<Health>("health").component::<Aim>("aim").component::<Cooldown>("cooldown");
        let types = types.component::<Tag<0>>("tag0").component::<Tag<1>>("tag1").component::<Tag<2>>("tag2");
        types.component::<Burning>("burning").component::<Shot>("shot").event::<Hit>("hit").resource::<Roster>("roster")
    });
    let App { world, schedule, .. } = &mut app;
    world.insert_resource(Roster(Vec::new()));
    world.run_system(begin(form, units)).unwrap();
    schedule.add((steer, advance, fire, land, burn, suffer));
    match form {
        Form::Flat => schedule.add(replace_the_dead(form)),
        Form::Tree => schedule.add((place, show_health, replace_the_dead(form), flush, propagate_transforms)),
    };
    (0..arena::WARM_UP_FRAMES).for_each(|_| schedule.run(world).unwrap());
    app
}

pub(crate) fn case(units: u32, form: Form, threads: Threads) -> Case {
    let App { world, mut schedule, .. } = app(units, form, threads);
    Case::repeated(world, move |world| schedule.run(world).unwrap(), digest)
}
