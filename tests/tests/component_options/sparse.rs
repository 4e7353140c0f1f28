//! Sparse components under structural changes, snapshots and checksums.

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{Log, assert_error, panic_message, play};

use crate::{numbers, order};

numbers!(
    Mass,
    Red,
    #[component(sparse)]
    Wet,
    #[component(sparse)]
    Hot,
    #[component(sparse, cleanup)]
    Sound
);

#[derive(Component, Clone, Debug, PartialEq)]
#[component(sparse)]
struct Aims(Entity);

fn wet(world: &World) -> Vec<u32> {
    world.query::<&Wet>().iter().map(|wet| wet.0).collect()
}

#[test]
fn inserting_and_removing_moves_no_row_and_leaves_no_trace() {
    let mut world = World::new();
    let all = world.spawn_batch((0..300).map(Mass));
    let places = |world: &World| Vec::from_iter(world.query::<&Mass>().iter().map(std::ptr::from_ref));
    let (before, checksum) = (places(&world), world.checksum().unwrap());
    world.insert_batch(all.iter().rev().step_by(3).map(|&entity| (entity, Wet(1)))).unwrap();
    assert_eq!(world.insert_matching::<Without<Wet>>((Hot(1), Wet(2))), 200);
    assert_eq!((places(&world), order(&world)), (before.clone(), all.clone()));
    assert_eq!(world.remove::<(Wet, Hot)>(all[0]).unwrap(), (Wet(2), Hot(1)));
    world.remove_batch::<Hot>(all.iter().copied()).unwrap();
    assert_eq!(world.remove_matching::<With<Wet>, Wet>(), 299);
    assert_eq!((places(&world), order(&world), world.checksum().unwrap()), (before, all, checksum));
}

#[test]
fn it_leaves_an_entity_with_a_shared_value_in_place() {
    numbers!(
        #[component(shared)]
        Team
    );
    let mut world = World::new();
    let all = world.spawn_batch([1, 1, 1, 2].map(Team));
    world.insert(all[0], (Wet(0), Hot(0))).unwrap();
    world.remove::<(Wet, Hot)>(all[0]).unwrap();
    assert_eq!(order(&world), all);
}

#[test]
fn iteration_goes_by_rows_whatever_the_order_of_inserting() {
    let mut world = World::new();
    let all = [world.spawn(Mass(0)), world.spawn((Mass(0), Wet(1))), world.spawn(Mass(0))];
    world.insert_batch([(all[2], Wet(2)), (all[0], Wet(0))]).unwrap();
    assert_eq!(wet(&world), [0, 1, 2]);
    world.insert(all[0], Red(0)).unwrap();
    assert_eq!(wet(&world), [2, 1, 0]);
}

#[test]
fn it_does_not_mark_its_neighbours_as_changed() {
    let mut world = World::new();
    let entity = world.spawn(Mass(0));
    let mark = world.mark_version();
    world.insert(entity, Wet(0)).unwrap();
    world.remove::<Wet>(entity).unwrap();
    assert!(world.query_filtered::<Entity, ChunkChanged<Mass>>().changed_since(mark).is_empty());
}

#[test]
fn a_new_entity_in_an_old_slot_has_nothing_of_the_old_one() {
    let mut world = World::new();
    let old = world.spawn(Wet(1));
    world.despawn(old).unwrap();
    let new = world.spawn(());
    assert!(!world.has::<Wet>(new) && world.get::<Wet>(new).is_none());
    world.insert(new, Wet(2)).unwrap();
    assert!(!world.has::<Wet>(old) && world.get::<Wet>(old).is_none() && world.query::<&Wet>().get(old).is_none());
    assert_error(world.insert(old, Wet(3)), ErrorKind::DeadEntity, &["Wet"]);
    assert_error(world.remove::<Wet>(old), ErrorKind::DeadEntity, &["Wet"]);
    assert_eq!(wet(&world), [2]);
}

#[test]
fn removing_a_bundle_of_which_a_part_is_missing_changes_nothing() {
    let mut world = World::new();
    let entity = world.spawn((Mass(0), Wet(0)));
    world.spawn((Mass(0), Hot(0)));
    let checksum = world.checksum().unwrap();
    assert_error(world.remove::<(Mass, Wet, Hot)>(entity), ErrorKind::MissingComponent, &["Hot"]);
    assert_error(world.remove::<(Wet, Red)>(entity), ErrorKind::MissingComponent, &["Red"]);
    assert_error(world.set_enabled::<Wet>(entity, false), ErrorKind::NotEnableable, &["Wet"]);
    assert_eq!((world.is_enabled::<Wet>(entity), world.is_enabled::<Hot>(entity)), (Some(true), None));
    assert_eq!(world.checksum().unwrap(), checksum);
}

#[test]
fn a_bundle_that_repeats_one_panics() {
    let mut world = World::new();
    let entity = world.spawn(Wet(0));
    assert!(panic_message(|| world.spawn((Wet(1), Wet(2)))).contains("Wet"));
    assert!(panic_message(|| world.insert(entity, (Wet(1), Wet(2)))).contains("Wet"));
    assert!(panic_message(|| world.remove::<(Wet, Wet)>(entity)).contains("Wet"));
    assert_eq!(wet(&world), [0]);
}

#[test]
fn tags_and_values_with_a_large_alignment_work() {
    #[derive(Component, Clone)]
    #[component(sparse)]
    #[repr(align(256))]
    struct Tag;
    #[derive(Component, Clone)]
    #[component(sparse)]
    #[repr(align(256))]
    struct Wide(usize);
    let mut world = World::new();
    let all = world.spawn_batch((0..200).map(|row| (Tag, Wide(row))));
    world.remove_batch::<(Tag, Wide)>(all.iter().copied().step_by(2)).unwrap();
    world.shrink_to_fit();
    let snapshot = world.snapshot(()).unwrap();
    world.restore((), &snapshot).unwrap();
    let query = world.query::<(&Tag, &Wide)>();
    assert!(
        query.iter().all(|(tag, wide)| std::ptr::from_ref(tag).is_aligned() && std::ptr::from_ref(wide).is_aligned())
    );
    assert!(query.iter().map(|(_, wide)| wide.0).eq((1..200).step_by(2)));
}

#[test]
fn commands_insert_edit_and_remove_in_order() {
    let mut world = World::new();
    let entity = world.spawn(Hot(0));
    let record = move |commands: &mut Commands| {
        commands.insert(entity, Wet(1));
        commands.edit(entity, |wet: &mut Wet| wet.0 += 10);
        commands.remove::<(Hot, Red)>(entity);
        commands.edit(entity, |_: &mut Hot| unreachable!());
    };
    assert_error(play(&mut world, record), ErrorKind::MissingComponent, &["Hot"]);
    assert_eq!(wet(&world), [11]);
}

#[test]
fn placeholders_in_it_become_real_ids() {
    #[system(for_each)]
    fn aim(aims: &mut Aims, mut commands: Commands) {
        aims.0 = commands.spawn(Red(0)).placeholder();
        commands.spawn(Aims(aims.0));
    }
    let mut world = World::new();
    world.spawn(Aims(Entity::DANGLING));
    world.run_system(aim).unwrap();
    assert_eq!(world.query::<&Aims>().iter().filter(|aims| world.has::<Red>(aims.0)).count(), 2);
}

#[test]
fn a_copy_has_its_own_values_with_translated_ids() -> Result {
    let mut world = World::new();
    let root = world.spawn((Wet(1), Sound(1)));
    let children = [world.spawn((Parent(root), Aims(root))), world.spawn((Parent(root), Hot(2)))];
    world.insert(root, (Aims(children[1]), Prefab))?;
    for copy in world.instantiate_batch(root, [Wet(5), Wet(5)])? {
        let parts = Vec::from_iter(world.hierarchy().children(copy));
        assert_eq!(
            [copy, parts[0], parts[1]].map(|one| world.get(one)),
            [Some(&Aims(parts[1])), Some(&Aims(copy)), None]
        );
        assert_eq!((world.get(copy), world.get(parts[1])), (Some(&Wet(5)), Some(&Hot(2))));
        assert!(!world.has::<Sound>(copy));
    }
    assert_eq!(world.get(root), Some(&Wet(1)));
    Ok(())
}

#[test]
fn one_that_is_not_clone_stops_a_copy_and_a_snapshot_only_while_an_entity_has_it() {
    #[derive(Component)]
    #[component(sparse)]
    struct Unique;
    let mut world = World::new();
    let [plain, unique] = [world.spawn(Mass(0)), world.spawn((Mass(0), Unique))];
    assert_error(world.instantiate(unique), ErrorKind::NotCopyable, &["Unique"]);
    assert_error(world.snapshot(()), ErrorKind::NotCopyable, &["Unique"]);
    world.instantiate(plain).unwrap();
    world.remove::<Unique>(unique).unwrap();
    world.snapshot(()).unwrap();
}

#[test]
fn a_sparse_cleanup_component_keeps_only_its_own_entity() {
    let mut world = World::new();
    let all =
        [world.spawn((Mass(0), Wet(0))), world.spawn((Mass(0), Wet(0), Sound(1))), world.spawn((Mass(0), Sound(2)))];
    world.clear();
    assert_eq!(order(&world), all[1..]);
    assert!(world.has::<Despawned>(all[1]) && wet(&world).is_empty());
    assert_error(world.insert(all[1], Wet(0)), ErrorKind::DeadEntity, &["Wet"]);
    assert_eq!(world.remove::<Sound>(all[1]).unwrap(), Sound(1));
    assert_eq!(order(&world), all[2..]);
    assert_eq!(world.remove_matching::<With<Despawned>, Sound>(), 1);
    assert!(world.is_empty());
}

#[test]
fn its_hooks_run_as_any_others() {
    fn note(moment: &str, hook: Hook) {
        let value = hook.world().get::<Loud>(hook.entity()).unwrap().0;
        hook.world().resource::<Log>().unwrap().push(format!("{moment}{value}"));
    }
    numbers!(
        #[component(sparse, on_add = |hook| note("+", hook), on_remove = |hook| note("-", hook))]
        Loud
    );
    let mut world = World::new();
    let (log, all) = (Log::of(&mut world), world.spawn_batch((0..3).map(Mass)));
    world.insert_batch([(all[0], Loud(1)), (all[0], Loud(2)), (all[1], Loud(3))]).unwrap();
    world.insert(all[0], Red(0)).unwrap();
    world.remove_matching::<Without<Red>, Loud>();
    world.despawn_matching::<()>();
    assert_eq!(log.take(), "+1 -1 +2 +3 -3 -2");
}

#[test]
fn checksums_and_diff_see_the_value_and_the_owner_but_not_the_order_of_inserting() {
    let world_with = |values: &[(usize, u32)]| {
        let mut world = World::new();
        let all = world.spawn_batch((0..3).map(Mass));
        world.insert_batch(values.iter().map(|&(row, value)| (all[row], Wet(value)))).unwrap();
        world
    };
    let ours = world_with(&[(0, 1), (1, 2)]);
    assert_eq!(ours.diff(&world_with(&[(1, 2), (0, 1)])).unwrap(), None);
    let cases: [(&[_], _, _); 3] = [
        (&[(0, 1), (1, 3)], 1, "Wet(2) in the first world, and Wet(3)"),
        (&[(0, 1), (2, 2)], 1, "only in the first"),
        (&[(0, 1), (1, 2), (2, 0)], 2, "only in the second"),
    ];
    for (values, row, words) in cases {
        let found = ours.diff(&world_with(values)).unwrap().unwrap();
        assert_eq!((found.entity(), found.component()), (Some(order(&ours)[row]), Some(ComponentInfo::of::<Wet>())));
        assert!(found.to_string().contains(words), "{found}");
    }
}

#[test]
fn a_reused_snapshot_holds_only_the_latest_state() -> Result {
    let mut world = World::new();
    let all = world.spawn_batch((0..200).map(|row| (Mass(row), Wet(row))));
    let mut snapshot = world.snapshot(())?;
    for change in [|world: &mut World| _ = world.remove_matching::<(), Wet>(), World::clear] {
        change(&mut world);
        world.snapshot_into((), &mut snapshot)?;
        let checksum = world.checksum()?;
        _ = world.insert(all[0], Wet(0));
        world.spawn((Mass(0), Wet(0), Hot(0)));
        world.restore((), &snapshot)?;
        assert_eq!((world.checksum()?, wet(&world)), (checksum, vec![]));
    }
    Ok(())
}

#[test]
fn one_that_is_left_out_keeps_its_value_across_a_restore() -> Result {
    let mut world = World::new();
    world.leave_out_component(|| Wet(99));
    let all = [world.spawn(Wet(1)), world.spawn(Wet(2)), world.spawn(Wet(3)), world.spawn(())];
    let (snapshot, checksum) = (world.snapshot(())?, world.checksum()?);
    world.insert_batch([(all[0], Wet(10)), (all[3], Wet(40))])?;
    world.remove::<Wet>(all[1])?;
    assert_eq!(world.checksum()?, checksum);
    world.despawn(all[2])?;
    world.spawn(Wet(30));
    world.restore((), &snapshot)?;
    assert_eq!(wet(&world), [10, 99, 99]);
    Ok(())
}
