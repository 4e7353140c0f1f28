//! Replaces a file in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::error::{Error, ErrorKind, Result};

/// Writes a file beside `path`, flushes it to the disk and renames it to `path`. A crash leaves the old contents or
/// the new ones. A symbolic link is followed, and the old file's permissions are kept.
///
/// # Errors
/// If that fails, or `path` is something other than a file. Then it is as it was.
pub fn write_atomically(path: impl AsRef<Path>, contents: &[u8]) -> Result {
    replace(path.as_ref(), contents).map_err(|error| failed("write", path.as_ref(), &error))
}

pub(super) fn failed(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot {verb} {}: {error}", path.display()))
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a plain file"));
    }
    let (temporary, mut file) = loop {
        let name = format!(".save-{}-{}.tmp", std::process::id(), NEXT.fetch_add(1, Relaxed));
        let temporary = path.with_file_name(name);
        match File::create_new(&temporary) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => break (temporary, created?),
        }
    };
    let written = (|| {
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        file.write_all(contents)?;
        file.sync_all()?;
        drop(file);
        fs::rename(&temporary, &path)
    })();
    written.inspect_err(|_| _ = fs::remove_file(&temporary))?;
    // This makes the rename last too. Not every system can open a folder, and the save is in place either way.
    _ = path.parent().map(|folder| File::open(folder)?.sync_all());
    Ok(())
}
