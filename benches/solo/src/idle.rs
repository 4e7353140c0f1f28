//! What a world costs when it has next to nothing to do.

use std::time::{Duration, Instant};

use bench_harness::{Threads, process, report};
use bench_ours::components::creature;
use bench_ours::{filled, systems};

use crate::Result;

const ENTITIES: u32 = 10;
const FRAMES: u32 = 120;
const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);
const MOST_PERCENT: f64 = 1.0;

pub fn run(_rounds: usize) -> Result<String> {
    let (mut world, _) = filled(Threads::Many, ENTITIES, creature);
    let mut schedule = systems::frame();
    let sleeping = percent_of_a_core(|| Ok(()))?;
    let ticking = percent_of_a_core(|| Ok(schedule.run(&mut world)?))?;

    Ok(report::header(&["Loop", "Share of a core", "Target", "Outcome"])
        + &report::line(&["Only sleeping", &format!("{sleeping:.2}%"), report::BLANK, report::BLANK])
        + &report::line(&[
            format!("8 systems, {ENTITIES} entities, 2 threads"),
            format!("{ticking:.2}%"),
            format!("under {MOST_PERCENT}%"),
            report::verdict(ticking < MOST_PERCENT),
        ]))
}

fn percent_of_a_core(mut frame: impl FnMut() -> Result) -> Result<f64> {
    let cpu_time = || process::cpu_time().ok_or("this platform does not tell the CPU time");
    let (start, cpu_before) = (Instant::now(), cpu_time()?);
    for count in 1..=FRAMES {
        frame()?;
        std::thread::sleep((PERIOD * count).saturating_sub(start.elapsed()));
    }
    Ok(100.0 * (cpu_time()? - cpu_before).div_duration_f64(start.elapsed()))
}
