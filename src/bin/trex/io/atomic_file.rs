//! A file that is written under a temporary name, and gets its real one only when complete.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::signals;

/// The name of a file being written. Dropping it removes the file.
pub struct AtomicFile {
    temporary: TempPath,
    pub path: PathBuf,
    /// Whether a file that is at `path` may be replaced.
    may_replace: bool,
}

impl AtomicFile {
    /// Creates the temporary file beside `path`. If `is_private`, only its owner may read it.
    pub fn create(
        path: &Path,
        may_replace: bool,
        is_private: bool,
    ) -> io::Result<(AtomicFile, File)> {
        let mut options = File::options();
        options.write(true).create_new(true);
        if is_private {
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        signals::watch()?;
        let mut registered = signals::temporary_file();
        // The name is not built on the real one, which may already be as long as a name can be.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".trex-")
            .suffix(".tmp")
            .make_in(folder_of(path), |name| options.open(name))?
            .into_parts();
        *registered = Some(temporary.to_path_buf());
        let atomic = AtomicFile { temporary, path: path.to_owned(), may_replace };
        Ok((atomic, file))
    }

    /// Syncs `file` and gives it its name. With `sync_name`, the name too survives a power cut.
    pub fn commit(self, file: File, sync_name: bool) -> io::Result<()> {
        // This also brings out the write errors that would otherwise come, unseen, from closing.
        match file.sync_all() {
            Err(error) if !sync_name && cannot_sync(&error) => {}
            result => result?,
        }
        drop(file);
        let replaces = self.path.symlink_metadata().is_ok();
        {
            let mut registered = signals::temporary_file();
            if self.may_replace {
                self.temporary.persist(&self.path)?;
            } else {
                self.temporary.persist_noclobber(&self.path)?;
            }
            *registered = None;
        }
        // Other systems cannot open a folder.
        if sync_name && cfg!(unix) {
            let synced = File::open(folder_of(&self.path)).and_then(|folder| folder.sync_all());
            if synced.is_err() && !replaces {
                let _ = fs::remove_file(&self.path);
            }
            synced?;
        }
        Ok(())
    }
}

/// Whether the error only says that this file system has no such thing as a sync.
pub fn cannot_sync(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidInput, Unsupported};
    // macOS gives this for network shares, and std has no kind for it there.
    const APPLE_ENOTSUP: i32 = 45;
    matches!(error.kind(), InvalidInput | Unsupported)
        || (cfg!(target_vendor = "apple") && error.raw_os_error() == Some(APPLE_ENOTSUP))
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|path| !path.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}
