//! When commands are played, in which order, and what becomes of placeholders.

use std::collections::BTreeMap;
use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::{EndOfGroup, Result};
use ecs_tests::{Log, Rendezvous, each_world, forced_world};

#[derive(Component, Debug, PartialEq)]
struct Number(u32);
#[derive(Component)]
struct Link(Entity);
#[derive(PlaybackPoint)]
struct Midway;

#[system]
fn spawn<P: PlaybackPoint>(mut commands: Commands<P>) {
    commands.spawn(Number(0));
}

#[system]
fn count<const N: u8>(numbers: Query<&Number>, log: ResMut<Log>) {
    log.push(numbers.count());
}

fn assert_counts(build: impl Fn(&mut Schedule) -> &mut Schedule, frames: [&str; 2]) {
    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        build(&mut schedule);
        for expected in frames {
            schedule.run(&mut world).unwrap();
            assert_eq!(log.take(), expected);
        }
    }
}

/// Counts in `Initialization`, `FixedStep`, `Simulation` and `Presentation`, each time after any recorder there.
fn assert_seen<G: SystemGroup, P: PlaybackPoint>(frames: [&str; 2]) {
    let counters = || {
        let early = (count::<0>.in_group::<Initialization>(), count::<1>.in_group::<FixedStep>());
        (early, count::<2>, count::<3>.in_group::<Presentation>())
    };
    assert_counts(|schedule| schedule.add((spawn::<P>.in_group::<G>(), counters())), frames);
}

#[test]
fn plain_commands_play_at_the_end_of_their_group() {
    assert_seen::<Startup, EndOfGroup>(["1 1 1 1", "1 1 1 1"]);
    assert_seen::<Initialization, EndOfGroup>(["0 1 1 1", "1 2 2 2"]);
    assert_seen::<FixedStep, EndOfGroup>(["0 0 1 1", "1 1 2 2"]);
    assert_seen::<Simulation, EndOfGroup>(["0 0 0 1", "1 1 1 2"]);
    assert_seen::<Presentation, EndOfGroup>(["0 0 0 0", "1 1 1 1"]);
}

#[test]
fn each_built_in_point_plays_when_its_turn_next_comes() {
    assert_seen::<Initialization, BeginInitialization>(["0 0 0 0", "1 1 1 1"]);
    assert_seen::<Initialization, EndInitialization>(["0 1 1 1", "1 2 2 2"]);
    assert_seen::<Simulation, BeginSimulation>(["0 0 0 0", "0 1 1 1"]);
    assert_seen::<Initialization, BeginFixedStep>(["0 1 1 1", "1 2 2 2"]);
    assert_seen::<Initialization, EndFixedStep>(["0 0 1 1", "1 1 2 2"]);
    assert_seen::<Initialization, EndSimulation>(["0 0 0 1", "1 1 1 2"]);
    assert_seen::<Presentation, BeginPresentation>(["0 0 0 0", "0 0 0 1"]);
}

#[test]
fn own_point_plays_where_it_is_placed() {
    assert_counts(
        |schedule| schedule.add((spawn::<Midway>, count::<0>, playback::<Midway>, count::<1>)),
        ["0 1", "1 2"],
    );
}

#[test]
fn point_that_is_not_placed_plays_at_the_end_of_the_frame_with_a_warning() -> Result {
    assert_seen::<Initialization, Midway>(["0 0 0 0", "1 1 1 1"]);
    let graph = Schedule::new().add(spawn::<Midway>).graph(&mut World::new())?;
    assert!(matches!(graph.warnings(), [warning] if warning.to_string().contains("Midway")));
    Ok(())
}

#[test]
fn flush_plays_plain_commands_only_and_may_repeat() {
    #[system]
    fn again(mut commands: Commands) {
        commands.spawn(Number(1));
    }

    let systems = || (spawn::<EndOfGroup>, spawn::<EndSimulation>, flush, count::<0>, again, flush, count::<1>);
    assert_counts(|schedule| schedule.add(systems()), ["1 2", "4 5"]);
}

#[test]
fn each_fixed_step_sees_the_commands_of_the_one_before() -> Result {
    for mut world in each_world() {
        let log = Log::of(&mut world);
        world.time_mut().set_delta(Duration::from_millis(55));
        let systems = (spawn::<EndOfGroup>.in_group::<FixedStep>(), count::<0>.in_group::<FixedStep>());
        Schedule::new().add(systems).run(&mut world)?;
        assert_eq!(log.take(), "0 1 2");
    }
    Ok(())
}

#[test]
fn playback_follows_the_update_order_even_if_the_later_system_ends_first() -> Result {
    #[system]
    fn slow(mut commands: Commands, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
        commands.spawn(Number(1));
    }
    #[system(after = spawn::<EndOfGroup>)]
    fn release(rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
    }

    // The caller waits only for the recorders, so the pool needs a thread for each party.
    let mut world = forced_world(3);
    world.insert_resource(Rendezvous::new(2));
    Schedule::new().add((slow, spawn::<EndOfGroup>, release)).run(&mut world)?;
    assert!(world.query::<&Number>().iter().eq(&[Number(1), Number(0)]));
    Ok(())
}

#[test]
fn point_with_nothing_to_play_is_no_sync_point() -> Result {
    #[system]
    fn meet<const N: u8>(rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
    }
    #[system]
    fn records_nothing(_: Commands) {}

    let mut world = forced_world(3);
    world.insert_resource(Rendezvous::new(2));
    Schedule::new().add((meet::<0>, records_nothing, flush, meet::<1>)).run(&mut world)
}

#[test]
fn commands_for_the_next_frame_do_not_block_dispatch() -> Result {
    #[system]
    fn record(mut commands: Commands<BeginSimulation>, rendezvous: Res<Rendezvous>) {
        rendezvous.meet();
        commands.spawn(Number(0));
    }

    let (mut world, rendezvous) = (World::with_threads(2), Rendezvous::new(2));
    world.insert_resource(rendezvous.clone());
    Schedule::new().add(record).dispatch(&mut world)?;
    rendezvous.meet();
    Schedule::new().run(&mut world)?;
    assert_eq!(world.len(), 1);
    Ok(())
}

#[test]
fn rows_on_many_threads_spawn_and_link_as_in_order() -> Result {
    #[derive(Component)]
    struct Bits(u64);
    #[system(for_each)]
    fn breed(entity: Entity, number: &Number, rendezvous: Res<Rendezvous>, mut commands: Commands) {
        rendezvous.meet();
        let mut previous = entity;
        for _ in 0..number.0 % 4 {
            previous = commands.spawn((Link(previous), Bits(previous.to_bits()))).placeholder();
        }
        commands.insert(entity, Link(previous));
    }

    let outcomes = [1, 2, 8].map(|threads| {
        let mut world = forced_world(threads);
        world.insert_resource(Rendezvous::new(threads));
        let parents = world.spawn_batch((0..500).map(Number));
        world.run_system(breed).unwrap();
        for (number, &parent) in parents.iter().enumerate() {
            let next = |entity: Entity| world.get::<Link>(entity).unwrap().0;
            assert_eq!((0..=number % 4).fold(parent, |entity, _| next(entity)), parent, "each family is a ring");
        }
        let links = world.query::<(Entity, &Link, Option<&Bits>)>();
        links.iter().map(|(entity, link, bits)| (entity, link.0, bits.map(|bits| bits.0))).collect::<Vec<_>>()
    });
    assert_eq!(outcomes[0].len(), 500 + 750);
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
    Ok(())
}

#[test]
fn pending_entity_is_a_target_for_later_commands() -> Result {
    #[system]
    fn build(mut commands: Commands) {
        let (kept, doomed) = (commands.spawn(Number(1)), commands.spawn(Number(2)));
        commands.insert(kept, Link(kept.placeholder()));
        commands.remove::<Number>(kept);
        commands.despawn(doomed);
    }

    let mut world = World::new();
    world.run_system(build)?;
    let (entity, link, has_number) = world.query::<(Entity, &Link, Has<Number>)>().single()?;
    assert_eq!((link.0, has_number, world.len()), (entity, false, 1));
    Ok(())
}

#[test]
fn placeholders_are_replaced_inside_collections_and_enums() -> Result {
    #[derive(Component, Debug, PartialEq)]
    enum Plan {
        Guard { ward: Option<Entity>, route: Vec<[Entity; 1]>, threats: BTreeMap<Entity, u8> },
    }
    fn plan(entity: Entity) -> Plan {
        Plan::Guard { ward: Some(entity), route: vec![[entity]], threats: [(entity, 3)].into() }
    }
    #[system]
    fn build(mut commands: Commands) {
        let ward = commands.spawn(Number(0));
        commands.spawn(plan(ward.placeholder()));
    }

    let mut world = World::new();
    world.run_system(build)?;
    assert_eq!(*world.query::<&Plan>().single()?, plan(world.query_filtered::<Entity, With<Number>>().single()?));
    Ok(())
}

#[test]
fn queued_closure_runs_in_its_turn() -> Result {
    #[system]
    fn record(mut commands: Commands) {
        commands.spawn(Number(0));
        commands.queue(|world| _ = world.spawn(Number(world.len() as u32)));
        commands.spawn(Number(2));
    }

    let mut world = World::new();
    world.run_system(record)?;
    assert!(world.query::<&Number>().iter().map(|number| number.0).eq(0..3));
    Ok(())
}

// A debug build copies a value at each call, also in a direct `spawn`.
#[cfg(not(debug_assertions))]
#[test]
fn component_that_fits_on_the_stack_once_can_be_spawned_and_inserted() {
    #[derive(Component)]
    struct Voxels([u8; 1 << 20]);
    #[system]
    fn spawn(mut commands: Commands) {
        commands.spawn(Voxels([std::hint::black_box(1); 1 << 20]));
    }
    #[system]
    fn insert(chunk: Single<Entity>, mut commands: Commands) {
        commands.insert(*chunk, Voxels([std::hint::black_box(2); 1 << 20]));
    }

    let play = || {
        let mut world = World::with_threads(1);
        world.run_system(spawn).and_then(|()| world.run_system(insert)).unwrap();
        world.query::<&Voxels>().single().unwrap().0[9]
    };
    assert_eq!(std::thread::Builder::new().stack_size(2 << 20).spawn(play).unwrap().join().unwrap(), 2);
}

#[test]
fn closure_cleans_up_for_a_query_that_does_not_name_despawned() {
    #[derive(Component)]
    struct Alive;
    #[derive(Component)]
    #[component(cleanup)]
    struct Body;
    #[system(for_each, filter = (With<Body>, Without<Alive>))]
    fn release(entity: Entity, mut commands: Commands) {
        commands.queue_on(entity, (), |world, entity, ()| world.remove::<Body>(entity).map(drop));
    }
    let mut world = World::new();
    let entity = world.spawn((Alive, Body));
    world.despawn(entity).unwrap();
    Schedule::new().add(release).run(&mut world).unwrap();
    assert!(!world.contains(entity));
}
