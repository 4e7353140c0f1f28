//! Which entities `Changed` and `Added` match.

use ecs_core::Result;
use ecs_core::prelude::*;
use ecs_tests::upstream::Height;
use ecs_tests::{Log, panic_message};

use crate::rig::{Health, Red, Rig, Shield, list};

#[test]
fn changed_matches_other_values_and_new_components_once() -> Result {
    let mut rig = Rig::new(list::<Changed<Health>>());
    let [hit, _] = [1, 2].map(|health| rig.world.spawn(Health(health)));
    let bare = rig.world.spawn(());
    assert_eq!([rig.frame(), rig.frame()], ["1 2", ""]);
    rig.set(hit, 3);
    rig.world.insert(bare, Health(4))?;
    assert_eq!([rig.frame(), rig.frame()], ["3 4", ""]);
    Ok(())
}

#[test]
fn added_matches_only_the_entities_that_gained_the_component() -> Result {
    let mut rig = Rig::new(list::<Added<Health>>());
    let [written, replaced, stripped] = rig.start([1, 2, 3]);
    rig.set(written, 4);
    rig.world.insert(replaced, Health(5))?;
    rig.world.remove::<Health>(stripped)?;
    assert_eq!(rig.frame(), "");
    rig.world.insert(stripped, Health(3))?;
    assert_eq!([rig.frame(), rig.frame()], ["3", ""]);
    Ok(())
}

#[test]
fn same_value_another_table_and_a_neighbours_change_do_not_count() -> Result {
    let mut rig = Rig::new(list::<Changed<Health>>());
    let [gone, written, replaced, moved, hit, _] = rig.start([1, 2, 3, 4, 5, 6]);
    rig.world.despawn(gone)?;
    rig.set(written, 2);
    rig.world.insert(replaced, Health(3))?;
    rig.world.insert(moved, Red)?;
    rig.set(hit, 50);
    assert_eq!(rig.frame(), "50");
    Ok(())
}

#[test]
fn entity_that_takes_a_dead_ones_slot_row_and_value_is_new() -> Result {
    let mut rig = Rig::new(list::<(Added<Health>, Changed<Health>)>());
    let [dead] = rig.start([1]);
    rig.world.despawn(dead)?;
    rig.world.spawn(Health(1));
    assert_eq!(rig.frame(), "1");
    Ok(())
}

#[test]
fn another_crates_component_and_a_tag_need_no_attribute() -> Result {
    let mut rig = Rig::new(list::<Or<(Changed<Parent>, Added<Disabled>, Added<Red>)>>());
    let [first, second, child] = rig.start([1, 2, 3]);
    for (parent, expected) in [(first, "3"), (first, ""), (second, "3")] {
        rig.world.insert(child, Parent(parent))?;
        assert_eq!(rig.frame(), expected);
    }
    rig.world.insert(first, Red)?;
    assert_eq!([rig.frame(), rig.frame()], ["1", ""]);
    Ok(())
}

#[test]
fn component_that_owns_memory_is_compared_by_its_contents() {
    #[derive(Component, Clone, PartialEq)]
    struct Bag(Vec<String>);

    let mut rig = Rig::new(list::<Changed<Bag>>());
    let [same, other] = [1, 2].map(|health| rig.world.spawn((Health(health), Bag(vec!["rope".into()]))));
    rig.frame();
    rig.world.get_mut::<Bag>(same).unwrap().0 = vec!["rope".into()];
    rig.world.get_mut::<Bag>(other).unwrap().0[0].push('s');
    assert_eq!(rig.frame(), "2");
}

#[test]
fn nan_is_reported_once_and_hides_no_change_beside_it() -> Result {
    #[derive(Component, Clone, PartialEq)]
    struct Speed(f32, Vec<f64>);

    let mut rig = Rig::new(list::<Changed<Speed>>());
    let entity = rig.world.spawn((Health(1), Speed(0.0, vec![1.0])));
    rig.frame();
    let nan = f32::NAN;
    for (x, y, expected) in [(nan, 1.0, "1"), (nan, 1.0, ""), (-nan, 1.0, ""), (nan, 2.0, "1"), (nan, 2.0, "")] {
        *rig.world.get_mut(entity).unwrap() = Speed(x, vec![y]);
        assert_eq!(rig.frame(), expected, "{x} {y}");
    }
    rig.world.insert(entity, Red)?;
    assert_eq!(rig.frame(), "");
    rig.world.get_mut::<Speed>(entity).unwrap().0 = 0.0;
    assert_eq!(rig.frame(), "1");
    Ok(())
}

#[test]
fn filters_combine_row_by_row() {
    fn matches<F: ecs_core::QueryFilter + 'static>() -> String {
        let mut rig = Rig::new(list::<F>());
        let [_, health, shield, both] = [1, 2, 3, 4].map(|health| rig.world.spawn((Health(health), Shield(0))));
        let [_, red] = [5, 6].map(|health| rig.world.spawn((Health(health), Red)));
        rig.frame();
        [(health, 20), (both, 40), (red, 60)].into_iter().for_each(|(entity, health)| rig.set(entity, health));
        [shield, both].into_iter().for_each(|entity| rig.world.get_mut::<Shield>(entity).unwrap().0 = 1);
        rig.world.spawn((Health(7), Red));
        rig.frame()
    }

    assert_eq!(matches::<(Changed<Health>, Changed<Shield>)>(), "40");
    assert_eq!(matches::<Or<(Changed<Health>, Changed<Shield>)>>(), "20 3 40 60 7");
    assert_eq!(matches::<Or<(Added<Health>, Changed<Shield>)>>(), "3 40 7");
    assert_eq!(matches::<Or<(Changed<Shield>, With<Red>)>>(), "3 40 5 60 7");
    assert_eq!(matches::<Or<((Changed<Health>, With<Red>), (Changed<Health>, Changed<Shield>))>>(), "40 60 7");
    assert_eq!(matches::<(Changed<Health>, Without<Red>)>(), "20 40");
    assert_eq!(matches::<(Changed<Health>, ChunkChanged<Shield>)>(), "20 40");
}

#[test]
fn every_way_to_read_a_query_goes_through_the_filter() {
    #[system]
    fn probe(mut changed: Query<&Health, Changed<Health>>, all: Query<Entity, With<Health>>, log: Res<Log>) {
        let listed: Vec<u32> = changed.iter().map(|health| health.0).collect();
        assert!(changed.iter_slices().flatten().map(|health| health.0).eq(listed.iter().copied()));
        assert!(all.iter().filter_map(|entity| changed.get(entity)).map(|health| health.0).eq(listed.iter().copied()));
        assert_eq!(all.iter().filter(|&entity| changed.contains(entity)).count(), listed.len());
        assert_eq!((changed.count(), changed.is_empty()), (listed.len(), listed.is_empty()));
        assert_eq!(changed.single().ok().map(|health| health.0), (listed.len() == 1).then(|| listed[0]));
        let rows = changed.par().enumerate().batch_size(2);
        rows.for_each(|(place, health)| assert_eq!(listed[place], health.0));
        let sum = changed.par_fold(|| 0, |sum, health| sum + health.0, |left, right| left + right);
        log.push(format!("{} {sum}", listed.len()));
    }

    for threads in [1, 4] {
        let mut rig = Rig::on_threads(threads, probe);
        let entities = rig.start([0; 700]);
        assert_eq!(rig.frame(), "0 0");
        rig.set(entities[699], 9);
        assert_eq!(rig.frame(), "1 9");
        [0, 127, 128, 129, 400, 640].into_iter().for_each(|row| rig.set(entities[row], row as u32 + 1));
        assert_eq!(rig.frame(), "6 1430");
    }
}

#[test]
fn parallel_loops_write_only_the_rows_that_changed() {
    #[system(for_each, filter = Changed<Health>)]
    fn by_rows(height: &mut Height) {
        height.0 += 1;
    }
    #[system]
    fn by_loop(mut heights: Query<&mut Height, Changed<Health>>) {
        heights.par_for_each(|height| height.0 += 10);
    }
    #[system]
    fn by_slices(mut heights: Query<&mut Height, Changed<Health>>) {
        heights.iter_slices_mut().flatten().for_each(|height| height.0 += 100);
    }
    #[system(for_each)]
    fn hurt(health: &mut Health) {
        health.0 += u32::from(health.0.is_multiple_of(97));
    }

    for threads in [1, 4] {
        let mut rig = Rig::on_threads(threads, (by_rows, by_loop, by_slices, hurt));
        rig.world.spawn_batch((0..3000).map(|health| (Health(health), Height(0))));
        (0..3).for_each(|_| _ = rig.frame());
        let expected = (0..3000).map(|health| if health % 97 == 0 { 222 } else { 111 });
        assert!(rig.world.query::<&Height>().iter().map(|height| height.0).eq(expected));
    }
}

#[test]
fn query_on_the_world_refuses_the_filters_and_says_where_they_work() {
    let mut world = World::new();
    world.spawn(Health(1));
    let read = panic_message(|| world.query_filtered::<Entity, Changed<Health>>().count());
    assert!(read.contains("`Changed<") && read.contains("`Query` parameter"), "{read}");
    let despawned = panic_message(|| world.despawn_matching::<Or<(With<Red>, Added<Health>)>>());
    assert!(despawned.contains("`Added<"), "{despawned}");
    assert_eq!(world.query::<&Health>().count(), 1);
}

#[test]
fn nan_beside_a_field_that_cannot_be_hashed_is_reported_only_while_it_is_written() {
    #[derive(Clone, PartialEq)]
    struct Foreign(u8);
    #[derive(Component, Clone, PartialEq)]
    struct Speed(f32, Foreign);

    let mut rig = Rig::new(list::<Changed<Speed>>());
    let entity = rig.world.spawn((Health(1), Speed(f32::NAN, Foreign(0))));
    assert_eq!([rig.frame(), rig.frame()], ["1", ""]);
    rig.world.get_mut::<Speed>(entity).unwrap().1 = Foreign(1);
    assert_eq!([rig.frame(), rig.frame()], ["1", ""]);
}
