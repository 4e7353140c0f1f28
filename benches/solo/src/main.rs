//! Studies of ecs-core alone. Each is a function that takes the number of rounds and gives Markdown.

mod bandwidth;
mod changes;
mod cliffs;
mod game;
mod growth;
mod hierarchy;
mod idle;
mod instructions;
mod jobs;
mod links;
mod recording;
mod rollback;
mod split;
mod switches;
mod tables;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use bench_harness::{Case, Digest, select};
use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Study {
    id: &'static str,
    title: &'static str,
    run: fn(rounds: usize) -> Result<String>,
}

const STUDIES: &[Study] = &[
    Study { id: "growth-entities", title: "Ten times the entities", run: growth::entities },
    Study { id: "growth-tables", title: "Ten times the tables", run: growth::tables },
    Study { id: "growth-systems", title: "Ten times the systems", run: growth::systems },
    Study { id: "instructions", title: "The same growth, in instructions", run: instructions::run },
    Study { id: "cliffs-time", title: "Costs beside what they should not grow with", run: cliffs::run },
    Study { id: "cliffs-heavy", title: "A light system that turns heavy", run: cliffs::turning_heavy },
    Study { id: "tables", title: "A frame of 100 systems beside tables that give it no work", run: tables::run },
    Study { id: "hierarchy-walk", title: "Transforms of 100,000 nodes", run: hierarchy::transforms },
    Study { id: "hierarchy-edit", title: "Changes to a hierarchy", run: hierarchy::changes },
    Study { id: "links-degree", title: "A change of one link among many", run: links::degree },
    Study { id: "links-memory", title: "Memory of links and sparse values", run: links::memory },
    Study { id: "required", title: "Spawning with required components", run: links::required },
    Study {
        id: "split",
        title: "Split components of 100,000 entities, and their time over that of ordinary ones",
        run: split::run,
    },
    Study { id: "game-frames", title: "A frame beside states and delayed commands", run: game::frames },
    Study { id: "game-delayed", title: "Delayed commands, each due at another time", run: game::delayed },
    Study { id: "game-scenes", title: "Loading a scene", run: game::scenes },
    Study { id: "idle", title: "A nearly empty world at 60 frames a second", run: idle::run },
    Study { id: "rollback", title: "Snapshot and restore of 100,000 entities", run: rollback::run },
    Study { id: "recording-cost", title: "A frame of the arena, while it is recorded", run: recording::cost },
    Study { id: "recording-hour", title: "An hour's recording of 1,000 units", run: recording::hour },
    Study {
        id: "recording-questions",
        title: "A recording of 10,000 frames of 10,000 units",
        run: recording::questions,
    },
    Study { id: "changes-writer", title: "A writer's loop, with readers and without", run: changes::writer },
    Study { id: "changes-memory", title: "Memory of the readers of 1,000,000 positions", run: changes::memory },
    Study { id: "changes-index", title: "100,000 shuffled look-ups among 100,000 entities", run: changes::index },
    Study { id: "jobs", title: "Empty explicit jobs", run: jobs::run },
    Study { id: "bandwidth", title: "The large frame beside a bare pass over its bytes", run: bandwidth::run },
    Study { id: "switches", title: "The frame of 8 light systems, by fusion and tuned loop", run: switches::run },
];

/// Measures ecs-core alone. Fails if a result is wrong, but not if a target is missed.
#[derive(Parser)]
struct Arguments {
    /// The studies to run, by id (`growth-tables`) or by its first part (`growth`) [default: all]
    studies: Vec<String>,
    /// A figure is the lowest of this many rounds' medians
    #[arg(short, long, default_value = "8")]
    rounds: NonZeroUsize,
    /// Also write the tables to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// List the studies and run nothing
    #[arg(long)]
    list: bool,
    /// For the study of instructions, which runs this program again
    #[arg(long, hide = true, num_args = 3)]
    counted: Vec<usize>,
}

fn main() -> ExitCode {
    run(&Arguments::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(arguments: &Arguments) -> Result {
    let studies = select(STUDIES, &arguments.studies, |study| study.id)?;
    if arguments.list {
        studies.iter().for_each(|study| println!("{:16} {}", study.id, study.title));
        return Ok(());
    }
    if cfg!(debug_assertions) {
        return Err("a debug build says nothing about speed; add --release".into());
    }
    bench_harness::process::prepare_for_timing(true);
    if !arguments.counted.is_empty() {
        return instructions::run_counted(&arguments.counted);
    }
    let mut markdown = String::new();
    for study in studies {
        let body = (study.run)(arguments.rounds.get()).map_err(|error| format!("{}: {error}", study.id))?;
        let section = format!("## {}\n\n{body}\n", study.title);
        print!("{section}");
        markdown += &section;
    }
    if let Some(path) = &arguments.output {
        std::fs::write(path, markdown).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(())
}

/// The case, if it gives the expected result.
fn checked(mut case: Case, expected: Digest) -> Result<Case> {
    if case.result() == expected { Ok(case) } else { Err("a result differs from that of plain vectors".into()) }
}
