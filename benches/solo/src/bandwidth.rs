//! The large frame beside the time that it takes just to read and write its bytes.

use bench_harness::{Case, Digest, Threads, interleave, report};
use bench_ours::components::{Age, Health, Matrix, Position, Rotation, Velocity, creature};
use bench_ours::{filled, light_frames};

use crate::Result;

const ENTITIES: u32 = 2_000_000;
/// For each entity. The frame writes all its components.
const WRITTEN_BYTES: usize = size_of::<Position>()
    + size_of::<Velocity>()
    + size_of::<Rotation>()
    + size_of::<Matrix>()
    + size_of::<Age>()
    + size_of::<Health>();

pub fn run(rounds: usize) -> Result<String> {
    let bytes = WRITTEN_BYTES * ENTITIES as usize;
    let touch = |words: &mut Vec<u32>| {
        let share = words.len().div_ceil(Threads::Many.count());
        std::thread::scope(|scope| {
            for part in words.chunks_mut(share) {
                scope.spawn(|| part.iter_mut().for_each(|word| *word = word.wrapping_add(1)));
            }
        });
    };
    let mut cases = [
        Case::repeated(vec![1; bytes / size_of::<u32>()], touch, |words| Digest::of(words[0])),
        light_frames(filled(Threads::Many, ENTITIES, creature).0),
    ];
    let titles = ["Add 1 to each word of one `Vec` of that size", "The frame of 8 light systems"];

    let mut table = report::header(&[&format!("{} MB on 2 threads", bytes / 1_000_000), "Time"]);
    for (title, time) in titles.into_iter().zip(interleave(&mut cases, rounds)) {
        table += &report::line(&[title.to_owned(), report::time(time)]);
    }
    Ok(table)
}
