//! Turns the file arguments into the list of inputs, entering folders under `-r`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use walkdir::WalkDir;

use crate::args::Args;
use crate::input::{self, Input};
use crate::needed;
use crate::report::{self, escaped};

pub const EXTENSION: &str = "trex";

/// Which of the files in a folder a command works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Archives,
    Originals,
    All,
}

pub fn is_archive_name(path: &Path) -> bool {
    path.extension().is_some_and(|found| found == EXTENSION)
}

/// The list is complete before any work starts, so it never holds this run's outputs.
pub fn inputs(args: &Args, wanted: Wanted) -> Vec<PathBuf> {
    expand(&args.files, args.recursive, wanted)
}

/// `files` in their order, each folder giving way to its files in order of path if `is_recursive`.
pub fn expand(files: &[PathBuf], is_recursive: bool, wanted: Wanted) -> Vec<PathBuf> {
    if files.is_empty() {
        return vec!["-".into()];
    }
    let mut paths = Vec::new();
    for path in files {
        if is_recursive && !input::is_standard(path) && path.is_dir() {
            walk(path, wanted, &mut paths);
        } else {
            paths.push(path.clone());
        }
    }
    paths
}

/// Opens each input for `work`. A failure is reported under its name, and the rest go on.
pub fn for_each(paths: &[PathBuf], mut work: impl FnMut(Input) -> Result<()>) {
    for path in paths {
        let result = Input::open(path).and_then(&mut work);
        if let Err(error) = result.with_context(|| input::name(path)) {
            report::failure(&error);
        }
    }
}

fn walk(folder: &Path, wanted: Wanted, paths: &mut Vec<PathBuf>) {
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry,
            Err(error) => {
                let name = escaped(error.path().unwrap_or(folder));
                let cause = error.io_error().map(ToString::to_string);
                report::failure(&anyhow!("{name}: {}", cause.unwrap_or_default()));
                continue;
            }
        };
        let reason = match (wanted, is_archive_name(entry.path())) {
            _ if entry.file_type().is_symlink() => "a symbolic link",
            _ if !entry.file_type().is_file() => "not a regular file",
            (Wanted::Originals, true) => "already compressed",
            (Wanted::Archives, false) => continue,
            _ => {
                match (wanted == Wanted::Originals).then(|| needed::role(entry.path())).flatten() {
                    Some(role) => role,
                    None => {
                        paths.push(entry.into_path());
                        continue;
                    }
                }
            }
        };
        report::notice(format!("{}: skipped, as it is {reason}", escaped(entry.path())));
    }
}
