//! Placeholders that are kept outside the commands that made them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, PendingEntity, Result};
use ecs_tests::{Log, assert_error, each_world};

#[derive(Component)]
struct Sword;
#[derive(Component)]
struct Sharp;
#[derive(Component)]
struct Holds(Entity);
#[derive(Resource, Default)]
struct Rack(BTreeSet<Entity>);
#[derive(Event)]
struct Forged(Entity);

fn swords(world: &World) -> Vec<Entity> {
    world.query_filtered::<Entity, With<Sword>>().iter().collect()
}

fn held(world: &World) -> Vec<Entity> {
    world.query::<&Holds>().iter().map(|hand| hand.0).collect()
}

#[system]
fn announce(mut forged: EventWriter<Forged>, mut commands: Commands) {
    forged.send(Forged(commands.spawn(Sword).into()));
}

#[test]
fn placeholder_in_a_component_a_resource_or_an_event_becomes_the_real_id() -> Result {
    #[system]
    fn forge(
        mut hand: Single<&mut Holds>,
        mut rack: ResMut<Rack>,
        mut forged: EventWriter<Forged>,
        mut commands: Commands,
    ) {
        hand.0 = commands.spawn(Sword).into();
        rack.0.insert(hand.0);
        forged.send(Forged(hand.0));
    }

    for mut world in each_world() {
        world.spawn(Holds(Entity::DANGLING));
        world.insert_resource(Rack::default());
        Schedule::new().add(forge).run(&mut world)?;
        let sent = world.events(&mut EventCursor::<Forged>::new()).read_all()[0].0;
        let racked = *world.resource::<Rack>().unwrap().0.first().unwrap();
        assert_eq!([held(&world)[0], racked, sent], [swords(&world)[0]; 3]);
    }
    Ok(())
}

#[test]
fn each_row_gets_the_id_of_its_own_spawn() -> Result {
    #[system(for_each)]
    fn arm(hand: &mut Holds, mut commands: Commands<BeginSimulation>) {
        if hand.0 == Entity::DANGLING {
            hand.0 = commands.spawn(Sword).placeholder();
        }
    }

    for mut world in each_world() {
        world.spawn_batch((0..1000).map(|_| Holds(Entity::DANGLING)));
        let mut schedule = Schedule::new();
        schedule.add(arm).dispatch(&mut world)?;
        let before = world.mark_version();
        Schedule::new().run(&mut world)?;
        assert_eq!(held(&world), swords(&world));
        assert_eq!(world.query_filtered::<(), ChunkChanged<Holds>>().changed_since(before).count(), 1000);
    }
    Ok(())
}

#[test]
fn placeholder_in_a_local_becomes_the_real_id_whichever_schedule_plays_it() -> Result {
    #[system]
    fn hoard(mut latest: Local<Option<Entity>>, mut commands: Commands<BeginSimulation>) {
        if let Some(old) = latest.replace(commands.spawn(Sword).into()) {
            commands.despawn(old);
        }
    }

    for mut world in each_world() {
        let (mut game, mut view) = (Schedule::new(), Schedule::new());
        game.add(hoard);
        (0..5).try_for_each(|_| game.run(&mut world).and_then(|()| view.run(&mut world)))?;
        assert_eq!((swords(&world).len(), world.skipped_commands().count()), (1, 0));
    }
    Ok(())
}

#[test]
fn placeholder_works_in_the_other_commands_of_its_system() -> Result {
    #[system]
    fn forge(mut early: Commands, mut late: Commands<BeginPresentation>) {
        late.insert(early.spawn(Sword), Sharp);
        early.spawn(Holds(late.spawn(Sword).into()));
    }

    let mut world = World::new();
    Schedule::new().add(forge).run(&mut world)?;
    assert_eq!(world.query_filtered::<(), (With<Sword>, With<Sharp>)>().count(), 1);
    assert_eq!(held(&world), [world.query_filtered::<Entity, (With<Sword>, Without<Sharp>)>().single()?]);
    Ok(())
}

#[test]
fn placeholder_that_another_system_has_passed_on_becomes_the_real_id() -> Result {
    #[system]
    fn sharpen(
        mut forged: EventReader<Forged>,
        mut rack: ResMut<Rack>,
        mut seen: Local<Vec<Entity>>,
        mut commands: Commands,
    ) {
        seen.drain(..).for_each(|earlier| _ = commands.spawn(Holds(earlier)));
        for &Forged(sword) in forged.read() {
            rack.0.insert(sword);
            seen.push(sword);
            commands.insert(sword, Sharp);
        }
    }

    for mut world in each_world() {
        world.insert_resource(Rack::default());
        let mut schedule = Schedule::new();
        schedule.add((announce, sharpen));
        (0..3).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!(world.query::<(&Sword, &Sharp)>().count(), 3);
        assert!(world.resource::<Rack>().unwrap().0.iter().eq(&swords(&world)));
        assert_eq!(held(&world), swords(&world)[..2]);
    }
    Ok(())
}

#[test]
fn placeholder_from_an_explicit_job_or_in_a_closure_becomes_the_real_id() -> Result {
    #[system]
    fn forge(state: &mut SystemState) -> Result {
        let handles = (state.write_resource::<Rack>(), state.commands::<EndSimulation>());
        let job = state.schedule(handles, state.dependency(), |(rack, mut commands)| {
            let sword = commands.spawn(Sword).placeholder();
            rack.0.insert(sword);
            commands.queue(move |world| _ = world.spawn(Holds(sword)));
        });
        job.map(drop)
    }

    for mut world in each_world() {
        world.insert_resource(Rack::default());
        Schedule::new().add(forge).run(&mut world)?;
        assert!(world.resource::<Rack>().unwrap().0.iter().eq(&swords(&world)));
        assert_eq!(held(&world), swords(&world));
    }
    Ok(())
}

#[test]
fn command_for_a_placeholder_that_has_no_entity_fails_the_frame() -> Result {
    #[system]
    fn too_early(mut early: Commands, mut late: Commands<BeginPresentation>) {
        early.insert(late.spawn(Sword), Sharp);
    }
    #[system]
    fn too_late(mut pending: Local<Option<PendingEntity>>, mut commands: Commands) {
        let earlier = pending.replace(commands.spawn(Sword));
        commands.despawn_batch(earlier);
    }

    assert_error(
        Schedule::new().add(too_early).run(&mut World::new()),
        ErrorKind::DeadEntity,
        &["too_early", "placeholder"],
    );
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(too_late).run(&mut world)?;
    assert_error(schedule.run(&mut world), ErrorKind::DeadEntity, &["too_late", "placeholder()"]);
    Ok(())
}

#[test]
fn only_what_was_written_since_a_placeholder_was_taken_is_searched() -> Result {
    struct Visits(Arc<AtomicUsize>);
    impl MapEntities for Visits {
        fn map_entities(&mut self, _: &mut dyn FnMut(Entity) -> Entity) {
            self.0.fetch_add(1, Relaxed);
        }
    }
    #[derive(Resource, Component)]
    struct Watched(Visits);
    #[system]
    fn forge(#[arg] takes: bool, _written: ResMut<Watched>, log: Res<Log>, mut commands: Commands) {
        let sword = commands.spawn(Sword);
        commands.insert(sword, Sharp);
        takes.then(|| log.push(sword.placeholder()));
    }

    let (mut world, visits) = (World::new(), Arc::new(AtomicUsize::new(0)));
    Log::of(&mut world);
    world.insert_resource(Watched(Visits(visits.clone())));
    world.spawn(Watched(Visits(visits.clone())));
    let mut counts = Vec::new();
    for system in [forge(false), announce(), forge(true)] {
        world.run_system(system)?;
        counts.push(visits.swap(0, Relaxed));
    }
    assert_eq!(counts, [0, 0, 1]);
    Ok(())
}

#[test]
fn placeholder_that_a_later_closure_stores_or_a_local_in_a_tuple_keeps_becomes_real() {
    #[derive(Event)]
    struct Born(Entity);
    #[derive(Resource)]
    struct Youngest(Entity);
    #[system]
    fn bear(
        (mut commands, mut child): (Commands, Local<Option<Entity>>),
        all: Query<Entity>,
        mut births: EventWriter<Born>,
    ) {
        match *child {
            Some(child) => assert!(all.contains(child)),
            None => births.send(Born(*child.insert(commands.spawn(()).placeholder()))),
        }
    }
    #[system]
    fn register(mut births: EventReader<Born>, mut commands: Commands) {
        for &Born(child) in births.read() {
            commands.queue(move |world| world.insert_resource(Youngest(child)));
        }
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add((bear, register));
    (0..2).for_each(|_| schedule.run(&mut world).unwrap());
    assert!(world.contains(world.resource::<Youngest>().unwrap().0));
}

#[test]
fn a_placeholder_in_a_local_that_cannot_translate_it_is_an_error() {
    #[derive(Default, Clone, Debug)]
    struct Memory {
        sword: Option<Entity>,
    }
    #[system]
    fn forge(mut memory: Local<Memory>, mut commands: Commands) {
        memory.sword.get_or_insert_with(|| commands.spawn(Sword).placeholder());
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    schedule.add(forge).run(&mut world).unwrap();
    // The failure is the system's, whoever looks at the `Local` first.
    world.leave_out_component(|| Sword);
    world.snapshot(&mut schedule).unwrap();
    assert_error(schedule.run(&mut world), ErrorKind::NotCopyable, &["forge", "Memory", "MapEntities"]);
}

#[test]
fn large_fields_of_one_type_do_not_hide_a_missed_id_in_another() {
    #[derive(Debug)]
    #[expect(dead_code, reason = "only `Debug` reads it")]
    struct Text(String);
    #[derive(Debug)]
    #[expect(dead_code, reason = "only `Debug` reads it")]
    struct Mount(Entity);
    #[derive(Component)]
    struct Tank(Text, Mount);
    #[system]
    fn build(mut commands: Commands) {
        let gun = commands.spawn(Sword).placeholder();
        commands.spawn(Tank(Text("x".repeat(20_000)), Mount(gun)));
    }

    assert_error(World::new().run_system(build), ErrorKind::NotCopyable, &["Mount", "MapEntities"]);
}

#[test]
fn search_for_missed_ids_goes_through_the_resources_by_name() {
    #[derive(Debug, Default)]
    #[expect(dead_code, reason = "only `Debug` reads it")]
    struct Note(String, Option<Entity>);
    #[derive(Resource, Default)]
    struct Armoury(Note);
    #[derive(Resource, Default)]
    struct Library(Note);
    #[system]
    fn write(mut armoury: ResMut<Armoury>, mut library: ResMut<Library>, mut commands: Commands) {
        armoury.0 = Note(String::new(), Some(commands.spawn(Sword).placeholder()));
        library.0 = Note("x".repeat(20_000), None);
    }

    // Each world hashes its resources in another order.
    for _ in 0..32 {
        let mut world = World::new();
        world.insert_resource(Armoury::default());
        world.insert_resource(Library::default());
        assert_error(world.run_system(write), ErrorKind::NotCopyable, &["Note"]);
    }
}

#[test]
fn buffers_of_a_long_pause_cost_a_search_each_and_know_all_earlier_ids() -> Result {
    const FRAMES: usize = 200;

    #[derive(Default)]
    struct Searches(usize);
    impl MapEntities for Searches {
        fn map_entities(&mut self, _: &mut dyn FnMut(Entity) -> Entity) {
            self.0 += 1;
        }
    }
    #[derive(Resource, Default)]
    struct Orders(Searches, Vec<Entity>);

    #[system]
    fn order(mut commands: Commands<BeginFixedStep>, mut made: Local<Vec<Entity>>) {
        made.push(commands.spawn(Sword).placeholder());
        let older = made[made.len() / 2];
        commands.spawn(Holds(older));
        commands.queue(move |world| world.resource_mut::<Orders>().unwrap().1.push(older));
    }
    #[system(group = FixedStep)]
    fn step() {}

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Orders::default());
    schedule.add((order, step));
    world.time_mut().set_paused(true);
    (0..FRAMES).try_for_each(|_| schedule.run(&mut world))?;
    world.time_mut().set_paused(false);
    schedule.run(&mut world)?;

    let (swords, Orders(searches, queued)) = (swords(&world), world.resource().unwrap());
    let expected = Vec::from_iter((1..=FRAMES).map(|made| swords[made / 2]));
    assert_eq!(Vec::from_iter(world.query::<&Holds>().iter().map(|holds| holds.0))[..FRAMES], expected);
    assert_eq!(queued[..FRAMES], expected);
    assert!(searches.0 <= 4 * FRAMES, "{} searches", searches.0);
    Ok(())
}

#[test]
fn placeholder_becomes_real_in_a_local_within_a_tuple_field_or_an_alias() -> Result {
    #[derive(Clone, Default, MapEntities)]
    struct Memory(Option<Entity>);
    #[derive(SystemParam)]
    struct Smithy<'w> {
        pair: (Commands<'w>, Local<'w, Memory>),
    }
    type Pair<'w> = (Commands<'w>, Local<'w, Option<Entity>>);

    #[system]
    fn by_field(Smithy { pair: (mut commands, mut memory) }: Smithy, mut known: Host<Vec<Entity>>) {
        known.extend(memory.0.replace(commands.spawn(Sword).placeholder()));
    }
    #[system]
    fn by_alias((mut commands, mut memory): Pair, mut known: Host<Vec<Entity>>) {
        known.extend(memory.replace(commands.spawn(Sword).placeholder()));
    }

    let (mut world, mut schedule, mut known) = (World::new(), Schedule::new(), Vec::<Entity>::new());
    schedule.add((by_field, by_alias)).run_with(&mut world, &mut known)?;
    let first = swords(&world);
    schedule.run_with(&mut world, &mut known)?;
    assert_eq!((known.len(), known), (2, first));
    schedule.remove(by_alias)?;
    world.leave_out_component(|| Sword);
    world.snapshot(&mut schedule).map(drop)
}
