//! The figures as Markdown and as CSV.

use bench_harness::report::{self, BLANK};

use crate::libraries::{Library, Role};
use crate::measure::Figure;
use crate::rows::{Row, Target};

pub const CSV_HEADER: &str = "row,library,idiom,value,unit\n";
pub const LEGEND: &str = "\nThe ratio is the best peer's figure, in bold, divided by ours. \
    † A sparse set has no such work to do, so shipyard does not count as the best peer.\n";

pub fn header(libraries: &[&Library]) -> String {
    let mut titles = vec!["Id", "Workload"];
    titles.extend(libraries.iter().map(|library| library.name));
    titles.extend(["Ratio", "Target", "Outcome"]);
    report::header(&titles)
}

/// The row's line, and a second one if it has a target for scaling.
pub fn lines(row: &Row, libraries: &[&Library], figures: &[Figure]) -> String {
    let ours = lowest(figures, |figure| figure.library.role == Role::Ours && !figure.one_thread);
    let best_peer = lowest(figures, |figure| match figure.library.role {
        Role::ArchetypePeer => true,
        Role::SparseSetPeer => !row.archetypes_only,
        Role::Plain | Role::Ours => false,
    });

    let dagger = if row.archetypes_only { " †" } else { "" };
    let mut cells = vec![row.id.to_owned(), format!("{}{dagger}", row.title)];
    cells.extend(libraries.iter().map(|library| {
        match lowest(figures, |figure| figure.library.name == library.name && !figure.one_thread) {
            Some(value) if Some(value) == best_peer && library.role != Role::Plain && library.role != Role::Ours => {
                format!("**{}**", show(row, value))
            }
            value => or_blank(value.map(|value| show(row, value))),
        }
    }));
    let ratio = best_peer.zip(ours).map(|(peer, ours)| peer / ours);
    cells.extend(match row.target {
        Target::Faster(least) => ratio_cells(ratio, least),
        Target::Reported => [ratio.map(report::ratio), None, None].map(or_blank),
        Target::Smaller { bytes, .. } => [
            or_blank(ratio.map(report::ratio)),
            format!("{bytes} B at most"),
            or_blank(ours.map(|ours| report::verdict(ours <= bytes))),
        ],
    });
    let mut lines = report::line(&cells);

    let one_thread = lowest(figures, |figure| figure.one_thread);
    if let (Some((_, least)), Some(one_thread)) = (row.scaling, one_thread) {
        let mut cells = vec![row.id.to_owned(), "Ours on one thread, against ours on 2".to_owned()];
        cells.extend(
            libraries.iter().map(|library| or_blank((library.role == Role::Ours).then(|| report::time(one_thread)))),
        );
        cells.extend(ratio_cells(ours.map(|ours| one_thread / ours), least));
        lines += &report::line(&cells);
    }
    lines
}

/// A list item for each library that tried several idioms on the row.
pub fn idioms(row: &Row, figures: &[Figure]) -> String {
    let same_contest = |a: &Figure, b: &Figure| a.library.name == b.library.name && a.one_thread == b.one_thread;
    let contests = figures.chunk_by(same_contest).filter(|contest| contest.len() > 1);
    contests
        .map(|contest| {
            let scores = contest.iter().map(|figure| format!("{} {}", figure.idiom, show(row, figure.value)));
            format!("- {}, {}: {}\n", row.id, contest[0].library.name, Vec::from_iter(scores).join("; "))
        })
        .collect()
}

pub fn csv(row: &Row, figures: &[Figure]) -> String {
    let unit = match row.target {
        Target::Faster(_) | Target::Reported => "seconds",
        Target::Smaller { .. } => "bytes",
    };
    let line = |figure: &Figure| {
        let twin = if figure.one_thread { "-1t" } else { "" };
        format!("{}{twin},{},{},{:e},{unit}\n", row.id, figure.library.name, figure.idiom, figure.value)
    };
    figures.iter().map(line).collect()
}

fn lowest(figures: &[Figure], counts: impl Fn(&Figure) -> bool) -> Option<f64> {
    let values = figures.iter().filter(|figure| counts(figure)).map(|figure| figure.value);
    values.min_by(f64::total_cmp)
}

fn ratio_cells(ratio: Option<f64>, least: f64) -> [String; 3] {
    [
        or_blank(ratio.map(report::ratio)),
        format!("{least}×"),
        or_blank(ratio.map(|ratio| report::verdict(ratio >= least))),
    ]
}

fn show(row: &Row, value: f64) -> String {
    match row.target {
        Target::Faster(_) | Target::Reported => report::time(value),
        Target::Smaller { .. } => report::bytes(value),
    }
}

fn or_blank(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| BLANK.to_owned())
}
