//! What `Propagate` computes, what it skips, and on which threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ecs_core::ErrorKind;
use ecs_core::hierarchy::Propagate;
use ecs_core::prelude::*;
use ecs_tests::Rendezvous;

use crate::{DEEP, chain, forced};

#[derive(Component, Clone)]
struct Step(usize);

#[derive(Component, Clone, Debug, PartialEq)]
struct Sum(usize);

#[derive(Component)]
#[component(enableable)]
#[write_group(Sum)]
struct Pinned;

#[derive(Resource, Default)]
struct Calls(AtomicUsize);

const NODE: (Step, Sum) = (Step(1), Sum(0));

fn add(parent: Option<&Sum>, step: &Step) -> Sum {
    Sum(parent.map_or(0, |parent| parent.0) + step.0)
}

#[system]
fn sum(mut walk: Propagate<&Step, Sum>, calls: Res<Calls>) {
    walk.run_changed(|parent, step| {
        calls.0.fetch_add(1, Relaxed);
        add(parent, step)
    });
}

/// Runs a frame, and says how many values it computed.
fn summing() -> impl FnMut(&mut World) -> usize {
    let mut schedule = Schedule::new();
    schedule.add(sum);
    move |world| {
        world.insert_resource(Calls::default());
        schedule.run(world).unwrap();
        world.resource::<Calls>().unwrap().0.load(Relaxed)
    }
}

fn sums(world: &World, entities: &[Entity]) -> Vec<usize> {
    entities.iter().filter_map(|&entity| Some(world.get::<Sum>(entity)?.0)).collect()
}

fn binary_tree(world: &mut World, count: usize) -> Vec<Entity> {
    let nodes = world.spawn_batch(vec![NODE; count]);
    (1..count).for_each(|node| world.set_parent(nodes[node], nodes[(node - 1) / 2]).unwrap());
    nodes
}

#[test]
fn unchanged_subtrees_are_skipped() {
    let (mut world, mut frame) = (World::new(), summing());
    let nodes = binary_tree(&mut world, 2000);
    let lone = world.spawn(NODE);
    assert_eq!((frame(&mut world), frame(&mut world)), (2001, 0));

    world.get_mut::<Step>(nodes[1999]).unwrap().0 = 100;
    assert!((1..=128).contains(&frame(&mut world)));
    assert_eq!(sums(&world, &[nodes[1998], nodes[1999], lone]), [11, 110, 1]);

    world.despawn(lone).unwrap();
    assert_eq!(frame(&mut world), 0);
}

#[test]
fn only_what_the_walk_wrote_counts_as_changed() {
    let (mut world, mut frame) = (World::new(), summing());
    let nodes = binary_tree(&mut world, 2000);
    frame(&mut world);
    let before = world.mark_version();
    world.get_mut::<Step>(nodes[1999]).unwrap().0 = 2;
    frame(&mut world);
    let changed = world.query_filtered::<Entity, ChunkChanged<Sum>>().changed_since(before);
    assert!(changed.contains(nodes[1999]) && changed.count() <= 128);
}

#[test]
fn run_all_skips_nothing() {
    #[system]
    fn stamp(mut walk: Propagate<(), Sum>, time: Time) {
        walk.run_all(|_, ()| Sum(time.tick() as usize));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let nodes = chain(&mut world, 2, Sum(0));
    schedule.add(stamp);
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(sums(&world, &nodes), [world.time().tick() as usize; 2]);
}

#[test]
fn enableable_override_works_at_any_depth_and_children_follow_it() {
    for depth in 0..4 {
        let (mut world, mut frame) = (World::new(), summing());
        let nodes = chain(&mut world, 5, NODE);
        world.insert(nodes[depth], (Pinned, Sum(50))).unwrap();
        frame(&mut world);
        assert_eq!(sums(&world, &nodes[depth..][..2]), [50, 51]);

        world.get_mut::<Sum>(nodes[depth]).unwrap().0 = 70;
        frame(&mut world);
        assert_eq!(sums(&world, &nodes[depth..][..2]), [70, 71]);

        world.set_enabled::<Pinned>(nodes[depth], false).unwrap();
        frame(&mut world);
        assert_eq!(sums(&world, &nodes), [1, 2, 3, 4, 5]);
    }
}

#[test]
fn member_that_also_targets_an_input_takes_over() {
    #[derive(Component)]
    #[write_group(Step, Sum)]
    struct Physics;

    let mut world = World::new();
    let body = world.spawn((Step(1), Sum(50), Physics));
    summing()(&mut world);
    assert_eq!(sums(&world, &[body]), [50]);
}

#[test]
fn member_that_the_data_names_is_walked() {
    #[derive(Component, Clone)]
    #[write_group(Sum)]
    struct Leap;

    #[system]
    fn leap(mut walk: Propagate<(&Leap, &Step), Sum>) {
        walk.run(|parent, (_, step)| add(parent, &Step(10 * step.0)));
    }

    let mut world = World::new();
    let nodes = chain(&mut world, 3, NODE);
    world.insert_linked(nodes[1], Leap).unwrap();
    world.insert_resource(Calls::default());
    Schedule::new().add((sum, leap)).run(&mut world).unwrap();
    assert_eq!(sums(&world, &nodes), [1, 11, 21]);
}

#[test]
fn disabled_entity_is_not_written_but_its_children_follow_what_it_would_be() {
    let (mut world, mut frame) = (World::new(), summing());
    let nodes = chain(&mut world, 3, NODE);
    frame(&mut world);
    world.insert(nodes[1], Disabled).unwrap();
    world.get_mut::<Step>(nodes[0]).unwrap().0 = 10;
    frame(&mut world);
    assert_eq!(sums(&world, &nodes), [10, 2, 12]);
    world.remove::<Disabled>(nodes[1]).unwrap();
    frame(&mut world);
    assert_eq!(sums(&world, &nodes), [10, 11, 12]);
}

#[test]
fn ancestor_without_the_output_counts_for_as_long_as_it_has_the_input() {
    let (mut world, mut frame) = (World::new(), summing());
    let nodes = chain(&mut world, 3, NODE);
    frame(&mut world);
    world.remove::<Sum>(nodes[1]).unwrap();
    frame(&mut world);
    assert_eq!(sums(&world, &nodes), [1, 3]);
    world.get_mut::<Step>(nodes[2]).unwrap().0 = 5;
    frame(&mut world);
    assert_eq!(sums(&world, &nodes), [1, 7]);
    world.remove::<Step>(nodes[1]).unwrap();
    frame(&mut world);
    assert_eq!(sums(&world, &nodes), [1, 6]);
}

#[test]
fn deep_chain_of_pivots_is_computed_once() {
    let (mut world, mut frame) = (forced(4), summing());
    let pivots = chain(&mut world, DEEP, Step(1));
    let leaves = world.spawn_batch(pivots.iter().map(|&pivot| (NODE, Parent(pivot))));
    assert_eq!(frame(&mut world), 2 * DEEP);
    assert!(sums(&world, &leaves).into_iter().eq(2..DEEP + 2));
}

#[test]
fn walk_follows_what_its_closure_captures() {
    #[derive(Resource)]
    struct Zoom(usize);
    #[system]
    fn zoom(mut walk: Propagate<&Step, Sum>, zoom: Res<Zoom>) {
        walk.run(|_, step| Sum(step.0 * zoom.0));
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let bar = world.spawn((Step(3), Sum(0)));
    schedule.add(zoom);
    for factor in [1, 2] {
        world.insert_resource(Zoom(factor));
        schedule.run(&mut world).unwrap();
        assert_eq!(sums(&world, &[bar]), [3 * factor]);
    }
}

#[test]
fn closure_that_captures_nothing_skips_what_has_not_changed() {
    #[system]
    fn plain(mut walk: Propagate<&Step, Sum>) {
        walk.run(add);
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn(NODE);
    schedule.add(plain).run(&mut world).unwrap();
    let before = world.mark_version();
    schedule.run(&mut world).unwrap();
    assert!(world.query_filtered::<(), ChunkChanged<Sum>>().changed_since(before).is_empty());
}

#[test]
fn deep_chain_is_walked() {
    let mut world = forced(4);
    let nodes = chain(&mut world, DEEP, NODE);
    summing()(&mut world);
    assert!(sums(&world, &nodes).into_iter().eq(1..=DEEP));
}

#[test]
fn one_tree_uses_every_thread() {
    #[system]
    fn meet_at_leaves(mut walk: Propagate<&Step, Sum>, rendezvous: Res<Rendezvous>) {
        walk.run(|parent, step| {
            if step.0 == 2 {
                rendezvous.meet();
            }
            add(parent, step)
        });
    }

    let (mut world, rendezvous) = (forced(4), Rendezvous::new(4));
    let root = world.spawn(NODE);
    // The first block of the plan has the root, and so runs alone.
    world.spawn_batch((0..1_000).map(|leaf| (Step(if leaf < 200 { 1 } else { 2 }), Sum(0), Parent(root))));
    world.insert_resource(rendezvous.clone());
    world.run_system(meet_at_leaves).unwrap();
    assert_eq!(rendezvous.threads(), 4);
}

#[test]
fn walk_that_panicked_is_done_again() {
    #[system]
    fn fail_once(mut walk: Propagate<&Step, Sum>, calls: Res<Calls>) {
        walk.run(|parent, step| {
            assert_ne!(calls.0.fetch_add(1, Relaxed), 200);
            add(parent, step)
        });
    }

    let (mut world, mut schedule) = (forced(4), Schedule::new());
    let nodes = binary_tree(&mut world, 511);
    world.insert_resource(Calls::default());
    assert_eq!(schedule.add(fail_once).run(&mut world).unwrap_err().kind(), ErrorKind::Panic);
    schedule.run(&mut world).unwrap();
    assert_eq!(sums(&world, &nodes[255..]), [9; 256]);
}

#[test]
fn one_schedule_serves_two_worlds_of_the_same_size() {
    let (mut first, mut second, mut frame) = (World::new(), World::new(), summing());
    let (nodes, _) = (chain(&mut first, 3, NODE), binary_tree(&mut second, 3));
    frame(&mut first);
    frame(&mut second);
    assert_eq!((sums(&first, &nodes), sums(&second, &nodes)), (vec![1, 2, 3], vec![1, 2, 2]));
}

#[test]
fn second_way_to_the_output_is_a_conflict() {
    #[system]
    fn as_input(_: Propagate<&Sum, Sum>) {}

    #[system]
    fn as_query(_: Propagate<&Step, Sum>, _: Query<&Sum>) {}

    for system in [as_input(), as_query()] {
        assert_eq!(World::new().run_system(system).unwrap_err().kind(), ErrorKind::Conflict);
    }
}

#[test]
fn walk_waits_for_whoever_switches_an_override() {
    #[system]
    fn switch(_: Query<EnabledMut<Pinned>>) {}

    let mut world = World::new();
    world.spawn((NODE, Pinned));
    assert!(Schedule::new().add((switch, sum)).graph(&mut world).unwrap().waits_for(sum, switch));
}

#[test]
fn restoring_another_timeline_of_the_same_size_brings_its_links() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let nodes = binary_tree(&mut world, 3);
    world.insert_resource(Calls::default());
    world.leave_out_resource::<Calls>();
    schedule.add(sum).run(&mut world).unwrap();
    let start = world.snapshot(&mut schedule).unwrap();
    let timelines = [(1, 2), (2, 1)].map(|(child, parent)| {
        world.restore(&mut schedule, &start).unwrap();
        world.set_parent(nodes[child], nodes[parent]).unwrap();
        schedule.run(&mut world).unwrap();
        world.snapshot(&mut schedule).unwrap()
    });

    for (timeline, expected) in timelines.iter().zip([[10, 12, 11], [10, 11, 12]]) {
        world.restore(&mut schedule, timeline).unwrap();
        world.get_mut::<Step>(nodes[0]).unwrap().0 = 10;
        schedule.run(&mut world).unwrap();
        assert_eq!(sums(&world, &nodes), expected);
    }
}

#[test]
fn walk_catches_up_with_the_runs_that_did_not_call_it_also_after_a_restore_or_a_load() -> ecs_core::Result {
    use ecs_core::save::{Format, SaveTypes};
    use serde::{Deserialize, Serialize};

    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Margin(i32);
    #[derive(Component, Clone, Serialize, Deserialize)]
    struct Left(i32);

    #[system]
    fn lay_out(time: Time, mut walk: Propagate<&Margin, Left>) {
        if time.frame() > 2 {
            walk.run(|parent, margin| Left(parent.map_or(0, |parent| parent.0) + margin.0));
        }
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let window = world.spawn((Margin(10), Left(0)));
    let button = world.spawn((Margin(1), Left(0), Parent(window)));
    schedule.add(lay_out).run(&mut world)?;
    schedule.run(&mut world)?;
    let types = SaveTypes::new().component::<Margin>("margin").component::<Left>("left");
    let (snapshot, save) = (world.snapshot(&mut schedule)?, world.save(&mut schedule, &types, Format::Binary)?);
    for way in 0..3 {
        match way {
            1 => world.restore(&mut schedule, &snapshot)?,
            2 => world.load(&mut schedule, &types, &save)?,
            _ => {}
        }
        schedule.run(&mut world)?;
        assert_eq!(world.get::<Left>(button).unwrap().0, 11);

        // From then on it skips again.
        let walked = world.mark_version();
        schedule.run(&mut world)?;
        assert_eq!(world.query_filtered::<(), ChunkChanged<Left>>().changed_since(walked).count(), 0);
    }
    Ok(())
}

#[test]
fn walk_with_another_closure_skips_nothing() {
    #[derive(Component)]
    struct Margin(i32);
    #[derive(Component)]
    struct Left(i32);

    #[system]
    fn lay_out(time: Time, mut walk: Propagate<&Margin, Left>) {
        if time.frame() < 4 {
            walk.run(|parent, margin| Left(parent.map_or(0, |parent| parent.0) + margin.0));
        } else {
            walk.run(|parent, margin| Left(parent.map_or(0, |parent| parent.0) - margin.0));
        }
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let window = world.spawn((Margin(10), Left(0)));
    let button = world.spawn((Margin(1), Left(0), Parent(window)));
    schedule.add(lay_out);
    (0..4).for_each(|_| schedule.run(&mut world).unwrap());
    assert_eq!(world.get::<Left>(button).unwrap().0, -11);
}
