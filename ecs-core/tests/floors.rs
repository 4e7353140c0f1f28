//! `src/lib.rs` lists the modules from the lowest floor to the highest, and none may use one above it.

use std::fs;
use std::path::{Path, PathBuf};

// These modules are compiled again here, in a crate of their own, where only the public API is in reach.
#[allow(dead_code, unused_imports)]
#[path = "../src/inspect/mod.rs"]
mod inspect;
#[cfg(feature = "recording")]
#[allow(dead_code, unused_imports)]
#[path = "../src/recording/mod.rs"]
mod recording;
#[allow(dead_code, unused_imports)]
#[path = "../src/testing/mod.rs"]
mod testing;
#[cfg(feature = "transform")]
#[allow(dead_code, unused_imports, clippy::wrong_self_convention)]
#[path = "../src/transform/mod.rs"]
mod transform;

// `inspect` is also where some types of lower floors are exported.
use ecs_core::{inspect as query, inspect as schedule, inspect as trace, inspect as world};

const ON_THE_PUBLIC_API: [&str; 4] = ["inspect", "recording", "testing", "transform"];

fn source_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn floors() -> Vec<String> {
    let lib = fs::read_to_string(source_dir().join("lib.rs")).unwrap();
    let names = lib.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    names.map(|name| name.trim_start_matches('_').to_owned()).collect()
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// The line without its strings and its comment.
fn code_of(line: &str) -> String {
    let outside_strings: String = line.split('"').step_by(2).collect();
    outside_strings.split("//").next().unwrap_or_default().to_owned()
}

/// Whether a line of `file`, given from `src`, reaches what its floor may not.
fn breaks_floors(floors: &[String], file: &Path, line: &str) -> bool {
    let code = code_of(line);
    let module = file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
    let floor = floors.iter().position(|name| name == module).expect("lib.rs lists every module");
    if ON_THE_PUBLIC_API.contains(&module) {
        return code.contains("__");
    }
    // A path through the root would hide the floor that it leads to, so it must name its module.
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let climbs_to_root = code.starts_with("use ") && code.matches("super::").count() >= depth;
    let mut targets = code.split("crate::").skip(1).map(|path| path.split([':', ';']).next().unwrap_or_default());
    climbs_to_root
        || code.contains("ecs_core::")
        || targets.any(|target| !floors[..=floor].iter().any(|name| name == target))
}

#[test]
fn no_module_uses_one_above_it() {
    let (floors, mut faults) = (floors(), Vec::new());
    for path in files_under(&source_dir()) {
        let file = path.strip_prefix(source_dir()).unwrap();
        if file == "lib.rs" || file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        for (number, line) in (1..).zip(fs::read_to_string(&path).unwrap().lines()) {
            if breaks_floors(&floors, file, line) {
                faults.push(format!("src/{}:{number}: {}", file.display(), line.trim()));
            }
        }
    }
    assert!(faults.is_empty(), "write `crate::module::Item`, with a module on a lower floor:\n{}", faults.join("\n"));
}

#[test]
fn each_way_up_is_noticed() {
    let breaks = |line| breaks_floors(&floors(), Path::new("storage/table.rs"), line);
    let ways_up = [
        "use crate::world::World;",
        "use crate::{entity::Entity, world::World};",
        "fn f(_: crate::entity::Entity, _: &crate::World) {}",
        "use ecs_core::World;",
        "use super::super::World;",
    ];
    for line in ways_up {
        assert!(breaks(line), "{line}");
    }
    for line in ["use crate::entity::Entity;", "use super::Column;", "/// See [`World`](crate::World)."] {
        assert!(!breaks(line), "{line}");
    }
}
