//! The workloads in shipyard. It has no command buffer, so it sits out the rows that measure one.
//! Views are borrowed once for a whole loop, which is faster than going through the world.

use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED, TINY_ENTITIES};
use bench_harness::{Case, Digest, Slot, Threads, Workload, blends, digest_of, for_tags, rules};
use rayon::prelude::*;
use shipyard::{
    AddComponent, AllStoragesViewMut, Component, EntitiesViewMut, EntityId, Get, IntoIter, Remove, View, ViewMut,
    Workload as Systems, World, track,
};

bench_harness::components!(#[derive(Component)]);

/// Shipyard tracks changes only of the types that ask for it.
#[derive(Component)]
#[track(Modification)]
struct TrackedPosition(Vec3);

type BodyViews<'v> = (ViewMut<'v, Position>, ViewMut<'v, Velocity>, ViewMut<'v, Rotation>, ViewMut<'v, Matrix>);

/// A world with `$count` bundles, and their entities. The trait of such bundles is private.
macro_rules! filled {
    ($count:expr, $bundle:expr) => {{
        let mut world = World::new();
        let entities: Vec<EntityId> = world.bulk_add_entity((0..$count).map($bundle)).collect();
        (world, entities)
    }};
}

/// The ways to do `workload` with shipyard.
pub fn cases(workload: Workload) -> Vec<Case> {
    let case = match workload {
        Workload::Integrate(count) => {
            Case::repeated(filled!(count, body).0, |world| world.run(integrate), digest::<Position>)
        }
        Workload::Frame(count) => {
            let (world, _) = filled!(count, creature);
            frame().add_to_world(&world).unwrap();
            Case::repeated(world, run_workload, |world| digest_of!(digest(world), frame))
        }
        Workload::Invert(count, Threads::Many) => Case::repeated(
            filled!(count, |index| Matrix(input::invertible(index))).0,
            |world| world.run(|mut matrices: ViewMut<Matrix>| (&mut matrices).par_iter().for_each(steps::invert)),
            digest::<Matrix>,
        ),
        Workload::TinySystems(systems, threads) => tiny_systems(systems, threads),
        Workload::AddSystems(systems) => Case::fresh(
            || filled!(TINY_ENTITIES, slots).0,
            move |world| {
                add_tiny_systems(world, systems);
                run_workload(world);
            },
            |world| digest_of!(digest(world), slots),
        ),
        Workload::Fragmented { archetypes, each } => Case::repeated(
            fragments(archetypes, each),
            |world| world.run(|mut healths: ViewMut<Health>| (&mut healths).iter().for_each(steps::double)),
            digest::<Health>,
        ),
        Workload::SpawnBatch(count) => {
            Case::fresh(World::new, move |world| _ = world.bulk_add_entity((0..count).map(body)), digest::<Position>)
        }
        Workload::Spawn(count) => Case::fresh(World::new, move |world| spawn(world, count), digest::<Position>),
        Workload::Despawn(count) => changed(
            move || filled!(count, body),
            |world, entities| {
                let mut storages = world.borrow::<AllStoragesViewMut>().unwrap();
                entities.iter().for_each(|&entity| _ = storages.delete_entity(entity));
            },
        ),
        Workload::Insert(count) | Workload::InsertSparse(count) => changed(
            move || filled!(count, body),
            |world, entities| {
                let mut healths = world.borrow::<ViewMut<Health>>().unwrap();
                entities.iter().for_each(|&entity| healths.add_component_unchecked(entity, HEALTH));
            },
        ),
        Workload::Remove(count) | Workload::RemoveSparse(count) => changed(
            move || filled!(count, healthy_body),
            |world, entities| {
                let mut healths = world.borrow::<ViewMut<Health>>().unwrap();
                entities.iter().for_each(|&entity| _ = healths.remove(entity));
            },
        ),
        Workload::InsertAll(count) => changed(move || filled!(count, body), |world, _| world.run(insert_all)),
        Workload::LookUp(count) => look_up(count),
        Workload::ReadChanged(count) => read_changed(count),
        Workload::HoldMovers(count) => Case::held(filled!(count, mover).0, digest::<Position>),
        Workload::HoldArchetypes(count) => Case::held(fragments(count, 1), digest::<Health>),
        Workload::Invert(_, Threads::One)
        | Workload::RecordSpawns(_)
        | Workload::RecordDespawns(_)
        | Workload::ReadExact(..)
        | Workload::Links(..)
        | Workload::Arena(..) => {
            return Vec::new();
        }
    };
    vec![case]
}

fn digest<T: Component + Send + Sync + AsRef<[f32]>>(world: &mut World) -> Digest {
    world.borrow::<View<T>>().unwrap().as_slice().iter().collect()
}

fn run_workload(world: &mut World) {
    world.run_default_workload().unwrap();
}

fn integrate(mut positions: ViewMut<Position>, velocities: View<Velocity>) {
    let rows = (&mut positions, &velocities).iter();
    rows.for_each(|(position, velocity)| steps::integrate(position, velocity));
}

fn frame() -> Systems {
    Systems::new("frame")
        .with_system(|mut view: ViewMut<Velocity>| (&mut view).par_iter().for_each(steps::gravity))
        .with_system(|mut view: ViewMut<Velocity>| (&mut view).par_iter().for_each(steps::drag))
        .with_system(|mut positions: ViewMut<Position>, velocities: View<Velocity>| {
            let rows = (&mut positions, &velocities).par_iter();
            rows.for_each(|(position, velocity)| steps::integrate(position, velocity));
        })
        .with_system(|mut view: ViewMut<Position>| (&mut view).par_iter().for_each(steps::clamp))
        .with_system(|mut view: ViewMut<Rotation>| (&mut view).par_iter().for_each(steps::spin))
        .with_system(|mut view: ViewMut<Age>| (&mut view).par_iter().for_each(steps::age))
        .with_system(|mut view: ViewMut<Health>| (&mut view).par_iter().for_each(steps::regenerate))
        .with_system(|mut matrices: ViewMut<Matrix>, positions: View<Position>, rotations: View<Rotation>| {
            let rows = (&mut matrices, &positions, &rotations).par_iter();
            rows.for_each(|(matrix, position, rotation)| steps::build_matrix(matrix, position, rotation));
        })
}

trait PlainSlot: Slot + Component<Tracking = track::Untracked> {}

impl<T: Slot + Component<Tracking = track::Untracked>> PlainSlot for T {}

fn blend<W: PlainSlot, R: PlainSlot>(mut written: ViewMut<W>, read: View<R>) {
    let rows = (&mut written, &read).iter();
    rows.for_each(|(written, read)| rules::blend(written, read));
}

fn add_tiny_systems(world: &World, systems: u32) {
    fn with_blend<W: PlainSlot, R: PlainSlot>(systems: Systems) -> Systems {
        systems.with_system(blend::<W, R>)
    }
    let systems = blends!(with_blend, systems).fold(Systems::new("tiny"), |all, add| add(all));
    systems.add_to_world(world).unwrap();
}

fn tiny_systems(systems: u32, threads: Threads) -> Case {
    fn run_blend<W: PlainSlot, R: PlainSlot>(world: &World) {
        world.run(blend::<W, R>);
    }
    let (world, _) = filled!(TINY_ENTITIES, slots);
    add_tiny_systems(&world, systems);
    let run = move |world: &mut World| match threads {
        Threads::One => blends!(run_blend, systems).for_each(|run| run(world)),
        Threads::Many => run_workload(world),
    };
    Case::repeated(world, run, |world| digest_of!(digest(world), slots))
}

fn fragments(archetypes: u32, each: u32) -> World {
    let mut world = World::new();
    for (archetype, health) in input::fragments(archetypes, each) {
        let entity = world.add_entity(Health(health));
        for_tags!(archetype, |tag| world.add_component(entity, tag));
    }
    world
}

fn spawn(world: &World, count: u32) {
    let (mut entities, (mut positions, mut velocities, mut rotations, mut matrices)) =
        world.borrow::<(EntitiesViewMut, BodyViews)>().unwrap();
    for index in 0..count {
        entities.add_entity((&mut positions, &mut velocities, &mut rotations, &mut matrices), body(index));
    }
}

fn insert_all(positions: View<Position>, mut healths: ViewMut<Health>) {
    healths.reserve(positions.len());
    for entity in positions.iter().ids() {
        healths.add_component_unchecked(entity, HEALTH);
    }
}

fn changed(
    make: impl Fn() -> (World, Vec<EntityId>) + 'static,
    change: impl Fn(&World, &[EntityId]) + 'static,
) -> Case {
    Case::fresh(
        make,
        move |(world, entities)| change(world, entities),
        |(world, _)| digest_of!(digest(world), Position, Health),
    )
}

fn look_up(count: u32) -> Case {
    let (world, entities) = filled!(count, body);
    let entities = input::shuffled(entities);
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let positions = world.borrow::<View<Position>>().unwrap();
            let found = entities.iter().map(|&entity| positions.get(entity).unwrap().0);
            *sum = found.fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

fn read_changed(count: u32) -> Case {
    let (world, entities) = filled!(count, |_| TrackedPosition(Vec3::ZERO));
    Case::prepared(
        (world, 0),
        move |(world, _)| {
            world.clear_all_modified();
            // The first borrow after a clearing has the clearing's timestamp, so its writes would not count.
            drop(world.borrow::<View<TrackedPosition>>().unwrap());
            let mut positions = world.borrow::<ViewMut<TrackedPosition>>().unwrap();
            for &entity in &entities[CHANGED] {
                (&mut positions).get(entity).unwrap().0.x += rules::NUDGE;
            }
        },
        |(world, sum)| {
            let positions = world.borrow::<View<TrackedPosition>>().unwrap();
            *sum = positions.modified().iter().map(|position| position.0).fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}
