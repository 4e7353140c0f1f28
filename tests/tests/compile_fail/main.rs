//! Programs that must not compile. A comment at the end of a line in `cases/` says which error that line must get:
//!
//! - `//~ [token] text | text`: exactly one error, which points at `token` and says each `text`.
//! - `//~ borrow`: the borrow checker refuses it.
//! - `//~ thread`: something in it is not `Send`, or not `Sync`.
//!
//! No other line may get an error. The texts are our own words or error codes, so the compiler is free to change its.

mod expectation;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use expectation::{MARK, disagreements};

const TEST: &str = "each_marked_line_gets_its_error_and_no_other_line_gets_any";

/// Set for the child process in which trybuild compiles the cases.
const COPIES: &str = "COMPILE_FAIL_COPIES";

#[test]
#[cfg_attr(not(debug_assertions), ignore = "the errors are the same in every profile")]
fn each_marked_line_gets_its_error_and_no_other_line_gets_any() {
    if let Some(copies) = env::var_os(COPIES) {
        return trybuild::TestCases::new().compile_fail(Path::new(&copies).join("*.rs"));
    }
    if option_env!("RUSTFLAGS").is_some_and(|flags| flags.contains("sanitizer")) {
        return eprintln!("skipped: a sanitizer has nothing to check in programs that never run");
    }
    let cases = copy_cases();
    assert!(!cases.is_empty());
    record_errors();
    let report: Vec<_> = cases.iter().flat_map(|(copy, source)| check(copy, source)).collect();
    assert!(report.is_empty(), "\n{}", report.join("\n\n"));
}

fn copies() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail")
}

/// Gives the path of each copy, and its source. A copy has no marks, or the compiler would quote the expected text.
fn copy_cases() -> Vec<(PathBuf, String)> {
    _ = fs::remove_dir_all(copies());
    fs::create_dir_all(copies()).unwrap();
    let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile_fail/cases")).unwrap();
    let copy = |case: fs::DirEntry| {
        let (copy, source) = (copies().join(case.file_name()), fs::read_to_string(case.path()).unwrap());
        let unmarked: Vec<_> = source.lines().filter_map(|line| line.split(MARK).next()).collect();
        fs::write(&copy, unmarked.join("\n") + "\nfn main() {}\n").unwrap();
        (copy, source)
    };
    cases.map(Result::unwrap).map(copy).collect()
}

/// Has trybuild write each copy's errors beside it. It prints them too, which a child process keeps out of sight.
fn record_errors() {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", TEST, "--include-ignored"]).env(COPIES, copies()).env("TRYBUILD", "overwrite");
    let output = child.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stderr, output.stdout].concat()));
}

fn check(copy: &Path, source: &str) -> Vec<String> {
    let errors = fs::read_to_string(copy.with_extension("stderr")).unwrap();
    disagreements(&copy.file_name().unwrap().to_string_lossy(), source, &errors)
}
