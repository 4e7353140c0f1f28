//! Times ordinary loop bodies in ecs-core, on plain arrays and in the peers.

#[cfg(not(feature = "peers"))]
mod arrays;
mod bodies;
#[cfg(not(feature = "peers"))]
mod ours;
#[cfg(feature = "peers")]
mod peers;
mod store;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bench_harness::{Case, interleave, report, select};
use clap::Parser;

use bodies::{BODIES, Body};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const BASELINE: &str = "baseline";
const BY_ROWS: &str = "arrays, by rows";
const BY_FIELD: &str = "arrays, by field";
const ORDINARY: &str = "ours";
const SPLIT: &str = "ours, split";

/// Our figure, the limit that it is held against, and the share of that which it should reach.
const TARGETS: [(&str, &str, f64); 2] = [(ORDINARY, BY_ROWS, 0.9), (SPLIT, BY_FIELD, 0.8)];

/// Prints each one's speed-up over a plain loop for the target's oldest processor. Fails if any gives other bits.
#[derive(Parser)]
struct Arguments {
    /// The bodies to run [default: all]
    bodies: Vec<String>,
    /// A figure is the lowest of this many rounds' medians
    #[arg(short, long, default_value = "6")]
    rounds: std::num::NonZeroUsize,
    /// This program, built with the feature `peers`. It takes its turn in each round
    #[arg(long, value_name = "PROGRAM")]
    peers: Option<PathBuf>,
}

pub struct Row {
    id: &'static str,
    cases: fn() -> Vec<Case>,
}

/// What one case did in one round.
struct Figure {
    name: String,
    seconds: f64,
    digest: u64,
}

fn cases<B: Body>() -> Vec<Case> {
    #[cfg(feature = "peers")]
    return peers::cases::<B>();
    #[cfg(not(feature = "peers"))]
    arrays::cases::<B>().into_iter().chain(ours::cases::<B>()).collect()
}

fn main() -> Result {
    let arguments = Arguments::parse();
    let rows = select(BODIES, &arguments.bodies, |row| row.id)?;
    if cfg!(feature = "peers") {
        let figures = rows.iter().flat_map(|row| round(&mut (row.cases)()));
        figures.for_each(|Figure { name, seconds, digest }| println!("{name} {seconds:e} {digest}"));
        return Ok(());
    }
    let (mut names, mut products) = (Vec::new(), Vec::new());
    for row in &rows {
        let lowest = measure(row, &arguments)?;
        if names.is_empty() {
            (names, products) = (lowest.iter().map(|(name, _)| name.clone()).collect(), vec![1.0; lowest.len()]);
            print!("{}", report::header(&[&["Body".to_owned()], &names[..]].concat()));
        }
        let speed_ups = lowest.iter().map(|(_, seconds)| lowest[0].1 / seconds);
        products.iter_mut().zip(speed_ups.clone()).for_each(|(product, speed_up)| *product *= speed_up);
        let first = [row.id.to_owned(), report::time(lowest[0].1 / f64::from(store::PASSES))];
        print!("{}", report::line(&Vec::from_iter(first.into_iter().chain(speed_ups.skip(1).map(report::ratio)))));
    }
    let means: Vec<f64> = products.iter().map(|product| product.powf(1.0 / rows.len() as f64)).collect();
    let cells = ["Geometric mean".to_owned()].into_iter().chain(means.iter().copied().map(report::ratio));
    println!("{}", report::line(&Vec::from_iter(cells)));
    for (ours, limit, target) in TARGETS {
        let mean = |name| means[names.iter().position(|known| known == name).expect("each body has these cases")];
        let share = mean(ours) / mean(limit);
        println!(
            "- \"{ours}\" reaches {share:.2} of \"{limit}\"; the target of {target} is {}.",
            report::verdict(share >= target)
        );
    }
    Ok(())
}

/// The lowest time for each name, of which the first is `BASELINE`.
fn measure(row: &Row, arguments: &Arguments) -> Result<Vec<(String, f64)>> {
    let (mut cases, mut lowest) = ((row.cases)(), Vec::<(String, f64)>::new());
    for _ in 0..arguments.rounds.get() {
        let mut figures = round(&mut cases);
        if let Some(program) = &arguments.peers {
            figures.extend(round_of(program, row)?);
        }
        for figure in &figures {
            if figure.digest != figures[0].digest {
                return Err(format!("{}: \"{}\" gives other bits than the {BASELINE}", row.id, figure.name).into());
            }
            match lowest.iter_mut().find(|(name, _)| *name == figure.name) {
                Some((_, seconds)) => *seconds = seconds.min(figure.seconds),
                None => lowest.push((figure.name.clone(), figure.seconds)),
            }
        }
    }
    Ok(lowest)
}

fn round(cases: &mut [Case]) -> Vec<Figure> {
    let times = interleave(cases, 1);
    let figure = |(case, seconds): (&mut Case, f64)| Figure {
        name: case.idiom.to_owned(),
        seconds,
        digest: case.result().to_bits(),
    };
    cases.iter_mut().zip(times).map(figure).collect()
}

fn round_of(program: &Path, row: &Row) -> Result<Vec<Figure>> {
    let child = Command::new(program).arg(row.id).stderr(Stdio::inherit()).output()?;
    if !child.status.success() {
        return Err(format!("{}: the peers failed", row.id).into());
    }
    let figure = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, seconds, digest] => {
            Ok(Figure { name: name.to_owned(), seconds: seconds.parse()?, digest: digest.parse()? })
        }
        _ => Err(format!("{} was not built with the feature `peers`", program.display()).into()),
    };
    str::from_utf8(&child.stdout)?.lines().map(figure).collect()
}
