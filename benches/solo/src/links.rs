//! What links, sparse components and requirements cost, in time and in memory.

use bench_harness::glam::Vec3;
use bench_harness::{Case, Digest, Threads, Workload, interleave, process, report};
use bench_ours::components::{Matrix, Position, Rotation, Velocity, body, mover};
use bench_ours::{digest, filled, new_world};
use ecs_core::prelude::*;
use ecs_core::relationship::Link;

use crate::{Result, checked};

#[derive(Component)]
#[relationship]
struct OwnedBy(Entity);

#[derive(Link)]
struct Likes;

#[derive(Component)]
#[component(sparse)]
struct Buff(u32);

/// The links that are dropped and made again in one run.
const CHANGED: usize = 1_000;

type Relink = fn(&mut World, [Entity; 2], bool) -> ecs_core::Result;

pub fn degree(rounds: usize) -> Result<String> {
    let kinds: [(&str, Relink); 3] = [
        ("To-one, sources of one target", |world, [hub, other], is_on| match is_on {
            true => world.insert(other, OwnedBy(hub)),
            false => world.remove::<OwnedBy>(other).map(drop),
        }),
        ("To-many, sources of one target", |world, [hub, other], is_on| like(world, [other, hub], is_on)),
        ("To-many, targets of one source", like),
    ];
    let mut table = report::header(&["Unlink and link, at random", "Among 10", "Among 1,000", "Among 1,000,000"]);
    for (title, relink) in kinds {
        let cases = [10, 1_000, 1_000_000].map(|degree| relinking(degree, relink));
        let times = interleave(&mut cases.into_iter().collect::<Result<Vec<_>>>()?, rounds);
        let cells = times.into_iter().map(|time| report::time(time / CHANGED as f64));
        table += &report::line(&Vec::from_iter([title.to_owned()].into_iter().chain(cells)));
    }
    Ok(table)
}

fn like(world: &mut World, [source, target]: [Entity; 2], is_on: bool) -> ecs_core::Result {
    if is_on { world.link(source, target, Likes) } else { world.unlink::<Likes>(source, target).map(drop) }
}

fn relinking(degree: u32, relink: Relink) -> Result<Case> {
    let ((mut world, others), mut rng) = (filled(Threads::One, degree, mover), Rng::new(1));
    let hub = world.spawn(());
    others.iter().try_for_each(|&other| relink(&mut world, [hub, other], true))?;
    let run = move |world: &mut World| {
        for _ in 0..CHANGED {
            let ends = [hub, others[rng.range(0..others.len())]];
            relink(world, ends, false).and(relink(world, ends, true)).expect("both are alive");
        }
    };
    let count = move |world: &mut World| {
        let (owned, likes) = (world.relations::<OwnedBy>(), world.relations::<Likes>());
        Digest::of((owned.sources(hub).len() + likes.sources(hub).len() + likes.targets(hub).count()) as u32)
    };
    checked(Case::repeated(world, run, count), Digest::of(degree))
}

pub fn memory(_rounds: usize) -> Result<String> {
    /// A power of two, so that no vector has spare room.
    const ENTITIES: usize = 1 << 16;
    type Add = fn(&mut World, &[Entity], usize) -> ecs_core::Result;
    // Each has the number of entities for each thing that is added.
    let lines: [(&str, usize, Add); 8] = [
        ("A sparse value of 4 bytes, on every entity", 1, |world, all, at| world.insert(all[at], Buff(0))),
        ("The same, on one entity in 64", 64, |world, all, at| world.insert(all[at], Buff(0))),
        ("A to-one link, 1 to a target", 1, |world, all, at| world.insert(all[at], OwnedBy(all[at ^ 1]))),
        ("A to-one link, 4 to a target", 1, |world, all, at| world.insert(all[at], OwnedBy(all[at / 4]))),
        ("A to-one link, 16 to a target", 1, |world, all, at| world.insert(all[at], OwnedBy(all[at / 16]))),
        ("A to-one link, all to one target", 1, |world, all, at| world.insert(all[at], OwnedBy(all[0]))),
        ("A to-many link with no data, 1 at each end", 1, |world, all, at| world.link(all[at], all[at ^ 1], Likes)),
        ("The same, 16 at each end", 1, |world, all, at| world.link(all[at / 16], all[at % (ENTITIES / 16)], Likes)),
    ];
    let mut table = report::header(&["Among 65,536 entities", "Each"]);
    for (title, spacing, add) in lines {
        let (mut world, all) = filled(Threads::One, ENTITIES as u32, mover);
        let before = process::allocated_bytes();
        (0..ENTITIES).step_by(spacing).try_for_each(|at| add(&mut world, &all, at))?;
        world.shrink_to_fit();
        let each = |(before, after): (usize, usize)| (after as f64 - before as f64) / (ENTITIES / spacing) as f64;
        let bytes = before.zip(process::allocated_bytes()).map(each);
        table += &report::line(&[title.to_owned(), bytes.map_or(report::BLANK.to_owned(), report::bytes)]);
    }
    Ok(table)
}

#[derive(Component)]
#[require(Velocity = Velocity(Vec3::ONE), Rotation = body(0).2, Matrix = body(0).3)]
struct Requiring;

#[derive(Component)]
struct Bare;

pub fn required(rounds: usize) -> Result<String> {
    fn cases<B: Bundle>(bundle: impl Fn(u32) -> B + Copy + 'static) -> [Case; 2] {
        let each = move |world: &mut World| (0..COUNT).for_each(|index| _ = world.spawn(bundle(index)));
        let batch = move |world: &mut World| _ = world.spawn_batch((0..COUNT).map(bundle));
        let make = || new_world(Threads::One);
        [Case::fresh(make, each, digest::<Position>), Case::fresh(make, batch, digest::<Position>)]
    }
    const COUNT: u32 = 10_000;
    let spelled_out = cases(|index| (Bare, mover(index).0, Velocity(Vec3::ONE), body(0).2, body(0).3));
    let both = spelled_out.into_iter().zip(cases(|index| (Requiring, mover(index).0)));
    let mut table = report::header(&["10,000 of five components", "Spelled out", "Three of them required"]);
    for (title, pair) in ["`spawn`, one by one", "`spawn_batch`"].into_iter().zip(both) {
        let expected = bench_plain::expected(Workload::Spawn(COUNT));
        let times = interleave(&mut [checked(pair.0, expected)?, checked(pair.1, expected)?], rounds);
        let required = format!("{} ({})", report::time(times[1]), report::ratio(times[1] / times[0]));
        table += &report::line(&[title.to_owned(), report::time(times[0]), required]);
    }
    Ok(table)
}
