//! `#[require(..)]`: which values are added, and what cannot be removed.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Observer};
use ecs_tests::{Log, assert_error, each_world, play};

use crate::{numbers, order};

numbers!(
    Mass,
    Red,
    #[component(sparse)]
    Wet,
    #[require(Mass = Mass(1))]
    Body,
    #[require(Mass = Mass(2))]
    Cargo,
    #[require(Body, Red = Red(3))]
    Ship,
    #[require(Wet = Wet(4))]
    Fish,
    #[component(sparse)]
    #[require(Mass = Mass(5))]
    Frozen,
);

fn mass_of(bundle: impl Bundle + Clone) -> u32 {
    let mut world = World::new();
    let [spawned, grown] = [world.spawn(bundle.clone()), world.spawn(())];
    world.insert(grown, bundle).unwrap();
    assert_eq!(world.get::<Mass>(spawned), world.get::<Mass>(grown));
    world.get::<Mass>(spawned).unwrap().0
}

#[test]
fn requirements_are_added_at_any_depth_by_default_or_by_their_expression() {
    let mut world = World::new();
    world.spawn(Ship(9));
    assert_eq!(world.query::<(&Ship, &Body, &Red, &Mass)>().single().unwrap(), (&Ship(9), &Body(0), &Red(3), &Mass(1)));
}

#[test]
fn a_given_value_wins_wherever_it_stands_in_the_bundle() {
    #[derive(Bundle, Clone)]
    struct Nested {
        inner: (Red, (Mass,)),
        ship: Ship,
    }
    assert_eq!([mass_of((Mass(7), Ship(0))), mass_of((Ship(0), Mass(7)))], [7, 7]);
    assert_eq!(mass_of(Nested { inner: (Red(0), (Mass(7),)), ship: Ship(0) }), 7);
}

#[test]
fn a_present_value_wins_and_stays_switched_off() {
    numbers!(
        #[component(enableable)]
        Lamp,
        #[require(Lamp, Mass, Wet)]
        Car
    );
    let mut world = World::new();
    let car = world.spawn((Lamp(1), Mass(2), Wet(3)));
    world.set_enabled::<Lamp>(car, false).unwrap();
    world.insert(car, Car(0)).unwrap();
    assert_eq!((world.get(car), world.get(car), world.get(car)), (Some(&Lamp(1)), Some(&Mass(2)), Some(&Wet(3))));
    assert_eq!(world.is_enabled::<Lamp>(car), Some(false));
}

#[test]
fn a_direct_requirement_wins_over_an_inherited_one() {
    numbers!(
        #[require(Body, Mass = Mass(8))]
        Barge,
        #[require(Barge)]
        Convoy
    );
    assert_eq!([mass_of(Barge(0)), mass_of(Convoy(0)), mass_of((Ship(0), Cargo(0)))], [8, 8, 2]);
}

#[test]
fn among_equals_the_first_found_wins() {
    numbers!(
        #[require(Body, Cargo)]
        Left,
        #[require(Cargo)]
        #[require(Body)]
        Right,
        #[require(Ship, Cargo)]
        Deep
    );
    assert_eq!([mass_of((Body(0), Cargo(0))), mass_of((Cargo(0), Body(0)))], [1, 2]);
    assert_eq!([mass_of(Left(0)), mass_of(Right(0)), mass_of(Deep(0))], [1, 2, 1]);
}

#[test]
fn the_expression_runs_once_for_each_entity_that_lacks_the_part() {
    static MADE: AtomicU32 = AtomicU32::new(0);
    numbers!(
        #[require(Mass = Mass(MADE.fetch_add(1, Relaxed)), Wet = Wet(MADE.fetch_add(100, Relaxed)))]
        Counted
    );
    let mut world = World::new();
    let given = world.spawn((Counted(0), Mass(0), Wet(0)));
    let present = world.spawn((Mass(0), Wet(0)));
    world.insert_batch([(given, Counted(1)), (present, Counted(1))]).unwrap();
    world.instantiate(given).unwrap();
    world.reserve::<Counted>(10);
    assert_eq!(MADE.load(Relaxed), 0);
    world.spawn_batch(vec![Counted(0); 3]);
    assert_eq!(MADE.load(Relaxed), 303);
}

#[test]
fn a_batch_gives_each_row_its_own_value_in_order() {
    static MADE: AtomicU32 = AtomicU32::new(0);
    numbers!(
        #[require(Mass = Mass(MADE.fetch_add(1, Relaxed)))]
        Numbered
    );
    let mut world = World::new();
    // The filter hides the length, so the table grows several times.
    world.spawn_batch((0..1000).filter(|_| true).map(Numbered));
    world.spawn_batch((0..300).map(Red));
    assert_eq!(world.insert_matching::<With<Red>>(Numbered(0)), 300);
    assert!(world.query::<&Mass>().iter().map(|mass| mass.0).eq(0..1300));
}

#[test]
fn requirements_arrive_in_the_same_move_and_make_no_table_on_the_way() {
    let (mut short, mut spelled_out) = (World::new(), World::new());
    let entity = [&mut short, &mut spelled_out].map(|world| world.spawn(Cargo(0)))[0];
    short.insert(entity, Ship(0)).unwrap();
    short.spawn((Ship(0), Fish(0)));
    spelled_out.insert(entity, (Ship(0), Body(0), Red(3))).unwrap();
    spelled_out.spawn((Ship(0), Body(0), Red(3), Mass(1), Fish(0), Wet(4)));
    assert_eq!(short.diff(&spelled_out).unwrap(), None);
}

#[test]
fn every_hook_sees_all_parts_and_a_present_part_hears_nothing() {
    fn note(name: &'static str) -> impl Fn(Hook) {
        move |hook| {
            let (world, entity) = (hook.world(), hook.entity());
            assert!(world.has::<Hull>(entity) && world.has::<Keel>(entity) && world.has::<Wet>(entity));
            world.resource::<Log>().unwrap().push(name);
        }
    }
    numbers!(
        #[component(on_add = |hook| note("hull")(hook))]
        #[require(Keel)]
        Hull,
        #[component(on_add = |hook| note("keel")(hook), on_replace = |hook| note("again")(hook))]
        #[require(Wet)]
        Keel,
        #[require(Hull)]
        Boat,
    );
    let mut world = World::new();
    let log = Log::of(&mut world);
    let boat = world.spawn_batch([Boat(0), Boat(0)])[0];
    assert_eq!(log.take(), "hull keel hull keel");
    world.remove::<(Boat, Hull)>(boat).unwrap();
    world.insert(boat, Boat(0)).unwrap();
    assert_eq!(log.take(), "hull");
    world.complete_all().unwrap();
}

#[test]
fn a_generic_component_can_require_its_parameter() {
    #[derive(Component)]
    #[require(T)]
    struct Needs<T: Component + Default>(std::marker::PhantomData<T>);
    let mut world = World::new();
    let entity = world.spawn((Needs::<Body>(Default::default()), Needs::<Wet>(Default::default())));
    assert_eq!((world.get(entity), world.get(entity)), (Some(&Mass(1)), Some(&Wet(0))));
}

#[test]
fn a_required_shared_value_sorts_the_entity_and_a_present_one_keeps_it_in_place() {
    numbers!(
        #[component(shared)]
        Team,
        #[require(Team = Team(1))]
        Soldier
    );
    let mut world = World::new();
    world.spawn_batch([Team(2), Team(1)].map(|team| (team, Red(0))));
    world.spawn_batch([Red(0), Red(0)]);
    world.insert_matching::<With<Red>>(Soldier(0));
    world.spawn_batch([Soldier(0), Soldier(0)]);
    assert_eq!([1, 2].map(|team| world.query::<&Soldier>().with_shared(&Team(team)).count()), [5, 1]);
}

/// Tries each way to remove `Part` from a free entity and then from one that has `Whole`.
fn assert_refused<Part: Component + Default, Whole: Component + Default>(names: [&str; 2]) {
    let mut world = World::new();
    let [free, bound] = [world.spawn((Part::default(), Cargo(0), Red(0))), world.spawn((Whole::default(), Red(0)))];
    world.remove::<Cargo>(free).unwrap();
    world.add_observer(Observer::<Part>::new().on_remove(|_| panic!("a hook ran")));
    let (checksum, words) = (world.checksum().unwrap(), [names[0], names[1], &bound.to_string()]);
    assert_error(world.remove::<Part>(bound), ErrorKind::Required, &words);
    assert_error(world.remove_batch::<Part>([free, bound]), ErrorKind::Required, &words);
    assert_eq!(world.remove_matching::<(), Part>(), 0);
    assert_error(world.complete_all(), ErrorKind::Required, &words);
    assert_eq!(world.checksum().unwrap(), checksum);
    assert_error(play(&mut world, move |commands| commands.remove::<Part>(bound)), ErrorKind::Required, &words);
    assert_error(play(&mut world, |commands| commands.remove_matching::<(), Part>()), ErrorKind::Required, &words);
    assert_eq!(world.query::<&Part>().count(), 2);
}

#[test]
fn removing_a_required_part_names_both_and_changes_nothing() {
    assert_refused::<Mass, Body>(["Mass", "Body"]);
    assert_refused::<Mass, Ship>(["Mass", "Body"]);
    assert_refused::<Wet, Fish>(["Wet", "Fish"]);
    assert_refused::<Mass, Frozen>(["Mass", "Frozen"]);
}

#[test]
fn a_part_can_go_with_or_after_all_that_require_it() {
    let mut world = World::new();
    let entity = world.spawn((Ship(0), Cargo(0)));
    assert_error(world.remove::<(Ship, Body, Mass)>(entity), ErrorKind::Required, &["Mass", "Cargo"]);
    assert_eq!(world.remove::<(Body, Ship)>(entity).unwrap(), (Body(0), Ship(0)));
    assert_eq!(world.remove::<Red>(entity).unwrap(), Red(3));
    assert_eq!(world.remove::<(Mass, Cargo)>(entity).unwrap(), (Mass(2), Cargo(0)));
}

#[test]
fn a_sparse_component_binds_only_the_rows_that_have_it() {
    let mut world = World::new();
    let all = world.spawn_batch((0..200).map(Mass));
    world.insert(all[150], Frozen(0)).unwrap();
    assert_eq!(world.remove_matching::<Without<Frozen>, Mass>(), 199);
    world.remove::<Frozen>(all[150]).unwrap();
    assert_eq!(world.remove::<Mass>(all[150]).unwrap(), Mass(150));
}

#[test]
fn a_refused_command_leaves_the_later_ones_to_play() {
    let mut world = World::new();
    let [bound, free] = [world.spawn(Body(0)), world.spawn(Mass(0))];
    let played = play(&mut world, move |commands| commands.remove_batch::<Mass>([bound, free]));
    assert_error(played, ErrorKind::Required, &["Body"]);
    assert_eq!([bound, free].map(|entity| world.has::<Mass>(entity)), [true, false]);
}

#[test]
fn removing_from_a_linked_group_is_refused_as_a_whole() {
    let mut world = World::new();
    let root = world.spawn(Mass(0));
    let child = world.spawn((Body(0), Parent(root)));
    assert_error(world.remove_linked::<Mass>(root), ErrorKind::Required, &["Mass", "Body"]);
    assert_eq!([root, child].map(|entity| world.has::<Mass>(entity)), [true, true]);
}

#[test]
fn a_command_for_a_dead_entity_is_skipped_and_makes_no_value() {
    numbers!(
        #[require(Mass = unreachable!())]
        Doomed
    );
    let mut world = World::new();
    let entity = world.spawn(Body(0));
    let record = move |commands: &mut Commands| {
        commands.despawn(entity);
        commands.insert(entity, Doomed(0));
        commands.remove::<Mass>(entity);
    };
    play(&mut world, record).unwrap();
    assert_eq!(world.skipped_commands().map(|(_, count)| count).sum::<u64>(), 2);
}

#[test]
fn a_despawned_entity_keeps_only_cleanup_components_and_can_lose_them_in_any_order() {
    numbers!(
        #[component(cleanup)]
        Channel,
        #[component(cleanup)]
        #[require(Channel, Mass)]
        Sound
    );
    let mut world = World::new();
    let entity = world.spawn(Sound(0));
    world.despawn(entity).unwrap();
    world.insert(entity, Sound(1)).unwrap();
    assert!(!world.has::<Mass>(entity));
    world.remove::<Channel>(entity).unwrap();
    world.remove::<Sound>(entity).unwrap();
    assert!(world.is_empty());
}

#[test]
fn a_copy_keeps_its_prefabs_values_and_gains_what_the_overrides_require() {
    numbers!(
        #[component(cleanup)]
        Channel,
        #[require(Channel = Channel(1))]
        Radio
    );
    let mut world = World::new();
    let prefab = world.spawn((Prefab, Radio(0), Channel(9), Mass(7)));
    let copy = world.instantiate_with(prefab, Ship(0)).unwrap();
    assert_eq!((world.get(copy), world.get(copy), world.get(copy)), (Some(&Mass(7)), Some(&Red(3)), Some(&Channel(1))));
}

#[test]
fn a_component_that_requires_the_prefab_tag_hides_its_descendants_too() {
    numbers!(
        #[require(Prefab = Prefab)]
        Template
    );
    let mut world = World::new();
    let root = world.spawn(Red(0));
    world.spawn((Red(0), Parent(root)));
    world.insert(root, Template(0)).unwrap();
    assert_eq!(world.query::<&Red>().count(), 0);
}

#[test]
fn required_parts_count_as_added() {
    #[system]
    fn count(
        masses: Query<(), Added<Mass>>,
        wet: Query<(), Added<Wet>>,
        chunks: Query<(), ChunkChanged<Mass>>,
        log: Res<Log>,
    ) {
        log.push(format!("{} {} {}", masses.count(), wet.count(), chunks.count()));
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let (log, all) = (Log::of(&mut world), world.spawn_batch((0..3).map(Red)));
    schedule.add(count).run(&mut world).unwrap();
    world.insert(all[0], (Body(0), Fish(0))).unwrap();
    schedule.run(&mut world).unwrap();
    world.insert_matching::<Without<Body>>(Body(0));
    schedule.run(&mut world).unwrap();
    world.spawn_batch(vec![Cargo(0); 300]);
    schedule.run(&mut world).unwrap();
    assert_eq!(log.take(), "0 0 0 1 1 1 2 0 2 300 0 300");
}

#[test]
fn commands_from_a_parallel_loop_give_the_same_world_on_any_threads() {
    #[system(for_each)]
    fn launch(entity: Entity, red: &Red, mut commands: Commands) {
        match red.0 % 3 {
            0 => commands.insert(entity, Ship(red.0)),
            1 => commands.insert(entity, Frozen(red.0)),
            _ => _ = commands.spawn((Fish(red.0), Body(0))),
        }
    }
    let outcomes = each_world().map(|mut world| {
        world.spawn_batch((0..900).map(Red));
        world.run_system(launch).unwrap();
        assert_eq!(world.query::<&Mass>().count(), 900);
        (world.checksum().unwrap(), order(&world))
    });
    assert!(Vec::from_iter(outcomes).windows(2).all(|pair| pair[0] == pair[1]));
}
