//! The order of the changes that hooks queue.

use std::collections::BTreeSet;

use ecs_core::Observer;
use ecs_core::prelude::*;
use ecs_tests::Log;

/// The entities that have some component, as an observer keeps them.
#[derive(Resource, Default)]
struct Known(BTreeSet<Entity>);

fn world_that_tracks<T: Component>() -> World {
    let mut world = World::new();
    world.insert_resource(Known::default());
    world.add_observer(
        Observer::<T>::new()
            .on_add(|mut hook| {
                let entity = hook.entity();
                hook.queue(move |world| _ = world.resource_mut::<Known>().unwrap().0.insert(entity));
            })
            .on_remove(|mut hook| {
                let entity = hook.entity();
                hook.queue(move |world| _ = world.resource_mut::<Known>().unwrap().0.remove(&entity));
            }),
    );
    world
}

fn known(world: &World) -> Vec<Entity> {
    world.resource::<Known>().unwrap().0.iter().copied().collect()
}

#[derive(Component, Clone)]
struct Flame;

#[test]
fn observer_forgets_a_child_of_a_parent_that_has_just_died() {
    #[system]
    fn ignite(#[arg] ship: Entity, #[arg] prefab: Entity, mut commands: Commands) {
        commands.despawn(ship);
        commands.spawn((Flame, Parent(ship)));
        commands.instantiate_with(prefab, Parent(ship));
    }

    let mut world = world_that_tracks::<Flame>();
    let (ship, prefab) = (world.spawn(()), world.spawn((Flame, Prefab)));
    world.run_system(ignite(ship, prefab)).unwrap();
    assert_eq!(world.len(), 1);
    assert_eq!(known(&world), Vec::<Entity>::new());
}

#[test]
fn observer_forgets_a_link_to_a_target_that_has_just_died() {
    #[derive(Component)]
    #[relationship]
    struct Chases(Entity);

    #[system]
    fn hunt(#[arg] fox: Entity, #[arg] hare: Entity, mut commands: Commands) {
        commands.despawn(hare);
        commands.insert(fox, Chases(hare));
    }

    let mut world = world_that_tracks::<Chases>();
    let (fox, hare) = (world.spawn(()), world.spawn(()));
    world.run_system(hunt(fox, hare)).unwrap();
    assert!(!world.has::<Chases>(fox));
    assert_eq!(known(&world), Vec::<Entity>::new());
}

#[test]
fn what_an_add_hook_queues_comes_before_the_death_with_the_parent() {
    #[derive(Component)]
    #[component(on_add = light)]
    struct Torch;

    fn light(mut hook: Hook) {
        let entity = hook.entity();
        hook.queue(move |world| world.insert(entity, Flame).unwrap());
    }

    #[system]
    fn equip(#[arg] knight: Entity, mut commands: Commands) {
        commands.despawn(knight);
        commands.spawn((Torch, Parent(knight)));
    }

    let mut world = World::new();
    let knight = world.spawn(());
    world.run_system(equip(knight)).unwrap();
    assert!(world.is_empty());
}

#[test]
fn observer_forgets_an_entity_that_another_hook_despawns_at_once() {
    #[derive(Component)]
    #[component(on_add = fizzle)]
    struct Dud;

    fn fizzle(mut hook: Hook) {
        let entity = hook.entity();
        hook.queue(move |world| world.despawn(entity).unwrap());
    }

    let mut world = world_that_tracks::<Flame>();
    world.spawn((Flame, Dud));
    assert!(world.is_empty());
    assert_eq!(known(&world), Vec::<Entity>::new());
}

#[test]
fn observer_forgets_an_entity_that_the_hook_of_another_in_its_batch_despawns() {
    #[derive(Component, Clone)]
    #[component(on_add = despawn_last)]
    struct Rival(bool);

    fn despawn_last(mut hook: Hook) {
        if hook.world().get::<Rival>(hook.entity()).unwrap().0 {
            let last = hook.world().query_filtered::<Entity, With<Parent>>().iter().last().unwrap();
            hook.queue(move |world| world.despawn(last).unwrap());
        }
    }

    let mut world = world_that_tracks::<Flame>();
    let root = world.spawn((Flame, Rival(false), Prefab));
    world.spawn_batch((0..3).map(|_| (Flame, Rival(false), Parent(root))));
    world.get_mut::<Rival>(root).unwrap().0 = true;
    world.instantiate(root).unwrap();
    let alive = BTreeSet::from_iter(world.query_filtered::<Entity, With<Flame>>().iter());
    assert_eq!((known(&world), alive.len()), (Vec::from_iter(alive), 3));
}

#[test]
fn change_for_another_component_waits_until_the_one_before_it_is_whole() {
    fn say(word: &'static str) -> impl Fn(Hook) {
        move |mut hook| hook.queue(move |world| world.resource::<Log>().unwrap().push(word))
    }
    #[derive(Component)]
    #[component(on_add = |mut hook| { let entity = hook.entity(); hook.queue(move |world| world.insert(entity, Smoke).unwrap()) })]
    struct Fuse;
    #[derive(Component)]
    struct Smoke;

    let mut world = World::new();
    let log = Log::of(&mut world);
    world.add_observer(Observer::<Flame>::new().on_add(say("flame")));
    world.add_observer(Observer::<Smoke>::new().on_add(say("smoke")));
    world.spawn((Fuse, Flame));
    assert_eq!(log.take(), "smoke flame");
}

#[test]
fn many_changes_that_one_hook_queues_are_no_loop() {
    #[derive(Resource)]
    struct Notes(u32);

    #[derive(Component)]
    #[component(on_add = fill, on_replace = note)]
    struct Level(u32);

    fn fill(mut hook: Hook) {
        let entity = hook.entity();
        for level in 1..=100 {
            hook.queue(move |world| world.insert(entity, Level(level)).unwrap());
        }
    }

    fn note(mut hook: Hook) {
        hook.queue(|world| world.resource_mut::<Notes>().unwrap().0 += 1);
    }

    let mut world = World::new();
    world.insert_resource(Notes(0));
    let entity = world.spawn(());
    world.insert(entity, Level(0)).unwrap();
    assert_eq!((world.get::<Level>(entity).unwrap().0, world.resource::<Notes>().unwrap().0), (100, 100));
}
