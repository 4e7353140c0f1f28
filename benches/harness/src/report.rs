//! Figures and tables as Markdown.

/// What stands in a cell that has no figure.
pub const BLANK: &str = "–";

/// A time, to three digits.
pub fn time(seconds: f64) -> String {
    scaled(seconds * 1e9, ["ns", "µs", "ms", "s"])
}

/// A size, exact below 10,000 bytes and to three digits above.
pub fn bytes(bytes: f64) -> String {
    match bytes {
        ..100.0 => format!("{bytes:.1} B"),
        ..10_000.0 => format!("{bytes:.0} B"),
        _ => scaled(bytes, ["B", "kB", "MB", "GB"]),
    }
}

/// A ratio, to three digits.
pub fn ratio(ratio: f64) -> String {
    format!("{}×", three_digits(ratio))
}

/// The word for a target's outcome.
pub fn verdict(met: bool) -> String {
    if met { "met" } else { "**missed**" }.to_owned()
}

/// A table's first two lines.
pub fn header<S: AsRef<str>>(titles: &[S]) -> String {
    line(titles) + &line(&vec!["---"; titles.len()])
}

/// One line of a table.
pub fn line<S: AsRef<str>>(cells: &[S]) -> String {
    let cells: Vec<&str> = cells.iter().map(AsRef::as_ref).collect();
    format!("| {} |\n", cells.join(" | "))
}

fn scaled(mut value: f64, units: [&str; 4]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= 1000.0;
        unit += 1;
    }
    format!("{} {}", three_digits(value), units[unit])
}

fn three_digits(value: f64) -> String {
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_time_that_rounds_up_takes_the_next_unit() {
        assert_eq!(super::time(999.4e-6), "999 µs");
        assert_eq!(super::time(999.6e-6), "1.00 ms");
    }
}
