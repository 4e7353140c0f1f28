//! Nothing of an undone future, or of a snapshot's earlier use, shows after a restore.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ecs_core::prelude::*;

use crate::{A, B, values};

#[derive(Resource, Clone, Default)]
struct ChangesSeen(Vec<usize>);

#[system]
fn watch(changed: Query<&B, ChunkChanged<B>>, mut seen: ResMut<ChangesSeen>) {
    seen.0.push(changed.count());
}

#[test]
fn a_write_to_a_table_that_the_restore_removed_is_forgotten() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.insert_resource(ChangesSeen::default());
    schedule.add(watch);
    let start = world.snapshot(&mut schedule).unwrap();
    for attempt in ["first", "replayed"] {
        world.spawn(B(0));
        (0..3).for_each(|_| schedule.run(&mut world).unwrap());
        world.query_mut::<&mut B>().for_each(|b| b.0 += 1);
        assert_eq!(world.resource::<ChangesSeen>().unwrap().0, [1, 0, 0], "{attempt}");
        world.restore(&mut schedule, &start).unwrap();
    }
}

#[test]
fn a_reused_snapshot_empties_a_table_that_has_a_left_out_component() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.leave_out_component(|| B(0));
    world.spawn(A(1));
    let brief = world.spawn((A(2), B(2)));
    let mut snapshot = world.snapshot(&mut schedule).unwrap();
    world.despawn(brief).unwrap();
    world.snapshot_into(&mut schedule, &mut snapshot).unwrap();
    world.spawn((A(3), B(3)));
    world.restore(&mut schedule, &snapshot).unwrap();
    assert_eq!(values(&world), [1]);
}

#[test]
fn a_snapshot_that_failed_halfway_leaves_no_disabled_bit_behind() {
    static IS_ARMED: AtomicBool = AtomicBool::new(false);

    #[derive(Component, Clone)]
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            assert!(!IS_ARMED.swap(false, Relaxed));
        }
    }

    #[derive(Component, Clone)]
    #[component(enableable)]
    struct Lamp;

    let mut world = World::with_threads(1);
    let old = world.spawn((Bomb, Lamp));
    world.set_enabled::<Lamp>(old, false).unwrap();
    let mut snapshot = world.snapshot(()).unwrap();
    world.despawn(old).unwrap();
    IS_ARMED.store(true, Relaxed);
    assert!(world.snapshot_into((), &mut snapshot).is_err());
    world.snapshot_into((), &mut snapshot).unwrap();

    world.restore((), &snapshot).unwrap();
    let new = world.spawn((Bomb, Lamp));
    assert_eq!(world.is_enabled::<Lamp>(new), Some(true));
}
