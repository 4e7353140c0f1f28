//! The links stay whole under every kind of change.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ecs_core::ErrorKind;
use ecs_core::prelude::*;

use crate::{DEEP, assert_links_are_whole, assert_names, chain, children, family, play};

#[derive(Component, Clone)]
struct Chosen;

#[derive(Component)]
#[component(cleanup)]
struct Handle;

#[test]
fn siblings_keep_their_order_when_one_leaves() {
    let mut world = World::new();
    let (parent, [a, b, c, d, e]) = family(&mut world);
    world.despawn(a).unwrap();
    world.remove_parent(c).unwrap();
    world.set_parent(b, parent).unwrap();
    world.insert(d, Parent(parent)).unwrap();
    assert_eq!(children(&world, parent), [b, d, e]);
}

#[test]
fn placing_moves_a_child_within_and_between_families() {
    let mut world = World::new();
    let ((parent, [a, b, c]), (other, [x])) = (family(&mut world), family(&mut world));
    world.place_before(c, a).unwrap();
    world.place_after(x, a).unwrap();
    world.place_after(x, a).unwrap();
    world.place_before(b, b).unwrap();
    assert_eq!((children(&world, parent), children(&world, other)), (vec![c, a, x, b], vec![]));
    assert_links_are_whole(&world);
}

#[test]
fn placing_beside_a_root_is_refused() {
    let mut world = World::new();
    let (parent, [child]) = family(&mut world);
    assert_names(&world.place_before(child, parent).unwrap_err(), &[child, parent]);
    assert_eq!(children(&world, parent), [child]);
}

#[test]
fn sorting_children_is_stable() {
    let mut world = World::new();
    let (parent, [a, b, c, d]) = family(&mut world);
    world.insert_batch([(a, Chosen), (c, Chosen)]).unwrap();
    world.sort_children_by_key(parent, |world, child| world.has::<Chosen>(child)).unwrap();
    assert_eq!(children(&world, parent), [b, d, a, c]);
    assert_links_are_whole(&world);
}

#[test]
fn depth_first_stays_within_its_subtree_and_sees_hidden_entities() {
    let mut world = World::new();
    let (root, [a, b]) = family(&mut world);
    let (first, second) = (world.spawn((Parent(a), Disabled)), world.spawn(Parent(a)));
    assert!(world.hierarchy().depth_first(root).eq([root, a, first, second, b]));
    assert!(world.hierarchy().depth_first(a).eq([a, first, second]));
    assert!(world.hierarchy().ancestors(first).eq([a, root]));
}

#[test]
fn for_each_system_can_read_the_hierarchy() {
    #[derive(Component, Clone)]
    struct Depth(usize);

    #[system(for_each)]
    fn measure(entity: Entity, depth: &mut Depth, hierarchy: Hierarchy) {
        depth.0 = hierarchy.ancestors(entity).count();
    }

    let mut world = crate::forced(4);
    let chain = chain(&mut world, 20, Depth(99));
    world.run_system(measure).unwrap();
    assert!(chain.iter().map(|&entity| world.get::<Depth>(entity).unwrap().0).eq(0..20));
}

type Change = fn(&mut World, Entity);

#[test]
fn every_way_of_despawning_takes_the_subtree_and_mends_the_list() {
    let ways: [Change; 5] = [
        |world, victim| world.despawn(victim).unwrap(),
        |world, victim| world.despawn_batch(world.linked_entities(victim)).unwrap(),
        |world, _| _ = world.despawn_matching::<With<Chosen>>(),
        |world, victim| play(world, move |commands| commands.despawn(victim)).unwrap(),
        |world, _| play(world, |commands| commands.despawn_matching::<With<Chosen>>()).unwrap(),
    ];
    for despawn in ways {
        let mut world = World::new();
        let (parent, [a, victim, c]) = family(&mut world);
        world.insert(victim, Chosen).unwrap();
        let child = world.spawn((Parent(victim), Disabled));
        world.spawn((Parent(child), Chosen));
        despawn(&mut world, victim);
        assert_eq!((children(&world, parent), world.len()), (vec![a, c], 3));
        assert_links_are_whole(&world);
    }
}

#[test]
fn every_way_of_removing_a_parent_mends_the_list() {
    let ways: [Change; 6] = [
        |world, child| _ = world.remove::<Parent>(child).unwrap(),
        |world, child| _ = world.remove::<(Chosen, Parent)>(child).unwrap(),
        |world, child| world.remove_batch::<Parent>([child]).unwrap(),
        |world, _| _ = world.remove_matching::<With<Chosen>, Parent>(),
        |world, child| play(world, move |commands| commands.remove_parent(child)).unwrap(),
        |world, _| play(world, |commands| commands.remove_matching::<With<Chosen>, Parent>()).unwrap(),
    ];
    for remove in ways {
        let mut world = World::new();
        let (parent, [a, child, c]) = family(&mut world);
        world.insert(child, Chosen).unwrap();
        remove(&mut world, child);
        assert_eq!((children(&world, parent), world.hierarchy().parent(child)), (vec![a, c], None));
        assert_links_are_whole(&world);
    }
}

#[test]
fn whole_query_can_be_given_a_parent() {
    let mut world = World::new();
    let (parent, chosen) = (world.spawn(()), world.spawn_batch([Chosen, Chosen]));
    world.insert_matching::<With<Chosen>>(Parent(parent));
    assert_eq!(children(&world, parent), chosen);
}

#[test]
fn clear_leaves_only_cleanup_components() {
    let mut world = World::new();
    let (parent, [child]) = family(&mut world);
    world.spawn((Parent(child), Handle, LinkedGroup(vec![parent])));
    world.clear();
    assert_eq!(world.remove_matching::<With<Despawned>, Handle>(), 1);
    assert_eq!((world.len(), world.complete_all().is_ok()), (0, true));
}

#[test]
fn children_can_be_kept() {
    let ways: [Change; 2] = [
        |world, parent| world.despawn_keeping_children(parent).unwrap(),
        |world, parent| play(world, move |commands| commands.despawn_keeping_children(parent)).unwrap(),
    ];
    for despawn in ways {
        let mut world = World::new();
        let (parent, [a, b]) = family(&mut world);
        let grandchild = world.spawn(Parent(a));
        despawn(&mut world, parent);
        assert!(!world.contains(parent) && world.contains(b) && !world.has::<Parent>(a));
        assert_eq!(children(&world, a), [grandchild]);
        assert_links_are_whole(&world);
    }
}

#[test]
fn remains_leave_the_hierarchy_and_cannot_return() {
    let mut world = World::new();
    let (parent, [remains, other]) = family(&mut world);
    world.insert(remains, Handle).unwrap();
    let child = world.spawn(Parent(remains));
    world.despawn(remains).unwrap();
    assert_eq!((children(&world, parent), world.contains(child)), (vec![other], false));
    assert_eq!(world.set_parent(other, remains).unwrap_err().kind(), ErrorKind::DeadEntity);
    assert_eq!(world.insert(remains, Parent(parent)).unwrap_err().kind(), ErrorKind::DeadEntity);
    world.remove::<Handle>(remains).unwrap();
    assert!(!world.contains(remains));
}

#[test]
fn bad_parent_is_refused_by_name_and_changes_nothing() {
    let ways: [fn(&mut World, Entity, Entity) -> ecs_core::Result; 4] = [
        World::set_parent,
        |world, child, parent| world.insert(child, Parent(parent)),
        |world, child, parent| play(world, move |commands| commands.set_parent(child, parent)),
        |world, child, parent| play(world, move |commands| commands.insert(child, Parent(parent))),
    ];
    for set_parent in ways {
        let mut world = World::new();
        let (root, [child, sibling, dead]) = family(&mut world);
        let below = chain(&mut world, 3, ());
        world.set_parent(below[0], child).unwrap();
        world.despawn(dead).unwrap();
        let cycle = ErrorKind::ParentCycle;
        for (child, parent, kind) in [
            (child, dead, ErrorKind::DeadEntity),
            (child, child, cycle),
            (child, below[2], cycle),
            (root, sibling, cycle),
        ] {
            let error = set_parent(&mut world, child, parent).unwrap_err();
            assert_eq!(error.kind(), kind);
            assert_names(&error, &[child, parent]);
            assert_links_are_whole(&world);
        }
        assert_eq!((children(&world, root), world.has::<Parent>(root)), (vec![child, sibling], false));
    }
}

#[test]
fn spawning_under_a_dead_parent_gives_a_root_and_an_error() {
    let mut world = World::new();
    let orphan = world.spawn(Parent(Entity::DANGLING));
    assert!(!world.has::<Parent>(orphan));
    assert_names(&world.complete_all().unwrap_err(), &[orphan]);
}

#[test]
fn loop_of_three_commands_is_refused_at_the_third() {
    let mut world = World::new();
    let [a, b, c] = [(); 3].map(|()| world.spawn(()));
    let looped = play(&mut world, move |commands| {
        [(b, a), (c, b), (a, c)].into_iter().for_each(|(child, parent)| commands.set_parent(child, parent));
    });
    assert_eq!(looped.unwrap_err().kind(), ErrorKind::ParentCycle);
    assert!(world.hierarchy().depth_first(a).eq([a, b, c]));
}

#[test]
fn commands_link_pending_entities() {
    let mut world = World::new();
    play(&mut world, |commands| {
        let parent = commands.spawn(());
        let last = commands.spawn(Parent(parent.placeholder()));
        let (first, middle, spare) = (commands.spawn(Chosen), commands.spawn(()), commands.spawn(()));
        commands.set_parent(spare, parent);
        commands.place_before(first, last);
        commands.place_after(middle, first);
    })
    .unwrap();
    let first = world.query_filtered::<Entity, With<Chosen>>().single().unwrap();
    let children = children(&world, world.hierarchy().parent(first).unwrap());
    assert_eq!((children.len(), children[0]), (4, first));
    assert!(children[1] > children[2], "the one spawned later was placed before");
}

#[test]
fn command_for_a_dead_child_is_skipped() {
    let mut world = World::new();
    let (parent, [child]) = family(&mut world);
    world.despawn(child).unwrap();
    play(&mut world, move |commands| commands.set_parent(child, parent)).unwrap();
    assert_eq!(world.skipped_commands().map(|(_, count)| count).sum::<u64>(), 1);
}

#[test]
fn deep_chain_is_built_from_either_end_walked_and_despawned() {
    let mut world = World::new();
    let (upper, lower) = (chain(&mut world, DEEP / 2, ()), world.spawn_batch(vec![(); DEEP / 2]));
    lower.windows(2).rev().for_each(|pair| world.set_parent(pair[1], pair[0]).unwrap());
    world.set_parent(lower[0], upper[DEEP / 2 - 1]).unwrap();
    assert_eq!(world.set_parent(upper[0], lower[DEEP / 2 - 1]).unwrap_err().kind(), ErrorKind::ParentCycle);
    assert!(world.hierarchy().depth_first(upper[0]).eq(upper.iter().chain(&lower).copied()));
    world.despawn(upper[0]).unwrap();
    assert_eq!(world.len(), 0);
}

#[test]
fn deep_ring_of_linked_groups_is_despawned() {
    let mut world = World::new();
    let first = world.spawn(());
    let last = (0..DEEP).fold(first, |member, _| world.spawn(LinkedGroup(vec![member])));
    world.insert(first, LinkedGroup(vec![last])).unwrap();
    world.despawn(last).unwrap();
    assert_eq!(world.len(), 0);
}

#[test]
fn linked_member_leaves_its_own_family() {
    let mut world = World::new();
    let (panel, [a, bar, c]) = family(&mut world);
    let (knight, [_]) = family(&mut world);
    world.insert(knight, LinkedGroup(vec![bar, Entity::DANGLING])).unwrap();
    world.despawn(knight).unwrap();
    assert_eq!((children(&world, panel), world.len()), (vec![a, c], 3));
}

#[test]
fn removing_a_linked_group_spares_its_members() {
    let mut world = World::new();
    let member = world.spawn(());
    let owner = world.spawn(LinkedGroup(vec![member]));
    world.remove::<LinkedGroup>(owner).unwrap();
    world.despawn(owner).unwrap();
    assert!(world.contains(member));
}

#[test]
fn group_is_disabled_and_enabled_as_one() {
    let mut world = World::new();
    let (parent, [_, _]) = family(&mut world);
    world.insert_linked(parent, Disabled).unwrap();
    assert_eq!(world.query::<Entity>().count(), 0);
    world.remove_linked::<Disabled>(parent).unwrap();
    assert_eq!(world.query::<Entity>().count(), 3);
}

#[test]
fn changes_that_other_hooks_queue_find_the_links_whole() {
    #[derive(Component)]
    #[component(on_remove = drag_down)]
    struct Drags(Entity);

    fn drag_down(mut hook: Hook) {
        let other = hook.world().get::<Drags>(hook.entity()).unwrap().0;
        hook.queue(move |world| {
            assert_links_are_whole(world);
            world.despawn(other).unwrap();
        });
    }

    let mut world = World::new();
    let (parent, [a, b, c, d]) = family(&mut world);
    world.insert(b, Drags(c)).unwrap();
    world.despawn(b).unwrap();
    assert_eq!(children(&world, parent), [a, d]);
}

#[test]
fn links_survive_hooks_that_run_away() {
    #[derive(Component)]
    #[component(on_add = breed)]
    struct Breeds;

    fn breed(mut hook: Hook) {
        let parent = hook.entity();
        hook.queue(move |world| _ = world.spawn((Breeds, Parent(parent))));
    }

    let mut world = World::new();
    world.spawn(Breeds);
    assert_eq!(world.complete_all().unwrap_err().kind(), ErrorKind::HookLoop);
    assert_links_are_whole(&world);
}

#[test]
fn panicking_drop_does_not_spare_the_rest_of_a_subtree() {
    #[derive(Component)]
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("boom");
        }
    }

    let mut world = World::new();
    let (parent, [a, _]) = family(&mut world);
    world.insert(a, Bomb).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| world.despawn(parent))).is_err());
    assert_eq!(world.len(), 0);
}
