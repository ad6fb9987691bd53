//! Protects the priors and weights that this run has read from being removed or overwritten.
//! An archive is lost with them.

use std::fs::{self, File};
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use same_file::Handle;

use super::atomic_file::cannot_sync;
use crate::ui::escape::escaped;

/// Each with what messages call it.
static IN_USE: Mutex<Vec<(Handle, &str)>> = Mutex::new(Vec::new());

/// Reads a file with `parse`, and from then on knows it as `what`.
pub fn read<T>(
    path: &Path,
    what: &'static str,
    parse: impl FnOnce(&File) -> trex::Result<T>,
) -> Result<T> {
    let file = File::open(path)?;
    let parsed = parse(&file)?;
    if file.metadata()?.is_file() {
        let handle = Handle::from_file(file)?;
        if role_of_file(&handle).is_none() {
            IN_USE.lock().push((handle, what));
        }
    }
    Ok(parsed)
}

/// What `path` leads to, if this process has read it as a prior or as weights.
pub fn role(path: &Path) -> Option<&'static str> {
    // Taking a handle opens the file, which for a pipe would wait.
    if IN_USE.lock().is_empty() || !path.is_file() {
        return None;
    }
    role_of_file(&Handle::from_path(path).ok()?)
}

pub fn role_of_file(file: &Handle) -> Option<&'static str> {
    IN_USE.lock().iter().find(|(handle, _)| handle == file).map(|(_, what)| *what)
}

/// Makes sure that the file of `flag` will outlast the sources of its archives, even in a power cut.
pub fn secure(flag: &str, path: &Path) -> Result<()> {
    let name = format!("{flag} {}", escaped(path));
    fs::metadata(path).with_context(|| name.clone())?;
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else {
        bail!("{name} is not a file, and archives need it; save it before using --rm");
    };
    // Other systems can neither open a folder nor sync a file that is open for reading.
    for part in path.ancestors().take(if cfg!(unix) { 2 } else { 0 }) {
        match File::open(part).and_then(|file| file.sync_all()) {
            Err(error) if cannot_sync(&error) => {}
            Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => {}
            result => result.with_context(|| format!("{name}: cannot sync it"))?,
        }
    }
    Ok(())
}
