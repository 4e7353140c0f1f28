//! Snapshots, restores and checksums skip the chunks that were not written, and still give what they would from scratch.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::snapshot::{Snapshot, StateHash, StateHasher};
use ecs_core::testing::assert_rollback_exact;
use serde::{Deserialize, Serialize};

macro_rules! numbers {
    ($($(#[$option:meta])* $name:ident),*) => {$(
        #[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        $(#[$option])*
        struct $name(u32);
    )*};
}
numbers!(
    Plain,
    Other,
    #[component(split)]
    Split,
    #[component(sparse)]
    Sparse,
    #[component(enableable)]
    Switch,
    #[component(shared)]
    Shared,
    #[component(cleanup)]
    Grave
);

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
struct Text(String);

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
#[component(sparse)]
struct SparseText(String);

#[derive(Component, Clone, Debug, Serialize, Deserialize)]
struct Tag;

#[derive(Component, Clone, Copy, Debug, Default)]
struct LeftOut(u32);

#[derive(Component, Debug)]
#[component(view)]
struct Sprite(Box<u32>);

#[system(for_each, filter = With<Switch>)]
fn write_switched(plain: &mut Plain, sparse: Option<&mut Sparse>) {
    plain.0 += 1;
    sparse.into_iter().for_each(|sparse| sparse.0 += 1);
}

#[system(for_each)]
fn write_split(split: &mut Split) {
    split.0 += 1;
}

fn types() -> SaveTypes {
    let types = SaveTypes::new().component::<Plain>("plain").component::<Other>("other").component::<Split>("split");
    let types = types.component::<Sparse>("sparse").component::<Switch>("switch").component::<Shared>("shared");
    types.component::<Grave>("grave").component::<Text>("text").component::<SparseText>("note").component::<Tag>("tag")
}

fn new_world(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    world.options_mut().force_parallel = true;
    world.leave_out_component(LeftOut::default);
    world
}

fn everyone(world: &World) -> Vec<Entity> {
    world.query_filtered::<Entity, (Allow<Disabled>, Allow<Prefab>)>().iter().collect()
}

/// Changes the game in one of all the ways that there are. Most are small, so that most chunks stay as they are.
fn change(world: &mut World, mut rng: Rng) {
    let (all, n) = (everyone(world), rng.range(0..1000_u32));
    let Some(&one) = rng.pick(&all).filter(|_| rng.range(0..40) > 0) else {
        match n % 4 {
            0 => _ = world.spawn_batch((0..n / 2).map(|n| (Plain(n), Split(n), Switch(n)))),
            1 => _ = world.spawn_batch((0..n / 2).map(|n| (Plain(n), Sparse(n), LeftOut(n)))),
            2 => _ = world.spawn_batch((0..n / 4).map(|n| (Plain(n), Text(n.to_string())))),
            _ => _ = world.spawn_batch((0..n / 4).map(|_| ())),
        }
        return;
    };
    match rng.range(0..34) {
        0..3 => _ = world.despawn(one),
        3 => _ = world.despawn_batch(all.into_iter().skip(n as usize).take(200)),
        4 => _ = world.spawn((Plain(n), Split(n), Switch(n))),
        5 => _ = world.insert(one, Plain(n)),
        6 => _ = world.insert(one, (Other(n), Sparse(n))),
        7 => _ = world.insert(one, Sparse(n)),
        8 => _ = world.insert(one, SparseText(n.to_string())),
        9 => _ = world.insert(one, Shared(n % 3)),
        10 => _ = world.insert(one, Grave(n)),
        11 => _ = world.insert(one, Disabled),
        12 => _ = world.insert(one, Parent(all[n as usize % all.len()])),
        13 => _ = world.remove::<Sparse>(one),
        14 => _ = world.remove::<Plain>(one),
        15 => _ = world.remove_matching::<With<Despawned>, Grave>(),
        16 => _ = world.get_mut::<Plain>(one).map(|plain| plain.0 = n),
        17 => _ = world.get_mut::<Sparse>(one).map(|sparse| sparse.0 = n),
        18 => _ = world.write(one, Split(n)),
        19 => _ = world.set_enabled::<Switch>(one, n % 2 == 0),
        20 => _ = world.query_mut::<&mut Plain>().get_mut(one).map(|plain| plain.0 = n),
        21 => world.query_mut::<&mut Plain>().for_each(|plain| plain.0 += u32::from(plain.0 == n || n < 300)),
        22 => world.query_filtered_mut::<&mut Plain, With<Sparse>>().into_iter().for_each(|plain| plain.0 += 1),
        23 => _ = world.run_system(write_switched),
        24 => _ = world.run_system(write_split),
        25 => _ = world.insert_matching::<With<Split>>(Tag),
        26 => _ = world.remove_matching::<With<Split>, Tag>(),
        27 => _ = world.instantiate(one),
        28 => {
            _ = world
                .with_commands(|_, mut commands: Commands| commands.edit(one, move |plain: &mut Plain| plain.0 = n))
        }
        // The row goes to the end of its table, and may come back to the hole that it left.
        29 => _ = world.insert(one, Other(n)).and_then(|()| world.remove::<Other>(one)),
        30 if n < 200 => _ = world.despawn_matching::<With<Text>>(),
        31 if n < 50 => world.clear(),
        32 if n < 300 => world.shrink_to_fit(),
        33 if n < 100 => {
            let save = world.save_entities(&[one], &types(), Format::Binary).unwrap();
            world.load_entities(&types(), &save).unwrap();
        }
        _ => {}
    }
    _ = world.complete_all();
}

/// The whole game as its save shows it, which does not rely on the log of writes.
fn state(world: &mut World) -> Vec<u8> {
    world.save((), &types(), Format::Binary).unwrap()
}

#[test]
fn random_changes_snapshots_and_restores_give_what_they_would_from_scratch() {
    for seed in 0..if cfg!(debug_assertions) { 6 } else { 60 } {
        let (mut rng, mut world, mut scratch) = (Rng::new(seed), new_world([1, 2, 8][seed as usize % 3]), new_world(1));
        scratch.options_mut().skip_unchanged = false;
        let mut kept: [(Snapshot, Snapshot, Vec<u8>); 3] = Default::default();
        let mut sprites = BTreeMap::new();
        for step in 0..400 {
            let (ours, theirs, expected) = &mut kept[rng.range(0..3)];
            match rng.range(0..12) {
                0 | 1 => {
                    world.snapshot_into((), ours).unwrap();
                    *theirs = scratch.snapshot(()).unwrap();
                    *expected = state(&mut scratch);
                }
                2 | 3 if !expected.is_empty() => {
                    // Now and then each takes the other's.
                    let (ours, theirs) = if rng.range(0..5) == 0 { (theirs, ours) } else { (ours, theirs) };
                    world.restore((), ours).unwrap();
                    scratch.restore((), theirs).unwrap();
                    assert!(state(&mut world) == *expected, "seed {seed}, step {step}");
                }
                4 | 5 => assert_eq!(world.diff(&scratch).unwrap(), None, "seed {seed}, step {step}"),
                6 => {
                    for entity in everyone(&world).into_iter().filter(|_| rng.range(0..3) == 0) {
                        if world.insert(entity, Sprite(Box::new(step))).is_ok() {
                            sprites.insert(entity, step);
                        }
                    }
                }
                _ => [&mut world, &mut scratch].into_iter().for_each(|world| change(world, rng.fork(step.into()))),
            }
            // `load_entities` and `instantiate` may hand out an id again, but only after a step in which it was dead.
            sprites.retain(|&entity, _| world.contains(entity) && !world.has::<Despawned>(entity));
            let found = world.query_filtered::<(Entity, &Sprite), (Allow<Disabled>, Allow<Prefab>)>();
            assert_eq!(BTreeMap::from_iter(found.iter().map(|(id, sprite)| (id, *sprite.0))), sprites, "seed {seed}");
        }
        assert!(state(&mut world) == state(&mut scratch), "seed {seed}");
    }
}

/// Counts its clones and its hashes.
#[derive(Component, Copy)]
struct Counted(&'static [AtomicUsize; 2], u64);

#[expect(clippy::non_canonical_clone_impl, reason = "it counts")]
impl Clone for Counted {
    fn clone(&self) -> Self {
        self.0[0].fetch_add(1, Relaxed);
        *self
    }
}

impl StateHash for Counted {
    fn state_hash(&self, _: &mut StateHasher) {
        self.0[1].fetch_add(1, Relaxed);
    }
}

#[test]
fn only_the_chunks_that_were_written_are_cloned_and_hashed() {
    static COUNTS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    let taken = || COUNTS.each_ref().map(|count| count.swap(0, Relaxed));
    let mut world = World::with_threads(1);
    let all = world.spawn_batch((0..1280).map(|n| (Counted(&COUNTS, 0), Plain(n))));
    let (first, checksum) = (world.snapshot(()).unwrap(), world.checksum().unwrap());
    assert_eq!(taken(), [1280, 1280]);

    world.query_mut::<&mut Plain>().for_each(|plain| plain.0 += 1);
    world.get_mut::<Counted>(all[300]).unwrap().1 = 1;
    let (_second, _) = (world.snapshot(()).unwrap(), world.checksum().unwrap());
    assert_eq!(taken(), [128, 128]);

    // The last row fills the hole.
    world.despawn(all[0]).unwrap();
    let (_third, _) = (world.snapshot(()).unwrap(), world.checksum().unwrap());
    assert_eq!(taken(), [255, 255]);

    world.restore((), &first).unwrap();
    assert_eq!(world.checksum().unwrap(), checksum);
    assert_eq!(taken(), [384, 384]);

    // With AVX2, a chunk that a loop has left as it was does not count either.
    world
        .query_mut::<(Entity, &mut Counted)>()
        .for_each(|(entity, counted)| counted.1 += u64::from(entity == all[700]));
    let (_fourth, _) = (world.snapshot(()).unwrap(), world.checksum().unwrap());
    #[cfg(target_arch = "x86_64")]
    assert_eq!(taken(), [if is_x86_feature_detected!("avx2") { 128 } else { 1280 }; 2]);
}

#[test]
fn component_that_is_not_copy_may_change_through_a_shared_reference() {
    #[derive(Component, Debug)]
    struct Hits(AtomicU32);

    impl Clone for Hits {
        fn clone(&self) -> Self {
            Self(self.0.load(Relaxed).into())
        }
    }

    let mut world = World::new();
    let target = world.spawn(Hits(0.into()));
    let (before, checksum) = (world.snapshot(()).unwrap(), world.checksum().unwrap());
    world.get::<Hits>(target).unwrap().0.store(1, Relaxed);
    assert_ne!(world.checksum().unwrap(), checksum);
    let after = world.snapshot(()).unwrap();
    for (snapshot, expected) in [(&before, 0), (&after, 1)] {
        world.restore((), snapshot).unwrap();
        assert_eq!(world.get::<Hits>(target).unwrap().0.load(Relaxed), expected);
    }
}

#[test]
fn snapshot_outlives_the_one_that_it_shares_chunks_with() {
    let mut world = World::new();
    let all = world.spawn_batch((0..300).map(Plain));
    let mut first = world.snapshot(()).unwrap();
    let second = world.snapshot(()).unwrap();
    world.query_mut::<&mut Plain>().for_each(|plain| plain.0 = 0);
    world.snapshot_into((), &mut first).unwrap();
    drop(first);
    world.restore((), &second).unwrap();
    assert_eq!(world.get::<Plain>(all[299]), Some(&Plain(299)));
}

#[test]
fn test_kit_passes_a_game_that_uses_everything() {
    let setup = |world: &mut World, schedule: &mut Schedule| {
        let game = super::game::Game::new(3, 1);
        *schedule = game.schedule;
        world.insert_resource(super::game::Input(0));
        world.insert_resource(super::game::Witness(0));
    };
    assert_rollback_exact(setup, 30);
}

/// It is not leaked, for LeakSanitizer would report that.
fn new_counter() -> &'static AtomicU32 {
    static COUNTERS: [AtomicU32; 64] = [const { AtomicU32::new(0) }; 64];
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    &COUNTERS[TAKEN.fetch_add(1, Relaxed) as usize]
}

#[test]
#[should_panic(expected = "a checksum has missed a change: a `Copy` component shows something")]
fn test_kit_finds_a_copy_component_that_changes_without_a_write() {
    #[derive(Component, Clone, Copy, Debug)]
    struct Clock(&'static AtomicU32);

    #[system(for_each)]
    fn tick(clock: &Clock, time: Time) {
        clock.0.store(time.tick() as u32, Relaxed);
    }

    let setup = |world: &mut World, schedule: &mut Schedule| {
        world.spawn(Clock(new_counter()));
        schedule.add(tick);
    };
    assert_rollback_exact(setup, 5);
}

#[test]
#[should_panic(expected = "once frames 1 to 1 were played again: `rollback::chunks::Plain` of entity 0v1")]
fn test_kit_finds_state_that_a_snapshot_misses() {
    #[system(for_each)]
    fn count(plain: &mut Plain, #[arg] runs: &'static AtomicU32) {
        plain.0 = runs.fetch_add(1, Relaxed);
    }

    let setup = |world: &mut World, schedule: &mut Schedule| {
        world.spawn(Plain(0));
        schedule.add(count(new_counter()));
    };
    assert_rollback_exact(setup, 5);
}
