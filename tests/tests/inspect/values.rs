//! The values and the entities that texts for debugging show.

use ecs_core::{ErrorKind, Result};
use ecs_tests::{assert_error, each_world};

use super::*;

#[derive(Component, Clone, Debug)]
struct Health(i32);
#[derive(Component, Debug)]
struct Path(Vec<u32>);
#[derive(Resource, Debug)]
struct Gold(u32);
#[derive(Event, Debug)]
struct Hit(u8);

fn difference<T>(fill: impl Fn(&mut World, T), ours: T, theirs: T) -> String {
    let mut worlds = [World::new(), World::new()];
    fill(&mut worlds[0], ours);
    fill(&mut worlds[1], theirs);
    worlds[0].diff(&worlds[1]).unwrap().unwrap().to_string()
}

#[test]
fn an_entity_prints_the_values_whose_types_are_debug() -> Result {
    #[derive(Component, Debug)]
    struct Tag;
    let mut world = World::new();
    let entity = world.spawn((Health(77), Heat(1.0), Tag));
    let text = world.entity_info(entity)?.to_string();
    assert!(text.contains("::Heat\n") && text.contains("::Health: Health(77)\n") && text.ends_with("::Tag"), "{text}");
    Ok(())
}

#[test]
fn a_difference_shows_both_values_of_a_component_a_resource_and_events() {
    let text = difference(|world, health| _ = world.spawn(Health(health)), 77, 88);
    assert!(text.ends_with("has another value: Health(77) in the first world, and Health(88) in the second"), "{text}");
    let text = difference(|world, gold| world.insert_resource(Gold(gold)), 1, 2);
    assert!(text.contains("Gold(1) in the first world, and Gold(2)"), "{text}");
    let text = difference(|world, hit| world.send_event_batch([Hit(0), Hit(hit)]), 1, 2);
    assert!(text.contains("[Hit(0), Hit(1)] in the first world, and [Hit(0), Hit(2)]"), "{text}");
    assert!(difference(|world, heat| _ = world.spawn(Heat(heat)), 1.0, 2.0).ends_with("has another value"));
}

#[test]
fn a_difference_in_a_long_value_shows_the_part_that_differs() {
    let path = |world: &mut World, odd| {
        _ = world.spawn(Path((0..50_000).map(|step| if step == 30_000 { odd } else { 0 }).collect()))
    };
    let text = difference(path, 123, 456);
    assert!(text.len() < 1200 && text.contains(", 123, ") && text.contains(", 456, "), "{text}");
}

#[test]
fn a_panic_or_an_error_in_a_for_each_system_names_its_entity() -> Result {
    #[system(for_each)]
    fn check(health: &Health) {
        assert!(health.0 >= 0, "negative health");
    }
    #[system(for_each)]
    fn refuse(health: &Health) -> Result<(), String> {
        if health.0 >= 0 { Ok(()) } else { Err("negative health".to_owned()) }
    }
    for mut world in each_world().chain([World::with_threads(1)]) {
        let mut units = world.spawn_batch(vec![Health(1); 5]);
        units.extend(world.spawn_batch(vec![(Health(1), Heat(0.0)); 1500]));
        let mut schedule = Schedule::new();
        schedule.add(check);
        // A release build tries each shape of the loop in turn.
        for row in [0, 4, 5, 12, 13, 401, 1503, 1504].repeat(4) {
            run(&mut schedule, &mut world, 1);
            world.get_mut::<Health>(units[row]).unwrap().0 = -1;
            let entity = format!("on entity {}: ", units[row]);
            assert_error(schedule.run(&mut world), ErrorKind::Panic, &[&entity, "negative health"]);
            assert_error(world.run_system(refuse), ErrorKind::Other, &[&entity, "negative health"]);
            world.get_mut::<Health>(units[row]).unwrap().0 = 1;
        }
    }
    Ok(())
}
