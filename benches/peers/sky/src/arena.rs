//! The flat arena, as systems, for only they can look entities up while a query writes. sky_ecs has no events, so the
//! hits go through a `Vec`.

use bench_harness::arena::{self, Flight, Recruit};
use bench_harness::columns::each2;
use bench_harness::glam::Vec3;
use bench_harness::{Case, Digest, Threads};
use sky_ecs::{Commands, EntityId, EntityView, ParView, Res, ResMut, Time, View, World};

use crate::{Position, Velocity, stage, tick};

const NO_TARGET: EntityId = EntityId::new(u32::MAX, u32::MAX);

struct Seat(u32);
struct Health(i32);
struct Aim(EntityId);
struct Cooldown(u32);
struct Burning(u32);
struct Tag<const NUMBER: u8>;

#[derive(Clone, Copy)]
struct Shot {
    target: EntityId,
    flight: Flight,
}

struct Hits(Vec<Shot>);
struct Roster(Vec<EntityId>);
/// The seats that wait for a recruit.
struct Vacancies(Vec<u32>);

/// An `EntityView` cannot be shared between threads, so this step cannot be a parallel loop.
fn steer(
    units: View<(&Seat, &Position, &mut Aim, &mut Velocity)>,
    targets: EntityView<&Position>,
    roster: Res<Roster>,
    time: Res<Time>,
) {
    units.for_each(|seat, position, aim, velocity| match targets.get(aim.0) {
        Some(target) => arena::steer(&mut velocity.0, position.0, target.0),
        None => aim.0 = roster.0[arena::next_target(seat.0, time.frame_count as u32, roster.0.len())],
    });
}

fn advance(positions: &mut [Position], velocities: &[Velocity]) {
    each2(positions, velocities, |position, velocity| arena::advance(&mut position.0, velocity.0));
}

fn fire(units: View<(&mut Cooldown, &Seat, &Aim, &Position, &Velocity)>, time: Res<Time>, mut commands: Commands) {
    units.for_each_chunk(|cooldowns, seats, aims, positions, velocities| {
        for (row, (cooldown, seat)) in cooldowns.iter_mut().zip(seats).enumerate() {
            if let Some(flight) = arena::fire(&mut cooldown.0, seat.0, time.frame_count as u32) {
                commands.spawn((positions[row], velocities[row], Shot { target: aims[row].0, flight }));
            }
        }
    });
}

fn land(shots: View<&mut Shot>, mut hits: ResMut<Hits>, mut commands: Commands) {
    shots.for_each_with_entity(|entity, shot| {
        if arena::counts_down(&mut shot.flight.frames) {
            hits.0.push(*shot);
            commands.despawn(entity);
        }
    });
}

fn burn(units: View<&mut Burning>, mut commands: Commands) {
    units.for_each_with_entity(|unit, burning| {
        if arena::counts_down(&mut burning.0) {
            commands.remove::<Burning>(unit);
        }
    });
}

fn suffer(mut hits: ResMut<Hits>, mut units: EntityView<&mut Health>, mut commands: Commands) {
    for Shot { target, flight } in hits.0.drain(..) {
        if let Some(health) = units.get_mut(target) {
            health.0 -= arena::DAMAGE;
            if flight.burns {
                commands.insert(target, Burning(arena::BURNING_FRAMES));
            }
        }
    }
}

fn despawn_the_dead(units: View<(&Seat, &Health)>, mut vacancies: ResMut<Vacancies>, mut commands: Commands) {
    units.for_each_with_entity(|unit, seat, health| {
        if health.0 <= 0 {
            commands.despawn(unit);
            vacancies.0.push(seat.0);
        }
    });
}

/// A deferred spawn gives no id, and none can be reserved. So this exclusive system spawns the recruits directly, right
/// after the commands are played.
fn recruit(world: &mut World) {
    while let Some(seat) = world.get_resource_mut::<Vacancies>().unwrap().0.pop() {
        let Recruit { position, health, cooldown, tags } = Recruit::new(seat, world.time.frame_count as u32);
        let aim = Aim(NO_TARGET);
        let unit = world.spawn((
            Seat(seat),
            Position(position),
            Velocity(Vec3::ZERO),
            aim,
            Health(health),
            Cooldown(cooldown),
        ));
        if tags[0] {
            world.insert(unit, Tag::<0>);
        }
        if tags[1] {
            world.insert(unit, Tag::<1>);
        }
        if tags[2] {
            world.insert(unit, Tag::<2>);
        }
        world.get_resource_mut::<Roster>().unwrap().0[seat as usize] = unit;
    }
}

fn digest(world: &mut World) -> Digest {
    let mut parts = Vec::new();
    world.query::<(&Seat, &Position, &Health, Option<&Burning>)>().for_each_with_entity(
        |unit, seat, position, health, burning| {
            let tags = [world.has::<Tag<0>>(unit), world.has::<Tag<1>>(unit), world.has::<Tag<2>>(unit)];
            parts.push(arena::unit_digest(seat.0, position.0, health.0, burning.map(|burning| burning.0), tags));
        },
    );
    let shots = world.query::<(&Position, &Shot)>();
    shots.for_each(|position, shot| parts.push(arena::shot_digest(position.0, shot.flight.frames)));
    parts.into_iter().sum()
}

pub fn case(units: u32, threads: Threads) -> Case {
    let mut world = World::new();
    world.insert_resource(Hits(Vec::new()));
    world.insert_resource(Roster(vec![NO_TARGET; units as usize]));
    world.insert_resource(Vacancies((0..units).rev().collect()));
    recruit(&mut world);
    let mut stage = stage(&mut world, threads);
    stage.add(steer);
    match threads {
        Threads::One => stage.add(|movers: View<(&mut Position, &Velocity)>| movers.for_each_chunk(advance)),
        Threads::Many => stage.add(|movers: ParView<(&mut Position, &Velocity)>| movers.par_for_each_chunk(advance)),
    };
    stage.add(fire).add(land).add(burn).add(suffer).add(despawn_the_dead).add_exclusive(recruit);
    (0..arena::WARM_UP_FRAMES).for_each(|_| tick(&mut world));
    Case::repeated(world, tick, digest)
}
