//! The workloads in hecs. It has no scheduler, so it sits out the rows that measure one, and its
//! frame is a series of rayon passes over its columns.

mod arena;

use bench_harness::arena::Form;
use bench_harness::columns::{each2, in_pool, par1, par2, par3};
use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED};
use bench_harness::{Case, Digest, Threads, Workload, digest_of, for_tags, rules};
use hecs::{
    Archetype, Bundle, ChangeTracker, ColumnBatchBuilder, ColumnBatchType, CommandBuffer, Component, Entity,
    PreparedQuery, With, World,
};

bench_harness::components!();

/// The ways to do `workload` with hecs.
pub fn cases(workload: Workload) -> Vec<Case> {
    match workload {
        Workload::Arena(units, Form::Flat) => {
            vec![
                arena::case(units, Threads::One).named("one thread"),
                arena::case(units, Threads::Many).named("2 threads"),
            ]
        }
        Workload::Integrate(count) => integrate(count),
        Workload::Frame(count) => vec![Case::repeated(
            filled(count, creature).0,
            |world| in_pool(|| world.archetypes().for_each(|table| _ = frame(table))),
            |world| digest_of!(digest(world), frame),
        )],
        Workload::Invert(count, Threads::Many) => vec![Case::repeated(
            filled(count, |index| (Matrix(input::invertible(index)),)).0,
            |world| {
                for mut matrices in world.archetypes().filter_map(Archetype::get::<&mut Matrix>) {
                    par1(&mut matrices, steps::invert);
                }
            },
            digest::<Matrix>,
        )],
        Workload::Invert(_, Threads::One) | Workload::TinySystems(..) | Workload::AddSystems(_) => Vec::new(),
        Workload::Fragmented { archetypes, each } => fragmented(archetypes, each),
        Workload::SpawnBatch(count) => spawn_batch(count),
        Workload::Spawn(count) => vec![Case::fresh(
            World::new,
            move |world| (0..count).for_each(|index| _ = world.spawn(body(index))),
            digest::<Position>,
        )],
        Workload::Despawn(count) => one_by_one(count, body, |world, entity| world.despawn(entity).unwrap()),
        Workload::Insert(count) => one_by_one(count, body, |world, entity| world.insert_one(entity, HEALTH).unwrap()),
        Workload::Remove(count) => one_by_one(count, healthy_body, |world, entity| {
            world.remove_one::<Health>(entity).unwrap();
        }),
        Workload::InsertAll(count) => vec![Case::fresh(
            move || filled(count, body).0,
            |world| {
                for entity in Vec::from_iter(world.query_mut::<With<Entity, &Position>>()) {
                    world.insert_one(entity, HEALTH).unwrap();
                }
            },
            |world| digest_of!(digest(world), Position, Health),
        )],
        Workload::LookUp(count) => vec![look_up(count)],
        Workload::RecordSpawns(count) => vec![Case::prepared(
            (World::new(), CommandBuffer::new()),
            |(world, _)| world.clear(),
            move |(world, commands)| {
                (0..count).for_each(|index| commands.spawn(mover(index)));
                commands.run_on(world);
            },
            |(world, _)| digest::<Position>(world),
        )],
        Workload::RecordDespawns(count) => vec![Case::prepared(
            (World::new(), CommandBuffer::new()),
            move |(world, _)| world.spawn_batch((0..count).map(mover)).for_each(drop),
            |(world, commands)| {
                for entity in world.query_mut::<With<Entity, &Position>>() {
                    commands.despawn(entity);
                }
                commands.run_on(world);
            },
            |(world, _)| digest::<Position>(world),
        )],
        Workload::ReadChanged(count) => vec![read_changed(count)],
        Workload::ReadExact(..)
        | Workload::InsertSparse(_)
        | Workload::RemoveSparse(_)
        | Workload::Links(..)
        | Workload::Arena(_, Form::Tree) => Vec::new(),
        Workload::HoldMovers(count) => vec![Case::held(filled(count, mover).0, digest::<Position>)],
        Workload::HoldArchetypes(count) => vec![Case::held(fragments(count, 1), digest::<Health>)],
    }
}

fn filled<B: Bundle + 'static>(count: u32, bundle: fn(u32) -> B) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..count).map(bundle)).collect();
    (world, entities)
}

fn digest<T: Component + AsRef<[f32]>>(world: &mut World) -> Digest {
    world.query_mut::<&T>().into_iter().collect()
}

fn integrate(count: u32) -> Vec<Case> {
    let by_query = |world: &mut World| {
        let query = world.query_mut::<(&mut Position, &Velocity)>();
        query.into_iter().for_each(|(position, velocity)| steps::integrate(position, velocity));
    };
    let by_columns = |world: &mut World| {
        for table in world.archetypes() {
            if let (Some(mut positions), Some(velocities)) = (table.get::<&mut Position>(), table.get::<&Velocity>()) {
                each2(&mut positions, &velocities, steps::integrate);
            }
        }
    };
    vec![
        Case::repeated(filled(count, body).0, by_query, digest::<Position>).named("query"),
        Case::repeated(filled(count, body).0, by_columns, digest::<Position>).named("columns"),
    ]
}

fn frame(table: &Archetype) -> Option<()> {
    let positions = &mut *table.get::<&mut Position>()?;
    let velocities = &mut *table.get::<&mut Velocity>()?;
    let rotations = &mut *table.get::<&mut Rotation>()?;
    par1(velocities, steps::gravity);
    par1(velocities, steps::drag);
    par2(positions, velocities, steps::integrate);
    par1(positions, steps::clamp);
    par1(rotations, steps::spin);
    par1(&mut table.get::<&mut Age>()?, steps::age);
    par1(&mut table.get::<&mut Health>()?, steps::regenerate);
    par3(&mut table.get::<&mut Matrix>()?, positions, rotations, steps::build_matrix);
    Some(())
}

fn fragments(archetypes: u32, each: u32) -> World {
    let mut world = World::new();
    let mut builder = hecs::EntityBuilder::new();
    for (archetype, health) in input::fragments(archetypes, each) {
        for_tags!(archetype, |tag| builder.add(tag));
        world.spawn(builder.add(Health(health)).build());
    }
    world
}

fn fragmented(archetypes: u32, each: u32) -> Vec<Case> {
    let mut prepared = PreparedQuery::<&mut Health>::new();
    let by_prepared = move |world: &mut World| prepared.query_mut(world).for_each(steps::double);
    let by_query = |world: &mut World| world.query_mut::<&mut Health>().into_iter().for_each(steps::double);
    let by_batches = |world: &mut World| {
        for batch in world.query_mut::<&mut Health>().into_iter_batched(u32::MAX) {
            batch.for_each(steps::double);
        }
    };
    vec![
        Case::repeated(fragments(archetypes, each), by_prepared, digest::<Health>).named("prepared query"),
        Case::repeated(fragments(archetypes, each), by_query, digest::<Health>).named("query"),
        Case::repeated(fragments(archetypes, each), by_batches, digest::<Health>).named("batches"),
    ]
}

fn spawn_batch(count: u32) -> Vec<Case> {
    fn write<T: Component>(batch: &ColumnBatchBuilder, values: impl Iterator<Item = T>) {
        let mut writer = batch.writer().expect("a type of the batch");
        values.for_each(|value| _ = writer.push(value));
    }
    let by_columns = move |world: &mut World| {
        let mut types = ColumnBatchType::new();
        types.add_bundle::<Body>();
        let batch = types.into_batch(count);
        write(&batch, (0..count).map(|index| body(index).0));
        write(&batch, (0..count).map(|index| body(index).1));
        write(&batch, (0..count).map(|index| body(index).2));
        write(&batch, (0..count).map(|index| body(index).3));
        world.spawn_column_batch(batch.build().unwrap());
    };
    let by_rows = move |world: &mut World| _ = world.spawn_batch((0..count).map(body));
    vec![
        Case::fresh(World::new, by_columns, digest::<Position>).named("columns"),
        Case::fresh(World::new, by_rows, digest::<Position>).named("rows"),
    ]
}

fn one_by_one<B: Bundle + 'static>(
    count: u32,
    bundle: fn(u32) -> B,
    change: impl Fn(&mut World, Entity) + 'static,
) -> Vec<Case> {
    vec![Case::fresh(
        move || filled(count, bundle),
        move |(world, entities)| entities.iter().for_each(|&entity| change(world, entity)),
        |(world, _)| digest_of!(digest(world), Position, Health),
    )]
}

fn look_up(count: u32) -> Case {
    let (world, entities) = filled(count, body);
    let entities = input::shuffled(entities);
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let view = world.view_mut::<&Position>();
            let found = entities.iter().map(|&entity| view.get(entity).unwrap().0);
            *sum = found.fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

fn read_changed(count: u32) -> Case {
    let (mut world, entities) = filled(count, |_| (Position(Vec3::ZERO),));
    let mut tracker = ChangeTracker::<Position>::new();
    drop(tracker.track(&mut world));
    Case::prepared(
        (world, 0),
        move |(world, _)| {
            for &entity in &entities[CHANGED] {
                world.get::<&mut Position>(entity).unwrap().0.x += rules::NUDGE;
            }
        },
        move |(world, sum)| {
            let mut changes = tracker.track(world);
            *sum = changes.changed().map(|(.., new)| new.0).fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}
