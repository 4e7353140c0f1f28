//! Files that a program writes when it ends.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

/// Parses a flag that names a file to write, so that a bad path fails before the run and not after it.
///
/// It leaves no file behind, and an existing one as it is.
///
/// # Errors
/// If the file cannot be opened for writing.
pub fn writable_path(text: &str) -> Result<PathBuf, String> {
    probe(Path::new(text)).map(|()| text.into()).map_err(|error| format!("cannot write this file: {error}"))
}

/// As [`writable_path`], for a save, which is written beside the old file and then renamed.
///
/// # Errors
/// Also if the path is no plain file, or its folder takes no new one.
pub fn savable_path(text: &str) -> Result<PathBuf, String> {
    let path = writable_path(text)?;
    // If there is no file yet, the probe has just made one in its folder.
    let Ok(target) = fs::canonicalize(&path) else { return Ok(path) };
    if !target.is_file() {
        return Err("cannot save here: it is not a plain file".to_owned());
    }
    let neighbour = target.with_file_name(format!(".probe-{}.tmp", std::process::id()));
    probe(&neighbour).map(|()| path).map_err(|error| format!("cannot write in this file's folder: {error}"))
}

fn probe(path: &Path) -> io::Result<()> {
    match OpenOptions::new().write(true).create_new(true).open(path) {
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => match OpenOptions::new().write(true).open(path) {
            // Writing through a link to nothing makes its target.
            Err(error) if error.kind() == io::ErrorKind::NotFound => probe(&path.with_file_name(fs::read_link(path)?)),
            opened => opened.map(drop),
        },
        Err(error) => Err(error),
    }
}
