//! Runs each workload in ecs-core, its peers and plain vectors, and prints the table.

mod libraries;
mod measure;
mod rows;
mod table;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bench_harness::select;
use clap::Parser;

use libraries::{LIBRARIES, Library};
use rows::{DEBUG_ROWS, ROWS, Row};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measures ecs-core beside its peers. Fails if a result is wrong, but not if a target is missed.
#[derive(Parser)]
struct Arguments {
    /// The rows to run, by id (`frag-26`) or by its first part (`frag`) [default: all]
    rows: Vec<String>,
    /// The libraries to run, such as `ours,hecs` [default: all]
    #[arg(short, long, value_delimiter = ',')]
    libs: Vec<String>,
    /// A figure is the lowest of this many rounds' medians
    #[arg(short, long, default_value = "8")]
    rounds: NonZeroUsize,
    /// Also write the table to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write every idiom's figure to this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Where a library has several idioms, list them all below the table
    #[arg(short, long)]
    idioms: bool,
    /// Leave the allocator as it is, so that growing tables pay for their page faults
    #[arg(long)]
    default_heap: bool,
    /// List the rows and run nothing
    #[arg(long)]
    list: bool,
    /// Be the child process of a memory row
    #[arg(long, hide = true)]
    weigh: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result {
    let rows = select(if cfg!(debug_assertions) { DEBUG_ROWS } else { ROWS }, &arguments.rows, |row| row.id)?;
    let libraries = select(LIBRARIES, &arguments.libs, |library| library.name)?;
    if arguments.list {
        rows.iter().for_each(|row| println!("{:14} {}", row.id, row.title));
        Ok(())
    } else if arguments.weigh {
        measure::print_weight(rows[0], libraries[0])
    } else {
        compare(&rows, &libraries, arguments)
    }
}

fn compare(rows: &[&Row], libraries: &[&'static Library], arguments: &Arguments) -> Result {
    bench_harness::process::prepare_for_timing(!arguments.default_heap);
    let mut markdown = String::new();
    let mut emit = |text: &str| {
        print!("{text}");
        markdown += text;
    };
    let mut idioms = String::from("\n");
    let mut csv = String::from(table::CSV_HEADER);

    emit(&table::header(libraries));
    for row in rows {
        let figures = measure::measure(row, libraries, arguments.rounds.get())?;
        emit(&table::lines(row, libraries, &figures));
        idioms += &table::idioms(row, &figures);
        csv += &table::csv(row, &figures);
    }
    emit(table::LEGEND);
    if arguments.idioms {
        emit(&idioms);
    }
    save(arguments.output.as_deref(), &markdown)?;
    save(arguments.csv.as_deref(), &csv)
}

fn save(path: Option<&Path>, text: &str) -> Result {
    let Some(path) = path else { return Ok(()) };
    std::fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}
