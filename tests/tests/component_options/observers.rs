//! Hooks that are added at run time.

use std::sync::{Arc, OnceLock};

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use ecs_core::{ErrorKind, Observer, ObserverId, Result};
use ecs_tests::upstream::Height;
use ecs_tests::{Log, assert_error, each_world, play};

use crate::{FORMATS, numbers};

numbers!(
    Mass,
    Red,
    #[component(sparse)]
    Wet,
    #[component(cleanup)]
    Sound,
    #[component(on_add = |hook| say("+own")(hook), on_replace = |hook| say("=own")(hook))]
    #[component(on_remove = |hook| say("-own")(hook))]
    Hooked,
);

fn say(text: impl ToString) -> impl Fn(Hook) + Send + Sync {
    let text = text.to_string();
    move |hook| hook.world().resource::<Log>().unwrap().push(&text)
}

/// Logs `+name` and `-name`.
fn pair<T: Component>(name: &str) -> Observer<T> {
    Observer::new().on_add(say(format!("+{name}"))).on_remove(say(format!("-{name}")))
}

/// Also logs `=name`.
fn all<T: Component>(name: &str) -> Observer<T> {
    pair(name).on_replace(say(format!("={name}")))
}

fn logged_world() -> (World, Log) {
    let mut world = World::new();
    world.leave_out_resource::<Log>();
    let log = Log::of(&mut world);
    (world, log)
}

#[test]
fn they_run_in_order_of_adding_inside_the_types_own_hooks() -> Result {
    let (mut world, log) = logged_world();
    ["a", "b"].into_iter().for_each(|name| _ = world.add_observer(all::<Hooked>(name)));
    let entity = world.spawn(Hooked(0));
    world.insert(entity, Hooked(1))?;
    world.remove::<Hooked>(entity)?;
    assert_eq!(log.take(), "+own +a +b =a =b =own -a -b -own");
    Ok(())
}

#[test]
fn the_order_of_adding_holds_across_the_components_of_one_change() {
    let (mut world, log) = logged_world();
    world.add_observer(pair::<Wet>("a"));
    world.add_observer(pair::<Hooked>("b"));
    world.add_observer(pair::<Mass>("c"));
    world.add_observer(pair::<Wet>("d"));
    let entity = world.spawn((Mass(0), Wet(0), Hooked(0)));
    world.despawn(entity).unwrap();
    assert_eq!(log.take(), "+own +a +b +c +d -a -b -c -d -own");
}

#[test]
fn they_hear_another_crates_component_on_entities_that_were_there_before() {
    let (mut world, log) = logged_world();
    world.spawn_batch([Height(0), Height(1)]);
    world.spawn((Red(0), Wet(0)));
    world.add_observer(pair::<Height>("height"));
    world.add_observer(pair::<Wet>("wet"));
    assert_eq!(log.take(), "");
    world.despawn_matching::<()>();
    assert_eq!(log.take(), "-height -height -wet");
}

#[test]
fn a_replacement_runs_the_pair_only_for_an_observer_without_on_replace() {
    let (mut world, log) = logged_world();
    let entity = world.spawn(Mass(0));
    world.add_observer(pair::<Mass>("pair"));
    world.add_observer(all::<Mass>("all"));
    world.add_observer(Observer::<Mass>::new().on_add(say("add")));
    world.add_observer(Observer::<Mass>::new().on_remove(say("remove")));
    world.insert(entity, Mass(1)).unwrap();
    assert_eq!(log.take(), "-pair =all +pair");
}

#[test]
fn a_second_hook_for_one_moment_runs_after_the_first() {
    let (mut world, log) = logged_world();
    world.add_observer(Observer::<Mass>::new().on_add(say(1)).on_add(say(2)));
    world.spawn(Mass(0));
    assert_eq!(log.take(), "1 2");
}

#[test]
fn writing_moving_hiding_and_dropping_the_world_run_none() -> Result {
    let (mut world, log) = logged_world();
    let entity = world.spawn((Mass(0), Wet(0)));
    world.add_observer(all::<Mass>("mass"));
    world.add_observer(all::<Wet>("wet"));
    world.get_mut::<Mass>(entity).unwrap().0 = 1;
    world.insert(entity, (Red(0), Disabled))?;
    assert_error(world.remove::<(Mass, Sound)>(entity), ErrorKind::MissingComponent, &[]);
    drop(world);
    assert_eq!(log.take(), "");
    Ok(())
}

#[test]
fn a_removed_observer_hears_no_more_and_the_others_keep_their_order() {
    let (mut world, log) = logged_world();
    let ids = ["a", "b", "c"].map(|name| world.add_observer(pair::<Mass>(name)));
    let mut other = World::new();
    other.add_observer(pair::<Mass>("other"));
    assert_eq!(
        [other.remove_observer(ids[0]), world.remove_observer(ids[0]), world.remove_observer(ids[0])],
        [false, true, false]
    );
    world.add_observer(pair::<Mass>("d"));
    world.spawn(Mass(0));
    assert_eq!(log.take(), "+b +c +d");
}

#[test]
fn removing_an_observer_drops_what_it_has_captured() {
    let (mut world, captured) = (World::new(), Arc::new(()));
    let clone = captured.clone();
    let id = world.add_observer(Observer::<Mass>::new().on_add(move |_| _ = Arc::strong_count(&clone)));
    world.spawn(Mass(0));
    world.remove_observer(id);
    assert_eq!(Arc::strong_count(&captured), 1);
}

#[test]
fn an_observer_can_replace_itself_in_the_middle_of_a_batch() {
    static ID: OnceLock<ObserverId> = OnceLock::new();
    let (mut world, log) = logged_world();
    let hand_over = |mut hook: Hook| {
        hook.queue(|world| {
            assert!(world.remove_observer(*ID.get().unwrap()));
            world.add_observer(pair::<Mass>("next"));
        });
    };
    ID.set(world.add_observer(pair::<Mass>("once").on_add(hand_over))).unwrap();
    world.spawn_batch((0..3).map(Mass));
    assert_eq!(log.take(), "+once +next +next");
}

#[test]
fn one_that_a_command_adds_hears_the_commands_after_it() {
    let (mut world, log) = logged_world();
    let record = |commands: &mut Commands| {
        commands.spawn(Mass(0));
        commands.queue(|world| _ = world.add_observer(pair::<Mass>("late")));
        commands.spawn_batch([Mass(1), Mass(2)]);
    };
    play(&mut world, record).unwrap();
    assert_eq!(log.take(), "+late +late");
}

#[test]
fn queued_changes_follow_all_hooks_of_the_change_and_precede_its_return() {
    let (mut world, log) = logged_world();
    world.add_observer(Observer::<Mass>::new().on_add(|mut hook| {
        let entity = hook.entity();
        hook.queue(move |world| world.insert(entity, Wet(0)).unwrap());
    }));
    world.add_observer(pair::<Wet>("wet"));
    world.add_observer(pair::<Mass>("mass"));
    world.spawn(Mass(0));
    assert_eq!(log.take(), "+mass +wet");
}

#[test]
fn they_skip_prefabs_unless_asked_and_hear_the_copies() -> Result {
    let (mut world, log) = logged_world();
    world.add_observer(all::<Hooked>("game"));
    world.add_observer(all::<Hooked>("editor").with_prefabs());
    let prefab = world.spawn((Hooked(0), Prefab));
    world.insert(prefab, Hooked(1))?;
    assert_eq!(log.take(), "+own +editor =editor =own");
    world.instantiate_with(prefab, Hooked(2))?;
    assert_eq!(log.take(), "+own +game +editor");
    world.despawn(prefab)?;
    assert_eq!(log.take(), "-editor -own");
    Ok(())
}

#[test]
fn the_prefab_tag_counts_as_losing_the_component_all_down_the_tree() -> Result {
    let (mut world, log) = logged_world();
    let [root, outside] = [world.spawn(Mass(0)), world.spawn(())];
    let child = world.spawn((Wet(0), Parent(root)));
    world.add_observer(pair::<Mass>("mass"));
    world.add_observer(pair::<Wet>("wet"));
    world.insert(root, Prefab)?;
    assert_eq!(log.take(), "-mass -wet");
    world.spawn((Wet(0), Parent(root)));
    assert_eq!(log.take(), "");
    world.insert(child, Parent(outside))?;
    assert_eq!(log.take(), "+wet");
    world.insert(child, Parent(root))?;
    assert_eq!(log.take(), "-wet");
    world.despawn(root)?;
    assert_eq!(log.take(), "");
    Ok(())
}

#[test]
fn an_entity_that_joins_a_prefab_is_not_lost_to_an_observer_as_it_gains_a_component() -> Result {
    let (mut world, log) = logged_world();
    world.add_observer(pair::<Mass>("mass"));
    world.add_observer(pair::<Wet>("wet"));
    let [prefab, entity] = [world.spawn(Prefab), world.spawn(Mass(0))];
    world.insert(entity, (Parent(prefab), Mass(1), Wet(0)))?;
    assert_eq!(log.take(), "+mass -mass");
    let outside = world.spawn(());
    world.insert(entity, (Parent(outside), Mass(2)))?;
    let mut heard: Vec<_> = log.take().split(' ').map(String::from).collect();
    heard.sort_unstable();
    assert_eq!(heard, ["+mass", "+wet"]);
    Ok(())
}

#[test]
fn an_entity_that_leaves_a_prefab_with_a_new_value_is_added_for_an_observer_with_on_replace() -> Result {
    let (mut world, log) = logged_world();
    world.add_observer(all::<Mass>("mass"));
    let [prefab, outside] = [world.spawn(Prefab), world.spawn(())];
    let entity = world.spawn((Mass(0), Parent(prefab)));
    world.insert(entity, (Parent(outside), Mass(1)))?;
    assert_eq!(log.take(), "+mass");
    Ok(())
}

#[test]
fn a_cleanup_component_is_heard_when_it_goes_and_not_at_the_despawn() {
    let (mut world, log) = logged_world();
    let entity = world.spawn((Sound(0), Mass(0)));
    world.add_observer(pair::<Sound>("sound"));
    world.add_observer(pair::<Mass>("mass"));
    world.clear();
    assert_eq!(log.take(), "-mass");
    world.remove::<Sound>(entity).unwrap();
    assert_eq!(log.take(), "-sound");
}

#[test]
fn a_despawned_prefabs_cleanup_component_is_not_removed_without_having_been_added() -> Result {
    let (mut world, log) = logged_world();
    world.add_observer(pair::<Sound>("sound"));
    let prefab = world.spawn((Sound(0), Prefab));
    world.despawn(prefab)?;
    world.remove::<Sound>(prefab)?;
    assert_eq!(log.take(), "+sound -sound");
    Ok(())
}

#[test]
fn a_despawn_is_heard_for_each_descendant() {
    let (mut world, log) = logged_world();
    let root = world.spawn(Mass(0));
    world.spawn_batch([0, 1].map(|number| (Wet(number), Parent(root))));
    world.add_observer(pair::<Wet>("wet"));
    world.despawn(root).unwrap();
    assert_eq!(log.take(), "-wet -wet");
}

#[test]
fn a_restore_and_a_load_run_none_and_leave_them_in_place() -> Result {
    let types = SaveTypes::new().component::<Mass>("mass").component::<Wet>("wet");
    let mut source = World::new();
    source.spawn((Mass(0), Wet(0)));
    let (snapshot, save) = (source.snapshot(())?, source.save((), &types, FORMATS[0])?);
    let (mut world, log) = logged_world();
    world.spawn((Red(0), Mass(0)));
    world.add_observer(pair::<Mass>("mass"));
    world.add_observer(pair::<Wet>("wet"));
    for by_save in [false, true, false] {
        if by_save {
            world.load((), &types, &save)?
        } else {
            world.restore((), &snapshot)?
        }
        assert_eq!(log.take(), "");
        world.despawn_matching::<()>();
        world.load_entities(&types, &save)?;
        assert_eq!(log.take(), "-mass -wet +mass +wet");
    }
    Ok(())
}

#[test]
fn a_panic_becomes_an_error_and_the_change_and_the_other_observers_go_on() {
    let (mut world, log) = logged_world();
    world.add_observer(Observer::<Mass>::new().on_add(|_| panic!("too heavy")).on_remove(|_| panic!("too light")));
    world.add_observer(pair::<Mass>("next"));
    let entity = world.spawn(Mass(0));
    assert_error(world.complete_all(), ErrorKind::Panic, &["Mass", "too heavy"]);
    assert_error(world.despawn(entity), ErrorKind::Panic, &["Mass", "too light"]);
    assert_eq!((log.take().as_str(), world.len()), ("+next -next", 0));
}

#[test]
fn observers_and_hooks_share_one_depth_limit() {
    fn spawn<T: Component + Default>(mut hook: Hook) {
        hook.queue(|world| _ = world.spawn(T::default()));
    }
    numbers!(
        #[component(on_add = spawn::<Wet>)]
        Cloud,
        #[component(on_add = spawn::<Echo>)]
        Echo
    );
    let (mut mixed, mut hooked) = (World::new(), World::new());
    mixed.add_observer(Observer::<Wet>::new().on_add(spawn::<Cloud>));
    let [first, second] = [mixed.spawn(()), hooked.spawn(())];
    assert_error(mixed.insert(first, Wet(0)), ErrorKind::HookLoop, &["Wet", "64"]);
    assert_error(hooked.insert(second, Echo(0)), ErrorKind::HookLoop, &["64"]);
    assert_eq!(mixed.len(), hooked.len());
    mixed.insert(first, Mass(0)).unwrap();
}

#[test]
fn what_an_observer_spawns_during_a_clear_goes_too() {
    let mut world = World::new();
    world.add_observer(Observer::<Wet>::new().on_remove(|mut hook| hook.queue(|world| _ = world.spawn(Wet(0)))));
    world.spawn(Wet(0));
    world.clear();
    assert!(world.is_empty() && world.query::<&Wet>().is_empty());
}

#[test]
fn they_hear_a_parallel_loops_commands_in_row_order_and_see_its_writes() {
    #[system(for_each)]
    fn soak(entity: Entity, mass: &mut Mass, mut commands: Commands) {
        mass.0 += 1;
        commands.insert(entity, Wet(0));
    }
    for mut world in each_world() {
        let log = Log::of(&mut world);
        world.spawn_batch((0..500).map(Mass));
        world.add_observer(
            Observer::<Wet>::new().on_add(|hook| say(hook.world().get::<Mass>(hook.entity()).unwrap().0)(hook)),
        );
        world.run_system(soak).unwrap();
        assert!(log.take().split(' ').eq((1..=500).map(|number| number.to_string())));
    }
}

#[test]
fn an_observer_from_a_frame_is_neither_lost_by_a_save_nor_doubled_by_a_rollback() {
    #[system(group = Startup)]
    fn set_up(world: &mut World) {
        world.add_observer(Observer::<Mass>::new());
    }

    let (mut world, mut game) = (World::new(), Schedule::new());
    let before = world.snapshot(game.add(set_up)).unwrap();
    game.run(&mut world).unwrap();
    let words = ["observers.rs:", "during a frame", "in the set-up"];
    assert_error(world.save(&mut game, &SaveTypes::new(), FORMATS[0]), ErrorKind::NotCopyable, &words);
    assert_error(world.restore(&mut game, &before), ErrorKind::NotCopyable, &words);
    let after = world.snapshot(&mut game).unwrap();
    world.restore(&mut game, &after).unwrap();
}

#[test]
fn a_rollback_to_before_a_frame_that_removed_an_observer_is_refused() {
    #[system]
    fn stop_listening(#[arg] observer: ObserverId, world: &mut World) {
        world.remove_observer(observer);
    }

    let mut world = World::new();
    let observer = world.add_observer(Observer::<Mass>::new());
    let before = world.snapshot(()).unwrap();
    Schedule::new().add(stop_listening(observer)).run(&mut world).unwrap();
    assert_error(world.restore((), &before), ErrorKind::NotCopyable, &["removed during a frame"]);
}

#[test]
fn removing_one_types_last_observer_leaves_the_other_hooks_of_its_tables() -> Result {
    let (mut world, log) = logged_world();
    let observers = [world.add_observer(pair::<Mass>("mass")), world.add_observer(pair::<Wet>("wet"))];
    world.add_observer(pair::<Red>("red"));
    let (red, hooked) = (world.spawn((Mass(0), Wet(0), Red(0))), world.spawn((Mass(0), Wet(0), Hooked(0))));
    let plain = world.spawn((Mass(0), Wet(0)));
    log.take();
    assert_eq!(observers.map(|observer| world.remove_observer(observer)), [true; 2]);
    world.despawn_batch([red, hooked, plain])?;
    assert_eq!((log.take().as_str(), world.query::<&Wet>().count()), ("-red -own", 0));

    let wet = world.spawn((Mass(0), Wet(0)));
    world.add_observer(pair::<Wet>("again"));
    world.despawn(wet)?;
    assert_eq!(log.take(), "-again");
    Ok(())
}
