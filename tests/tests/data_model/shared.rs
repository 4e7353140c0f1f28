//! Components whose values sort entities into tables.

use std::sync::Arc;

use ecs_core::Result;
use ecs_core::prelude::*;

use crate::{Health, healths, play};

#[derive(Component, Clone, Debug, PartialEq)]
#[component(shared)]
struct Team(u8);

#[derive(Component, Clone, Debug, PartialEq)]
#[component(shared)]
struct Tint(f32);

fn members(world: &World, team: u8) -> Vec<u32> {
    world.query::<&Health>().with_shared(&Team(team)).iter().map(|health| health.0).collect()
}

fn two_teams() -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = world.spawn_batch((0..4).map(|index| (Health(index), Team(index as u8 % 2))));
    (world, entities)
}

#[test]
fn entities_with_one_value_come_together_and_can_be_picked_by_it() {
    let (world, entities) = two_teams();
    assert_eq!(healths(&world), [0, 2, 1, 3]);
    assert_eq!((members(&world, 1), members(&world, 7)), (vec![1, 3], vec![]));
    let odd = world.query::<&Health>().with_shared(&Team(1));
    assert!(odd.get(entities[1]).is_some() && odd.get(entities[0]).is_none());
}

#[test]
fn narrowed_query_writes_only_its_value() {
    let (mut world, _) = two_teams();
    world.query_mut::<&mut Health>().with_shared(&Team(0)).par_for_each(|health| health.0 += 10);
    assert_eq!(healths(&world), [10, 12, 1, 3]);
}

#[test]
fn new_value_moves_the_entity_directly_and_by_command() -> Result {
    let (mut world, entities) = two_teams();
    world.insert(entities[0], Team(1))?;
    play(&mut world, move |commands| commands.insert(entities[1], Team(2)))?;
    assert_eq!([0, 1, 2].map(|team| members(&world, team)), [vec![2], vec![0, 3], vec![1]]);
    Ok(())
}

#[test]
fn value_stays_when_other_components_come_and_go() -> Result {
    let (mut world, entities) = two_teams();
    world.insert_matching::<()>(Tint(0.5));
    world.remove::<Tint>(entities[3])?;
    assert_eq!((members(&world, 0), members(&world, 1)), (vec![0, 2], vec![3, 1]));
    assert_eq!(world.query::<Entity>().with_shared(&Team(1)).with_shared(&Tint(0.5)).single()?, entities[1]);
    Ok(())
}

#[test]
fn list_of_values_has_each_one_in_use_once() -> Result {
    let (mut world, entities) = two_teams();
    world.spawn(Team(1));
    assert_eq!(world.query::<()>().shared_values::<Team>(), [&Team(0), &Team(1)]);
    world.despawn_batch([entities[0], entities[2]])?;
    assert_eq!(world.query::<()>().shared_values::<Team>(), [&Team(1)]);
    Ok(())
}

#[test]
fn floats_group_by_equality_with_all_nans_together_and_keep_their_bits() {
    let mut world = World::new();
    let values = [0.0, f32::NAN, 1.5, -0.0, -f32::NAN, f32::NAN];
    let entities = world.spawn_batch(values.map(Tint));
    assert_eq!(world.query::<()>().shared_values::<Tint>().len(), 3);
    assert_eq!([0.0, 1.5, f32::NAN].map(|value| world.query::<()>().with_shared(&Tint(value)).count()), [2, 1, 3]);
    assert!(entities.iter().map(|&entity| world.get::<Tint>(entity).unwrap().0.to_bits()).eq(values.map(f32::to_bits)));
}

#[test]
fn value_that_changes_every_frame_makes_no_more_tables() -> Result {
    let mut world = World::new();
    let entity = world.spawn(Tint(0.0));
    let before = format!("{world:?}");
    (0..1000u16).try_for_each(|frame| world.insert(entity, Tint(frame.into())))?;
    assert_eq!(format!("{world:?}"), before);
    assert!(before.contains("tables: 2"));
    Ok(())
}

#[test]
fn value_is_released_with_its_last_user() -> Result {
    #[derive(Component, PartialEq)]
    #[component(shared)]
    struct Mesh(Arc<u8>);

    let (mut world, mesh) = (World::new(), Arc::new(0));
    let [first, second] = [(); 2].map(|()| world.spawn(Mesh(mesh.clone())));
    world.despawn(first)?;
    world.insert(second, Mesh(Arc::new(1)))?;
    assert_eq!(Arc::strong_count(&mesh), 1);
    Ok(())
}

#[test]
fn shared_values_are_those_of_the_entities_that_match() -> ecs_core::Result {
    #[derive(Component)]
    #[component(enableable)]
    struct Engine;
    #[derive(Component, PartialEq, Debug)]
    #[component(shared)]
    struct Fleet(u8);

    let mut world = World::new();
    for index in 0..400 {
        let ship = world.spawn((Engine, Fleet((index >= 100).into())));
        world.set_enabled::<Engine>(ship, index >= 300 && index % 3 == 0)?;
    }
    assert_eq!(world.query::<&Engine>().shared_values::<Fleet>(), [&Fleet(1)]);
    Ok(())
}

#[test]
fn a_row_that_a_panic_left_unplaced_is_known_to_queries_after_a_restore_in_another_world() {
    #[derive(Component, Clone)]
    #[component(shared)]
    struct Fussy(u8);
    impl PartialEq for Fussy {
        fn eq(&self, other: &Self) -> bool {
            assert!(self.0 != 13 && other.0 != 13);
            self.0 == other.0
        }
    }

    let (mut first, mut second) = (World::new(), World::new());
    first.spawn(Fussy(1));
    ecs_tests::panic_message(|| _ = first.spawn(Fussy(13)));
    second.restore((), &first.snapshot(()).unwrap()).unwrap();
    let (unplaced, _) = second.query::<(Entity, &Fussy)>().iter().find(|(_, fussy)| fussy.0 == 13).unwrap();
    second.despawn(unplaced).unwrap();
    assert_eq!(second.query::<&Fussy>().iter().take(5).count(), 1);
}
