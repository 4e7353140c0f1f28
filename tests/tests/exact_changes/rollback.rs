//! Watches across a restore or a load, inside the game and outside it.

use ecs_core::change::{Change, Changes};
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error};

use crate::FORMATS;
use crate::rig::{Health, Level, Red, Rig, follow, follow_level, idle, list, types};

/// By a snapshot, and by a save in each format.
const WAYS: [Option<Format>; 3] = [None, Some(Format::Binary), Some(Format::Json)];

/// Gives a function that takes a rig to this moment.
fn keep(rig: &mut Rig, way: Option<Format>) -> Box<dyn Fn(&mut Rig) -> Result> {
    if let Some(format) = way {
        let save = rig.save(format);
        return Box::new(move |rig| rig.load(&save));
    }
    let snapshot = rig.world.snapshot(&mut rig.schedule).unwrap();
    Box::new(move |rig| rig.world.restore(&mut rig.schedule, &snapshot))
}

#[test]
fn what_a_system_had_yet_to_learn_comes_back_in_this_world_and_in_another() -> Result {
    let cases: [(fn() -> _, _); 4] = [
        (list::<Changed<Health>>, "10 5"),
        (list::<Added<Health>>, "5"),
        (follow, "-2 1>10 +5"),
        (follow_level, "1>2"),
    ];
    for ((system, expected), way) in cases.into_iter().flat_map(|case| WAYS.map(|way| (case, way))) {
        let mut rig = Rig::new(system());
        rig.world.insert_resource(Level(1));
        let [hit, dead, moved, quiet] = rig.start([1, 2, 3, 4]);
        rig.set(hit, 10);
        rig.world.despawn(dead)?;
        rig.world.insert(moved, Red)?;
        rig.world.spawn(Health(5));
        rig.world.insert_resource(Level(2));
        let go_back = keep(&mut rig, way);
        assert_eq!(rig.frame(), expected);
        rig.set(quiet, 40);
        rig.world.insert_resource(Level(3));
        rig.frame();
        for mut rig in [rig, Rig::new(system())] {
            go_back(&mut rig)?;
            assert_eq!([rig.frame(), rig.frame()], [expected, ""], "{way:?}");
        }
    }
    Ok(())
}

#[test]
fn system_that_had_not_run_yet_sees_everything_again() -> Result {
    for way in WAYS {
        let mut rig = Rig::new((list::<Added<Health>>(), follow, follow_level));
        rig.world.spawn(Health(1));
        rig.world.insert_resource(Level(2));
        let go_back = keep(&mut rig, way);
        assert_eq!(rig.frame(), "1 +1 none>2");
        go_back(&mut rig)?;
        assert_eq!(rig.frame(), "1 +1 none>2");
    }
    Ok(())
}

#[test]
fn schedule_outside_the_rollback_sees_the_net_difference() -> Result {
    for way in WAYS {
        let (mut rig, mut view) = (Rig::new(idle), Schedule::new());
        view.add((list::<Changed<Health>>(), follow, follow_level));
        rig.world.insert_resource(Level(1));
        let [hit, dead, _] = rig.start([1, 2, 3]);
        let go_back = keep(&mut rig, way);
        rig.set(hit, 10);
        rig.world.spawn((Health(4), Red));
        rig.world.despawn(dead)?;
        rig.world.insert_resource(Level(2));
        view.run(&mut rig.world)?;
        rig.log.take();
        go_back(&mut rig)?;
        view.run(&mut rig.world)?;
        assert_eq!(rig.log.take(), "1 2 -4 10>1 +2 2>1", "{way:?}");
    }
    Ok(())
}

#[test]
fn watch_of_a_type_that_is_left_out_sees_the_net_difference() -> Result {
    for way in WAYS {
        let mut rig = Rig::new((follow, follow_level));
        rig.world.leave_out_component(|| Health(0));
        rig.world.leave_out_resource::<Level>();
        rig.world.insert_resource(Level(1));
        rig.start([0]);
        let go_back = keep(&mut rig, way);
        rig.world.spawn(Health(2));
        rig.world.insert_resource(Level(2));
        assert_eq!(rig.frame(), "+2 1>2");
        go_back(&mut rig)?;
        // A save holds each resource that has a name.
        assert_eq!(rig.frame(), if way.is_some() { "-2 2>1" } else { "-2" }, "{way:?}");
    }
    Ok(())
}

#[test]
fn old_parent_that_is_dead_goes_through_a_save() -> Result {
    #[system]
    fn orphans(parents: Changes<Parent>, log: Res<Log>) {
        for change in parents.read() {
            if let Change::Removed { old, .. } | Change::Changed { old, .. } = change {
                log.push(old.0);
            }
        }
    }

    for format in FORMATS {
        let (mut rig, mut loaded) = (Rig::new(orphans), Rig::new(orphans));
        let parent = rig.world.spawn(());
        rig.world.spawn(Parent(parent));
        rig.frame();
        rig.world.despawn(parent)?;
        loaded.load(&rig.save(format))?;
        assert_eq!(loaded.frame(), parent.to_string());
    }
    Ok(())
}

#[test]
fn old_value_of_a_type_with_no_name_is_refused_by_name() -> Result {
    // It leaves no table behind, which the save would refuse first.
    #[derive(Component, Clone, PartialEq)]
    #[component(sparse)]
    struct Curse(u32);
    #[system]
    fn lift(_: ecs_core::change::Changes<Curse>) {}

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let entity = world.spawn(Curse(1));
    schedule.add(lift).run(&mut world)?;
    world.despawn(entity)?;
    let saved = world.save(&mut schedule, &SaveTypes::new(), Format::Json);
    assert_error(saved, ErrorKind::NotSavable, &["Curse", "lift", "SaveTypes::component"]);
    Ok(())
}

#[test]
fn old_values_are_migrated_with_the_others() -> Result {
    for format in FORMATS {
        let (mut rig, mut loaded) = (Rig::new(follow), Rig::new(follow));
        let [entity] = rig.start([1]);
        rig.set(entity, 2);
        let newer = SaveTypes::new().component::<Health>("health 2").resource::<Level>("level");
        let newer = newer.migrate("health", |old: Health| Health(old.0 * 100));
        loaded.world.load(&mut loaded.schedule, &newer, &rig.save(format))?;
        assert_eq!(loaded.frame(), "100>200");
    }
    Ok(())
}

#[test]
fn save_outlives_a_watch_that_is_dropped_or_gained() -> Result {
    let mut rig = Rig::new(follow().named("watcher"));
    let [entity, _] = rig.start([1, 2]);
    rig.set(entity, 10);
    let save = rig.world.save(&mut rig.schedule, &types(), Format::Binary)?;
    let mut loaded = Rig::new(list::<Changed<Health>>().named("watcher"));
    loaded.load(&save)?;
    assert_eq!([loaded.frame(), loaded.frame()], ["10 2", ""]);
    Ok(())
}
