//! Whichever destructor panics, each value is dropped once and the world stays whole.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ecs_core::prelude::*;

use crate::play;

struct Ledger {
    made: AtomicUsize,
    dropped: Mutex<Vec<usize>>,
    panics_at: usize,
}

#[derive(Component, Resource)]
struct Counted<const KIND: u8>(Arc<Ledger>, usize);

impl<const KIND: u8> Counted<KIND> {
    fn new(ledger: &Arc<Ledger>) -> Self {
        Self(ledger.clone(), ledger.made.fetch_add(1, Relaxed))
    }
}

impl<const KIND: u8> Clone for Counted<KIND> {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl<const KIND: u8> Drop for Counted<KIND> {
    fn drop(&mut self) {
        let mut dropped = self.0.dropped.lock().unwrap();
        dropped.push(self.1);
        if dropped.len() == self.0.panics_at {
            drop(dropped);
            resume_unwind(Box::new("planted"));
        }
    }
}

type Three = (Counted<0>, Counted<1>, Counted<2>);

fn three(ledger: &Arc<Ledger>) -> Three {
    (Counted::new(ledger), Counted::new(ledger), Counted::new(ledger))
}

/// Runs `change` on three entities once for each of its drops, with that drop panicking.
fn survives(change: fn(&mut World, [Entity; 3], &Arc<Ledger>)) {
    for panics_at in 1.. {
        let ledger = Arc::new(Ledger { made: 0.into(), dropped: Mutex::default(), panics_at });
        let mut world = World::with_threads(1);
        let entities = [(); 3].map(|()| world.spawn(three(&ledger)));
        if let Err(payload) = catch_unwind(AssertUnwindSafe(|| change(&mut world, entities, &ledger))) {
            assert_eq!(payload.downcast_ref(), Some(&"planted"));
        }
        let dropped = ledger.dropped.lock().unwrap().clone();

        world.spawn(three(&ledger));
        let query = world.query::<(Entity, Option<&Counted<0>>, Option<&Counted<1>>, Option<&Counted<2>>)>();
        assert_eq!(query.count(), world.len());
        for (entity, first, second, third) in &query {
            assert_eq!(world.get::<Counted<0>>(entity).map(|value| value.1), first.map(|value| value.1));
            let held = [first.map(|value| value.1), second.map(|value| value.1), third.map(|value| value.1)];
            assert!(held.iter().flatten().all(|id| !dropped.contains(id)), "a dropped value is still in the world");
        }

        _ = catch_unwind(AssertUnwindSafe(|| drop(world)));
        let mut all = ledger.dropped.lock().unwrap().clone();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..ledger.made.load(Relaxed)), "drop {panics_at} panicked");
        if dropped.len() < panics_at {
            return assert!(panics_at > 1, "the change dropped nothing");
        }
    }
}

#[test]
fn in_despawn() {
    survives(|world, entities, _| world.despawn(entities[0]).unwrap());
    survives(|world, entities, _| world.despawn_batch(entities).unwrap());
    survives(|world, _, _| _ = world.despawn_matching::<()>());
}

#[test]
fn in_despawn_with_a_cleanup_component() {
    #[derive(Component)]
    #[component(cleanup)]
    struct Remains;

    survives(|world, entities, _| {
        world.insert(entities[0], Remains).and_then(|()| world.despawn(entities[0])).unwrap()
    });
}

#[test]
fn in_remove() {
    survives(|world, entities, _| _ = world.remove::<Three>(entities[0]));
    survives(|world, entities, _| world.remove_batch::<(Counted<0>, Counted<2>)>(entities).unwrap());
    survives(|world, _, _| _ = world.remove_matching::<(), (Counted<0>, Counted<2>)>());
}

#[test]
fn in_replace() {
    survives(|world, entities, ledger| world.insert(entities[0], (three(ledger), Counted::<3>::new(ledger))).unwrap());
    survives(|world, entities, ledger| world.insert_batch(entities.map(|entity| (entity, three(ledger)))).unwrap());
    survives(|world, _, ledger| _ = world.insert_matching::<()>((three(ledger), Counted::<3>::new(ledger))));
    survives(|world, _, ledger| (0..2).for_each(|_| world.insert_resource(Counted::<0>::new(ledger))));
}

#[test]
fn in_clear() {
    survives(|world, _, _| world.clear());
}

#[test]
fn in_the_drop_of_the_world() {
    survives(|world, _, ledger| {
        world.insert_resource(Counted::<0>::new(ledger));
        world.insert_resource(Counted::<1>::new(ledger));
        world.spawn(Counted::<0>::new(ledger));
        *world = World::with_threads(1);
    });
}

#[test]
fn in_playback() {
    survives(|world, entities, ledger| {
        let ledger = ledger.clone();
        _ = play(world, move |commands| {
            commands.despawn(entities[0]);
            commands.insert_batch(entities.map(|entity| (entity, three(&ledger))));
            commands.remove::<Counted<1>>(entities[1]);
            commands.spawn_batch((0..9).map(|_| three(&ledger)));
        });
    });
}

#[test]
fn in_the_commands_of_a_failed_system() {
    #[system]
    fn fail_once(#[arg] ledger: Arc<Ledger>, time: Time, mut first: Commands, mut second: Commands) {
        if time.tick() == 1 {
            first.spawn(three(&ledger));
            second.spawn(three(&ledger));
            resume_unwind(Box::new("failed"));
        }
    }

    survives(|world, _, ledger| {
        let mut schedule = Schedule::new();
        _ = schedule.add(fail_once(ledger.clone())).run(world);
        _ = schedule.run(world);
        assert_eq!(world.len(), 3);
    });
}

#[test]
fn a_panic_whose_payload_panics_when_dropped_makes_no_value_drop_twice() {
    static DROPPED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    struct Payload;
    impl Drop for Payload {
        fn drop(&mut self) {
            resume_unwind(Box::new("planted"));
        }
    }
    #[derive(Component, Clone)]
    struct Numbered(usize);
    impl Drop for Numbered {
        fn drop(&mut self) {
            let is_first_drop = !DROPPED.lock().unwrap().contains(&self.0);
            DROPPED.lock().unwrap().push(self.0);
            match self.0 {
                1 if is_first_drop => resume_unwind(Box::new("planted")),
                2 if is_first_drop => resume_unwind(Box::new(Payload)),
                _ => {}
            }
        }
    }

    let mut world = World::with_threads(1);
    world.spawn_batch([1, 2, 3].map(Numbered));
    assert!(catch_unwind(AssertUnwindSafe(|| world.insert_matching::<()>(Numbered(0)))).is_err());
    drop(world);
    let replaced: Vec<_> = DROPPED.lock().unwrap().iter().copied().filter(|&number| number > 0).collect();
    assert_eq!(replaced, [1, 2, 3]);
}

#[test]
fn a_batch_whose_iterator_panics_during_another_panic_does_not_pass_for_whole() {
    struct Guard<'a>(&'a mut Option<(bool, usize)>);

    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            let mut world = World::with_threads(1);
            let batch = catch_unwind(AssertUnwindSafe(|| world.spawn_batch((0..5).map(|index| assert!(index < 3)))));
            *self.0 = Some((batch.is_err(), world.len()));
        }
    }

    let mut seen = None;
    let outer = catch_unwind(AssertUnwindSafe(|| {
        let _guard = Guard(&mut seen);
        resume_unwind(Box::new(()));
    }));
    assert_eq!((outer.is_err(), seen), (true, Some((true, 3))));
}
