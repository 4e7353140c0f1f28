//! What fusion and the tuned loop each give.

use bench_harness::{Threads, Workload, interleave, report};
use bench_ours::components::creature;
use bench_ours::{filled, light_frames};

use crate::{Result, checked};

/// The title, `fusion` and `tuned_loop`.
const SETTINGS: [(&str, bool, bool); 4] =
    [("Neither", false, false), ("Fusion", true, false), ("Tuned loop", false, true), ("Both", true, true)];

pub fn run(rounds: usize) -> Result<String> {
    let mut titles = vec!["Entities", "Threads"];
    titles.extend(SETTINGS.map(|(title, ..)| title));
    let mut table = report::header(&titles);

    for entities in [100_000, 2_000_000] {
        let expected = bench_plain::expected(Workload::Frame(entities));
        for threads in [Threads::One, Threads::Many] {
            let mut cases = Vec::new();
            for (_, fusion, tuned_loop) in SETTINGS {
                let (mut world, _) = filled(threads, entities, creature);
                world.options_mut().fusion = fusion;
                world.options_mut().tuned_loop = tuned_loop;
                cases.push(checked(light_frames(world), expected)?);
            }
            let times = interleave(&mut cases, rounds);
            let mut cells = vec![entities.to_string(), threads.count().to_string()];
            cells.extend(
                times.iter().map(|&time| format!("{} ({})", report::time(time), report::ratio(times[0] / time))),
            );
            table += &report::line(&cells);
        }
    }
    Ok(table)
}
