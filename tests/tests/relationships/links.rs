//! Linking and unlinking directly, and what is refused.

use ecs_core::prelude::*;
use ecs_core::relationship::{Link, Links};
use ecs_core::{ErrorKind, Observer};
use ecs_tests::{Log, assert_error, panic_message};

use crate::kinds::{After, Chases, Grave, Kind, Likes, Red, for_each_kind};
use crate::{MANY, assert_refused, sources, spawn, targets};

#[test]
fn a_dead_target_is_refused_and_the_old_link_stays() {
    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let ([linked, loose, old, dead], remains) = (spawn(&mut world), world.spawn(Grave));
        K::link(&mut world, linked, (old, 0)).and(world.despawn_batch([dead, remains])).unwrap();
        for (source, target) in [linked, loose].into_iter().flat_map(|source| [(source, dead), (source, remains)]) {
            let (kind, named) = (ErrorKind::DeadEntity, [source, target]);
            assert_refused(&mut world, kind, &named, |world| K::link(world, source, (target, 0)));
            assert_refused(&mut world, kind, &named, |world| world.insert(source, (Red, K::held(&[(target, 0)]))));
            assert_refused(&mut world, kind, &[target], |world| K::link(world, target, (source, 0)));
        }
        assert_eq!(sources::<K>(&world, old), [linked]);
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn only_an_acyclic_kind_refuses_a_cycle() {
    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let [a, b, c] = spawn(&mut world);
        K::link(&mut world, b, (a, 0)).and(K::link(&mut world, c, (b, 0))).and(world.insert(b, Disabled)).unwrap();
        if K::RULES.is_acyclic {
            for target in [a, b, c] {
                let (kind, named) = (ErrorKind::ParentCycle, [a, target]);
                assert_refused(&mut world, kind, &named, |world| K::link(world, a, (target, 0)));
                assert_refused(&mut world, kind, &named, |world| world.insert(a, (Red, K::held(&[(target, 0)]))));
            }
            assert_error(K::link(&mut world, b, (c, 0)), ErrorKind::ParentCycle, &[K::RULES.name]);
        } else {
            K::link(&mut world, a, (c, 0)).unwrap();
            assert!(
                world.relations::<K>().ancestors(a).eq([c, b]) && world.relations::<K>().depth_first(a).eq([a, b, c])
            );
        }
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn one_bad_link_in_a_bundle_refuses_the_others() {
    let mut world = World::new();
    let [source, good, dead] = spawn(&mut world);
    world.despawn(dead).unwrap();
    let bundle = || (Chases(good, 0), Likes::held(&[(good, 0), (dead, 0)]));
    assert_refused(&mut world, ErrorKind::DeadEntity, &[source, dead], |world| world.insert(source, bundle()));
}

#[test]
fn a_spawn_that_links_to_its_own_future_id_is_a_cycle() {
    fn check<K: Kind>() {
        let (mut world, own) = (World::with_threads(1), World::with_threads(1).spawn(()));
        assert_eq!(world.spawn(K::held(&[(own, 0)])), own);
        assert_eq!(world.complete_all().is_err(), K::RULES.is_acyclic);
        assert_eq!(sources::<K>(&world, own).len(), usize::from(!K::RULES.is_acyclic));
        assert_eq!(sources::<K>(&world, own), targets::<K>(&world, own));
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn a_diamond_is_no_cycle_and_each_corner_is_visited_once() {
    let mut world = World::new();
    // There are 2^40 ways from top to bottom.
    let layers = [(); 41].map(|()| spawn::<2>(&mut world));
    for pair in layers.windows(2) {
        world.insert_batch(pair[1].map(|source| (source, After::held(&pair[0].map(|target| (target, 0)))))).unwrap();
    }
    let (top, bottom) = (layers[0][0], layers[40][0]);
    assert_eq!(world.relations::<After>().depth_first(top).count(), 81);
    assert_eq!(world.relations::<After>().ancestors(bottom).count(), 80);
    assert_refused(&mut world, ErrorKind::ParentCycle, &[top, bottom], |world| world.link(top, bottom, After(0)));
}

#[test]
fn linking_again_keeps_the_place_and_unlinking_returns_the_data() {
    let mut world = World::new();
    let [cat, dog, ann, bob] = spawn(&mut world);
    for (source, target, data) in [(cat, ann, 1), (cat, bob, 2), (dog, ann, 3), (cat, ann, 4)] {
        world.link(source, target, Likes(data)).unwrap();
    }
    assert_eq!((targets::<Likes>(&world, cat), sources::<Likes>(&world, ann)), (vec![ann, bob], vec![cat, dog]));
    let unlinked = [ann, ann, dog, bob].map(|target| world.unlink::<Likes>(cat, target).unwrap());
    assert_eq!(unlinked, [Some(Likes(4)), None, None, Some(Likes(2))]);
    assert!(!world.has::<Links<Likes>>(cat));
}

#[test]
fn an_empty_list_of_links_drops_the_old_ones_and_takes_new_ones() {
    let mut world = World::new();
    let [cat, ann, bob] = spawn(&mut world);
    world.link(cat, ann, Likes(0)).and(world.insert(cat, Likes::held(&[]))).unwrap();
    assert_eq!((sources::<Likes>(&world, ann), targets::<Likes>(&world, cat)), (vec![], vec![]));
    world.link(cat, bob, Likes(0)).unwrap();
    assert_eq!(sources::<Likes>(&world, bob), [cat]);
}

#[test]
fn no_kind_makes_a_table_for_each_target_or_moves_a_target() {
    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let (targets, sources) = (world.spawn_batch(vec![Red; 200]), world.spawn_batch(vec![(); 200]));
        K::link(&mut world, sources[0], (targets[0], 0)).unwrap();
        let tables = world.tables().len();
        sources
            .iter()
            .zip(&targets)
            .rev()
            .for_each(|(&source, &target)| K::link(&mut world, source, (target, 0)).unwrap());
        assert_eq!(world.tables().len(), tables);
        assert!(world.query_filtered::<Entity, With<Red>>().iter().eq(targets));
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn a_hub_keeps_its_order_while_links_come_and_go_at_both_ends() {
    let mut world = World::with_threads(1);
    let (hub, spokes) = (world.spawn(()), world.spawn_batch(vec![(); MANY]));
    for &spoke in &spokes {
        world.link(hub, spoke, After(0)).and(world.insert(spoke, Chases(hub, 0))).unwrap();
    }
    for three in spokes.chunks_exact(3) {
        world
            .unlink::<After>(hub, three[0])
            .and(world.remove::<Chases>(three[0]))
            .and(world.despawn(three[1]))
            .unwrap();
    }
    let left = Vec::from_iter(spokes.chunks(3).map(|three| three[three.len() - 1]));
    assert!(targets::<After>(&world, hub) == left && sources::<Chases>(&world, hub) == left);
}

#[test]
fn an_observer_hears_of_each_change_to_a_list_of_links() {
    let mut world = World::new();
    let log = Log::of(&mut world);
    let note = |what: &'static str| {
        move |hook: Hook| {
            let count = hook.world().get::<Links<Likes>>(hook.entity()).unwrap().len();
            hook.world().resource::<Log>().unwrap().push(format!("{what}{count}"));
        }
    };
    world.add_observer(Observer::<Links<Likes>>::new().on_add(note("+")).on_remove(note("-")));
    let [cat, ann, bob, cy] = spawn(&mut world);
    [ann, bob, cy].into_iter().for_each(|target| world.link(cat, target, Likes(0)).unwrap());
    assert_eq!(log.take(), "+1 -1 +2 -2 +3");
    world.unlink::<Likes>(cat, ann).and(world.despawn_batch([bob, cy])).unwrap();
    assert_eq!(log.take(), "-3 +2 -2 +1 -1");
}

#[test]
fn checksum_and_diff_see_targets_data_and_both_orders() {
    let build = |links: &[(usize, usize, u8)]| {
        let mut world = World::with_threads(1);
        let all = ["a", "b", "c", "d"].map(|name| world.spawn(ecs_core::Name::new(name)));
        links.iter().for_each(|&(source, target, data)| world.link(all[source], all[target], Likes(data)).unwrap());
        world
    };
    let ours = build(&[(0, 2, 0), (0, 3, 0), (1, 2, 0)]);
    let same = build(&[(0, 2, 0), (1, 2, 0), (0, 3, 0)]);
    assert!(ours.diff(&same).unwrap().is_none() && ours.checksum().unwrap() == same.checksum().unwrap());
    for (links, name) in [
        ([(0, 2, 9), (0, 3, 0), (1, 2, 0)], "\"a\""),
        ([(0, 3, 0), (0, 2, 0), (1, 2, 0)], "\"a\""),
        ([(1, 2, 0), (0, 2, 0), (0, 3, 0)], "\"c\""),
        ([(0, 2, 0), (0, 1, 0), (1, 2, 0)], "entity"),
    ] {
        let theirs = build(&links);
        let text = ours.diff(&theirs).unwrap().unwrap().to_string();
        assert!(text.contains("Likes") && text.contains(name), "{text}");
        assert_ne!(ours.checksum().unwrap(), theirs.checksum().unwrap());
    }
}

#[test]
fn a_generic_relationship_with_hooks_and_a_requirement_works_as_any_component() {
    #[derive(Component, Default)]
    struct Tame;

    #[derive(Component)]
    #[component(on_add = greet)]
    #[relationship]
    #[require(Tame)]
    struct Obeys<const RANK: u8> {
        #[target]
        master: Entity,
    }

    fn greet(hook: Hook) {
        let world = hook.world();
        let ranks = [targets::<Obeys<1>>(world, hook.entity()), targets::<Obeys<2>>(world, hook.entity())];
        let pack = ranks[0].iter().flat_map(|&master| sources::<Obeys<1>>(world, master)).count();
        world.resource::<Log>().unwrap().push(format!("{pack}+{}", ranks[1].len()));
    }

    let mut world = World::new();
    let (log, [ann, bob]) = (Log::of(&mut world), spawn(&mut world));
    let dog = world.spawn(Obeys::<1> { master: ann });
    world.insert(dog, Obeys::<2> { master: bob }).and(world.despawn(ann)).unwrap();
    assert_eq!((log.take(), sources::<Obeys<2>>(&world, bob)), ("1+0 1+1".into(), vec![dog]));
    assert!(world.has::<Tame>(dog) && !world.has::<Obeys<1>>(dog));
}

#[test]
fn a_removal_that_lacks_a_part_leaves_the_link_at_both_ends() {
    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let [source, target] = spawn(&mut world);
        K::link(&mut world, source, (target, 0)).unwrap();
        assert_refused(&mut world, ErrorKind::MissingComponent, &[source], |world| {
            world.remove::<(K::Held, Red)>(source)
        });
        assert_eq!(sources::<K>(&world, target), [source]);
        world.remove_batch::<(K::Held, Red)>([source, source]).unwrap();
        assert_eq!(sources::<K>(&world, target), []);
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn data_whose_drop_panics_leaves_both_ends_in_step() {
    #[derive(Link)]
    struct Mined(bool);

    impl Drop for Mined {
        fn drop(&mut self) {
            assert!(!self.0, "bang");
        }
    }

    let ways: [fn(&mut World, [Entity; 3]); 5] = [
        |world, [_, ann, _]| _ = world.despawn(ann),
        |world, [cat, ..]| _ = world.despawn(cat),
        |world, [cat, ann, _]| _ = world.link(cat, ann, Mined(false)),
        |world, [cat, ann, _]| _ = world.unlink::<Mined>(cat, ann),
        |world, [cat, _, bob]| _ = world.insert(cat, Links::from_iter([(bob, Mined(false))])),
    ];
    for change in ways {
        let mut world = World::with_threads(1);
        let all @ [cat, ann, bob] = spawn(&mut world);
        world.link(cat, ann, Mined(true)).and(world.link(cat, bob, Mined(false))).unwrap();
        let dog = world.spawn(Links::from_iter([(ann, Mined(false))]));
        assert_eq!(panic_message(|| change(&mut world, all)), "bang");
        for (source, target) in [(cat, ann), (cat, bob), (dog, ann)] {
            assert_eq!(
                targets::<Mined>(&world, source).contains(&target),
                sources::<Mined>(&world, target).contains(&source)
            );
        }
    }
}

#[test]
fn a_requirement_that_panics_leaves_both_ends_in_step() {
    #[derive(Component)]
    #[require(Red = panic_for_red())]
    struct Cursed;

    fn panic_for_red() -> Red {
        panic!("bang")
    }

    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let [source, old, new] = spawn(&mut world);
        K::link(&mut world, source, (old, 0)).unwrap();
        assert_eq!(panic_message(|| world.insert(source, (K::held(&[(new, 0)]), Cursed))), "bang");
        assert_eq!(panic_message(|| world.spawn((K::held(&[(new, 0)]), Cursed))), "bang");
        assert_eq!((sources::<K>(&world, old), sources::<K>(&world, new)), (vec![source], vec![]));
        assert_eq!(targets::<K>(&world, source), [old]);
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn unlinking_the_last_link_returns_the_error_of_an_observer() {
    #[derive(ecs_core::relationship::Link)]
    struct Knows;

    let mut world = World::new();
    let [ann, bob, cat] = crate::spawn(&mut world);
    [bob, cat].into_iter().try_for_each(|target| world.link(ann, target, Knows)).unwrap();
    let observer = ecs_core::Observer::<ecs_core::relationship::Links<Knows>>::new();
    world.add_observer(observer.on_replace(|_| panic!("replaced")).on_remove(|_| panic!("removed")));
    assert_eq!([bob, cat].map(|target| world.unlink::<Knows>(ann, target).is_err()), [true, true]);
}
