//! The workloads in legion. Its fragmented worlds are grouped and packed, as its manual advises.

use bench_harness::columns::{each1, each2, par1, par2, par3};
use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED, TINY_ENTITIES};
use bench_harness::{Case, Digest, Slot, Threads, Workload, blends, digest_of, for_tags, rules};
use legion::query::{FilterResult, LayoutFilter};
use legion::storage::{Component, ComponentTypeId, IntoComponentSource, PackOptions};
use legion::systems::{Builder, CommandBuffer, ParallelRunnable};
use legion::{
    Entity, GroupSource, IntoQuery, IntoSoa, Resources, Schedule, SystemBuilder, World, WorldOptions, component,
    maybe_changed,
};

bench_harness::components!();

/// The ways to do `workload` with legion.
pub fn cases(workload: Workload) -> Vec<Case> {
    match workload {
        Workload::Integrate(count) => integrate(count),
        Workload::Frame(count) => {
            vec![Case::repeated(filled(count, creature).0, runner(frame()), |world| digest_of!(digest(world), frame))]
        }
        Workload::Invert(count, Threads::Many) => vec![Case::repeated(
            filled(count, |index| (Matrix(input::invertible(index)),)).0,
            runner(Schedule::builder().add_system(parallel(steps::invert)).build()),
            digest::<Matrix>,
        )],
        Workload::Invert(_, Threads::One)
        | Workload::ReadExact(..)
        | Workload::InsertSparse(_)
        | Workload::RemoveSparse(_)
        | Workload::Links(..)
        | Workload::Arena(..) => Vec::new(),
        Workload::TinySystems(systems, threads) => {
            vec![Case::repeated(filled(TINY_ENTITIES, slots).0, runner(tiny_schedule(systems, threads)), |world| {
                digest_of!(digest(world), slots)
            })]
        }
        Workload::AddSystems(systems) => vec![Case::fresh(
            || (filled(TINY_ENTITIES, slots).0, None),
            move |(world, kept)| kept.insert(runner(tiny_schedule(systems, Threads::Many)))(world),
            |(world, _)| digest_of!(digest(world), slots),
        )],
        Workload::Fragmented { archetypes, each } => vec![fragmented(archetypes, each)],
        Workload::SpawnBatch(count) => spawn_batch(count),
        Workload::Spawn(count) => vec![Case::fresh(
            World::default,
            move |world| (0..count).for_each(|index| _ = world.push(body(index))),
            digest::<Position>,
        )],
        Workload::Despawn(count) => one_by_one(count, body, |world, entity| _ = world.remove(entity)),
        Workload::Insert(count) => one_by_one(count, body, insert_health),
        Workload::Remove(count) => one_by_one(count, healthy_body, |world, entity| {
            world.entry(entity).unwrap().remove_component::<Health>();
        }),
        Workload::InsertAll(count) => vec![Case::fresh(
            move || filled(count, body).0,
            |world| {
                let mut query = Entity::query().filter(component::<Position>());
                for entity in Vec::from_iter(query.iter(world).copied()) {
                    insert_health(world, entity);
                }
            },
            |world| digest_of!(digest(world), Position, Health),
        )],
        Workload::LookUp(count) => vec![look_up(count)],
        Workload::RecordSpawns(count) => vec![recorded(World::clear, move |_, commands| {
            (0..count).for_each(|index| _ = commands.push(mover(index)));
        })],
        Workload::RecordDespawns(count) => vec![recorded(
            move |world| _ = world.extend((0..count).map(mover)),
            |world, commands| {
                let mut query = Entity::query().filter(component::<Position>());
                query.for_each(world, |&entity| commands.remove(entity));
            },
        )],
        Workload::ReadChanged(count) => vec![read_changed(count)],
        Workload::HoldMovers(count) => vec![Case::held(filled(count, mover).0, digest::<Position>)],
        Workload::HoldArchetypes(count) => vec![Case::held(fragments(World::default(), count, 1), digest::<Health>)],
    }
}

fn filled<B>(count: u32, bundle: fn(u32) -> B) -> (World, Vec<Entity>)
where
    Vec<B>: IntoComponentSource,
{
    let mut world = World::default();
    let entities = world.extend(Vec::from_iter((0..count).map(bundle))).to_vec();
    (world, entities)
}

fn digest<T: Component + AsRef<[f32]>>(world: &mut World) -> Digest {
    <&T>::query().iter(world).collect()
}

fn runner(mut schedule: Schedule) -> impl FnMut(&mut World) {
    let mut resources = Resources::default();
    move |world| schedule.execute(world, &mut resources)
}

fn integrate(count: u32) -> Vec<Case> {
    let mut query = <(&mut Position, &Velocity)>::query();
    let by_rows = move |world: &mut World| {
        query.for_each_mut(world, |(position, velocity)| steps::integrate(position, velocity));
    };
    let mut query = <(&mut Position, &Velocity)>::query();
    let by_columns = move |world: &mut World| {
        for chunk in query.iter_chunks_mut(world) {
            let (positions, velocities) = chunk.into_components();
            each2(positions, velocities, steps::integrate);
        }
    };
    vec![
        Case::repeated(filled(count, body).0, by_rows, digest::<Position>).named("for_each"),
        Case::repeated(filled(count, body).0, by_columns, digest::<Position>).named("chunks"),
    ]
}

fn parallel<T: Component>(step: impl Fn(&mut T) + Copy + Send + Sync + 'static) -> impl ParallelRunnable {
    let builder = SystemBuilder::new("step").with_query(<&mut T>::query());
    builder.build(move |_, world, _, query| {
        for chunk in query.iter_chunks_mut(world) {
            par1(chunk.into_components(), step);
        }
    })
}

fn frame() -> Schedule {
    let integrate = SystemBuilder::new("integrate").with_query(<(&mut Position, &Velocity)>::query()).build(
        |_, world, _, query| {
            for chunk in query.iter_chunks_mut(world) {
                let (positions, velocities) = chunk.into_components();
                par2(positions, velocities, steps::integrate);
            }
        },
    );
    let build_matrix = SystemBuilder::new("build_matrix")
        .with_query(<(&mut Matrix, &Position, &Rotation)>::query())
        .build(|_, world, _, query| {
            for chunk in query.iter_chunks_mut(world) {
                let (matrices, positions, rotations) = chunk.into_components();
                par3(matrices, positions, rotations, steps::build_matrix);
            }
        });
    Schedule::builder()
        .add_system(parallel(steps::gravity))
        .add_system(parallel(steps::drag))
        .add_system(integrate)
        .add_system(parallel(steps::clamp))
        .add_system(parallel(steps::spin))
        .add_system(parallel(steps::age))
        .add_system(parallel(steps::regenerate))
        .add_system(build_matrix)
        .build()
}

fn tiny_schedule(systems: u32, threads: Threads) -> Schedule {
    fn add_blend<W: Slot, R: Slot>(schedule: &mut Builder, threads: Threads) {
        let system = SystemBuilder::new("blend").with_query(<(&mut W, &R)>::query()).build(|_, world, _, query| {
            query.for_each_mut(world, |(written, read)| rules::blend(written, read));
        });
        match threads {
            Threads::One => schedule.add_thread_local(system),
            Threads::Many => schedule.add_system(system),
        };
    }
    let mut schedule = Schedule::builder();
    blends!(add_blend, systems).for_each(|add| add(&mut schedule, threads));
    schedule.build()
}

/// Matches the archetypes that have this many components.
struct Width(usize);

impl LayoutFilter for Width {
    fn matches_layout(&self, components: &[ComponentTypeId]) -> FilterResult {
        FilterResult::Match(components.len() == self.0)
    }
}

fn fragments(mut world: World, archetypes: u32, each: u32) -> World {
    let mut fragments = input::fragments(archetypes, each);
    for archetype in 0..archetypes {
        // Adding a component searches all archetypes, so entities are put together in a small world.
        let mut workshop = World::default();
        for (_, health) in fragments.by_ref().take(each as usize) {
            let entity = workshop.push((Health(health),));
            let mut entry = workshop.entry(entity).unwrap();
            for_tags!(archetype, |tag| entry.add_component(tag));
        }
        world.move_from(&mut workshop, &Width(1 + archetype.count_ones() as usize));
    }
    world
}

fn fragmented(archetypes: u32, each: u32) -> Case {
    let groups = vec![<(Health,)>::to_group()];
    let mut world = fragments(World::new(WorldOptions { groups }), archetypes, each);
    world.pack(PackOptions::force());
    let mut query = <&mut Health>::query();
    let run = move |world: &mut World| {
        query.for_each_chunk_mut(world, |chunk| each1(chunk.into_components(), steps::double));
    };
    Case::repeated(world, run, digest::<Health>)
}

fn spawn_batch(count: u32) -> Vec<Case> {
    let by_rows = move |world: &mut World| _ = world.extend((0..count).map(body));
    let by_columns = move |world: &mut World| {
        let columns = (
            Vec::from_iter((0..count).map(|index| body(index).0)),
            Vec::from_iter((0..count).map(|index| body(index).1)),
            Vec::from_iter((0..count).map(|index| body(index).2)),
            Vec::from_iter((0..count).map(|index| body(index).3)),
        );
        world.extend(columns.into_soa());
    };
    vec![
        Case::fresh(World::default, by_rows, digest::<Position>).named("rows"),
        Case::fresh(World::default, by_columns, digest::<Position>).named("columns"),
    ]
}

fn insert_health(world: &mut World, entity: Entity) {
    world.entry(entity).unwrap().add_component(HEALTH);
}

fn one_by_one<B: 'static>(count: u32, bundle: fn(u32) -> B, change: impl Fn(&mut World, Entity) + 'static) -> Vec<Case>
where
    Vec<B>: IntoComponentSource,
{
    vec![Case::fresh(
        move || filled(count, bundle),
        move |(world, entities)| entities.iter().for_each(|&entity| change(world, entity)),
        |(world, _)| digest_of!(digest(world), Position, Health),
    )]
}

fn look_up(count: u32) -> Case {
    let (world, entities) = filled(count, body);
    let entities = input::shuffled(entities);
    let mut query = <&Position>::query();
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let found = entities.iter().map(|&entity| query.get(world, entity).unwrap().0);
            *sum = found.fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

fn recorded(prepare: impl Fn(&mut World) + 'static, record: impl Fn(&World, &mut CommandBuffer) + 'static) -> Case {
    let world = World::default();
    let mut commands = CommandBuffer::new(&world);
    let mut resources = Resources::default();
    let run = move |world: &mut World| {
        record(world, &mut commands);
        commands.flush(world, &mut resources);
    };
    Case::prepared(world, prepare, run, digest::<Position>)
}

fn read_changed(count: u32) -> Case {
    let (world, entities) = filled(count, |_| (Position(Vec3::ZERO),));
    let mut query = <&Position>::query().filter(maybe_changed::<Position>());
    Case::prepared(
        (world, 0),
        move |(world, _)| {
            for &entity in &entities[CHANGED] {
                let mut entry = world.entry(entity).unwrap();
                entry.get_component_mut::<Position>().unwrap().0.x += rules::NUDGE;
            }
        },
        move |(world, sum)| {
            let changed = query.iter_chunks(world).flat_map(|chunk| chunk.into_components());
            *sum = changed.map(|position| position.0).fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}
