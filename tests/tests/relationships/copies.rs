//! Links in prefabs and snapshots.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::relationship::{Link, Links};
use ecs_tests::assert_error;

use crate::kinds::{Chases, DockedAt, Kind, Likes, Red, TiedTo};
use crate::{assert_refused, sources, spawn, targets};

#[test]
fn a_copy_links_to_its_own_parts_and_to_the_same_outsiders() {
    #[derive(Link, Clone)]
    struct Feeds {
        through: Entity,
    }

    let mut world = World::new();
    let [ship, depot] = spawn(&mut world);
    let pod = world.spawn((DockedAt(ship, 0), Chases(depot, 0)));
    let tug = world.spawn(TiedTo(ship, 0));
    world.link(ship, depot, Feeds { through: pod }).and(world.link(ship, pod, Feeds { through: depot })).unwrap();
    world.insert(ship, Prefab).unwrap();
    assert!(world.has::<Prefab>(pod) && !world.has::<Prefab>(tug));

    let copies = world.instantiate_batch(ship, [(); 2]).unwrap();
    let pods = Vec::from_iter(copies.iter().flat_map(|&copy| sources::<DockedAt>(&world, copy)));
    for (&copy, &pod) in copies.iter().zip(&pods) {
        let links = world.get::<Links<Feeds>>(copy).unwrap().iter().map(|(target, feeds)| (target, feeds.through));
        assert!(links.eq([(depot, pod), (pod, depot)]) && sources::<TiedTo>(&world, copy).is_empty());
        assert!(sources::<Feeds>(&world, pod) == [copy] && !world.has::<Prefab>(pod));
    }
    assert_eq!(sources::<Chases>(&world, depot), [pod, pods[0], pods[1]]);
}

#[test]
fn a_ring_of_parts_is_copied_as_a_ring() {
    let mut world = World::new();
    let a = world.spawn(());
    let b = world.spawn(DockedAt(a, 0));
    world.insert(a, (DockedAt(b, 0), Prefab)).unwrap();
    let copy = world.instantiate(a).unwrap();
    let other = targets::<DockedAt>(&world, copy);
    assert!(other != [b] && targets::<DockedAt>(&world, other[0]) == [copy] && world.len() == 4);
    assert_eq!(world.query::<&DockedAt>().count(), 2);
}

#[test]
fn a_part_of_a_prefab_stays_hidden_when_it_loses_a_link_to_another_one() {
    let mut world = World::new();
    let [ship, station] = [(); 2].map(|()| world.spawn(Prefab));
    let pod = world.spawn((Parent(ship), DockedAt(station, 0)));
    world.remove::<DockedAt>(pod).unwrap();
    assert!(world.has::<Prefab>(pod));
}

#[test]
fn an_override_with_a_dead_target_is_an_error_and_leaves_no_link() {
    let mut world = World::new();
    let [prefab, dead] = spawn(&mut world);
    let child = world.spawn(Parent(prefab));
    world.insert(prefab, Chases(child, 0)).and(world.despawn(dead)).unwrap();
    let outcome = world.instantiate_with(prefab, Chases(dead, 0)).and(world.complete_all());
    assert_error(outcome, ErrorKind::DeadEntity, &[&dead.to_string()]);
    assert_eq!(world.query::<&Chases>().count(), 1);
    assert_eq!(world.query::<Entity>().iter().flat_map(|one| sources::<Chases>(&world, one)).count(), 1);
}

#[test]
fn links_whose_data_is_not_clone_are_named_by_a_copy_and_a_snapshot() {
    #[derive(Link)]
    struct Unique;

    let mut world = World::new();
    let [source, target] = spawn(&mut world);
    world.link(source, target, Unique).unwrap();
    assert_refused(&mut world, ErrorKind::NotCopyable, &[source], |world| world.instantiate(source));
    assert_error(world.snapshot(()), ErrorKind::NotCopyable, &["Unique"]);
    assert!(world.instantiate(target).is_ok_and(|copy| sources::<Unique>(&world, copy).is_empty()));
}

#[test]
fn a_reused_snapshot_holds_only_the_new_links() {
    let mut world = World::new();
    let all = world.spawn_batch(vec![Red; 40]);
    world.insert_matching::<()>(Likes::held(&[(all[0], 0), (all[1], 0)]));
    let mut snapshot = world.snapshot(()).unwrap();
    world.insert_batch(all[5..].iter().rev().map(|&one| (one, Likes::held(&[(all[2], 0)])))).unwrap();
    world.snapshot_into((), &mut snapshot).unwrap();
    let checksum = world.checksum().unwrap();
    world.clear();
    world.restore((), &snapshot).unwrap();
    assert_eq!((world.checksum().unwrap(), sources::<Likes>(&world, all[0])), (checksum, all[..5].to_vec()));
    assert_eq!(world.unlink::<Likes>(all[20], all[2]).unwrap(), Some(Likes(0)));
    assert_eq!(sources::<Likes>(&world, all[2]).len(), 34);
}
