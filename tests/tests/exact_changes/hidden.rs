//! Changes that are made while a reader cannot see the entity.

use ecs_core::Result;
use ecs_core::change::Changes;
use ecs_core::prelude::*;
use ecs_tests::Log;

use crate::rig::{Health, Red, Rig, Shield, describe, follow, list};

#[test]
fn change_to_a_disabled_entity_is_reported_when_it_comes_back() -> Result {
    let mut rig = Rig::new(list::<Changed<Health>>());
    let all @ [before, during, _] = rig.start([1, 2, 3]);
    rig.set(before, 10);
    rig.world.insert_batch(all.map(|entity| (entity, Disabled)))?;
    assert_eq!(rig.frame(), "");
    rig.set(during, 20);
    assert_eq!([rig.frame(), rig.frame()], ["", ""]);
    rig.world.remove_batch::<Disabled>(all)?;
    assert_eq!([rig.frame(), rig.frame()], ["10 20", ""]);
    Ok(())
}

#[test]
fn entity_that_is_spawned_disabled_is_added_when_it_is_enabled() -> Result {
    let mut rig = Rig::new(list::<Added<Health>>());
    let entity = rig.world.spawn((Health(1), Disabled));
    assert_eq!([rig.frame(), rig.frame()], ["", ""]);
    rig.world.remove::<Disabled>(entity)?;
    assert_eq!([rig.frame(), rig.frame()], ["1", ""]);
    Ok(())
}

#[test]
fn query_that_allows_disabled_entities_is_told_at_once_and_not_again() -> Result {
    let mut rig = Rig::new(list::<(Changed<Health>, Allow<Disabled>)>());
    let [entity] = rig.start([1]);
    rig.world.insert(entity, (Health(2), Disabled))?;
    assert_eq!(rig.frame(), "2");
    rig.world.remove::<Disabled>(entity)?;
    assert_eq!(rig.frame(), "");
    Ok(())
}

#[test]
fn change_behind_a_bit_that_is_off_is_reported_when_it_is_switched_on() -> Result {
    for system in [list::<Changed<Shield>>(), list::<(Changed<Health>, With<Shield>)>()] {
        let mut rig = Rig::new(system);
        let both = [1, 2].map(|health| rig.world.spawn((Health(health), Shield(0))));
        rig.frame();
        both.iter().try_for_each(|&entity| rig.world.set_enabled::<Shield>(entity, false))?;
        rig.set(both[0], 10);
        rig.world.get_mut::<Shield>(both[0]).unwrap().0 = 1;
        assert_eq!([rig.frame(), rig.frame()], ["", ""]);
        both.iter().try_for_each(|&entity| rig.world.set_enabled::<Shield>(entity, true))?;
        assert_eq!([rig.frame(), rig.frame()], ["10", ""]);
    }
    Ok(())
}

#[test]
fn change_under_a_write_group_is_reported_when_the_member_lets_go() -> Result {
    #[derive(Component)]
    struct Bar(u32);
    #[derive(Component)]
    #[write_group(Bar)]
    struct Frozen;
    #[derive(Component)]
    #[component(enableable)]
    #[write_group(Bar)]
    struct Flashing;
    #[system(for_each, filter = (Changed<Health>, FilterWriteGroup))]
    fn redraw(health: &Health, bar: &mut Bar, log: Res<Log>) {
        bar.0 = health.0;
        log.push(bar.0);
    }

    let mut rig = Rig::new(redraw);
    let [frozen, flashing, quiet] = [1, 2, 3].map(|health| rig.world.spawn((Health(health), Bar(0))));
    rig.frame();
    rig.world.insert(frozen, (Health(10), Frozen))?;
    rig.world.insert(flashing, (Health(20), Flashing))?;
    rig.world.insert(quiet, Frozen)?;
    assert_eq!([rig.frame(), rig.frame()], ["", ""]);
    rig.world.remove_batch::<Frozen>([frozen, quiet])?;
    rig.world.set_enabled::<Flashing>(flashing, false)?;
    assert_eq!([rig.frame(), rig.frame()], ["10 20", ""]);
    Ok(())
}

#[test]
fn entity_that_only_fails_another_filter_is_not_hidden() -> Result {
    let mut rig = Rig::new(list::<(Changed<Health>, With<Red>)>());
    let [entity] = rig.start([1]);
    rig.set(entity, 2);
    rig.frame();
    rig.world.insert(entity, Red)?;
    assert_eq!(rig.frame(), "");
    Ok(())
}

#[test]
fn changes_has_a_disabled_entity_as_removed_and_then_as_added() -> Result {
    let mut rig = Rig::new(follow);
    let [entity] = rig.start([1]);
    rig.world.insert(entity, (Health(2), Disabled))?;
    assert_eq!(rig.frame(), "-1");
    rig.set(entity, 3);
    assert_eq!(rig.frame(), "");
    rig.world.remove::<Disabled>(entity)?;
    assert_eq!([rig.frame(), rig.frame()], ["+3", ""]);
    Ok(())
}

#[test]
fn changes_follows_a_bit_that_is_switched_with_no_write_to_the_value() -> Result {
    #[system]
    fn follow_shields(shields: Changes<Shield>, log: Res<Log>) {
        shields.read().for_each(|change| log.push(describe(change, |shield| shield.0)));
    }
    #[system(for_each, filter = Present<Shield>)]
    fn toggle(mut shield: EnabledMut<Shield>) {
        let is_on = shield.get();
        shield.set(!is_on);
    }

    let mut rig = Rig::new(follow_shields);
    let entity = rig.world.spawn(Shield(1));
    assert_eq!([rig.frame(), rig.frame()], ["+1", ""]);
    rig.world.set_enabled::<Shield>(entity, false)?;
    assert_eq!([rig.frame(), rig.frame()], ["-1", ""]);
    for expected in ["+1", "-1"] {
        rig.world.run_system(toggle)?;
        assert_eq!([rig.frame(), rig.frame()], [expected, ""]);
    }
    Ok(())
}

#[test]
fn changes_follows_the_bits_that_its_own_system_switches() {
    #[system]
    fn flicker(shields: Changes<Shield>, mut bits: Query<EnabledMut<Shield>, Present<Shield>>, log: Res<Log>) {
        shields.read().for_each(|change| log.push(describe(change, |shield| shield.0)));
        for mut bit in &mut bits {
            let is_on = bit.get();
            bit.set(!is_on);
        }
    }

    let mut rig = Rig::new(flicker);
    rig.world.spawn(Shield(1));
    assert_eq!([(); 4].map(|()| rig.frame()), ["+1", "-1", "+1", "-1"]);
}

#[test]
fn hidden_change_outlasts_a_system_that_moves_its_entity() {
    #[system(run_if = |changed: Query<(), Changed<Health>>| !changed.is_empty())]
    fn wake_all(world: &mut World) {
        let woken = world.remove_matching::<With<Disabled>, Disabled>();
        world.resource::<Log>().unwrap().push(woken);
    }

    let mut rig = Rig::new(wake_all);
    rig.world.spawn(Health(1));
    rig.world.spawn((Health(2), Disabled));
    assert_eq!([(); 3].map(|()| rig.frame()), ["1", "0", ""]);
}

#[test]
fn change_that_a_bit_hides_inside_an_or_is_reported_on_return() -> Result {
    let systems = [
        list::<Or<((Changed<Health>, With<Shield>), Changed<Red>)>>(),
        list::<(Changed<Health>, Or<(With<Shield>, Changed<Red>)>)>(),
    ];
    for system in systems {
        let mut rig = Rig::new(system);
        let entity = rig.world.spawn((Health(1), Shield(1), Red));
        rig.frame();
        rig.world.set_enabled::<Shield>(entity, false)?;
        rig.set(entity, 2);
        assert_eq!(rig.frame(), "");
        rig.world.set_enabled::<Shield>(entity, true)?;
        assert_eq!([rig.frame(), rig.frame()], ["2", ""]);
    }
    Ok(())
}
