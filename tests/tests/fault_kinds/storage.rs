//! Stale ids, odd layouts and odd bundles.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};
use ecs_tests::{assert_error, panic_message};

use crate::{A, B, play, values};

#[test]
fn stale_id_never_reaches_the_new_owner_of_its_slot() -> Result {
    #[derive(Component)]
    #[component(enableable)]
    struct Switch;

    let mut world = World::new();
    let stale = world.spawn((A(1), Switch));
    world.despawn(stale)?;
    let owner = world.spawn((A(2), Switch));
    assert_eq!(owner.to_bits() as u32, stale.to_bits() as u32);

    let changes = [
        world.despawn(stale),
        world.insert(stale, A(3)),
        world.remove::<A>(stale).map(drop),
        world.set_enabled::<Switch>(stale, false),
        world.despawn_batch([stale]),
        world.insert_batch([(stale, A(3))]),
        world.remove_batch::<A>([stale]),
    ];
    changes.into_iter().for_each(|change| assert_error(change, ErrorKind::DeadEntity, &["0v1"]));
    assert!(!world.contains(stale) && !world.has::<A>(stale) && world.is_enabled::<Switch>(stale).is_none());
    assert!(world.get_mut::<A>(stale).is_none() && world.query_mut::<&mut A>().get_mut(stale).is_none());
    play(&mut world, move |commands| {
        commands.insert(stale, A(3));
        commands.edit(stale, |a: &mut A| a.0 = 3);
        commands.set_enabled::<Switch>(stale, false);
        commands.remove::<A>(stale);
        commands.despawn(stale);
    })?;
    assert_eq!(world.skipped_commands().map(|(_, count)| count).sum::<u64>(), 5);
    assert_eq!(world.query_filtered::<&A, With<Switch>>().single()?, &A(2));
    Ok(())
}

#[test]
fn made_up_ids_are_dead() -> Result {
    let mut world = World::new();
    let freed = world.spawn(A(1));
    world.despawn(freed)?;
    for bits in [freed.to_bits() + (1 << 32), 1 << 32 | 1, 1 << 32 | u64::from(u32::MAX), 1 << 63, u64::MAX] {
        assert_error(world.despawn(Entity::from_bits(bits).unwrap()), ErrorKind::DeadEntity, &[]);
    }
    assert_eq!((Entity::from_bits(0), Entity::from_bits(7)), (None, None));
    Ok(())
}

#[test]
fn clear_after_a_despawn_leaves_nobody_and_revives_nobody() -> Result {
    let mut world = World::new();
    let old = world.spawn_batch((0..3).map(A));
    world.despawn(old[2])?;
    world.clear();
    assert_eq!((world.len(), values(&world)), (0, vec![]));
    world.shrink_to_fit();
    world.spawn_batch((0..5).map(A));
    assert!(old.iter().all(|&entity| !world.contains(entity)));
    Ok(())
}

#[test]
fn zero_sized_and_over_aligned_values_are_aligned_and_dropped_once() -> Result {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    #[derive(Component)]
    #[repr(align(64))]
    struct Aligned<const SIZE: usize>([u8; SIZE]);
    impl<const SIZE: usize> Drop for Aligned<SIZE> {
        fn drop(&mut self) {
            assert!(std::ptr::from_ref(std::hint::black_box(self)).is_aligned());
            DROPS.fetch_add(1, Relaxed);
        }
    }

    fn exercise<const SIZE: usize>() -> Result {
        let (mut world, make) = (World::new(), || Aligned([7; SIZE]));
        let entities = world.spawn_batch((0..200).map(|_| make()));
        world.insert(entities[0], A(0))?;
        play(&mut world, move |commands| {
            commands.spawn(A(1));
            commands.spawn(make());
            commands.insert(entities[1], make());
            commands.despawn(entities[2]);
        })?;
        world.shrink_to_fit();
        let is_sound =
            |value: &&Aligned<SIZE>| std::ptr::from_ref(*value).addr().is_multiple_of(64) && value.0 == [7; SIZE];
        assert_eq!(world.query::<&Aligned<SIZE>>().iter().filter(is_sound).count(), 200);
        assert_eq!(DROPS.swap(0, Relaxed), 2);
        drop(world);
        assert_eq!(DROPS.swap(0, Relaxed), 200);
        Ok(())
    }
    exercise::<0>().and(exercise::<65>())
}

#[test]
fn values_of_every_small_size_survive_moves() -> Result {
    #[derive(Component, PartialEq, Debug)]
    struct Bytes<const SIZE: usize>([u8; SIZE]);

    fn exercise<const SIZE: usize>() -> Result {
        let make = |row: usize| Bytes::<SIZE>(std::array::from_fn(|byte| (row * 80 + byte) as u8));
        let mut world = World::with_threads(1);
        let entities = world.spawn_batch((0..3).map(make));
        world.insert(entities[0], A(0))?;
        (0..3).for_each(|row| assert_eq!(world.get(entities[row]), Some(&make(row))));
        Ok(())
    }
    macro_rules! sizes {
        ($($size:literal)+) => { [$(exercise::<$size>()),+] };
    }
    sizes!(1 3 4 5 7 8 9 16 17 32 33 64 65).into_iter().collect()
}

#[test]
fn repeated_type_in_a_bundle_is_refused_by_name_before_anything_changes() {
    #[derive(Bundle, Clone)]
    struct Nested(A, B);

    let mut world = World::new();
    let (entity, twice) = (world.spawn(A(1)), || (Nested(A(2), B(2)), (A(3),)));
    let messages = [
        panic_message(|| world.spawn((A(2), A(3)))),
        panic_message(|| world.spawn_batch([twice()])),
        panic_message(|| world.insert(entity, twice())),
        panic_message(|| world.insert_matching::<()>(twice())),
        panic_message(|| world.remove::<(A, A)>(entity)),
        play(&mut world, move |commands| _ = commands.spawn(twice())).unwrap_err().to_string(),
        play(&mut world, move |commands| commands.insert(entity, twice())).unwrap_err().to_string(),
    ];
    messages.iter().for_each(|message| assert!(message.contains("`fault_kinds::A` twice"), "{message}"));
    assert_eq!((values(&world), world.len(), world.has::<B>(entity)), (vec![1], 1, false));
}

#[test]
fn empty_bundle_changes_nothing() -> Result {
    let mut world = World::new();
    let entities = world.spawn_batch([A(1), A(2)]);
    world.insert(entities[0], ())?;
    world.remove::<((), ())>(entities[0])?;
    assert_eq!(values(&world), [1, 2]);
    Ok(())
}
