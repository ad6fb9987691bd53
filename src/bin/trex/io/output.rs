//! Where the result goes: standard output, a device or pipe written in place, or a new file.

use std::fs::{self, File, Metadata};
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use same_file::Handle;

use super::atomic_file::{AtomicFile, cannot_sync};
use super::metadata::{copy_metadata, is_disk, regular_metadata};
use super::sources::Sources;
use super::{protected, stdio};
use crate::ui::escape::escaped;
use crate::ui::messages;

const SAME_FILE: &str = "the output is the input itself; choose another output";

pub struct Output {
    pub name: String,
    file: File,
    /// `None` if the file is written in place.
    atomic: Option<AtomicFile>,
    pub bytes_written: u64,
}

impl Output {
    pub fn stdout(sources: &dyn Sources) -> Result<Output> {
        if let Ok(stdout) = Handle::stdout() {
            ensure!(!sources.include(&stdout), SAME_FILE);
            refuse_if_protected(protected::role_of_file(&stdout))?;
        }
        let file = stdio::as_file(io::stdout())?;
        Ok(Output::new("standard output".into(), file, None))
    }

    /// The output that the user named, which may be a device, a pipe or a link.
    pub fn named(path: &Path, sources: &dyn Sources, force: bool) -> Result<Output> {
        let name = escaped(path);
        let Ok(metadata) = fs::metadata(path) else {
            return Output::file(path, sources, force);
        };
        if metadata.is_file() {
            if !path.is_symlink() {
                return Output::file(path, sources, force);
            }
            // /dev/stdout is a link, and must not be the thing that is replaced.
            if Handle::from_path(path).is_ok_and(|named| Handle::stdout().ok() == Some(named)) {
                return Output::stdout(sources);
            }
            return Output::file(&path.canonicalize()?, sources, force);
        }
        ensure!(!metadata.is_dir(), "{name} is a folder; -o takes a file");
        let is_disk = is_disk(&metadata);
        ensure!(force || !is_disk, "{name} is a disk; use -f to write on it");
        let file = File::options().write(true).open(path);
        let file = file.with_context(|| format!("cannot open {name}"))?;
        if is_disk {
            ensure!(!sources.include(&Handle::from_file(file.try_clone()?)?), SAME_FILE);
        }
        Ok(Output::new(name, file, None))
    }

    /// A regular file, which appears at `path` on [`commit`](Output::commit).
    pub fn file(path: &Path, sources: &dyn Sources, force: bool) -> Result<Output> {
        let name = escaped(path);
        let cannot_create = || format!("cannot create {name}");
        match fs::symlink_metadata(path) {
            Ok(found) if found.is_file() || found.is_symlink() => {
                ensure!(!is_file_of(path, sources), SAME_FILE);
                refuse_if_protected(protected::role(path))?;
                ensure!(force, "{name} already exists; use -f to overwrite it");
            }
            Ok(_) => bail!("{name} exists and is not a regular file; use -o or -c"),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).with_context(cannot_create),
        }
        let is_private = sources.are_private();
        let (atomic, file) =
            AtomicFile::create(path, force, is_private).with_context(cannot_create)?;
        Ok(Output::new(name, file, Some(atomic)))
    }

    fn new(name: String, file: File, atomic: Option<AtomicFile>) -> Output {
        Output { name, file, atomic, bytes_written: 0 }
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Whether the result will be a file of its own, which could take the place of its source.
    pub fn is_new_file(&self) -> bool {
        self.atomic.is_some()
    }

    /// Whether committing would replace a file.
    pub fn replaces_a_file(&self) -> bool {
        let atomic = self.atomic.as_ref();
        atomic.is_some_and(|atomic| atomic.path.symlink_metadata().is_ok())
    }

    pub fn refuse_to_replace(&self, sources: &dyn Sources) -> Result<()> {
        let atomic = self.atomic.as_ref();
        let is_input = atomic.is_some_and(|atomic| is_file_of(&atomic.path, sources));
        ensure!(!is_input, SAME_FILE);
        Ok(())
    }

    /// Waits until all that was written is on disk, if the output is a regular file.
    pub fn sync(&self) -> Result<()> {
        if regular_metadata(&self.file).is_none() {
            return Ok(());
        }
        match self.file.sync_data() {
            Err(error) if cannot_sync(&error) => Ok(()),
            synced => synced.with_context(|| format!("cannot write {}", self.name)),
        }
    }

    /// Completes the output, with the metadata of `source`. With `sync_name`, its name too
    /// survives a power cut.
    pub fn commit(self, source: Option<&Metadata>, sync_name: bool) -> Result<()> {
        let Some(atomic) = self.atomic else {
            return Ok(());
        };
        // Decoding may have found its prior there since the output was opened.
        refuse_if_protected(protected::role(&atomic.path))?;
        let name = self.name;
        if let Some(Err(error)) = source.map(|source| copy_metadata(source, &self.file)) {
            messages::notice(format!("{name}: cannot set its mode or time: {error}"));
        }
        let committed = atomic.commit(self.file, sync_name);
        committed.with_context(|| format!("cannot write {name}"))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
        })?;
        self.bytes_written += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn refuse_if_protected(role: Option<&str>) -> Result<()> {
    role.map_or(Ok(()), |role| bail!("the output is {role} that is in use; choose another output"))
}

fn is_file_of(path: &Path, sources: &dyn Sources) -> bool {
    // Taking a handle opens the file, which for a pipe would wait.
    path.is_file() && Handle::from_path(path).is_ok_and(|handle| sources.include(&handle))
}
