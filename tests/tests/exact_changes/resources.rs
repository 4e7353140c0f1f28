//! Watching a resource.

use ecs_core::change::{ResChange, resource_changed};
use ecs_core::prelude::*;
use ecs_tests::Log;

use crate::rig::{Health, Level, Rig, follow_level};

#[test]
fn insertion_another_value_and_removal_count_and_the_same_value_does_not() {
    let mut rig = Rig::new(follow_level);
    assert_eq!(rig.frame(), "");
    rig.world.insert_resource(Level(1));
    assert_eq!([rig.frame(), rig.frame()], ["none>1", ""]);
    rig.world.insert_resource(Level(1));
    assert_eq!(rig.frame(), "");
    rig.world.resource_mut::<Level>().unwrap().0 = 2;
    assert_eq!([rig.frame(), rig.frame()], ["1>2", ""]);
    rig.world.remove_resource::<Level>();
    assert_eq!([rig.frame(), rig.frame()], ["2>none", ""]);
    rig.world.insert_resource(Level(2));
    assert_eq!(rig.frame(), "none>2");
}

#[test]
fn write_is_seen_in_the_same_frame_by_a_later_system_and_in_the_next_by_an_earlier_one() {
    #[system]
    fn advance(mut level: ResMut<Level>) {
        level.0 = (level.0 + 1).min(2);
    }

    let mut rig = Rig::on_threads(4, (follow_level().named("early"), advance, follow_level().named("late")));
    rig.world.insert_resource(Level(0));
    assert_eq!([(); 4].map(|()| rig.frame()), ["none>0 none>1", "0>1 1>2", "1>2", ""]);
}

#[test]
fn own_writes_wake_neither_the_parameter_nor_the_condition() {
    #[system]
    fn by_parameter(change: ResChange<Level>, mut level: ResMut<Level>) {
        level.0 += u32::from(change.is_changed());
    }
    #[system(run_if = resource_changed::<Level>)]
    fn by_condition(mut level: ResMut<Level>) {
        level.0 += 1;
    }
    #[system(run_if = resource_changed::<Level>)]
    fn on_the_world(world: &mut World) {
        world.resource_mut::<Level>().unwrap().0 += 1;
    }

    for system in [by_parameter(), by_condition(), on_the_world()] {
        let mut rig = Rig::new(system);
        for _ in 0..2 {
            rig.world.insert_resource(Level(0));
            (0..3).for_each(|_| _ = rig.frame());
            assert_eq!(rig.world.resource(), Some(&Level(1)));
        }
    }
}

#[test]
fn for_each_system_can_watch_a_resource() {
    #[system(for_each)]
    fn reward(health: &mut Health, level: ResChange<Level>) {
        health.0 += u32::from(level.is_changed());
    }

    let mut rig = Rig::on_threads(4, reward);
    rig.start([0; 500]);
    for level in [1, 1, 2] {
        rig.world.insert_resource(Level(level));
        rig.frame();
    }
    assert!(rig.world.query::<&Health>().iter().all(|health| health.0 == 2));
}

#[test]
fn nan_in_a_resource_is_reported_once() {
    #[derive(Resource, Clone, PartialEq)]
    struct Wind(f32, u8);
    #[system(run_if = resource_changed::<Wind>)]
    fn blow(log: Res<Log>) {
        log.push("ran");
    }

    let mut rig = Rig::new(blow);
    for (gusts, expected) in [(1, "ran"), (1, ""), (2, "ran"), (2, "")] {
        rig.world.insert_resource(Wind(f32::NAN, gusts));
        assert_eq!(rig.frame(), expected);
    }
}
