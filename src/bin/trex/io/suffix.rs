//! The `.trex` at the end of an archive's name.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub const EXTENSION: &str = "trex";

pub fn is_archive_name(path: &Path) -> bool {
    path.extension().is_some_and(|found| found == EXTENSION)
}

/// The name of the archive of the file at `path`.
pub fn archive_path(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{EXTENSION}"));
    name.into()
}

/// The name that the archive at `path` was made from.
pub fn original_path(path: &Path) -> Result<PathBuf> {
    ensure!(
        is_archive_name(path),
        "it does not end in .{EXTENSION}; name the output with -o, or use -c"
    );
    Ok(path.with_extension(""))
}
