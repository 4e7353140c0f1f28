//! Components that outlast the despawning of their entity.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_tests::{Log, each_world};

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
    world.insert(entity, Health(1))?;
    assert_eq!(world.remove::<(Voice, Bank)>(entity)?, (Voice(7), Bank(2)));
    assert!(world.contains(entity));
    world.remove::<Health>(entity)?;
    assert!(!world.contains(entity) && world.is_empty());
    Ok(())
}

#[test]
fn second_despawn_does_nothing() -> Result {
    let (mut world, entity) = despawned_with(Voice(7));
    world.insert(entity, Health(1))?;
    world.despawn(entity)?;
    world.despawn_matching::<()>();
    assert!(world.has::<Voice>(entity) && world.has::<Health>(entity));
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
