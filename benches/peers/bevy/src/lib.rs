//! The workloads in bevy_ecs. Loops over contiguous columns bypass its change detection, which
//! is the fastest way that it documents.

mod arena;
mod links;

use bench_harness::columns::{each1, each2, each3};
use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED, TINY_ENTITIES};
use bench_harness::{Case, Digest, Slot, THREADS, Threads, Workload, Writes, blends, digest_of, for_tags, rules};
use bevy_ecs::bundle::NoBundleEffect;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{MultiThreadedExecutor, ScheduleConfigs, SingleThreadedExecutor};
use bevy_ecs::system::ScheduleSystem;
use bevy_ecs::world::CommandQueue;
use bevy_tasks::{ComputeTaskPool, TaskPoolBuilder};

bench_harness::components!(#[derive(Component)]);

#[derive(Component)]
#[component(storage = "SparseSet")]
struct SparseHealth(Health);

type Systems = ScheduleConfigs<ScheduleSystem>;

/// The ways to do `workload` with bevy_ecs.
pub fn cases(workload: Workload) -> Vec<Case> {
    match workload {
        Workload::Arena(units, form) => {
            let case = |threads| arena::case(units, form, threads);
            vec![case(Threads::One).named("one thread"), case(Threads::Many).named("2 threads")]
        }
        Workload::Integrate(count) => integrate(count),
        Workload::Frame(count) => {
            [(Threads::One, "parallel queries"), (Threads::Many, "parallel queries and executor")]
                .map(|(executor, idiom)| {
                    let mut schedule = schedule(frame(), executor);
                    let run = move |world: &mut World| schedule.run(world);
                    Case::repeated(filled(count, creature).0, run, |world| digest_of!(digest(world), frame))
                        .named(idiom)
                })
                .into()
        }
        Workload::Invert(count, Threads::Many) => {
            let mut schedule = schedule(parallel(steps::invert), Threads::One);
            let (world, _) = filled(count, |index| Matrix(input::invertible(index)));
            vec![Case::repeated(world, move |world| schedule.run(world), digest::<Matrix>)]
        }
        Workload::Invert(_, Threads::One) => Vec::new(),
        Workload::TinySystems(systems, threads) => {
            let mut schedule = tiny_schedule(systems, threads);
            vec![Case::repeated(
                filled(TINY_ENTITIES, slots).0,
                move |world| schedule.run(world),
                |world| digest_of!(digest(world), slots),
            )]
        }
        Workload::AddSystems(systems) => vec![Case::fresh(
            || (filled(TINY_ENTITIES, slots).0, None),
            move |(world, kept)| kept.insert(tiny_schedule(systems, Threads::Many)).run(world),
            |(world, _)| digest_of!(digest(world), slots),
        )],
        Workload::Fragmented { archetypes, each } => fragmented(archetypes, each),
        Workload::SpawnBatch(count) => {
            vec![Case::fresh(World::new, move |world| _ = world.spawn_batch((0..count).map(body)), digest::<Position>)]
        }
        Workload::Spawn(count) => vec![Case::fresh(
            World::new,
            move |world| (0..count).for_each(|index| _ = world.spawn(body(index))),
            digest::<Position>,
        )],
        Workload::Despawn(count) => one_by_one(count, body, |world, entity| _ = world.despawn(entity)),
        Workload::Insert(count) => one_by_one(count, body, |world, entity| {
            world.entity_mut(entity).insert(HEALTH);
        }),
        Workload::Remove(count) => one_by_one(count, healthy_body, |world, entity| {
            world.entity_mut(entity).remove::<Health>();
        }),
        Workload::InsertSparse(count) => one_by_one(count, body, |world, entity| {
            world.entity_mut(entity).insert(SparseHealth(HEALTH));
        }),
        Workload::RemoveSparse(count) => one_by_one(
            count,
            |index| (body(index), SparseHealth(HEALTH)),
            |world, entity| _ = world.entity_mut(entity).remove::<SparseHealth>(),
        ),
        Workload::Links(count, linking) => vec![links::case(count, linking)],
        Workload::InsertAll(count) => vec![Case::fresh(
            move || filled(count, body).0,
            |world| {
                let mut query = world.query_filtered::<Entity, With<Position>>();
                let batch = Vec::from_iter(query.iter(world).map(|entity| (entity, HEALTH)));
                world.insert_batch(batch);
            },
            |world| digest_of!(digest(world), Position, Health),
        )],
        Workload::LookUp(count) => vec![look_up(count)],
        Workload::RecordSpawns(count) => vec![record_spawns(count)],
        Workload::RecordDespawns(count) => vec![record_despawns(count)],
        Workload::ReadChanged(count) => vec![read_changed(count)],
        Workload::ReadExact(count, writes) => vec![read_exact(count, writes)],
        Workload::HoldMovers(count) => vec![Case::held(filled(count, mover).0, digest::<Position>)],
        Workload::HoldArchetypes(count) => vec![Case::held(fragments(count, 1), digest::<Health>)],
    }
}

fn filled<B: Bundle<Effect: NoBundleEffect>>(count: u32, bundle: impl Fn(u32) -> B) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..count).map(bundle)).collect();
    (world, entities)
}

fn digest<T: Component + AsRef<[f32]>>(world: &mut World) -> Digest {
    world.query::<&T>().iter(world).collect()
}

fn schedule(systems: Systems, executor: Threads) -> Schedule {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(THREADS).build());
    let mut schedule = Schedule::default();
    match executor {
        Threads::One => schedule.set_executor(SingleThreadedExecutor::new()),
        Threads::Many => schedule.set_executor(MultiThreadedExecutor::new()),
    };
    schedule.add_systems(systems);
    schedule
}

fn integrate(count: u32) -> Vec<Case> {
    let state = || {
        let (mut world, _) = filled(count, body);
        (world.query::<(&mut Position, &Velocity)>(), world)
    };
    let by_rows = Case::repeated(
        state(),
        |(query, world)| {
            query.iter_mut(world).for_each(|(mut position, velocity)| {
                steps::integrate(position.bypass_change_detection(), velocity);
            });
        },
        |(_, world)| digest::<Position>(world),
    );
    let by_columns = Case::repeated(
        state(),
        |(query, world)| {
            for (mut positions, velocities) in query.contiguous_iter_mut(world).unwrap() {
                each2(positions.bypass_change_detection(), velocities, steps::integrate);
            }
        },
        |(_, world)| digest::<Position>(world),
    );
    vec![by_rows.named("for_each"), by_columns.named("contiguous")]
}

fn parallel<T: Component<Mutability = Mutable>>(step: impl Fn(&mut T) + Copy + Send + Sync + 'static) -> Systems {
    let system = move |mut query: Query<&mut T>| {
        let columns = query.contiguous_par_iter_mut().unwrap();
        columns.for_each(|mut column| each1(column.bypass_change_detection(), step));
    };
    system.into_configs()
}

fn frame() -> Systems {
    fn integrate(mut query: Query<(&mut Position, &Velocity)>) {
        let columns = query.contiguous_par_iter_mut().unwrap();
        columns.for_each(|(mut positions, velocities)| {
            each2(positions.bypass_change_detection(), velocities, steps::integrate);
        });
    }
    fn build_matrix(mut query: Query<(&mut Matrix, &Position, &Rotation)>) {
        let columns = query.contiguous_par_iter_mut().unwrap();
        columns.for_each(|(mut matrices, positions, rotations)| {
            each3(matrices.bypass_change_detection(), positions, rotations, steps::build_matrix);
        });
    }
    let movement = (parallel(steps::gravity), parallel(steps::drag), integrate, parallel(steps::clamp)).chain();
    let transform = ((movement, parallel(steps::spin)), build_matrix).chain();
    (transform, parallel(steps::age), parallel(steps::regenerate)).into_configs()
}

fn tiny_schedule(systems: u32, threads: Threads) -> Schedule {
    fn blend<W: Slot + Component<Mutability = Mutable>, R: Slot + Component>() -> Systems {
        let system = |mut query: Query<(&mut W, &R)>| {
            for (mut written, read) in query.contiguous_iter_mut().unwrap() {
                each2(written.bypass_change_detection(), read, rules::blend);
            }
        };
        system.into_configs()
    }
    let systems = ScheduleConfigs::Configs {
        configs: blends!(blend, systems).map(|make| make()).collect(),
        collective_conditions: Vec::new(),
        metadata: Default::default(),
    };
    // Unchained, systems that conflict run in any order, and give another result.
    schedule(systems.chain_ignore_deferred(), threads)
}

fn fragments(archetypes: u32, each: u32) -> World {
    let mut world = World::new();
    for (archetype, health) in input::fragments(archetypes, each) {
        let mut entity = world.spawn(Health(health));
        for_tags!(archetype, |tag| entity.insert(tag));
    }
    world
}

fn fragmented(archetypes: u32, each: u32) -> Vec<Case> {
    let mut world = fragments(archetypes, each);
    let mut query = world.query::<&mut Health>();
    let run = move |world: &mut World| {
        for mut healths in query.contiguous_iter_mut(world).unwrap() {
            each1(healths.bypass_change_detection(), steps::double);
        }
    };
    vec![Case::repeated(world, run, digest::<Health>)]
}

fn one_by_one<B: Bundle<Effect: NoBundleEffect>>(
    count: u32,
    bundle: fn(u32) -> B,
    change: impl Fn(&mut World, Entity) + 'static,
) -> Vec<Case> {
    vec![Case::fresh(
        move || filled(count, bundle),
        move |(world, entities)| entities.iter().for_each(|&entity| change(world, entity)),
        |(world, _)| {
            let sparse = world.query::<&SparseHealth>().iter(world).map(|health| &health.0).collect();
            digest_of!(digest(world), Position, Health) + sparse
        },
    )]
}

fn look_up(count: u32) -> Case {
    let (mut world, entities) = filled(count, body);
    let entities = input::shuffled(entities);
    let mut state = world.query::<&Position>();
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let query = state.query(world);
            let found = entities.iter().map(|&entity| query.get(entity).unwrap().0);
            *sum = found.fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

fn record_spawns(count: u32) -> Case {
    let mut queue = CommandQueue::default();
    Case::prepared(
        World::new(),
        |world| {
            world.despawn_all::<With<Position>>();
            world.clear_trackers();
        },
        move |world| {
            let mut commands = Commands::new(&mut queue, world);
            (0..count).for_each(|index| _ = commands.spawn(mover(index)));
            queue.apply(world);
        },
        digest::<Position>,
    )
}

fn record_despawns(count: u32) -> Case {
    let mut world = World::new();
    let mut query = world.query_filtered::<Entity, With<Position>>();
    let mut queue = CommandQueue::default();
    Case::prepared(
        world,
        move |world| {
            world.clear_trackers();
            world.spawn_batch((0..count).map(mover));
        },
        move |world| {
            let mut commands = Commands::new(&mut queue, world);
            query.iter(world).for_each(|entity| commands.entity(entity).despawn());
            queue.apply(world);
        },
        digest::<Position>,
    )
}

fn read_changed(count: u32) -> Case {
    let (mut world, entities) = filled(count, |_| Position(Vec3::ZERO));
    let mut query = world.query_filtered::<&Position, Changed<Position>>();
    Case::prepared(
        (world, 0),
        move |(world, _)| {
            world.clear_trackers();
            for &entity in &entities[CHANGED] {
                world.get_mut::<Position>(entity).unwrap().0.x += rules::NUDGE;
            }
        },
        move |(world, sum)| *sum = query.iter(world).map(|position| position.0).fold(0, rules::tally),
        |(_, sum)| Digest::of(*sum),
    )
}

fn read_exact(count: u32, writes: Writes) -> Case {
    let written = input::written(count, writes);
    let nudges = input::nudges(count, &written);
    let (mut world, entities) = filled(count, |index| (mover(index).0, Velocity(nudges[index as usize])));
    let mut movers = world.query::<(&mut Position, &Velocity)>();
    let mut query = world.query_filtered::<&Position, Changed<Position>>();
    Case::prepared(
        (world, 0),
        move |(world, _)| {
            world.clear_trackers();
            if writes == Writes::Loop {
                // A plain `&mut` would report every entity. This way the writer compares, and is not timed.
                for (mut position, velocity) in movers.iter_mut(world) {
                    position.set_if_neq(Position(position.0 + velocity.0));
                }
            } else {
                for &index in &written {
                    world.get_mut::<Position>(entities[index]).unwrap().0.x += rules::NUDGE;
                }
            }
        },
        move |(world, sum)| *sum = query.iter(world).map(|position| position.0).fold(0, rules::tally),
        |(_, sum)| Digest::of(*sum),
    )
}
