//! Turns the file arguments into the list of inputs, entering folders under `-r`.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use walkdir::WalkDir;

use super::{protected, stdio, suffix};
use crate::ui::escape::escaped;
use crate::ui::messages;

/// Which of the files in a folder a command works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Archives,
    Originals,
    All,
}

/// `files` in their order, each folder giving way to its files in order of path if `is_recursive`.
///
/// The list is complete before any work starts, so it never holds this run's outputs.
pub fn expand(files: &[PathBuf], is_recursive: bool, wanted: Wanted) -> Vec<PathBuf> {
    if files.is_empty() {
        return vec!["-".into()];
    }
    let mut paths = Vec::new();
    for path in files {
        if is_recursive && !stdio::is_dash(path) && path.is_dir() {
            walk(path, wanted, &mut paths);
        } else {
            paths.push(path.clone());
        }
    }
    paths
}

fn walk(folder: &Path, wanted: Wanted, paths: &mut Vec<PathBuf>) {
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry,
            Err(error) => {
                let name = escaped(error.path().unwrap_or(folder));
                let cause = error.io_error().map(ToString::to_string);
                messages::failure(&anyhow!("{name}: {}", cause.unwrap_or_default()));
                continue;
            }
        };
        let reason = match (wanted, suffix::is_archive_name(entry.path())) {
            _ if entry.file_type().is_symlink() => "a symbolic link",
            _ if !entry.file_type().is_file() => "not a regular file",
            (Wanted::Originals, true) => "already compressed",
            (Wanted::Archives, false) => continue,
            _ => {
                match (wanted == Wanted::Originals).then(|| protected::role(entry.path())).flatten()
                {
                    Some(role) => role,
                    None => {
                        paths.push(entry.into_path());
                        continue;
                    }
                }
            }
        };
        messages::notice(format!("{}: skipped, as it is {reason}", escaped(entry.path())));
    }
}
