//! Components that outlast the despawning of their entity.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error, each_world, play};

use crate::Health;

#[derive(Component, Debug, PartialEq)]
#[component(cleanup)]
struct Voice(u32);

#[derive(Component, Debug, PartialEq)]
#[component(cleanup, shared)]
struct Bank(u32);

fn despawned_with(bundle: impl Bundle) -> (World, Entity) {
    let mut world = World::new();
    let entity = world.spawn(bundle);
    world.despawn(entity).unwrap();
    (world, entity)
}

#[test]
fn despawn_leaves_only_the_cleanup_components_and_unhides_them() -> Result {
    let (world, entity) = despawned_with((Health(1), Voice(7), Bank(2), Disabled));
    assert!(world.contains(entity) && !world.has::<Health>(entity));
    let remains = world.query_filtered::<(Entity, &Voice), With<Despawned>>().with_shared(&Bank(2));
    assert_eq!(remains.single()?, (entity, &Voice(7)));
    Ok(())
}

#[test]
fn entity_is_freed_with_its_last_component() -> Result {
    let (mut world, entity) = despawned_with((Voice(7), Bank(2)));
    assert_eq!(world.remove::<Voice>(entity)?, Voice(7));
    assert!(world.contains(entity));
    world.remove::<Bank>(entity)?;
    assert!(!world.contains(entity) && world.is_empty());
    Ok(())
}

#[test]
fn second_despawn_does_nothing() -> Result {
    let (mut world, entity) = despawned_with(Voice(7));
    world.despawn(entity)?;
    world.despawn_matching::<()>();
    world.clear();
    assert!(world.has::<Voice>(entity));
    Ok(())
}

#[test]
fn removal_before_any_despawn_is_ordinary() -> Result {
    let mut world = World::new();
    let entity = world.spawn(Voice(7));
    world.remove::<Voice>(entity)?;
    assert!(world.contains(entity));
    Ok(())
}

#[test]
fn systems_can_acquire_and_release_by_it() -> Result {
    #[system(for_each, filter = Without<Voice>)]
    fn acquire(entity: Entity, health: &Health, mut commands: Commands) {
        commands.insert(entity, Voice(health.0));
        commands.despawn(entity);
    }
    #[system]
    fn release(gone: Query<&Voice, Without<Health>>, log: Res<Log>, mut commands: Commands) {
        gone.iter().for_each(|voice| log.push(voice.0));
        commands.remove_matching::<Without<Health>, Voice>();
    }

    for mut world in each_world() {
        let (log, mut schedule) = (Log::of(&mut world), Schedule::new());
        world.spawn_batch([1, 2, 3].map(Health));
        schedule.add((release, acquire));
        (0..3).try_for_each(|_| schedule.run(&mut world))?;
        assert_eq!((log.take().as_str(), world.len()), ("1 2 3", 0));
    }
    Ok(())
}

#[derive(Component)]
#[component(cleanup, enableable)]
struct Sound(u32);

#[system(for_each, filter = With<Despawned>, group = Presentation)]
fn silence(entity: Entity, sound: &Sound, log: Res<Log>, mut commands: Commands) {
    log.push(sound.0);
    commands.remove::<Sound>(entity);
}

#[test]
fn despawned_entity_takes_only_new_values_of_its_cleanup_components() -> Result {
    let (mut world, entity) = despawned_with(Voice(7));
    assert_error(world.insert(entity, Health(1)), ErrorKind::DeadEntity, &["Health", "Despawned"]);
    assert_error(world.insert(entity, Bank(1)), ErrorKind::DeadEntity, &["Bank"]);
    assert_error(world.insert_batch([(entity, Disabled)]), ErrorKind::DeadEntity, &["Disabled"]);
    assert_eq!(world.insert_matching::<With<Voice>>(Health(1)), 0);
    world.insert(entity, Voice(8))?;
    assert_eq!(world.remove::<Voice>(entity)?, Voice(8));
    assert!(world.is_empty());
    Ok(())
}

#[test]
fn commands_treat_a_despawned_entity_as_dead_before_and_after_its_cleanup() -> Result {
    for cleans_up_first in [false, true] {
        let mut world = World::new();
        let (log, unit) = (Log::of(&mut world), world.spawn((Health(1), Sound(4))));
        play(&mut world, move |commands| {
            commands.despawn(unit);
            cleans_up_first.then(|| commands.remove::<Sound>(unit));
            commands.insert(unit, (Health(2), Disabled));
            commands.remove::<Health>(unit);
            commands.edit(unit, |health: &mut Health| health.0 = 3);
            commands.set_enabled::<Sound>(unit, false);
            commands.queue_on(unit, (), |_, _, ()| panic!("the entity is dead"));
            commands.remove_parent(unit);
            commands.instantiate(unit);
            commands.despawn(unit);
        })?;
        assert_eq!(world.skipped_commands().map(|(_, count)| count).sum::<u64>(), 8);
        world.run_system(silence)?;
        assert_eq!((world.len(), log.take().len()), (0, usize::from(!cleans_up_first)));
    }
    Ok(())
}

#[test]
fn cleanup_can_take_several_frames_and_use_closures() -> Result {
    #[system(for_each, filter = With<Despawned>)]
    fn fade(entity: Entity, voice: &Voice, mut commands: Commands) {
        match voice.0 {
            3 => commands.insert(entity, Voice(2)),
            2 => commands.edit(entity, |voice: &mut Voice| voice.0 = 1),
            _ => commands.queue_on(entity, (), |world, entity, ()| world.remove::<Voice>(entity).map(drop)),
        }
    }

    let (mut world, _) = despawned_with(Voice(3));
    let left = [(); 3].map(|()| world.run_system(fade).map(|()| world.len()).ok());
    assert_eq!(left, [Some(1), Some(1), Some(0)]);
    Ok(())
}

#[test]
fn cleanup_component_reaches_its_system_although_it_is_off() -> Result {
    let mut world = World::new();
    let (log, cars) = (Log::of(&mut world), world.spawn_batch([Sound(1), Sound(2)]));
    world.set_enabled::<Sound>(cars[0], false)?;
    world.despawn_batch(cars.iter().copied())?;
    assert_eq!(world.is_enabled::<Sound>(cars[0]), Some(true));
    world.set_enabled::<Sound>(cars[1], false)?;
    world.run_system(silence)?;
    assert_eq!((log.take().len(), world.len()), ("1 2".len(), 0));
    Ok(())
}

#[test]
fn clear_leaves_cleanup_components_to_their_system() -> Result {
    let mut world = World::with_threads(1);
    let log = Log::of(&mut world);
    world.spawn((Health(1), Sound(1), Disabled));
    world.spawn(Health(2));
    world.clear();
    assert_eq!(world.len(), 1);
    world.run_system(silence)?;
    assert_eq!((log.take().as_str(), world.len()), ("1", 0));
    Ok(())
}

#[test]
fn removing_the_tag_too_does_not_bring_a_despawned_entity_back() -> Result {
    #[system(for_each, filter = (With<Despawned>, With<Voice>))]
    fn silence(entity: Entity, mut commands: Commands) {
        commands.remove::<(Voice, Despawned)>(entity);
    }

    let mut world = World::with_threads(1);
    let car = world.spawn((Health(1), Voice(1)));
    world.despawn(car)?;
    world.run_system(silence)?;
    assert!(!world.contains(car), "an empty entity lives on for ever");
    Ok(())
}
