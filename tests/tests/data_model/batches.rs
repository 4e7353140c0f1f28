//! Changes to many entities, and edits by command.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{assert_error, each_world, panic_message};

use crate::{Health, healths, play};

#[derive(Component, Clone, Debug, PartialEq)]
struct Name(String);

#[derive(Component, Default)]
struct Crew(Vec<Entity>);

#[test]
fn batch_with_a_dead_entity_changes_nothing() -> Result {
    let mut world = World::new();
    let entities = world.spawn_batch([1, 2].map(Health));
    world.despawn(entities[1])?;
    let id = entities[1].to_string();
    assert_error(world.insert_batch(entities.iter().map(|&entity| (entity, Health(9)))), ErrorKind::DeadEntity, &[&id]);
    assert_error(world.remove_batch::<Health>(entities.clone()), ErrorKind::DeadEntity, &[&id]);
    assert_error(world.despawn_batch(entities), ErrorKind::DeadEntity, &[&id]);
    assert_eq!(healths(&world), [1]);
    Ok(())
}

#[test]
fn batch_may_name_an_entity_twice() -> Result {
    let mut world = World::new();
    let entity = world.spawn(());
    world.insert_batch([(entity, Health(1)), (entity, Health(2))])?;
    assert_eq!(healths(&world), [2]);
    world.despawn_batch([entity, entity])?;
    assert_ne!(world.spawn(()), world.spawn(()));
    Ok(())
}

#[test]
fn spawn_batch_copes_with_a_wrong_size_hint() {
    struct Boastful(std::ops::Range<u32>, usize);
    impl Iterator for Boastful {
        type Item = Health;
        fn next(&mut self) -> Option<Health> {
            self.0.next().map(Health)
        }
        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.1, Some(self.1))
        }
    }

    for claimed in [0, 3, 1000] {
        let mut world = World::new();
        assert_eq!(world.spawn_batch(Boastful(0..300, claimed)).len(), 300);
        assert_eq!(healths(&world), Vec::from_iter(0..300));
    }
}

#[test]
fn spawn_batch_keeps_what_came_before_a_panic() {
    let mut world = World::new();
    panic_message(|| world.spawn_batch([3, 2, 1, 0].map(Health).into_iter().map(|health| Health(6 / health.0))));
    assert_eq!((healths(&world), world.len()), (vec![2, 3, 6], 3));
}

#[test]
fn panicking_clone_in_a_whole_query_insert_leaves_every_entity_whole() {
    #[derive(Component, Debug)]
    struct Unique;
    impl Clone for Unique {
        fn clone(&self) -> Self {
            panic!("no clones")
        }
    }

    let mut world = World::new();
    world.spawn_batch([1, 2].map(Health));
    assert_eq!(panic_message(|| world.insert_matching::<()>(Unique)), "no clones");
    assert_eq!((healths(&world), world.query::<&Unique>().count()), (vec![1, 2], 0));
}

#[test]
fn whole_query_insert_adds_here_and_replaces_there() {
    let mut world = World::new();
    world.spawn(Health(1));
    world.spawn((Health(2), Name("old".into())));
    world.spawn(Name("bystander".into()));
    assert_eq!(world.insert_matching::<With<Health>>(Name("new".into())), 2);
    assert!(world.query::<&Name>().iter().map(|name| &name.0).eq(["new", "new", "bystander"]));
}

#[test]
fn whole_query_command_matches_at_playback() -> Result {
    let mut world = World::new();
    play(&mut world, |commands| {
        commands.spawn(Health(1));
        commands.despawn_matching::<With<Health>>();
        commands.spawn(Health(2));
    })?;
    assert_eq!(healths(&world), [2]);
    Ok(())
}

#[test]
fn edits_from_parallel_rows_append_in_row_order_with_real_ids() -> Result {
    #[system(for_each)]
    fn enlist(health: &Health, ships: Query<Entity, With<Crew>>, mut commands: Commands) {
        let sailor = commands.spawn(Name(health.0.to_string())).placeholder();
        commands.edit(ships.single().unwrap(), move |crew: &mut Crew| crew.0.push(sailor));
    }

    for mut world in each_world() {
        let ship = world.spawn(Crew::default());
        world.spawn_batch((0..200).map(Health));
        world.run_system(enlist)?;
        let names = world.get::<Crew>(ship).unwrap().0.iter().map(|&sailor| &world.get::<Name>(sailor).unwrap().0);
        assert!(names.cloned().eq((0..200).map(|number| number.to_string())));
    }
    Ok(())
}

#[test]
fn edit_of_a_missing_component_is_an_error() {
    let mut world = World::new();
    let entity = world.spawn(());
    let played = play(&mut world, move |commands| commands.edit(entity, |crew: &mut Crew| crew.0.clear()));
    assert_error(played, ErrorKind::MissingComponent, &["recorder", "Crew", "insert"]);
}

#[test]
fn clear_takes_hidden_entities_and_leaves_resources() {
    #[derive(Resource)]
    struct Settings;

    let mut world = World::new();
    world.insert_resource(Settings);
    world.spawn((Disabled, Prefab));
    world.clear();
    assert!(world.is_empty() && world.resource::<Settings>().is_some());
}

#[test]
fn reserved_rows_do_not_move_as_the_table_fills() {
    let mut world = World::new();
    let first = world.spawn(Health(0));
    world.reserve::<Health>(100_000);
    let address = |world: &World| std::ptr::from_ref(world.get::<Health>(first).unwrap());
    let before = address(&world);
    (0..100_000).for_each(|index| _ = world.spawn(Health(index)));
    assert_eq!(address(&world), before);
}

#[test]
fn reserving_the_impossible_panics_and_harms_nothing() {
    let mut world = World::new();
    world.spawn(Health(1));
    assert!(panic_message(|| world.reserve::<Health>(usize::MAX)).contains("cannot hold"));
    world.spawn(Health(2));
    assert_eq!(healths(&world), [1, 2]);
}
