//! An open source: reads it, notices if it changes meanwhile, and removes it when that is safe.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

use super::metadata::{is_disk, regular_metadata};
use super::{protected, stdio};
use crate::ui::escape::escaped;
use crate::ui::messages;

/// What messages call the input at `path`.
pub fn name(path: &Path) -> String {
    if stdio::is_dash(path) { "standard input".into() } else { escaped(path) }
}

/// Opens the input at `path` for `work`. An error of either carries the input's name.
pub fn with<T>(path: &Path, work: impl FnOnce(Input) -> Result<T>) -> Result<T> {
    Input::open(path).and_then(work).with_context(|| name(path))
}

/// Opens each input for `work`. A failure is reported, and the rest go on.
pub fn for_each(paths: &[PathBuf], mut work: impl FnMut(Input) -> Result<()>) {
    for path in paths {
        if let Err(error) = with(path, &mut work) {
            messages::failure(&error);
        }
    }
}

pub struct Input {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub name: String,
    pub file: File,
    /// As it was on opening, for a regular file.
    pub metadata: Option<Metadata>,
    /// How much was left to read on opening. Files in `/proc` claim 0, which counts as unknown.
    pub len: Option<u64>,
    pub bytes_read: u64,
}

impl Input {
    pub fn open(path: &Path) -> Result<Input> {
        let (path_if_named, mut file) = if stdio::is_dash(path) {
            (None, stdio::as_file(io::stdin())?)
        } else {
            ensure!(!path.is_dir(), "is a folder; use -r for the files in it");
            (Some(path.to_owned()), File::open(path)?)
        };
        let metadata = regular_metadata(&file);
        let len = metadata.as_ref().and_then(|metadata| {
            let start = file.stream_position().ok()?;
            metadata.len().checked_sub(start).filter(|&len| len > 0)
        });
        Ok(Input { path: path_if_named, name: name(path), file, metadata, len, bytes_read: 0 })
    }

    /// Its name for JSON, which has its own escapes.
    pub fn json_name(&self) -> String {
        self.path.as_ref().map_or("-".into(), |path| path.to_string_lossy().into())
    }

    pub fn refuse_terminal(&self, force: bool) -> Result<()> {
        self.refuse_terminal_for("an archive", force)
    }

    pub fn refuse_terminal_for(&self, content: &str, force: bool) -> Result<()> {
        ensure!(
            force || !self.file.is_terminal(),
            "{content} is not read from a terminal; name a file, or use -f"
        );
        Ok(())
    }

    /// Asked of the file's type, since on Windows a seek in a pipe seems to succeed.
    pub fn can_seek(&self) -> bool {
        self.metadata.is_some() || self.file.metadata().is_ok_and(|it| is_disk(&it))
    }

    /// Whether this is the regular file or disk that `other` is.
    pub fn is_same_file(&self, other: &Handle) -> bool {
        let own = self.file.try_clone().and_then(Handle::from_file);
        self.can_seek() && own.is_ok_and(|own| own == *other)
    }

    /// Whether the file has been written to since it was opened.
    pub fn has_changed(&self) -> io::Result<bool> {
        let Some(before) = &self.metadata else {
            return Ok(false);
        };
        let now = self.file.metadata()?;
        Ok(now.len() != before.len() || now.modified().ok() != before.modified().ok())
    }

    /// Removes the source, unless it is anything but the unchanged regular file that was read.
    pub fn remove(self) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let reason = if !fs::symlink_metadata(path)?.is_file() {
            "it is not a regular file".into()
        } else if let Some(role) = protected::role(path) {
            format!("it is {role}")
        } else if !self.is_same_file(&Handle::from_path(path)?) || self.has_changed()? {
            "it changed while being read".into()
        } else {
            return fs::remove_file(path).context("cannot remove it");
        };
        messages::notice(format!("{}: not removed, as {reason}", self.name));
        Ok(())
    }

    /// How the length of a regular file compares with its length on opening.
    fn growth(&self) -> io::Result<std::cmp::Ordering> {
        let before = self.metadata.as_ref().map_or(0, Metadata::len);
        Ok(self.file.metadata()?.len().cmp(&before))
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.len.and_then(|len| len.checked_sub(self.bytes_read));
        let most = match left {
            // A log can grow faster than it is compressed, so stop where it ended on opening.
            Some(0) if self.growth()?.is_gt() => return Ok(0),
            Some(0) | None => u64::MAX,
            Some(left) => left,
        };
        let read = (&self.file).take(most).read(buffer)?;
        if read == 0 && left.is_some_and(|left| left > 0) && self.has_changed()? {
            return Err(io::Error::other("it shrank while being read"));
        }
        self.bytes_read += read as u64;
        Ok(read)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if !self.can_seek() {
            return Err(io::ErrorKind::NotSeekable.into());
        }
        let before = self.file.stream_position()?;
        let after = self.file.seek(to)?;
        // What is passed over counts as read, so that reading still ends where the file did.
        self.bytes_read = (self.bytes_read + after).saturating_sub(before);
        Ok(after)
    }
}
