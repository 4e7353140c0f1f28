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

fn probe(path: &Path) -> io::Result<()> {
    match OpenOptions::new().write(true).create_new(true).open(path) {
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            OpenOptions::new().write(true).open(path).map(drop)
        }
        Err(error) => Err(error),
    }
}
