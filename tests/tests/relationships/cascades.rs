//! What the death of a target does to its sources.

use ecs_core::Observer;
use ecs_core::prelude::*;
use ecs_core::relationship::Links;
use ecs_tests::Log;

use crate::kinds::{BoundTo, Chases, DockedAt, End, Grave, Kind, Likes, Needs, Red, TiedTo};
use crate::{MANY, living, sources, spawn, targets};

/// Logs each entity that loses its `Red`, from a queued change, so that the depth of hooks counts too.
fn log_deaths(world: &mut World) -> Log {
    world.add_observer(Observer::<Red>::new().on_remove(|mut hook| {
        let entity = hook.entity();
        hook.queue(move |world| world.resource::<Log>().unwrap().push(entity));
    }));
    Log::of(world)
}

#[track_caller]
fn assert_each_died_once(log: &Log, entities: &[Entity]) {
    let (log, mut expected) = (log.take(), Vec::from_iter(entities.iter().map(Entity::to_string)));
    let mut told = Vec::from_iter(log.split(' '));
    told.sort_unstable();
    expected.sort_unstable();
    assert!(told == expected, "{} deaths of {} entities", told.len(), expected.len());
}

#[test]
fn a_long_ring_of_mixed_kinds_dies_once_without_recursion() {
    let mut world = World::with_threads(1);
    let (log, ring) = (log_deaths(&mut world), world.spawn_batch(vec![Red; MANY]));
    let ways: [fn(&mut World, Entity, End) -> ecs_core::Result; 6] =
        [TiedTo::link, BoundTo::link, DockedAt::link, Needs::link, Parent::link, |world, source, end| {
            world.insert(end.0, (LinkedGroup(vec![source]), Grave))
        }];
    for (place, &source) in ring.iter().enumerate() {
        ways[place % ways.len()](&mut world, source, (ring[(place + 1) % MANY], 0)).unwrap();
    }
    world.despawn(ring[7]).unwrap();
    assert_eq!(living(&world), []);
    assert_each_died_once(&log, &ring);
}

#[test]
fn a_clique_dies_once_by_every_way_to_despawn() {
    let ways: [fn(&mut World, &[Entity]); 5] = [
        |world, all| world.despawn(all[3]).unwrap(),
        |world, all| world.despawn_batch(all.iter().copied()).unwrap(),
        |world, _| _ = world.despawn_matching::<With<Red>>(),
        |world, _| world.clear(),
        |world, _| ecs_tests::play(world, |commands| commands.despawn_matching::<With<Red>>()).unwrap(),
    ];
    for despawn in ways {
        let mut world = World::with_threads(1);
        let (log, all) = (log_deaths(&mut world), world.spawn_batch(vec![Red; 20]));
        world.insert_matching::<()>(BoundTo::held(&Vec::from_iter(all.iter().map(|&target| (target, 0)))));
        despawn(&mut world, &all);
        assert!(world.complete_all().is_ok() && world.is_empty());
        assert_each_died_once(&log, &all);
    }
}

#[test]
fn a_hook_of_an_unlinked_source_still_finds_the_dead_target() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    world.add_observer(Observer::<Chases>::new().on_remove(|hook| {
        let (world, Chases(prey, data)) = (hook.world(), *hook.world().get(hook.entity()).unwrap());
        world.resource::<Log>().unwrap().push(format!("{data}:{prey}:{}", world.contains(prey)));
    }));
    let hare = world.spawn(());
    world.spawn_batch([Chases(hare, 1), Chases(hare, 2)]);
    world.despawn(hare).unwrap();
    assert_eq!(log.take(), format!("1:{hare}:false 2:{hare}:false"));
}

#[test]
fn a_source_that_a_hook_relinks_during_the_cascade_is_spared() {
    let mut world = World::new();
    let [doomed, refuge] = spawn(&mut world);
    let (_, spared) = (world.spawn((TiedTo(doomed, 0), Red)), world.spawn(TiedTo(doomed, 0)));
    world.add_observer(Observer::<Red>::new().on_remove(move |mut hook| {
        hook.queue(move |world| world.insert(spared, TiedTo(refuge, 0)).unwrap());
    }));
    world.despawn(doomed).unwrap();
    assert_eq!((world.len(), sources::<TiedTo>(&world, refuge)), (2, vec![spared]));
}

#[test]
fn a_hook_may_change_a_list_that_still_names_the_dead_target() {
    let ways: [fn(&mut World, [Entity; 3]); 3] = [
        |world, [cat, dead, new]| {
            world.link(cat, new, Likes(0)).and(world.unlink::<Likes>(cat, dead)).map(drop).unwrap()
        },
        |world, [cat, _, new]| world.link(cat, new, Likes(0)).unwrap(),
        |world, [cat, _, new]| world.insert(cat, Likes::held(&[(new, 0)])).unwrap(),
    ];
    for change in ways {
        let mut world = World::with_threads(1);
        let [first, cat, dead, new] = spawn(&mut world);
        world.link(first, dead, Likes(0)).and(world.link(cat, dead, Likes(0))).unwrap();
        world.add_observer(Observer::<Links<Likes>>::new().on_remove(move |mut hook| {
            if hook.entity() == first {
                hook.queue(move |world| change(world, [cat, dead, new]));
            }
        }));
        world.despawn(dead).unwrap();
        assert_eq!((targets::<Likes>(&world, cat), sources::<Likes>(&world, new)), (vec![new], vec![cat]));
    }
}

#[test]
fn a_hook_that_panics_does_not_stop_the_cascade() {
    let mut world = World::with_threads(1);
    world.add_observer(Observer::<Red>::new().on_remove(|_| panic!("no")));
    let top = world.spawn(());
    let middle = world.spawn((TiedTo(top, 0), Red));
    let bottom = world.spawn(Needs::held(&[(middle, 0)]));
    let watcher = world.spawn(Chases(bottom, 0));
    assert!(world.despawn(top).is_err());
    assert!(living(&world) == [watcher] && !world.has::<Chases>(watcher));
}

#[test]
fn what_a_hook_links_during_clear_goes_too() {
    let mut world = World::new();
    let [post] = spawn(&mut world);
    world.insert(post, Grave).unwrap();
    world.spawn(Red);
    world.add_observer(Observer::<Red>::new().on_remove(|mut hook| {
        hook.queue(|world| {
            let new = world.spawn(Grave);
            world.spawn((Grave, Chases(new, 0), Likes::held(&[(new, 0)])));
        });
    }));
    world.clear();
    assert_eq!((living(&world), world.query::<&Links<Likes>>().count()), (vec![], 0));
    assert!(world.query::<Entity>().iter().all(|remains| sources::<Chases>(&world, remains).is_empty()));
}
