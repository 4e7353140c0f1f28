//! Write groups in running schedules, and across crates.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::upstream::{Height, rise};
use ecs_tests::{assert_error, each_world};

#[derive(Component)]
#[write_group(Height)]
struct Anchored;

#[derive(Component)]
#[component(enableable)]
#[write_group(Height)]
struct Held;

#[system(for_each, filter = With<Anchored>)]
fn sink(height: &mut Height) {
    height.0 = 0;
}

#[test]
fn naming_one_of_two_members_matches_only_the_entity_with_just_that_one() -> Result {
    #[derive(Component)]
    struct C1;
    #[derive(Component)]
    #[write_group(C1)]
    struct C2;
    #[derive(Component)]
    #[write_group(C1)]
    struct C3;

    let mut world = World::new();
    let [_, second, third] = [world.spawn((C1, C2)), world.spawn((C1, C3)), world.spawn((C1, C2, C3))];
    let query = QueryDesc::new().write::<C1>().read::<C3>();
    assert_eq!(world.matching(&query.clone().filter_write_group())?, [second]);
    assert_eq!(world.matching(&query)?, [second, third]);
    assert_eq!(world.query_filtered_mut::<(Entity, &mut C1, &C3), FilterWriteGroup>().single()?.0, second);
    assert_eq!(world.query_mut::<(&mut C1, &C3)>().count(), 2);
    Ok(())
}

#[test]
fn member_from_another_crate_is_honoured_from_the_frame_it_first_appears() -> Result {
    for mut world in each_world() {
        let [free, anchored] = [world.spawn(Height(0)), world.spawn(Height(0))];
        let mut schedule = Schedule::new();
        schedule.add(rise);
        (0..1000).try_for_each(|_| schedule.run(&mut world))?;
        world.insert(anchored, Anchored)?;
        let late = world.spawn((Height(7), Anchored));
        schedule.run(&mut world)?;
        assert_eq!([free, anchored, late].map(|entity| world.get::<Height>(entity).unwrap().0), [1001, 1000, 7]);
    }
    Ok(())
}

#[test]
fn enableable_member_takes_over_row_by_row() -> Result {
    for mut world in each_world() {
        let entities = world.spawn_batch((0..300).map(|_| (Height(0), Held)));
        entities.iter().step_by(3).try_for_each(|&entity| world.set_enabled::<Held>(entity, false))?;
        world.run_system(rise)?;
        assert!(world.query::<&Height>().iter().map(|height| height.0).eq((0..300).map(|row| u32::from(row % 3 == 0))));
    }
    Ok(())
}

#[test]
fn every_way_of_naming_a_member_admits_it() {
    let mut world = World::new();
    world.spawn((Height(0), Anchored));
    assert_eq!(world.query_filtered_mut::<&mut Height, FilterWriteGroup>().count(), 0);
    assert_eq!(world.query_filtered_mut::<(&mut Height, Has<Anchored>), FilterWriteGroup>().count(), 1);
    assert_eq!(world.query_filtered_mut::<(&mut Height, Option<&Anchored>), FilterWriteGroup>().count(), 1);
    assert_eq!(world.query_filtered_mut::<&mut Height, (With<Anchored>, FilterWriteGroup)>().count(), 1);
}

#[test]
fn lookup_obeys_the_filter_too() {
    let mut world = World::new();
    let [free, anchored] = [world.spawn(Height(0)), world.spawn((Height(0), Anchored))];
    let mut query = world.query_filtered_mut::<&mut Height, FilterWriteGroup>();
    assert!(query.get_mut(free).is_some() && query.get_mut(anchored).is_none());
}

#[test]
fn reader_of_a_target_waits_for_both_writers_and_sees_both_results() -> Result {
    #[derive(Component)]
    struct Shadow(u32);
    #[system(for_each)]
    fn cast(shadow: &mut Shadow, height: &Height) {
        shadow.0 = height.0;
    }

    for mut world in each_world() {
        world.spawn((Height(5), Shadow(9)));
        world.spawn((Height(5), Shadow(9), Anchored));
        let mut schedule = Schedule::new();
        let graph = schedule.add((rise, sink, cast)).graph(&mut world)?;
        assert!(graph.waits_for(cast, rise) && graph.waits_for(cast, sink) && !graph.waits_for(sink, rise));
        schedule.run(&mut world)?;
        assert!(world.query::<&Shadow>().iter().map(|shadow| shadow.0).eq([6, 0]));
    }
    Ok(())
}

#[test]
fn toggling_a_member_holds_up_the_writer_that_it_excludes() -> Result {
    #[system(for_each)]
    fn release(mut held: EnabledMut<Held>) {
        held.set(false);
    }

    for mut world in each_world() {
        let entity = world.spawn((Height(0), Held));
        let mut schedule = Schedule::new();
        assert!(schedule.add((release, rise)).graph(&mut world)?.waits_for(rise, release));
        schedule.run(&mut world)?;
        assert_eq!(world.get(entity), Some(&Height(1)));
    }
    Ok(())
}

#[test]
fn member_keeps_two_queries_of_one_system_apart_unless_it_is_enableable() {
    #[system]
    fn both<M: Component>(_usual: Query<&mut Height, FilterWriteGroup>, _taken: Query<&mut Height, With<M>>) {}

    World::new().run_system(both::<Anchored>).unwrap();
    assert_error(World::new().run_system(both::<Held>), ErrorKind::Conflict, &["Height", "Absent<", "Held"]);
}

#[test]
fn metadata_lists_the_targets_of_every_attribute() {
    #[derive(Component)]
    #[write_group(Height, Held)]
    #[write_group(Anchored)]
    struct Many;

    let targets = [ComponentInfo::of::<Height>(), ComponentInfo::of::<Held>(), ComponentInfo::of::<Anchored>()];
    assert!(ComponentInfo::of::<Many>().write_group_targets().eq(targets));
}
