//! The growth studies in instructions, which caches do not reach. Each figure takes a run of this program in callgrind.

use std::io::ErrorKind;
use std::process::Command;

use crate::Result;
use crate::growth::{Axis, ENTITIES, SYSTEMS, TABLES, Table};

const AXES: [&Axis; 3] = [&ENTITIES, &TABLES, &SYSTEMS];
/// The harness's function around what it times.
const TIMED: &str = "bench_harness::case::timed_runs";

pub fn run(_rounds: usize) -> Result<String> {
    if Command::new("valgrind").arg("--version").output().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        return Ok("Not counted: install valgrind.\n".to_owned());
    }
    let mut tables = Vec::new();
    for (axis_number, axis) in AXES.into_iter().enumerate() {
        let mut table = Table::new(axis);
        for (line_number, line) in axis.lines.iter().enumerate().filter(|(_, line)| line.is_countable) {
            let counts = axis.sizes.iter().map(|&size| count([axis_number, line_number, size as usize]));
            table.push(line.title, &counts.collect::<Result<Vec<_>>>()?, line.divisor, |count| format!("{count:.0}"));
        }
        tables.push(table.markdown);
    }
    Ok(tables.join("\n"))
}

/// What the program does in callgrind. Making a case runs it twice, and the second run is counted.
pub fn run_counted(numbers: &[usize]) -> Result {
    let &[axis, line, size] = numbers else { return Err("give the numbers of an axis and a line, and a size".into()) };
    let line = AXES.get(axis).and_then(|axis| axis.lines.get(line)).ok_or("there is no such line")?;
    (line.case)(size.try_into()?).map(drop)
}

fn count(numbers: [usize; 3]) -> Result<f64> {
    let profile = std::env::temp_dir().join(format!("ecs-instructions-{}", std::process::id()));
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", &format!("--toggle-collect={TIMED}*"), "--zero-before=*Steps>::time"])
        .arg(format!("--callgrind-out-file={}", profile.display()))
        .arg(std::env::current_exe()?)
        .arg("--counted")
        .args(numbers.map(|number| number.to_string()))
        .output()?;
    if !output.status.success() {
        return Err(format!("callgrind failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let text = std::fs::read_to_string(&profile)?;
    std::fs::remove_file(profile)?;
    let total = text.lines().find_map(|line| line.strip_prefix("totals: ")?.trim().parse::<f64>().ok());
    Ok(total.filter(|&total| total > 0.0).ok_or(format!("callgrind counted nothing in `{TIMED}`"))?)
}
