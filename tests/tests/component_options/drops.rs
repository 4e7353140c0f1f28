//! Each value is dropped once, also when a `Drop`, a `Clone` or the expression of a requirement panics.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::{Observer, Result};
use ecs_tests::play;
use serde::{Deserialize, Serialize};

use crate::order;

thread_local! {
    static ALIVE: Cell<i32> = const { Cell::new(0) };
    /// How many more values may be made or dropped before one panics.
    static FUSE: Cell<Option<u32>> = const { Cell::new(None) };
    /// Adds less removals, as the observers have heard them.
    static HEARD: Cell<i32> = const { Cell::new(0) };
}

fn burn() {
    let left = FUSE.get();
    FUSE.set(left.and_then(|left| left.checked_sub(1)));
    if left == Some(0) && !std::thread::panicking() {
        // Unlike `panic!`, this prints nothing.
        std::panic::resume_unwind(Box::new("the fuse has burnt down"));
    }
}

#[derive(Serialize, Deserialize)]
#[serde(from = "u32")]
struct Token(u32);

impl From<u32> for Token {
    fn from(number: u32) -> Self {
        burn();
        ALIVE.set(ALIVE.get() + 1);
        Self(number)
    }
}

impl Default for Token {
    fn default() -> Self {
        0.into()
    }
}

impl Clone for Token {
    fn clone(&self) -> Self {
        self.0.into()
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        ALIVE.set(ALIVE.get() - 1);
        burn();
    }
}

macro_rules! tokens {
    ($($(#[$option:meta])* $name:ident),*) => {$(
        #[derive(Component, Clone, Default, Serialize, Deserialize)]
        $(#[$option])*
        struct $name(Token);
    )*};
}

tokens!(
    Hull,
    Mast,
    Raft,
    #[component(sparse)]
    Wet,
    #[component(sparse)]
    Hot,
    #[component(sparse, cleanup)]
    Sound,
    #[require(Hull, Mast)]
    Boat,
    #[require(Hull, Wet, Mast, Hot, Sound)]
    Ship
);

fn new<T: Default>() -> T {
    T::default()
}

fn types() -> SaveTypes {
    let types = SaveTypes::new().component::<Hull>("hull").component::<Mast>("mast").component::<Boat>("boat");
    types.component::<Wet>("wet").component::<Hot>("hot").component::<Sound>("sound")
}

fn count<T: Component>(world: &World) -> i32 {
    let owners = order(world).into_iter().filter(|&entity| world.get::<T>(entity).is_some());
    assert!(owners.clone().eq(world.query::<(Entity, &T)>().iter().map(|(entity, _)| entity)));
    owners.count() as i32
}

fn observe<T: Component>(world: &mut World) {
    world.add_observer(
        Observer::<T>::new().on_add(|_| HEARD.set(HEARD.get() + 1)).on_remove(|_| HEARD.set(HEARD.get() - 1)),
    );
}

type Case = (&'static str, fn(&mut World, &[Entity]) -> Result);

/// Runs each case with a panic at each making or dropping of a value in turn. The world must stay whole.
fn assert_whole_after_each_panic(observed: &[bool], cases: &[Case]) {
    let mut faults = Vec::new();
    for (&(name, case), &is_observed) in cases.iter().flat_map(|case| observed.iter().map(move |one| (case, one))) {
        for fuse in 0.. {
            let mut world = World::with_threads(1);
            [&ALIVE, &HEARD].into_iter().for_each(|counter| counter.set(0));
            if is_observed {
                [observe::<Hull>, observe::<Wet>, observe::<Sound>].into_iter().for_each(|observe| observe(&mut world));
            }
            let mut all = world.spawn_batch([new::<(Raft, Wet, Hot)>(), new()]);
            all.extend([world.spawn(new::<Raft>()), world.spawn(new::<Ship>())]);
            FUSE.set(Some(fuse));
            let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut world, &all).and(world.complete_all())));
            let has_burnt = FUSE.take().is_none();
            assert!(has_burnt || matches!(outcome, Ok(Ok(()))), "{name}: {outcome:?}");

            let heard = count::<Hull>(&world) + count::<Wet>(&world) + count::<Sound>(&world);
            let others = [count::<Mast>, count::<Raft>, count::<Hot>, count::<Boat>, count::<Ship>];
            let held = heard + others.iter().map(|count| count(&world)).sum::<i32>();
            let checks = [
                ("values alive and held differ", ALIVE.get() == held),
                ("observers are out of step", !is_observed || HEARD.get() == heard),
                (
                    "a boat lacks a part",
                    world.query::<(&Boat, &Hull, &Mast)>().count() == world.query::<&Boat>().count(),
                ),
                (
                    "a ship lacks a part",
                    world.query::<(&Ship, &Hull, &Wet, &Hot, &Sound)>().count() == world.query::<&Ship>().count(),
                ),
                ("a despawned entity stays for ever", world.query_filtered::<&Despawned, Without<Sound>>().is_empty()),
            ];
            drop(world);
            let fault =
                checks.into_iter().chain([("a value outlives the world", ALIVE.get() == 0)]).find(|check| !check.1);
            faults.extend(fault.map(|(what, _)| format!("{name}, fuse {fuse}, observed {is_observed}: {what}")));
            if !has_burnt || fault.is_some() {
                break;
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Leaves the values that a call returns out of the panics.
fn done<T>(value: T) -> Result {
    let fuse = FUSE.take();
    drop(value);
    FUSE.set(fuse);
    Ok(())
}

#[test]
fn a_panic_while_spawning_leaves_the_world_whole() {
    assert_whole_after_each_panic(
        &[false, true],
        &[
            ("table", |world, _| done(world.spawn(new::<Boat>()))),
            ("sparse", |world, _| done(world.spawn(new::<(Ship, Hot)>()))),
            ("table batch", |world, _| done(world.spawn_batch((0..6).filter(|_| true).map(|_| new::<Boat>())))),
            ("sparse batch", |world, _| done(world.spawn_batch([new::<Ship>(), new()]))),
            ("commands", |world, _| play(world, |commands| commands.spawn_batch([new::<Boat>(), new()]))),
        ],
    );
}

#[test]
fn a_panic_while_inserting_leaves_the_world_whole() {
    assert_whole_after_each_panic(
        &[false, true],
        &[
            ("lone sparse", |world, all| world.insert(all[0], new::<Wet>())),
            ("replacing", |world, all| world.insert(all[0], new::<(Wet, Raft, Hot, Hull)>())),
            ("table", |world, all| world.insert(all[0], new::<(Boat, Raft)>())),
            ("required sparse", |world, all| world.insert(all[2], new::<(Ship, Raft)>())),
            ("replacing and requiring", |world, all| world.insert(all[0], new::<(Wet, Ship)>())),
            ("batch", |world, all| world.insert_batch(all.iter().map(|&entity| (entity, new::<Ship>())))),
            ("table matching", |world, _| done(world.insert_matching::<With<Raft>>(new::<Boat>()))),
            ("sparse matching", |world, _| done(world.insert_matching::<()>(new::<Ship>()))),
            ("command", |world, _| play(world, |commands| commands.insert_matching::<()>(new::<(Boat, Wet)>()))),
        ],
    );
}

#[test]
fn a_panic_while_removing_leaves_the_world_whole() {
    assert_whole_after_each_panic(
        &[false, true],
        &[
            ("take", |world, all| done(world.remove::<(Wet, Raft, Hot)>(all[0])?)),
            ("batch", |world, all| world.remove_batch::<(Wet, Ship, Raft, Hot)>(all.iter().copied())),
            ("matching", |world, _| done(world.remove_matching::<(), Raft>())),
            ("despawn", |world, all| world.despawn_batch(all.iter().copied())),
            ("despawn matching", |world, _| done(world.despawn_matching::<With<Raft>>())),
            ("cleanup", |world, all| world.despawn(all[3]).and(world.remove_batch::<Sound>([all[3]]))),
            ("clear", |world, _| {
                world.clear();
                Ok(())
            }),
        ],
    );
}

#[test]
fn a_panic_while_copying_a_prefab_leaves_the_world_whole() {
    assert_whole_after_each_panic(
        &[false, true],
        &[
            ("sparse", |world, all| done(world.instantiate_with(all[0], new::<Wet>())?)),
            ("required cleanup", |world, all| done(world.instantiate(all[3])?)),
            ("requiring override", |world, all| done(world.instantiate_with(all[0], new::<Ship>())?)),
        ],
    );
}

#[test]
fn a_panic_in_a_snapshot_a_restore_or_a_load_leaves_the_world_whole() {
    assert_whole_after_each_panic(
        &[false],
        &[
            ("restore", |world, _| world.snapshot(()).and_then(|snapshot| world.restore((), &snapshot))),
            ("load", |world, _| {
                let save =
                    world.save((), &types().component::<Raft>("raft").component::<Ship>("ship"), Format::Binary)?;
                world.load((), &types().component::<Ship>("ship").migrate("raft", Ship), &save)
            }),
        ],
    );
}

#[test]
fn a_panic_while_filling_in_loaded_entities_leaves_the_world_whole() {
    assert_whole_after_each_panic(
        &[false, true],
        &[("load_entities", |world, all| {
            let save = world.save_entities(&all[..3], &types().component::<Raft>("it"), Format::Binary)?;
            done(world.load_entities(&types().component::<Ship>("it"), &save)?)
        })],
    );
}
