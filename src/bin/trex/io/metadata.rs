//! A file's type, mode, owner and time, which each system keeps in its own way.

use std::fs::{File, Metadata};
use std::io;

/// `None` for anything but a regular file.
pub fn regular_metadata(file: &File) -> Option<Metadata> {
    // There `is_file` holds for a pipe too, whose length is only what waits in it.
    #[cfg(windows)]
    if !winapi_util::file::typ(file).is_ok_and(|kind| kind.is_disk()) {
        return None;
    }
    file.metadata().ok().filter(Metadata::is_file)
}

#[cfg(unix)]
pub fn is_disk(metadata: &Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_block_device(&metadata.file_type())
}

#[cfg(not(unix))]
pub fn is_disk(_: &Metadata) -> bool {
    false
}

/// Gives `file` the time and mode of `source` and, where that is allowed, its owner and group.
pub fn copy_metadata(source: &Metadata, file: &File) -> io::Result<()> {
    let timed = source.modified().and_then(|time| file.set_modified(time));
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

        let mut mode = source.mode() & 0o777;
        if fchown(file, None, Some(source.gid())).is_err() {
            // The group is another, so it and everyone else get only what both had.
            let common = mode >> 3 & mode & 0o7;
            mode = mode & 0o700 | common << 3 | common;
        }
        file.set_permissions(std::fs::Permissions::from_mode(mode))?;
        // Only root may give a file away.
        let _ = fchown(file, Some(source.uid()), None);
    }
    #[cfg(not(unix))]
    file.set_permissions(source.permissions())?;
    timed
}

#[cfg(unix)]
pub fn anyone_can_read(metadata: &Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o004 != 0
}

#[cfg(not(unix))]
pub fn anyone_can_read(_: &Metadata) -> bool {
    true
}
