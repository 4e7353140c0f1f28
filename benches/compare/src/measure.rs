//! Measuring one row, and checking that everyone did the same work.

use std::process::{Command, Stdio};

use bench_harness::{interleave, process};

use crate::Result;
use crate::libraries::{Library, Role};
use crate::rows::{Row, Target};

/// What one idiom of one library scored: seconds, or bytes on a memory row.
pub struct Figure {
    pub library: &'static Library,
    pub idiom: &'static str,
    pub value: f64,
    /// It is of the row's one-thread twin.
    pub one_thread: bool,
}

pub fn measure(row: &Row, libraries: &[&'static Library], rounds: usize) -> Result<Vec<Figure>> {
    match row.target {
        Target::Faster(_) | Target::Reported => time(row, libraries, rounds),
        Target::Smaller { items, .. } => weigh(row, libraries, items),
    }
}

fn time(row: &Row, libraries: &[&'static Library], rounds: usize) -> Result<Vec<Figure>> {
    let expected = process::with_default_heap(|| bench_plain::expected(row.workload));
    let mut cases = Vec::new();
    let mut figures = Vec::new();
    for &library in libraries {
        let twin = row.scaling.filter(|_| library.role == Role::Ours);
        let twin = twin.map(|(workload, _)| (workload, true));
        for (workload, one_thread) in [(row.workload, false)].into_iter().chain(twin) {
            for mut case in process::with_default_heap(|| (library.cases)(workload)) {
                let idiom = case.idiom;
                if case.result() != expected {
                    return Err(disagreement(row, library, idiom).into());
                }
                figures.push(Figure { library, idiom, value: f64::NAN, one_thread });
                cases.push(case);
            }
        }
    }
    for (figure, seconds) in figures.iter_mut().zip(interleave(&mut cases, rounds)) {
        figure.value = seconds;
    }
    Ok(figures)
}

/// Each library gets a process of its own, whose heap has no free memory to reuse.
fn weigh(row: &Row, libraries: &[&'static Library], items: u32) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for &library in libraries {
        let child = Command::new(std::env::current_exe()?)
            .args([row.id, "--weigh", "--libs", library.name])
            .stderr(Stdio::inherit())
            .output()?;
        if !child.status.success() {
            return Err(format!("{}: weighing {} failed", row.id, library.name).into());
        }
        for bytes in str::from_utf8(&child.stdout)?.lines() {
            let value = bytes.parse::<f64>()? / f64::from(items);
            figures.push(Figure { library, idiom: "", value, one_thread: false });
        }
    }
    Ok(figures)
}

/// The child's side of [`weigh`]. It prints nothing if the library or the platform sits out.
pub fn print_weight(row: &Row, library: &Library) -> Result {
    let before = process::resident_bytes();
    let case = (library.cases)(row.workload).pop();
    let after = process::resident_bytes();
    if let (Some(mut case), Some(before), Some(after)) = (case, before, after) {
        if case.result() != bench_plain::expected(row.workload) {
            return Err(disagreement(row, library, case.idiom).into());
        }
        println!("{}", after.saturating_sub(before));
    }
    Ok(())
}

fn disagreement(row: &Row, library: &Library, idiom: &str) -> String {
    let who = format!("{} {idiom}", library.name);
    format!("{}: the result of {} differs from that of plain vectors", row.id, who.trim_end())
}
