//! What a copy has, and what it points to.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;

use crate::{DEEP, assert_links_are_whole, assert_names, chain, children, family, play};

#[derive(Component, Clone, Copy, Debug, PartialEq)]
struct Health(u32);

#[derive(Component, Clone, Debug, PartialEq)]
struct Knows(Vec<Entity>);

#[derive(Component)]
#[component(cleanup)]
struct Handle;

#[test]
fn copy_is_visible_and_its_prefab_is_not() {
    let mut world = World::new();
    let prefab = world.spawn((Health(7), Prefab, Handle));
    let copy = world.instantiate(prefab).unwrap();
    assert_eq!(world.query::<(Entity, &Health)>().single().unwrap(), (copy, &Health(7)));
    assert!(!world.has::<Handle>(copy));
}

#[test]
fn copy_keeps_enabled_bits_and_the_disabled_tag() {
    #[derive(Component, Clone)]
    #[component(enableable)]
    struct Lamp;

    let mut world = World::new();
    let (dark, lit) = (world.spawn((Lamp, Disabled)), world.spawn((Lamp, Disabled)));
    world.set_enabled::<Lamp>(dark, false).unwrap();
    let copies = [dark, lit].map(|original| world.instantiate(original).unwrap());
    assert_eq!(copies.map(|copy| world.is_enabled::<Lamp>(copy)), [Some(false), Some(true)]);
    assert!(world.has::<Disabled>(copies[0]));
}

#[test]
fn references_point_into_the_same_copy_or_stay_outside() {
    let mut world = World::new();
    let (outsider, member) = (world.spawn(()), world.spawn(()));
    let (root, [child]) = family(&mut world);
    world.insert(root, LinkedGroup(vec![member])).unwrap();
    world.insert(child, Knows(vec![root, child, member, outsider])).unwrap();
    for copy in world.instantiate_batch(root, [(); 3]).unwrap() {
        let [_, new_child, new_member] = world.linked_entities(copy)[..] else { panic!("three entities") };
        assert!(new_child != child && new_member != member);
        assert_eq!(world.get(new_child), Some(&Knows(vec![copy, new_child, new_member, outsider])));
    }
    assert_eq!(world.len(), 1 + 4 * 3);
    assert_links_are_whole(&world);
}

#[test]
fn copy_keeps_the_order_of_siblings() {
    let mut world = World::new();
    let (root, [a, b, c]) = family(&mut world);
    world.insert_batch([(a, Health(1)), (b, Health(2)), (c, Health(3))]).unwrap();
    world.place_before(c, a).unwrap();
    let copy = world.instantiate(root).unwrap();
    assert!(world.hierarchy().children(copy).map(|child| world.get::<Health>(child).unwrap().0).eq([3, 1, 2]));
}

#[test]
fn despawning_a_copy_spares_the_nested_groups_of_its_prefab() {
    let mut world = World::new();
    let inner = world.spawn(());
    let middle = world.spawn(LinkedGroup(vec![inner]));
    let prefab = world.spawn(LinkedGroup(vec![middle]));
    let copy = world.instantiate(prefab).unwrap();
    assert_eq!(world.len(), 6);
    world.despawn(copy).unwrap();
    assert_eq!((world.len(), world.contains(inner)), (3, true));
}

#[test]
fn copy_of_a_child_joins_its_family_unless_that_is_a_prefab() {
    let mut world = World::new();
    let (parent, [a, b]) = family(&mut world);
    let copy = world.instantiate(a).unwrap();
    world.insert_linked(parent, Prefab).unwrap();
    let root = world.instantiate(a).unwrap();
    assert_eq!((children(&world, parent), world.has::<Parent>(root)), (vec![a, b, copy], false));
    assert_links_are_whole(&world);
}

#[test]
fn overrides_replace_add_and_set_a_parent() {
    let mut world = World::new();
    let (squad, [leader]) = family(&mut world);
    let prefab = world.spawn((Health(100), Prefab));
    let copies = world.instantiate_batch(prefab, [1, 2].map(|health| (Health(health), Handle, Parent(squad)))).unwrap();
    assert_eq!(children(&world, squad), [leader, copies[0], copies[1]]);
    assert!(world.query_filtered::<&Health, With<Handle>>().iter().eq(&[Health(1), Health(2)]));
    assert_eq!(world.get(prefab), Some(&Health(100)));
}

#[test]
fn hooks_see_the_finished_copy_once() {
    #[derive(Resource)]
    struct Seen(Vec<(u32, usize)>);

    #[derive(Component, Clone)]
    #[component(on_add = note, on_replace = note)]
    struct Noted(u32);

    fn note(mut hook: Hook) {
        let (world, entity) = (hook.world(), hook.entity());
        let seen = (world.get::<Noted>(entity).unwrap().0, children(world, entity).len());
        hook.queue(move |world| world.resource_mut::<Seen>().into_iter().for_each(|all| all.0.push(seen)));
    }

    let mut world = World::new();
    let (prefab, [_, _]) = family(&mut world);
    world.insert(prefab, Noted(0)).unwrap();
    world.insert_resource(Seen(Vec::new()));
    world.instantiate_batch(prefab, [Noted(1), Noted(2)]).unwrap();
    assert_eq!(world.resource::<Seen>().unwrap().0, [(1, 2), (2, 2)]);
}

#[test]
fn shared_values_are_sorted_after_remapping() {
    #[derive(Component, Clone, PartialEq)]
    #[component(shared)]
    struct Squad(Entity);

    let mut world = World::new();
    let (prefab, [_, _]) = family(&mut world);
    world.insert_linked(prefab, (Squad(prefab), Prefab)).unwrap();
    for copy in world.instantiate_batch(prefab, [Health(1); 3]).unwrap() {
        let mut squad: Vec<_> = world.query::<Entity>().with_shared(&Squad(copy)).into_iter().collect();
        squad.sort();
        assert_eq!(squad, world.linked_entities(copy));
    }
}

#[test]
fn component_that_is_not_clone_is_named_before_anything_is_spawned() {
    #[derive(Component)]
    struct Socket;

    let mut world = World::new();
    let (root, [_, child]) = family(&mut world);
    world.insert(child, Socket).unwrap();
    for error in [
        world.instantiate(root).unwrap_err(),
        play(&mut world, move |commands| _ = commands.instantiate(root)).unwrap_err(),
    ] {
        assert!(error.kind() == ErrorKind::NotCopyable && error.to_string().contains("Socket"), "{error}");
        assert_names(&error, &[root, child]);
    }
    assert_eq!(world.len(), 3);
}

#[test]
fn generic_component_is_copied_if_it_says_clone() {
    #[derive(Component, Clone)]
    #[component(clone)]
    struct Holds<T>(T);

    let mut world = World::new();
    let prefab = world.spawn(Holds(String::from("sword")));
    let copy = world.instantiate(prefab).unwrap();
    assert_eq!(world.get::<Holds<String>>(copy).unwrap().0, "sword");
}

#[test]
fn dead_prefab_remains_and_dead_member_are_refused() {
    let mut world = World::new();
    let (dead, remains) = (world.spawn(()), world.spawn(Handle));
    let owner = world.spawn(LinkedGroup(vec![dead]));
    world.despawn_batch([dead, remains]).unwrap();
    for (prefab, culprit) in [(dead, dead), (remains, remains), (owner, dead)] {
        let error = world.instantiate(prefab).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeadEntity);
        assert_names(&error, &[prefab, culprit]);
    }
    assert_eq!(world.len(), 2);
}

#[test]
fn panicking_clone_leaves_no_half_copy_and_leaks_nothing() {
    #[derive(Component)]
    struct Fragile<const PLACE: u8>(Arc<()>, usize);

    impl<const PLACE: u8> Clone for Fragile<PLACE> {
        fn clone(&self) -> Self {
            assert!(Arc::strong_count(&self.0) < self.1, "one clone too many");
            Self(self.0.clone(), self.1)
        }
    }

    const VALUES: usize = 6;
    for clones in 0..VALUES {
        let (mut world, token) = (World::new(), Arc::new(()));
        let (root, [_, _]) = family(&mut world);
        for entity in world.linked_entities(root) {
            let limit = 1 + VALUES + clones;
            world.insert(entity, (Fragile::<0>(token.clone(), limit), Fragile::<1>(token.clone(), limit))).unwrap();
        }
        assert!(catch_unwind(AssertUnwindSafe(|| world.instantiate(root))).is_err());
        assert_eq!((world.len(), Arc::strong_count(&token)), (3, 1 + VALUES));
        assert_links_are_whole(&world);
    }
}

#[test]
fn commands_give_what_direct_calls_give() {
    let build = || {
        let mut world = World::new();
        let (prefab, [_, _]) = family(&mut world);
        world.insert_linked(prefab, (Health(9), Prefab)).unwrap();
        (world, prefab)
    };
    let ((mut direct, prefab), (mut recorded, _)) = (build(), build());
    let first = direct.instantiate(prefab).unwrap();
    (1..4).for_each(|health| _ = direct.instantiate_with(prefab, (Health(health), Parent(first))).unwrap());
    play(&mut recorded, move |commands| {
        let first = commands.instantiate(prefab).placeholder();
        commands.instantiate_batch(prefab, (1..4).map(|health| (Health(health), Parent(first))));
    })
    .unwrap();
    let [direct, recorded] = [&direct, &recorded].map(|world| world.query::<(Entity, &Health, Option<&Parent>)>());
    assert_eq!(direct.count(), 12);
    assert!(direct.iter().eq(recorded.iter()));
}

#[test]
fn command_for_a_prefab_that_dies_before_playback_is_skipped_and_later_placeholders_hold() {
    let mut world = World::new();
    let prefab = world.spawn(Prefab);
    play(&mut world, move |commands| {
        commands.despawn(prefab);
        let missing = commands.instantiate(prefab);
        commands.spawn((Health(3), Parent(missing.into())));
        let spawned = commands.spawn(());
        commands.insert(missing, Health(1));
        commands.insert(spawned, Health(2));
    })
    .unwrap();
    assert_eq!(world.query::<&Health>().single().unwrap(), &Health(2));
    assert_eq!(world.skipped_commands().map(|(_, count)| count).sum::<u64>(), 2);
}

#[test]
fn deep_chain_is_copied() {
    let mut world = World::new();
    let original = chain(&mut world, DEEP, ())[0];
    let copy = world.instantiate(original).unwrap();
    let bottom = world.hierarchy().depth_first(copy).last().unwrap();
    assert_eq!((world.len(), world.hierarchy().ancestors(bottom).count()), (2 * DEEP, DEEP - 1));
}
