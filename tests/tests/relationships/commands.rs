//! Links by command: placeholders, races with a despawn, and commands that wait.

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::relationship::{Link, Links, LinksMut};
use ecs_tests::{assert_error, each_world, play};

use crate::kinds::{Chases, Kind, Likes, Policy, Red, TiedTo, for_each_kind, types};
use crate::{FORMATS, living, skipped, sources, spawn, targets};

#[system]
fn kill(#[arg] victim: Entity, mut commands: Commands) {
    commands.despawn(victim);
}

#[system]
fn tie<K: Kind>(#[arg] source: Entity, #[arg] target: Entity, mut commands: Commands) {
    K::record_link(&mut commands, source, (target, 0));
}

#[test]
fn a_link_and_a_despawn_in_one_frame_give_the_same_in_either_order() {
    fn check<K: Kind>() {
        for (had_link, kills_source) in [(false, false), (true, false), (true, true)] {
            let outcome = |kills_first: bool| {
                let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
                let [source, target, old] = spawn(&mut world);
                assert!(!had_link || K::link(&mut world, source, (old, 0)).is_ok());
                let (kill, tie) = (kill(if kills_source { source } else { target }), tie::<K>(source, target));
                if kills_first { schedule.add((kill, tie)) } else { schedule.add((tie, kill)) }
                    .run(&mut world)
                    .unwrap();
                let is_counted = kills_first && (kills_source || K::RULES.policy == Policy::Unlink);
                assert_eq!(skipped(&world), u64::from(is_counted), "{:?}", K::RULES);
                assert!(world.skipped_commands().all(|(system, _)| system.contains("tie")));
                (living(&world), targets::<K>(&world, source), sources::<K>(&world, old))
            };
            assert_eq!(outcome(true), outcome(false), "{:?}", K::RULES);
        }
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn a_spawn_or_a_copy_for_a_target_that_has_just_died_follows_the_policy() {
    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let [target, prefab] = spawn(&mut world);
        let record = move |commands: &mut Commands| {
            commands.despawn(target);
            commands.spawn((Red, K::held(&[(target, 0)])));
            commands.instantiate_with(prefab, (Red, K::held(&[(target, 0)])));
        };
        play(&mut world, record).unwrap();
        let left = if K::RULES.policy == Policy::Unlink { 2 } else { 0 };
        assert_eq!((world.query::<&Red>().count(), skipped(&world)), (left, left as u64), "{:?}", K::RULES);
        assert!(world.query::<&K::Held>().is_empty());
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn a_command_for_a_target_that_died_long_ago_is_an_error() {
    fn check<K: Kind>() {
        let mut world = World::with_threads(1);
        let [source, target] = spawn(&mut world);
        world.despawn(target).unwrap();
        let words = [&source.to_string(), &target.to_string(), K::RULES.name];
        assert_error(world.run_system(tie::<K>(source, target)), ErrorKind::DeadEntity, &words);
        assert_eq!((living(&world), skipped(&world)), (vec![source], 0));
    }
    for_each_kind!(check).iter().for_each(|check| check());
}

#[test]
fn links_to_copies_whose_prefab_has_just_died_are_dropped() {
    let mut world = World::new();
    let [prefab, cat, ann] = spawn(&mut world);
    let record = move |commands: &mut Commands| {
        commands.despawn(prefab);
        let [first, second] = [(); 2].map(|()| commands.instantiate(prefab).placeholder());
        commands.insert(cat, (Chases(first, 0), Likes::held(&[(first, 0), (ann, 0), (second, 0)])));
        commands.link(cat, second, Likes(0));
        commands.unlink::<Likes>(cat, first);
    };
    play(&mut world, record).unwrap();
    assert_eq!((targets::<Likes>(&world, cat), targets::<Chases>(&world, cat)), (vec![ann], vec![]));
}

#[test]
fn placeholders_become_ids_in_the_source_the_target_and_the_data() {
    #[derive(Link)]
    struct Owes {
        witness: Entity,
    }

    let mut world = World::new();
    let record = |commands: &mut Commands| {
        let [ann, bob, cy] = [(); 3].map(|()| commands.spawn(()).placeholder());
        commands.link(ann, cy, Owes { witness: bob });
        commands.link(ann, bob, Owes { witness: cy });
        commands.unlink::<Owes>(ann, cy);
    };
    play(&mut world, record).unwrap();
    let [ann, bob, cy] = living(&world)[..] else { panic!("three were spawned") };
    assert!(world.get::<Links<Owes>>(ann).unwrap().iter().map(|(to, owes)| (to, owes.witness)).eq([(bob, cy)]));
    assert_eq!((sources::<Owes>(&world, bob), sources::<Owes>(&world, cy)), (vec![ann], vec![]));
}

#[test]
fn links_from_a_parallel_loop_come_in_the_order_of_the_rows() {
    #[system(for_each, filter = With<Red>)]
    fn adore(fan: Entity, #[arg] star: Entity, mut commands: Commands) {
        let gift = commands.spawn(Chases(star, 0));
        commands.link(fan, star, Likes(0));
        commands.link(star, gift, Likes(1));
    }

    let checksums = each_world().map(|mut world| {
        let (star, fans) = (world.spawn(()), world.spawn_batch(vec![Red; 700]));
        world.run_system(adore(star)).unwrap();
        assert!(
            sources::<Likes>(&world, star) == fans && targets::<Likes>(&world, star) == sources::<Chases>(&world, star)
        );
        world.checksum().unwrap()
    });
    assert!(Vec::from_iter(checksums).windows(2).all(|pair| pair[0] == pair[1]));
}

#[system]
fn like_later(#[arg] source: Entity, #[arg] target: Entity, #[arg] data: u8, mut commands: Commands<BeginSimulation>) {
    commands.link(source, target, Likes(data));
}

fn world_with_a_waiting_link(target: usize, data: u8) -> (World, [Entity; 3]) {
    let mut world = World::with_threads(1);
    let all = spawn(&mut world);
    Schedule::new().add(like_later(all[0], all[target], data)).run(&mut world).unwrap();
    (world, all)
}

#[test]
fn a_waiting_link_is_in_snapshots_and_checksums() {
    let (mut world, [cat, ann, _]) = world_with_a_waiting_link(1, 5);
    let checksum = world.checksum().unwrap();
    for (target, data) in [(2, 5), (1, 6)] {
        assert_ne!(world_with_a_waiting_link(target, data).0.checksum().unwrap(), checksum);
    }
    let snapshot = world.snapshot(()).unwrap();
    world.despawn(ann).and(Schedule::new().run(&mut world)).unwrap();
    assert_eq!((targets::<Likes>(&world, cat), skipped(&world)), (vec![], 1));
    world.restore((), &snapshot).and(Schedule::new().run(&mut world)).unwrap();
    assert_eq!(world.get(cat), Some(&Likes::held(&[(ann, 5)])));
}

#[test]
fn a_waiting_link_cannot_be_saved_and_the_error_names_its_system() {
    let error = world_with_a_waiting_link(1, 5).0.save((), &types(), FORMATS[0]).unwrap_err();
    assert!(error.to_string().contains("like_later"), "{error}");
}

#[test]
fn a_waiting_insertion_of_links_is_saved_with_its_placeholders_and_its_dying_target() {
    #[system]
    fn adopt(#[arg] cat: Entity, #[arg] doomed: Entity, mut commands: Commands<BeginSimulation>) {
        let [ann, bob] = [(); 2].map(|()| commands.spawn(Red).placeholder());
        commands.insert(cat, (Chases(bob, 1), Likes::held(&[(bob, 2), (doomed, 3), (ann, 4)])));
    }

    for format in FORMATS {
        let (mut world, mut loaded) = (World::with_threads(1), World::with_threads(1));
        let [cat, doomed] = spawn(&mut world);
        Schedule::new().add((adopt(cat, doomed), kill(doomed))).run(&mut world).unwrap();
        loaded.load((), &types(), &world.save((), &types(), format).unwrap()).unwrap();
        for world in [&mut world, &mut loaded] {
            Schedule::new().run(world).unwrap();
            let red = Vec::from_iter(world.query_filtered::<Entity, With<Red>>().iter());
            assert_eq!((world.get(cat), skipped(world)), (Some(&Likes::held(&[(red[1], 2), (red[0], 4)])), 1));
            assert_eq!(sources::<Chases>(world, red[1]), [cat]);
        }
        assert_eq!(world.checksum().unwrap(), loaded.checksum().unwrap());
    }
}

#[test]
fn a_placeholder_is_replaced_in_the_data_of_a_link_and_in_a_link_that_plays_later() {
    #[derive(Link)]
    struct Owes(Option<Entity>);

    #[system(for_each)]
    fn call_witness(debtor: Entity, mut debts: LinksMut<Owes>, mut now: Commands, mut later: Commands<EndSimulation>) {
        let witness = now.spawn(Red).placeholder();
        debts.iter_mut().for_each(|(_, owes)| owes.0 = Some(witness));
        later.link(witness, debtor, Likes(0));
        later.link(debtor, witness, Likes(0));
    }

    let mut world = World::new();
    let [ann, bob] = spawn(&mut world);
    world.link(ann, bob, Owes(None)).and(Schedule::new().add((call_witness, flush)).run(&mut world)).unwrap();
    let witness = world.query_filtered::<Entity, With<Red>>().single().unwrap();
    assert_eq!(world.get::<Links<Owes>>(ann).unwrap().get(bob).unwrap().0, Some(witness));
    assert_eq!((sources::<Likes>(&world, ann), targets::<Likes>(&world, ann)), (vec![witness], vec![witness]));
}

#[test]
fn a_link_that_one_system_drops_directly_is_not_counted_against_another() {
    #[system]
    fn meddle(#[arg] source: Entity, #[arg] target: Entity, world: &mut World) -> ecs_core::Result {
        world.despawn(target).and(world.link(source, target, Likes(0)))
    }

    let mut world = World::new();
    let [cat, ann, bob] = spawn(&mut world);
    Schedule::new().add((meddle(cat, ann), tie::<Likes>(cat, bob))).run(&mut world).unwrap();
    assert!(
        targets::<Likes>(&world, cat) == [bob] && world.skipped_commands().all(|(system, _)| !system.contains("tie"))
    );
}

#[test]
fn two_systems_may_drop_one_link_and_despawn_both_ends_of_a_cascade() {
    #[system]
    fn part(#[arg] source: Entity, #[arg] target: Entity, mut commands: Commands) {
        commands.unlink::<Likes>(source, target);
        commands.remove::<Chases>(source);
    }

    let mut world = World::new();
    let [ann] = spawn(&mut world);
    let (cat, hat) = (world.spawn((Likes::held(&[(ann, 0)]), Chases(ann, 0))), world.spawn(TiedTo(ann, 0)));
    let systems = (
        part(cat, ann),
        kill(ann),
        part(cat, ann).named("again"),
        kill(hat).named("hat"),
        part(hat, cat).named("late"),
    );
    Schedule::new().add(systems).run(&mut world).unwrap();
    assert_eq!((living(&world), Vec::from_iter(world.skipped_commands())), (vec![cat], vec![("hat", 1), ("late", 2)]));
}
