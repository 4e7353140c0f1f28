//! What `#[component(split)]` costs outside a `for_each` loop.

use std::hint::black_box;

use bench_harness::{Case, Digest, input, interleave, report};
use ecs_core::prelude::*;

use crate::Result;

const ENTITIES: u32 = 100_000;

#[derive(Component, Clone, Copy)]
struct Ordinary<const WORDS: usize>([f32; WORDS]);

#[derive(Component, Clone, Copy)]
#[component(split)]
struct Split<const WORDS: usize>([f32; WORDS]);

#[derive(Component, Clone)]
struct Tag;

trait Value: Component + Copy {
    fn new(number: u32) -> Self;

    fn words(&self) -> &[f32];
}

macro_rules! value {
    ($($name:ident)*) => {$(
        impl<const WORDS: usize> Value for $name<WORDS> {
            fn new(number: u32) -> Self {
                Self(std::array::from_fn(|word| (number + word as u32) as f32))
            }

            fn words(&self) -> &[f32] {
                &self.0
            }
        }
    )*};
}
value!(Ordinary Split);

const WORKS: [&str; 4] =
    ["A look-up at random", "Adding and removing another component", "`spawn_batch`", "A snapshot"];

/// One for each of `WORKS`.
fn cases<T: Value>() -> [Case; 4] {
    let filled = || {
        let mut world = World::with_threads(1);
        let entities = world.spawn_batch((0..ENTITIES).map(T::new));
        (world, entities)
    };
    let digest =
        |world: &World| world.query::<Copied<T>>().iter().map(|value| value.words().to_vec()).collect::<Digest>();
    let (world, entities) = filled();
    let look_up = Case::repeated(
        (world, input::shuffled(entities), 0),
        |(world, entities, tally)| {
            let query = world.query::<Copied<T>>();
            let bits = |value: Copied<T>| value.words().iter().fold(0, |bits, word| bits ^ word.to_bits());
            *tally = entities.iter().filter_map(|&entity| query.get(entity)).map(bits).fold(0, u32::wrapping_add);
        },
        |(.., tally)| Digest::of(*tally),
    );
    let add_and_remove = Case::repeated(
        filled(),
        |(world, entities)| {
            entities.iter().for_each(|&entity| world.insert(entity, Tag).unwrap());
            entities.iter().for_each(|&entity| _ = world.remove::<Tag>(entity).unwrap());
        },
        move |(world, _)| digest(world),
    );
    let spawn = Case::fresh(
        || World::with_threads(1),
        |world| _ = black_box(world.spawn_batch((0..ENTITIES).map(T::new))),
        move |world| digest(world),
    );
    let (mut world, _) = filled();
    world.options_mut().skip_unchanged = false;
    let snapshot = Case::repeated(
        (world.snapshot(()).unwrap(), world),
        |(snapshot, world)| world.snapshot_into((), snapshot).unwrap(),
        move |(snapshot, world)| {
            world.restore((), snapshot).unwrap();
            digest(world)
        },
    );
    [look_up, add_and_remove, spawn, snapshot]
}

pub fn run(rounds: usize) -> Result<String> {
    let sizes = [
        cases::<Ordinary<1>>,
        cases::<Split<1>>,
        cases::<Ordinary<3>>,
        cases::<Split<3>>,
        cases::<Ordinary<8>>,
        cases::<Split<8>>,
    ];
    let mut columns = sizes.map(|cases| cases().into_iter());
    let mut table = report::header(&["For each entity", "4 bytes", "12 bytes", "32 bytes"]);
    for work in WORKS {
        let mut cases = columns.each_mut().map(|column| column.next().expect("there is a case for each work"));
        if cases.as_chunks_mut().0.iter_mut().any(|[ordinary, split]| ordinary.result() != split.result()) {
            return Err(format!("{work}: splitting has changed the result").into());
        }
        let cell = |&[ordinary, split]: &[f64; 2]| {
            format!("{} ({})", report::time(split / f64::from(ENTITIES)), report::ratio(split / ordinary))
        };
        let times = interleave(&mut cases, rounds);
        table +=
            &report::line(&Vec::from_iter([work.to_owned()].into_iter().chain(times.as_chunks().0.iter().map(cell))));
    }
    Ok(table)
}
