//! What `Changes` yields.

use ecs_core::Result;
use ecs_core::change::{Change, Changes};
use ecs_core::prelude::*;
use ecs_tests::Log;

use crate::rig::{Health, Red, Rig, Shield, describe, follow};

#[test]
fn removals_come_first_by_id_and_then_the_others_in_the_order_of_iteration() -> Result {
    let mut rig = Rig::new(follow);
    let [moved, stripped, hit, dead, _] = rig.start([1, 2, 3, 4, 5]);
    rig.world.spawn(Health(6));
    rig.world.despawn(dead)?;
    rig.world.remove::<Health>(stripped)?;
    rig.world.insert(moved, (Health(10), Red))?;
    rig.set(hit, 30);
    assert_eq!(rig.world.query::<&Health>().iter().map(|health| health.0).collect::<Vec<_>>(), [6, 5, 30, 10]);
    assert_eq!([rig.frame(), rig.frame()], ["-2 -4 +6 3>30 1>10", ""]);
    Ok(())
}

#[test]
fn only_the_net_effect_is_told() -> Result {
    let mut rig = Rig::new(follow);
    let [back, twice, regained, doomed] = rig.start([1, 2, 3, 4]);
    for (entity, health) in [(back, 9), (back, 1), (twice, 9), (twice, 20), (doomed, 9)] {
        rig.set(entity, health);
    }
    let brief = rig.world.spawn(Health(9));
    rig.world.despawn_batch([brief, doomed])?;
    rig.world.remove::<Health>(regained)?;
    rig.world.insert(regained, (Health(3), Red))?;
    assert_eq!(rig.frame(), "-4 2>20");
    Ok(())
}

#[test]
fn despawn_and_clear_give_the_old_values_though_cleanup_keeps_the_entity() -> Result {
    #[derive(Component)]
    #[component(cleanup)]
    struct Grave;

    let mut rig = Rig::new(follow);
    let [buried, _, _] = rig.start([1, 2, 3]);
    rig.world.insert(buried, Grave)?;
    rig.world.despawn(buried)?;
    assert_eq!(rig.frame(), "-1");
    rig.world.clear();
    rig.world.shrink_to_fit();
    assert_eq!([rig.frame(), rig.frame()], ["-2 -3", ""]);
    Ok(())
}

#[test]
fn system_hears_of_its_own_writes_in_its_next_run() {
    #[system]
    fn cap(changes: Changes<Health>, mut healths: Query<&mut Health>, log: Res<Log>) {
        for change in changes.read() {
            log.push(describe(change, |health| health.0));
            if let Change::Added { entity, .. } = change {
                healths.get_mut(entity).unwrap().0 = 100;
            }
        }
    }

    let mut rig = Rig::new(cap);
    rig.world.spawn(Health(500));
    assert_eq!([(); 3].map(|()| rig.frame()), ["+500", "500>100", ""]);
}

#[test]
fn every_row_of_a_for_each_system_reads_the_same_changes() {
    #[system(for_each)]
    fn tally(shield: &mut Shield, changes: Changes<Health>) {
        shield.0 += changes.read().len() as u32;
    }

    let mut rig = Rig::on_threads(4, tally);
    rig.world.spawn_batch(vec![Shield(0); 1000]);
    let [entity, _] = rig.start([1, 2]);
    rig.set(entity, 3);
    rig.frame();
    rig.frame();
    assert!(rig.world.query::<&Shield>().iter().all(|shield| shield.0 == 3));
}

#[test]
fn condition_compares_with_the_last_run_of_its_system() -> Result {
    #[system(run_if = |changes: Changes<Health>| changes.len() >= 2)]
    fn in_pairs(log: Res<Log>) {
        log.push("ran");
    }

    let mut rig = Rig::new(in_pairs);
    let [first, second] = rig.start([1, 2]);
    rig.world.despawn(first)?;
    assert_eq!(rig.frame(), "");
    rig.set(second, 3);
    assert_eq!([rig.frame(), rig.frame()], ["ran", ""]);
    Ok(())
}

#[test]
fn nan_is_told_once() {
    #[derive(Component, Clone, PartialEq)]
    struct Speed(f32);
    #[system]
    fn follow_speeds(speeds: Changes<Speed>, log: Res<Log>) {
        speeds.read().for_each(|change| log.push(describe(change, |speed| speed.0)));
    }

    let mut rig = Rig::new(follow_speeds);
    let entity = rig.world.spawn(Speed(1.0));
    for (speed, expected) in [(1.0, "+1.0"), (f32::NAN, "1.0>NaN"), (f32::NAN, ""), (2.0, "NaN>2.0")] {
        rig.world.get_mut::<Speed>(entity).unwrap().0 = speed;
        assert_eq!(rig.frame(), expected);
    }
}

#[test]
fn rows_that_fill_holes_in_chunks_that_nobody_wrote_are_followed() -> Result {
    let mut rig = Rig::new(follow);
    let entities = rig.start::<600>(std::array::from_fn(|row| row as u32));
    // The last row fills each hole: first an old one, which dies there, and then a new one.
    for row in [5, 599, 200] {
        rig.world.despawn(entities[row])?;
    }
    assert_eq!(rig.frame(), "-5 -200 -599");
    rig.world.spawn(Health(1000));
    rig.world.despawn(entities[300])?;
    assert_eq!([rig.frame(), rig.frame()], ["-300 +1000", ""]);
    Ok(())
}
