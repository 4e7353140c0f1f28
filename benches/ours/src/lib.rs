//! The workloads in ecs-core, through its public API alone.

pub mod arena;
mod links;
pub mod systems;

/// The harness's components, for ecs-core.
pub mod components {
    bench_harness::components!(#[derive(ecs_core::prelude::Component)]);
}

use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED, TINY_ENTITIES};
use bench_harness::{Case, Digest, Threads, Workload, Writes, digest_of, for_tags, rules};
use ecs_core::prelude::*;

use components::*;
use systems::{Tally, Wanted, only};

#[derive(Component)]
#[component(sparse)]
struct SparseHealth(Health);

/// The ways to do `workload` with ecs-core. The first is the one that the manual teaches.
pub fn cases(workload: Workload) -> Vec<Case> {
    let case = match workload {
        Workload::Arena(units, form) => {
            let case = |threads| arena::case(units, form, threads);
            return vec![case(Threads::One).named("one thread"), case(Threads::Many).named("2 threads")];
        }
        Workload::Integrate(count) => {
            frames(filled(Threads::One, count, body).0, only(systems::integrate), digest::<Position>)
        }
        Workload::Frame(count) => light_frames(filled(Threads::Many, count, creature).0),
        Workload::Invert(count, threads) => {
            let (world, _) = filled(threads, count, |index| Matrix(input::invertible(index)));
            frames(world, only(systems::invert), digest::<Matrix>)
        }
        Workload::TinySystems(count, threads) => {
            frames(filled(threads, TINY_ENTITIES, slots).0, systems::tiny(count), digest_slots)
        }
        Workload::AddSystems(count) => add_systems(count, Threads::Many),
        Workload::Fragmented { archetypes, each } => return fragmented(archetypes, each),
        Workload::SpawnBatch(count) => Case::fresh(
            || new_world(Threads::One),
            move |world| _ = world.spawn_batch((0..count).map(body)),
            digest::<Position>,
        ),
        Workload::Spawn(count) => Case::fresh(
            || new_world(Threads::One),
            move |world| (0..count).for_each(|index| _ = world.spawn(body(index))),
            digest::<Position>,
        ),
        Workload::Despawn(count) => one_by_one(count, body, |world, entity| world.despawn(entity).unwrap()),
        Workload::Insert(count) => one_by_one(count, body, |world, entity| world.insert(entity, HEALTH).unwrap()),
        Workload::Remove(count) => {
            one_by_one(count, healthy_body, |world, entity| _ = world.remove::<Health>(entity).unwrap())
        }
        Workload::InsertSparse(count) => {
            one_by_one(count, body, |world, entity| world.insert(entity, SparseHealth(HEALTH)).unwrap())
        }
        Workload::RemoveSparse(count) => one_by_one(
            count,
            |index| (body(index), SparseHealth(HEALTH)),
            |world, entity| _ = world.remove::<SparseHealth>(entity).unwrap(),
        ),
        Workload::Links(count, linking) => links::case(count, linking),
        Workload::InsertAll(count) => Case::fresh(
            move || filled(Threads::One, count, body).0,
            |world| _ = world.insert_matching::<With<Position>>(HEALTH),
            |world| digest_of!(digest(world), Position, Health),
        ),
        Workload::LookUp(count) => look_up(count),
        Workload::RecordSpawns(count) => recorded(systems::record_spawns, move |world| {
            world.despawn_matching::<With<Position>>();
            world.insert_resource(Wanted(count));
        }),
        Workload::RecordDespawns(count) => {
            recorded(systems::record_despawn, move |world| _ = world.spawn_batch((0..count).map(mover)))
        }
        Workload::ReadChanged(count) => read_changed(count),
        Workload::ReadExact(count, writes) => read_exact(count, writes),
        Workload::HoldMovers(count) => Case::held(filled(Threads::One, count, mover).0, digest::<Position>),
        Workload::HoldArchetypes(count) => Case::held(fragments(count, 1), digest::<Health>),
    };
    vec![case]
}

/// An empty world with the workloads' time step.
pub fn new_world(threads: Threads) -> World {
    let mut world = World::with_threads(threads.count());
    world.time_mut().set_delta(rules::STEP);
    world
}

/// A world with `count` bundles, and their entities.
pub fn filled<B: Bundle>(threads: Threads, count: u32, bundle: impl Fn(u32) -> B) -> (World, Vec<Entity>) {
    let mut world = new_world(threads);
    let entities = world.spawn_batch((0..count).map(bundle));
    (world, entities)
}

/// Spawns `bundle` with the tags of `archetype`'s bits.
pub fn spawn_tagged(world: &mut World, archetype: u32, bundle: impl Bundle) -> Entity {
    let entity = world.spawn(bundle);
    for_tags!(archetype, |tag| world.insert(entity, tag).unwrap());
    entity
}

/// The world of [`Workload::Fragmented`].
pub fn fragments(archetypes: u32, each: u32) -> World {
    let mut world = new_world(Threads::One);
    for (archetype, health) in input::fragments(archetypes, each) {
        spawn_tagged(&mut world, archetype, Health(health));
    }
    world
}

/// The digest of every `T`.
pub fn digest<T: Component + AsRef<[f32]>>(world: &mut World) -> Digest {
    world.query::<&T>().iter().collect()
}

/// The digest of the tiny systems' components.
pub fn digest_slots(world: &mut World) -> Digest {
    digest_of!(digest(world), slots)
}

/// Times frames of `schedule`.
pub fn frames(world: World, mut schedule: Schedule, digest: fn(&mut World) -> Digest) -> Case {
    Case::repeated(world, move |world| schedule.run(world).unwrap(), digest)
}

/// Times [`Workload::Frame`] on a world of creatures.
pub fn light_frames(world: World) -> Case {
    frames(world, systems::frame(), |world| digest_of!(digest(world), frame))
}

/// Times [`Workload::AddSystems`].
pub fn add_systems(count: u32, threads: Threads) -> Case {
    Case::fresh(
        move || (filled(threads, TINY_ENTITIES, slots).0, None),
        move |(world, kept)| kept.insert(systems::tiny(count)).run(world).unwrap(),
        |(world, _)| digest_slots(world),
    )
}

/// The peers run a bare query here, with no schedule around it, so that is timed too.
fn fragmented(archetypes: u32, each: u32) -> Vec<Case> {
    let by_query = |world: &mut World| world.query_mut::<&mut Health>().for_each(steps::double);
    vec![
        frames(fragments(archetypes, each), only(systems::double), digest::<Health>).named("system"),
        Case::repeated(fragments(archetypes, each), by_query, digest::<Health>).named("query"),
    ]
}

fn one_by_one<B: Bundle>(
    count: u32,
    bundle: impl Fn(u32) -> B + 'static,
    change: impl Fn(&mut World, Entity) + 'static,
) -> Case {
    Case::fresh(
        move || filled(Threads::One, count, &bundle),
        move |(world, entities)| entities.iter().for_each(|&entity| change(world, entity)),
        |(world, _)| {
            digest_of!(digest(world), Position, Health)
                + world.query::<&SparseHealth>().iter().map(|health| &health.0).collect()
        },
    )
}

fn look_up(count: u32) -> Case {
    let (world, entities) = filled(Threads::One, count, body);
    let entities = input::shuffled(entities);
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let query = world.query::<&Position>();
            let found = entities.iter().map(|&entity| query.get(entity).unwrap().0);
            *sum = found.fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

fn recorded(system: fn() -> System, prepare: impl Fn(&mut World) + 'static) -> Case {
    let mut schedule = only(system);
    Case::prepared(new_world(Threads::One), prepare, move |world| schedule.run(world).unwrap(), digest::<Position>)
}

fn read_changed(count: u32) -> Case {
    let (mut world, entities) = filled(Threads::One, count, |_| Position(Vec3::ZERO));
    world.insert_resource(Tally(0));
    let mut schedule = only(systems::read_changed);
    Case::prepared(
        world,
        move |world| {
            for &entity in &entities[CHANGED] {
                world.get_mut::<Position>(entity).unwrap().0.x += rules::NUDGE;
            }
        },
        move |world| schedule.run(world).unwrap(),
        |world| Digest::of(world.resource::<Tally>().unwrap().0),
    )
}

fn read_exact(count: u32, writes: Writes) -> Case {
    let written = input::written(count, writes);
    let nudges = input::nudges(count, &written);
    let (mut world, entities) = filled(Threads::One, count, |index| (mover(index).0, Velocity(nudges[index as usize])));
    world.insert_resource(Tally(0));
    let mut schedule = only(systems::read_exact);
    Case::prepared(
        world,
        move |world| {
            if writes == Writes::Loop {
                let mut movers = world.query_mut::<(&mut Position, &Velocity)>();
                movers.for_each(|(position, velocity)| position.0 += velocity.0);
            } else {
                for &index in &written {
                    world.get_mut::<Position>(entities[index]).unwrap().0.x += rules::NUDGE;
                }
            }
        },
        move |world| schedule.run(world).unwrap(),
        |world| Digest::of(world.resource::<Tally>().unwrap().0),
    )
}
