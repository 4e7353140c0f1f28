//! What it costs to schedule and complete an explicit job that does nothing.

use bench_harness::{Case, Digest, Threads, interleave, report};
use bench_ours::new_world;
use bench_ours::systems::only;
use ecs_core::prelude::*;

use crate::Result;

const BATCH: u32 = 1_000;
const TARGET_SECONDS: f64 = 1e-6;

#[system]
fn empty_jobs(state: &mut SystemState) -> ecs_core::Result {
    (0..BATCH).try_for_each(|_| state.schedule((), state.dependency(), |()| ()).map(drop))
}

pub fn run(rounds: usize) -> Result<String> {
    let settings = [
        ("`run`, one thread", Threads::One, false),
        ("`run`, 2 threads: measured as cheap, so in place", Threads::Many, false),
        ("`dispatch` and `complete_all`, 2 threads: through the pool", Threads::Many, true),
    ];
    let mut cases = Vec::from(settings.map(|(_, threads, dispatch)| {
        let mut schedule = only(empty_jobs);
        let frame = move |world: &mut World| {
            let started = if dispatch { schedule.dispatch(world) } else { schedule.run(world) };
            started.and_then(|()| world.complete_all()).expect("an empty job cannot fail");
        };
        Case::repeated(new_world(threads), frame, |_| Digest::of(0))
    }));

    let mut table = report::header(&["A batch of 1,000", "For each job", "Under 1 µs"]);
    for ((title, ..), time) in settings.into_iter().zip(interleave(&mut cases, rounds)) {
        let each = time / f64::from(BATCH);
        let outcome = if each < TARGET_SECONDS { "met" } else { "**missed**" };
        table += &report::line(&[title.to_owned(), report::time(each), outcome.to_owned()]);
    }
    Ok(table)
}
