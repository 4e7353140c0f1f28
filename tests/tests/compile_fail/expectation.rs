//! Compares the errors that a file got with those that its marks ask for.

pub const MARK: &str = "//~";

/// What the borrow checker's errors begin with. Which of them a program gets is the compiler's choice.
const BORROW_ERRORS: [&str; 13] = [
    "error[E0373]",
    "error[E0382]",
    "error[E0499]",
    "error[E0502]",
    "error[E0505]",
    "error[E0506]",
    "error[E0515]",
    "error[E0521]",
    "error[E0596]",
    "error[E0597]",
    "error[E0716]",
    "error: lifetime",
    "error: captured variable",
];

struct Diagnostic<'a> {
    text: &'a str,
    /// The line and column, from 1, if it points into the file.
    place: Option<(usize, usize)>,
}

impl<'a> Diagnostic<'a> {
    fn parse(file: &str, text: &'a str) -> Self {
        let place = || {
            let (line, column) = text.lines().nth(1)?.split_once(file)?.1.strip_prefix(':')?.split_once(':')?;
            Some((line.parse().ok()?, column.parse().ok()?))
        };
        Self { text, place: place() }
    }

    fn column_in(&self, line: usize) -> Option<usize> {
        self.place.filter(|place| place.0 == line).map(|place| place.1)
    }
}

pub fn disagreements(file: &str, source: &str, output: &str) -> Vec<String> {
    let errors = output.split("\n\n").filter(|text| text.starts_with("error"));
    let errors: Vec<_> = errors.map(|text| Diagnostic::parse(file, text)).collect();
    let strays = errors.iter().filter(|error| error.place.is_none());
    let mut report: Vec<_> = strays.map(|error| format!("{file}: an error points elsewhere\n{}", error.text)).collect();
    for (number, line) in (1..).zip(source.lines()) {
        let found: Vec<_> = errors.iter().filter_map(|error| Some((error.column_in(number)?, error.text))).collect();
        if !agrees(line, &found) {
            let texts: Vec<_> = found.iter().map(|(_, text)| *text).collect();
            report.push(format!("{file}:{number}: {line}\ngot {} errors\n{}", found.len(), texts.join("\n")));
        }
    }
    report
}

/// `found` has the column and text of each error in the line.
fn agrees(line: &str, found: &[(usize, &str)]) -> bool {
    let Some((code, mark)) = line.split_once(MARK) else { return found.is_empty() };
    let all = |is_right: fn(&str) -> bool| !found.is_empty() && found.iter().all(|(_, text)| is_right(text));
    match mark.trim() {
        "borrow" => return all(|text| BORROW_ERRORS.iter().any(|start| text.starts_with(start))),
        "thread" => {
            return all(|text| text.starts_with("error[E0277]") && (text.contains("Send") || text.contains("Sync")));
        }
        _ => {}
    }
    let (token, texts) = mark.strip_prefix(" [").and_then(|rest| rest.split_once("] ")).expect("a mark names a token");
    let [(column, error)] = found else { return false };
    code[column - 1..].starts_with(token) && texts.split(" | ").all(|text| error.contains(text))
}

#[test]
fn a_missing_extra_misplaced_or_different_error_is_a_disagreement() {
    let (line, error) = ("fn f(x: Bad) {} //~ [Bad] cause | cure", (9, "error: cause; cure"));
    assert!(agrees(line, &[error]));
    for found in [&[][..], &[error, error], &[(1, error.1)], &[(9, "error: cause")]] {
        assert!(!agrees(line, found), "{found:?}");
    }
    assert!(!agrees("fn f() {}", &[error]));
    assert!(!agrees("fn f() {} //~ borrow", &[(1, "error[E0599]: no such method")]));
}
