//! A snapshot and a restore of a world in which every value changes, against a plain copy of the same entities' bytes.

use std::hint::black_box;

use bench_harness::{Case, Digest, interleave, report};
use ecs_core::prelude::*;
use ecs_core::snapshot::Snapshot;

use crate::Result;

const ENTITIES: usize = 100_000;
const TARGET: f64 = 2.0;

#[derive(Component, Clone, Copy)]
struct Position([f32; 3]);

#[derive(Component, Clone, Copy)]
struct Velocity([f32; 3]);

/// Only `Clone`, as many users' plain data is.
#[derive(Component, Clone)]
struct Matrix([f32; 16]);

#[derive(Component, Clone, PartialEq)]
#[component(shared)]
struct Cell(u32);

struct Shape {
    title: &'static str,
    component_bytes: usize,
    spawn: fn(&mut World, usize),
}

fn body(index: usize) -> (Position, Velocity) {
    (Position([index as f32; 3]), Velocity([1.0; 3]))
}

const SHAPES: [Shape; 3] = [
    Shape { title: "1 table", component_bytes: 24, spawn: |world, index| _ = world.spawn(body(index)) },
    Shape {
        title: "1 table",
        component_bytes: 88,
        spawn: |world, index| _ = world.spawn((body(index), Matrix([index as f32; 16]))),
    },
    Shape {
        title: "100 tables",
        component_bytes: 28,
        spawn: |world, index| _ = world.spawn((body(index), Cell(index as u32 % 100))),
    },
];

struct Game {
    world: World,
    snapshot: Snapshot,
}

impl Game {
    fn new(shape: &Shape) -> Result<Self> {
        let mut world = World::with_threads(1);
        (0..ENTITIES).for_each(|index| (shape.spawn)(&mut world, index));
        let (snapshot, checksum) = (world.snapshot(())?, world.checksum()?);
        world.clear();
        world.restore((), &snapshot)?;
        if world.checksum()? == checksum {
            Ok(Self { world, snapshot })
        } else {
            Err("the restored world differs".into())
        }
    }

    /// Each run follows a structural change and a write to every value, so no chunk of values is skipped.
    fn case(self, run: fn(&mut Self) -> ecs_core::Result) -> Case {
        let churn = |game: &mut Self| {
            for (position, velocity) in &mut game.world.query_mut::<(&mut Position, &mut Velocity)>() {
                (position.0[0], velocity.0[0]) = (position.0[0] + 1.0, velocity.0[0] + 1.0);
            }
            let last = game.world.query::<Entity>().iter().next().expect("the world has entities");
            let bundle = game.world.remove::<Velocity>(last).expect("each has a velocity");
            game.world.insert(last, bundle).expect("it is alive");
        };
        // The first change makes a table, which is no part of what is measured.
        let mut game = self;
        churn(&mut game);
        game.world.snapshot_into((), &mut game.snapshot).expect("all is `Clone`");
        Case::prepared(game, churn, move |game| run(game).expect("it passed in `Game::new`"), |_| Digest::default())
    }
}

fn plain_copy(bytes_each: usize) -> Case {
    let buffers = [1_u8, 2].map(|byte| vec![byte; ENTITIES * bytes_each]);
    Case::repeated(buffers, |[from, to]| to.copy_from_slice(from), |_| Digest::default())
}

pub fn run(rounds: usize) -> Result<String> {
    let titles = [
        "Entities in",
        "Component bytes each",
        "Copy of components",
        "Copy of components and ids",
        "Snapshot",
        "Restore",
    ];
    let mut table = report::header(&[&titles[..], &["Within 2× of the copy with ids", "Checksum"]].concat());
    for shape in &SHAPES {
        let mut cases = [
            plain_copy(shape.component_bytes),
            plain_copy(shape.component_bytes + size_of::<Entity>()),
            Game::new(shape)?.case(|game| game.world.snapshot_into((), &mut game.snapshot)),
            Game::new(shape)?.case(|game| game.world.restore((), &game.snapshot)),
            Game::new(shape)?.case(|game| game.world.checksum().map(|checksum| _ = black_box(checksum))),
        ];
        let times = interleave(&mut cases, rounds);
        let against_copy = |time: f64| format!("{} ({})", report::time(time), report::ratio(time / times[1]));
        table += &report::line(&[
            shape.title.to_owned(),
            shape.component_bytes.to_string(),
            report::time(times[0]),
            report::time(times[1]),
            against_copy(times[2]),
            against_copy(times[3]),
            report::verdict(times[2].max(times[3]) <= TARGET * times[1]),
            report::time(times[4]),
        ]);
    }
    Ok(table)
}
