//! Replaces a file in one step.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Writes a file beside `path`, flushes it to the disk and renames it to `path`. A crash leaves the old contents or
/// the new ones. A symbolic link is followed, and on Unix the old file's mode and, where allowed, its owner are kept.
///
/// # Errors
/// If that fails, or `path` is write-protected or something other than a file. Then it is as it was.
pub(super) fn write_atomically(path: &Path, contents: &[u8]) -> Result {
    writable_target(path).and_then(|target| replace(&target, contents)).map_err(|error| failed("write", path, &error))
}

pub(super) fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} {}: {error}", path.display()))
}

/// A rename would replace a link, and asks only for the folder's permission.
fn writable_target(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a plain file")),
        Ok(old) if old.permissions().readonly() => return Err(io::Error::other("it is write-protected")),
        Ok(_) => drop(fs::File::options().write(true).open(path)?),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    Ok(std::iter::successors(Some(path.to_owned()), follow).take(1 + MAX_LINKS).last().unwrap_or_default())
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    io::Write::write_all(&mut file, contents)?;
    file.commit()
}

/// The web has no files, and no source of random names for that crate.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
fn replace(_: &Path, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
