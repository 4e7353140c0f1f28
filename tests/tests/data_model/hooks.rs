//! Hooks on add, replace and remove.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error};

use crate::{Health, healths, play};

/// Logs its value after `+`, `~` or `-`.
#[derive(Component, Clone)]
#[component(on_add = note::<'+'>, on_replace = note::<'~'>, on_remove = note::<'-'>)]
struct Noted(u32);

fn note<const SIGN: char>(hook: Hook) {
    let value = hook.world().get::<Noted>(hook.entity()).unwrap().0;
    hook.world().resource::<Log>().unwrap().push(format!("{SIGN}{value}"));
}

fn logged() -> (World, Log) {
    let mut world = World::new();
    let log = Log::of(&mut world);
    (world, log)
}

#[test]
fn add_sees_the_new_value_and_the_others_the_old() -> Result {
    let (mut world, log) = logged();
    let entity = world.spawn(Noted(1));
    world.insert(entity, (Noted(2), Health(0)))?;
    world.remove::<Noted>(entity)?;
    world.insert(entity, Noted(3))?;
    world.despawn(entity)?;
    assert_eq!(log.take(), "+1 ~1 -2 +3 -3");
    Ok(())
}

#[test]
fn moves_writes_and_failed_removals_trigger_nothing() -> Result {
    let (mut world, log) = logged();
    let entity = world.spawn(Noted(1));
    world.insert(entity, Health(0))?;
    world.remove::<Health>(entity)?;
    world.get_mut::<Noted>(entity).unwrap().0 = 2;
    assert!(world.remove::<(Noted, Health)>(entity).is_err());
    assert_eq!(log.take(), "+1");
    Ok(())
}

#[test]
fn batches_and_whole_query_changes_trigger_one_for_each_entity() -> Result {
    let (mut world, log) = logged();
    let entities = world.spawn_batch([1, 2].map(Noted));
    world.insert_matching::<()>(Noted(3));
    world.remove_matching::<(), Noted>();
    world.insert_batch(entities.into_iter().zip([4, 5].map(Noted)))?;
    world.despawn_matching::<()>();
    world.spawn((Noted(6), Disabled));
    world.clear();
    assert_eq!(log.take(), "+1 +2 ~1 ~2 -3 -3 +4 +5 -4 -5 +6 -6");
    Ok(())
}

#[test]
fn commands_trigger_them_at_playback() -> Result {
    let (mut world, log) = logged();
    play(&mut world, |commands| {
        commands.spawn_batch((0..9).map(Noted));
        let last = commands.spawn(Noted(9));
        commands.remove::<(Noted, Health)>(last);
    })?;
    assert_eq!(log.take(), "+0 +1 +2 +3 +4 +5 +6 +7 +8 +9 -9");
    Ok(())
}

#[test]
fn cleanup_component_hears_only_of_its_real_removal() -> Result {
    #[derive(Component)]
    #[component(cleanup, on_remove = |hook| hook.world().resource::<Log>().unwrap().push("gone"))]
    struct Handle;

    let (mut world, log) = logged();
    let entities = world.spawn_batch([Handle, Handle, Handle]);
    world.despawn_batch([entities[0], entities[1]])?;
    assert_eq!(log.take(), "");
    world.remove::<Handle>(entities[0])?;
    assert_eq!(log.take(), "gone");
    world.clear();
    assert_eq!((log.take().as_str(), world.len()), ("", 2));
    world.remove_matching::<(), Handle>();
    assert_eq!((log.take().as_str(), world.len()), ("gone gone", 0));
    Ok(())
}

#[derive(Component)]
#[component(on_add = burn)]
struct Fuse(u32);

/// Lights the next fuse, and despawns its own.
fn burn(mut hook: Hook) {
    let entity = hook.entity();
    hook.queue(move |world| match world.get::<Fuse>(entity).unwrap().0 {
        0 => _ = world.spawn(Health(0)),
        length => _ = world.spawn(Fuse(length - 1)),
    });
    hook.queue(move |world| world.despawn(entity).unwrap());
}

#[test]
fn queued_changes_and_their_own_hooks_are_done_when_the_call_returns() -> Result {
    let mut world = World::new();
    let first = world.spawn(Fuse(63));
    assert_eq!((world.contains(first), world.len(), healths(&world)), (false, 1, vec![0]));
    world.complete_all()
}

#[test]
fn hook_that_keeps_triggering_itself_is_stopped_even_if_it_branches() -> Result {
    #[derive(Component)]
    #[component(on_add = multiply)]
    struct Hydra;
    fn multiply(mut hook: Hook) {
        (0..2).for_each(|_| hook.queue(|world| _ = world.spawn(Hydra)));
    }

    let mut world = World::new();
    let entity = world.spawn(());
    assert_error(world.insert(entity, Hydra), ErrorKind::HookLoop, &["Hydra", "64"]);
    world.insert(entity, Fuse(3))?;
    assert_eq!(healths(&world), [0]);
    Ok(())
}

#[derive(Component, Debug)]
#[component(on_add = |_| panic!("on add"), on_remove = |mut hook| hook.queue(|_| panic!("queued")))]
struct Faulty;

#[test]
fn panicking_hook_is_an_error_and_the_change_is_still_whole() {
    let (mut world, log) = logged();
    let entity = world.spawn(());
    assert_error(world.insert(entity, (Faulty, Noted(1))), ErrorKind::Panic, &["Faulty", "on add"]);
    assert!(world.has::<Faulty>(entity));
    assert_error(world.despawn(entity), ErrorKind::Panic, &["Faulty", "queued"]);
    assert_eq!((log.take().as_str(), world.len()), ("+1 -1", 0));
}

#[test]
fn call_that_cannot_return_a_hook_error_leaves_it_for_the_next_that_can() -> Result {
    let mut world = World::new();
    let entity = world.spawn(Faulty);
    assert_error(world.complete_all(), ErrorKind::Panic, &["Faulty", "on add"]);
    world.remove::<Faulty>(entity)?;
    assert_error(Schedule::new().run(&mut world), ErrorKind::Panic, &["Faulty", "queued"]);
    world.complete_all()
}

#[test]
fn hook_error_in_playback_names_the_system_and_spares_later_commands() {
    let mut world = World::new();
    let played = play(&mut world, |commands| {
        commands.spawn(Faulty);
        commands.spawn(Health(1));
    });
    assert_error(played, ErrorKind::Panic, &["recorder", "Faulty"]);
    assert_eq!(healths(&world), [1]);
}

#[test]
fn replacing_a_value_runs_a_pair_of_add_and_remove_hooks() -> Result {
    #[derive(Component, Clone)]
    #[component(on_add = |hook| weigh(hook, "+"), on_remove = |hook| weigh(hook, "-"))]
    struct Cargo(u32);

    fn weigh(hook: Hook, sign: &str) {
        let weight = hook.world().get::<Cargo>(hook.entity()).unwrap().0;
        hook.world().resource::<Log>().unwrap().push(format!("{sign}{weight}"));
    }

    let (mut world, log) = logged();
    let barrel = world.spawn(Cargo(5));
    world.insert(barrel, Cargo(9))?;
    world.insert_matching::<()>(Cargo(2));
    world.despawn(barrel)?;
    assert_eq!(log.take(), "+5 -5 +9 -9 +2 -2");
    Ok(())
}

#[test]
fn replacing_a_value_does_not_run_a_lone_add_hook() -> Result {
    #[derive(Component)]
    #[component(on_add = |hook| hook.world().resource::<Log>().unwrap().push("new"))]
    struct Badge;

    let (mut world, log) = logged();
    let scout = world.spawn(Badge);
    world.insert(scout, Badge)?;
    assert_eq!(log.take(), "new");
    Ok(())
}
