//! The workloads in flecs, through flecs_ecs. Queries are cached, and loops run over whole fields.

use bench_harness::columns::{each1, each2, each3};
use bench_harness::glam::Vec3;
use bench_harness::input::{self, CHANGED, TINY_ENTITIES};
use bench_harness::rules::{self, DT};
use bench_harness::{Case, Digest, Slot, Threads, Workload, blends, digest_of, for_tags};
use flecs_ecs::prelude::*;

bench_harness::components!(#[derive(Component)]);

trait Data: ComponentId<UnderlyingType = Self> + ComponentOrPairId<CastType = Self> + DataComponent + Send + Sync {}

impl<T> Data for T where
    T: ComponentId<UnderlyingType = T> + ComponentOrPairId<CastType = T> + DataComponent + Send + Sync
{
}

/// Spawns `$count` bundles into `$world` in bulk, from a column for each listed field.
macro_rules! bulk {
    ($world:expr, $count:expr, $bundle:expr, $($field:tt)+) => {
        $world.entity_bulk($count)
            $(.set(&Vec::from_iter((0..$count).map(|index| $bundle(index).$field))))+
            .build()
    };
}

/// A new world after [`bulk!`], and its entities.
macro_rules! filled {
    ($($arguments:tt)+) => {{
        let world = new_world();
        let entities = bulk!(world, $($arguments)+);
        (world, entities)
    }};
}

/// The ways to do `workload` with flecs.
pub fn cases(workload: Workload) -> Vec<Case> {
    let case = match workload {
        Workload::Integrate(count) => {
            let (world, _) = bodies(count);
            let query = world.query::<(&mut Position, &Velocity)>().set_cached().build();
            Case::repeated(
                (query, world),
                |(query, _)| query.run(pass2(steps::integrate)),
                |(_, world)| digest::<Position>(world),
            )
        }
        Workload::Frame(count) => Case::repeated(frame(count), progress, |world| digest_of!(digest(world), frame)),
        Workload::Invert(count, Threads::Many) => {
            let (world, _) = filled!(count, |index| (Matrix(input::invertible(index)),), 0);
            add_parallel(&world, steps::invert);
            Case::repeated(with_threads(world, Threads::Many), progress, digest::<Matrix>)
        }
        Workload::Invert(_, Threads::One)
        | Workload::ReadExact(..)
        | Workload::InsertSparse(_)
        | Workload::RemoveSparse(_)
        | Workload::Links(..)
        | Workload::Arena(..) => return Vec::new(),
        Workload::TinySystems(systems, threads) => {
            let world = tiny_world(threads);
            add_tiny_systems(&world, systems, threads);
            Case::repeated(world, progress, |world| digest_of!(digest(world), slots))
        }
        Workload::AddSystems(systems) => Case::fresh(
            || tiny_world(Threads::Many),
            move |world| {
                add_tiny_systems(world, systems, Threads::Many);
                progress(world);
            },
            |world| digest_of!(digest(world), slots),
        ),
        Workload::Fragmented { archetypes, each } => {
            let world = fragments(archetypes, each);
            let query = world.query::<&mut Health>().set_cached().build();
            Case::repeated(
                (query, world),
                |(query, _)| query.run(pass1(steps::double)),
                |(_, world)| digest::<Health>(world),
            )
        }
        Workload::SpawnBatch(count) => {
            Case::fresh(new_world, move |world| _ = bulk!(world, count, body, 0 1 2 3), digest::<Position>)
        }
        Workload::Spawn(count) => return spawn(count),
        Workload::Despawn(count) => one_by_one(move || bodies(count), |entity| entity.destruct()),
        Workload::Insert(count) => one_by_one(move || bodies(count), |entity| _ = entity.set(HEALTH)),
        Workload::Remove(count) => {
            one_by_one(move || filled!(count, healthy_body, 0 1 2 3 4), |entity| _ = entity.remove(Health::id()))
        }
        Workload::InsertAll(count) => Case::fresh(
            move || bodies(count).0,
            |world| {
                let mut entities = Vec::new();
                world.each_entity::<&Position>(|entity, _| entities.push(entity.id()));
                entities.into_iter().for_each(|entity| _ = world.entity_from_id(entity).set(HEALTH));
            },
            |world| digest_of!(digest(world), Position, Health),
        ),
        Workload::LookUp(count) => look_up(count),
        Workload::RecordSpawns(count) => Case::prepared(
            new_world(),
            |world| world.delete_entities_with(Position::id()),
            move |world| {
                world.defer(|| {
                    for (position, velocity) in (0..count).map(mover) {
                        world.entity().set(position).set(velocity);
                    }
                });
            },
            digest::<Position>,
        ),
        Workload::RecordDespawns(count) => Case::prepared(
            new_world(),
            move |world| _ = bulk!(world, count, mover, 0 1),
            |world| _ = world.defer(|| world.each_entity::<&Position>(|entity, _| entity.destruct())),
            digest::<Position>,
        ),
        Workload::ReadChanged(count) => read_changed(count),
        Workload::HoldMovers(count) => Case::held(filled!(count, mover, 0 1).0, digest::<Position>),
        Workload::HoldArchetypes(count) => Case::held(fragments(count, 1), digest::<Health>),
    };
    vec![case]
}

/// Registers the components up front, for that is slow and happens once in a program.
fn new_world() -> World {
    let world = World::new();
    world.component::<Position>();
    world.component::<Velocity>();
    world.component::<Rotation>();
    world.component::<Matrix>();
    world.component::<Health>();
    world
}

fn bodies(count: u32) -> (World, Vec<Entity>) {
    filled!(count, body, 0 1 2 3)
}

fn with_threads(world: World, threads: Threads) -> World {
    if threads == Threads::Many {
        world.set_threads(threads.count() as i32);
    }
    world
}

fn digest<T: Data + AsRef<[f32]>>(world: &mut World) -> Digest {
    let mut digest = Digest::default();
    world.each::<&T>(|value| digest.push(value.as_ref()));
    digest
}

fn progress(world: &mut World) {
    world.progress_time(DT);
}

fn pass1<A: Data>(step: impl Fn(&mut A) + Copy) -> impl Fn(TableIter<true>) {
    move |mut tables| {
        while tables.next() {
            each1(tables.field_mut::<A>(0).as_mut_slice(), step);
        }
    }
}

fn pass2<A: Data, B: Data>(step: impl Fn(&mut A, &B) + Copy) -> impl Fn(TableIter<true>) {
    move |mut tables| {
        while tables.next() {
            each2(tables.field_mut::<A>(0).as_mut_slice(), tables.field::<B>(1).as_slice(), step);
        }
    }
}

fn add_parallel<A: Data>(world: &World, step: impl Fn(&mut A) + Copy + Send + Sync + 'static) {
    world.system::<&mut A>().par_run(pass1(step));
}

fn frame(count: u32) -> World {
    let (world, _) = filled!(count, creature, 0 1 2 3 4 5);
    add_parallel(&world, steps::gravity);
    add_parallel(&world, steps::drag);
    world.system::<(&mut Position, &Velocity)>().par_run(pass2(steps::integrate));
    add_parallel(&world, steps::clamp);
    add_parallel(&world, steps::spin);
    add_parallel(&world, steps::age);
    add_parallel(&world, steps::regenerate);
    world.system::<(&mut Matrix, &Position, &Rotation)>().par_run(|mut tables| {
        while tables.next() {
            each3(
                tables.field_mut::<Matrix>(0).as_mut_slice(),
                tables.field::<Position>(1).as_slice(),
                tables.field::<Rotation>(2).as_slice(),
                steps::build_matrix,
            );
        }
    });
    with_threads(world, Threads::Many)
}

fn tiny_world(threads: Threads) -> World {
    with_threads(filled!(TINY_ENTITIES, slots, 0 1 2 3 4 5 6 7).0, threads)
}

fn add_tiny_systems(world: &World, systems: u32, threads: Threads) {
    fn add_blend<W: Data + Slot, R: Data + Slot>(world: &World, threads: Threads) {
        let mut system = world.system::<(&mut W, &R)>();
        match threads {
            Threads::One => system.run(pass2(rules::blend::<W, R>)),
            Threads::Many => system.par_run(pass2(rules::blend::<W, R>)),
        };
    }
    blends!(add_blend, systems).for_each(|add| add(world, threads));
}

fn fragments(archetypes: u32, each: u32) -> World {
    let world = new_world();
    for (archetype, health) in input::fragments(archetypes, each) {
        let entity = world.entity().set(Health(health));
        for_tags!(archetype, |tag| entity.set(tag));
    }
    world
}

fn spawn(count: u32) -> Vec<Case> {
    let by_set = move |world: &mut World| {
        for (position, velocity, rotation, matrix) in (0..count).map(body) {
            world.entity().set(position).set(velocity).set(rotation).set(matrix);
        }
    };
    let by_bulk = move |world: &mut World| {
        for (position, velocity, rotation, matrix) in (0..count).map(body) {
            world.entity_bulk(1).set(&[position]).set(&[velocity]).set(&[rotation]).set(&[matrix]).build();
        }
    };
    vec![
        Case::fresh(new_world, by_set, digest::<Position>).named("set"),
        Case::fresh(new_world, by_bulk, digest::<Position>).named("bulk of one"),
    ]
}

fn one_by_one(make: impl Fn() -> (World, Vec<Entity>) + 'static, change: impl Fn(EntityView) + 'static) -> Case {
    Case::fresh(
        make,
        move |(world, entities)| entities.iter().for_each(|&entity| change(world.entity_from_id(entity))),
        |(world, _)| digest_of!(digest(world), Position, Health),
    )
}

/// The typed `get` of these bindings crashes without `flecs_safety_locks`. This is the C call under it.
fn position_of(entity: EntityView, position_id: Entity) -> Vec3 {
    // SAFETY: the pointer is null or points to the entity's `Position`, which nobody is writing.
    unsafe { entity.get_untyped(position_id).cast::<Position>().as_ref() }.expect("it has a position").0
}

fn look_up(count: u32) -> Case {
    let (world, entities) = bodies(count);
    let entities = input::shuffled(entities);
    Case::repeated(
        (world, 0),
        move |(world, sum)| {
            let id = world.component_id::<Position>();
            let get = |&entity| position_of(world.entity_from_id(entity), id);
            *sum = entities.iter().map(get).fold(0, rules::tally);
        },
        |(_, sum)| Digest::of(*sum),
    )
}

fn read_changed(count: u32) -> Case {
    let (world, entities) = filled!(count, |_| (Position(Vec3::ZERO),), 0);
    let query = world.query::<&Position>().detect_changes().set_cached().build();
    Case::prepared(
        (query, world, 0),
        move |(_, world, _)| {
            for &entity in &entities[CHANGED] {
                let entity = world.entity_from_id(entity);
                entity.set(Position(position_of(entity, world.component_id::<Position>()) + Vec3::X * rules::NUDGE));
            }
        },
        |(query, _, sum)| {
            *sum = 0;
            query.run(|mut tables| {
                while tables.next() {
                    if tables.is_changed() {
                        let positions = tables.field::<Position>(0);
                        *sum = positions.as_slice().iter().map(|position| position.0).fold(*sum, rules::tally);
                    }
                }
            });
        },
        |(.., sum)| Digest::of(*sum),
    )
}
