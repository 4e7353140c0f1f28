//! The workloads in sky_ecs. It has no change detection, sparse sets or links, so it sits out those rows.

mod arena;

use bench_harness::arena::Form;
use bench_harness::columns::{each1, each2, each3, par1};
use bench_harness::input::{self, TINY_ENTITIES};
use bench_harness::{Case, Digest, Slot, Threads, Workload, blends, digest_of, for_tags, rules};
use sky_ecs::{
    Bundle, CommandBuffer, EntityId, ParView, PreparedEntityAccessor, PreparedQuery, StageBuilder, Update, View, World,
};

bench_harness::components!();

/// The ways to do `workload` with sky_ecs.
pub fn cases(workload: Workload) -> Vec<Case> {
    match workload {
        Workload::Arena(units, Form::Flat) => {
            vec![
                arena::case(units, Threads::One).named("one thread"),
                arena::case(units, Threads::Many).named("2 threads"),
            ]
        }
        Workload::Integrate(count) => {
            let mut query = PreparedQuery::<(&mut Position, &Velocity)>::new();
            let run = move |world: &mut World| query.for_each_chunk(world, integrate);
            vec![Case::repeated(filled(count, body), run, digest::<Position>)]
        }
        Workload::Frame(count) => [(Threads::One, "parallel views"), (Threads::Many, "parallel views and waves")]
            .map(|(waves, idiom)| {
                let mut world = filled(count, creature);
                add_frame(&mut stage(&mut world, waves));
                Case::repeated(world, tick, |world| digest_of!(digest(world), frame)).named(idiom)
            })
            .into(),
        // Its own parallel loops leave so few entities to one thread, so rayon splits each chunk.
        Workload::Invert(count, Threads::Many) => vec![Case::repeated(
            filled(count, |index| (Matrix(input::invertible(index)),)),
            |world| world.query_mut::<&mut Matrix>().for_each_chunk(|matrices| par1(matrices, steps::invert)),
            digest::<Matrix>,
        )],
        Workload::TinySystems(systems, threads) => {
            let mut world = filled(TINY_ENTITIES, slots);
            add_tiny(&mut world, systems, threads);
            vec![Case::repeated(world, tick, |world| digest_of!(digest(world), slots))]
        }
        Workload::AddSystems(systems) => vec![Case::fresh(
            || filled(TINY_ENTITIES, slots),
            move |world| {
                add_tiny(world, systems, Threads::Many);
                tick(world);
            },
            |world| digest_of!(digest(world), slots),
        )],
        Workload::Fragmented { archetypes, each } => fragmented(archetypes, each),
        Workload::SpawnBatch(count) => spawn_batch(count),
        Workload::Spawn(count) => vec![Case::fresh(
            World::new,
            move |world| (0..count).for_each(|index| _ = world.spawn(body(index))),
            digest::<Position>,
        )],
        Workload::Despawn(count) => one_by_one(count, body, World::despawn),
        Workload::Insert(count) => one_by_one(count, body, |world, entity| world.insert(entity, HEALTH)),
        Workload::Remove(count) => one_by_one(count, healthy_body, World::remove::<Health>),
        Workload::InsertAll(count) => vec![Case::fresh(
            move || filled(count, body),
            |world| {
                let mut entities = Vec::new();
                world.query::<&Position>().for_each_chunk_with_entities(|chunk, _| entities.extend_from_slice(chunk));
                entities.into_iter().for_each(|entity| _ = world.insert(entity, HEALTH));
            },
            |world| digest_of!(digest(world), Position, Health),
        )],
        Workload::LookUp(count) => vec![look_up(count)],
        Workload::RecordSpawns(count) => vec![Case::prepared(
            (World::new(), CommandBuffer::new()),
            |(world, _)| world.clear(),
            move |(world, commands)| {
                (0..count).for_each(|index| commands.spawn(mover(index)));
                commands.apply(world);
            },
            |(world, _)| digest::<Position>(world),
        )],
        Workload::RecordDespawns(count) => vec![Case::prepared(
            (World::new(), CommandBuffer::new()),
            move |(world, _)| world.spawn_batch((0..count).map(mover)),
            |(world, commands)| {
                world.query::<&Position>().for_each_with_entity(|entity, _| commands.despawn(entity));
                commands.apply(world);
            },
            |(world, _)| digest::<Position>(world),
        )],
        Workload::Arena(_, Form::Tree)
        | Workload::Invert(_, Threads::One)
        | Workload::ReadChanged(_)
        | Workload::ReadExact(..)
        | Workload::InsertSparse(_)
        | Workload::RemoveSparse(_)
        | Workload::Links(..) => Vec::new(),
        Workload::HoldMovers(count) => vec![Case::held(filled(count, mover), digest::<Position>)],
        Workload::HoldArchetypes(count) => vec![Case::held(fragments(count, 1), digest::<Health>)],
    }
}

fn filled<B: Bundle>(count: u32, bundle: fn(u32) -> B) -> World {
    let mut world = World::new();
    world.spawn_batch((0..count).map(bundle));
    world
}

fn digest<T: AsRef<[f32]> + 'static>(world: &mut World) -> Digest {
    let mut chunks = Vec::new();
    world.query::<&T>().for_each_chunk(|chunk| chunks.push(Digest::from_iter(chunk)));
    chunks.into_iter().sum()
}

/// With [`Threads::Many`], a wave of three or more systems that do not conflict runs on rayon's pool, as by default.
fn stage(world: &mut World, waves: Threads) -> StageBuilder<'_> {
    let mut stage = world.stage(Update);
    if waves == Threads::One {
        stage.parallel_wave_min_systems(usize::MAX).unwrap();
    }
    stage
}

/// No time passes, so that the empty fixed stage never runs.
fn tick(world: &mut World) {
    world.tick_with_delta(0.0).unwrap();
}

fn integrate(positions: &mut [Position], velocities: &[Velocity]) {
    each2(positions, velocities, steps::integrate);
}

fn add_frame(stage: &mut StageBuilder) {
    fn add<T: Send + 'static>(stage: &mut StageBuilder, step: impl Fn(&mut T) + Copy + Send + Sync + 'static) {
        stage.add(move |view: ParView<&mut T>| view.par_for_each_chunk(|chunk| each1(chunk, step)));
    }
    add(stage, steps::gravity);
    add(stage, steps::drag);
    stage.add(|view: ParView<(&mut Position, &Velocity)>| view.par_for_each_chunk(integrate));
    add(stage, steps::clamp);
    add(stage, steps::spin);
    add(stage, steps::age);
    add(stage, steps::regenerate);
    stage.add(|view: ParView<(&mut Matrix, &Position, &Rotation)>| {
        view.par_for_each_chunk(|matrices, positions, rotations| {
            each3(matrices, positions, rotations, steps::build_matrix)
        });
    });
}

fn add_tiny(world: &mut World, systems: u32, threads: Threads) {
    fn blend<W: Slot, R: Slot>(stage: &mut StageBuilder) {
        stage.add(|view: View<(&mut W, &R)>| view.for_each_chunk(|written, read| each2(written, read, rules::blend)));
    }
    let mut stage = stage(world, threads);
    blends!(blend, systems).for_each(|add| add(&mut stage));
}

fn fragments(archetypes: u32, each: u32) -> World {
    let mut world = World::new();
    for (archetype, health) in input::fragments(archetypes, each) {
        let entity = world.spawn((Health(health),));
        for_tags!(archetype, |tag| world.insert(entity, tag));
    }
    world
}

fn fragmented(archetypes: u32, each: u32) -> Vec<Case> {
    let [mut rows, mut chunks] = [(); 2].map(|()| PreparedQuery::<&mut Health>::new());
    let by_rows = move |world: &mut World| rows.for_each(world, steps::double);
    let by_chunks = move |world: &mut World| chunks.for_each_chunk(world, |chunk| each1(chunk, steps::double));
    vec![
        Case::repeated(fragments(archetypes, each), by_rows, digest::<Health>).named("rows"),
        Case::repeated(fragments(archetypes, each), by_chunks, digest::<Health>).named("chunks"),
    ]
}

fn spawn_batch(count: u32) -> Vec<Case> {
    // The columns keep their memory from one batch to the next.
    let mut columns = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let by_columns = move |world: &mut World| {
        columns.0.extend((0..count).map(|index| body(index).0));
        columns.1.extend((0..count).map(|index| body(index).1));
        columns.2.extend((0..count).map(|index| body(index).2));
        columns.3.extend((0..count).map(|index| body(index).3));
        world.spawn_columns(&mut columns).unwrap();
    };
    let by_rows = move |world: &mut World| world.spawn_batch((0..count).map(body));
    vec![
        Case::fresh(World::new, by_columns, digest::<Position>).named("columns"),
        Case::fresh(World::new, by_rows, digest::<Position>).named("rows"),
    ]
}

fn one_by_one<B: Bundle>(
    count: u32,
    bundle: fn(u32) -> B,
    change: impl Fn(&mut World, EntityId) -> bool + 'static,
) -> Vec<Case> {
    vec![Case::fresh(
        move || {
            let world = filled(count, bundle);
            (Vec::from_iter(world.entities()), world)
        },
        move |(entities, world)| entities.iter().for_each(|&entity| _ = change(world, entity)),
        |(_, world)| digest_of!(digest(world), Position, Health),
    )]
}

/// `prepare_access` would keep the address of each component from run to run, and so look nothing up.
fn look_up(count: u32) -> Case {
    let world = filled(count, body);
    let entities = input::shuffled(world.entities().collect());
    let mut accessor = PreparedEntityAccessor::<Position>::new();
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let positions = accessor.bind(world);
            let found = entities.iter().map(|&entity| positions.get(entity).unwrap().0);
            *sum = found.fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}
