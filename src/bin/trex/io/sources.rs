//! What an output must know of the files that it is made from.

use std::fs;
use std::path::PathBuf;

use same_file::Handle;

use super::input::Input;
use super::metadata::anyone_can_read;
use super::stdio;

pub trait Sources {
    /// Whether writing to `file` would destroy one of them.
    fn include(&self, file: &Handle) -> bool;

    /// Whether only its owner may read the new output. If not, the umask decides.
    fn are_private(&self) -> bool;
}

impl Sources for Input {
    fn include(&self, file: &Handle) -> bool {
        self.is_same_file(file)
    }

    /// The output takes the source's mode later, but an anonymous pipe has none worth keeping.
    fn are_private(&self) -> bool {
        self.metadata.is_some() || self.path.is_some()
    }
}

/// Files that are not open yet, since there may be more than a process can hold.
impl Sources for Vec<PathBuf> {
    fn include(&self, file: &Handle) -> bool {
        // Opening a named pipe would wait for its writer, and closing it would end that writer.
        let mut paths = self.iter().filter(|path| stdio::is_dash(path) || path.is_file());
        paths.any(|path| Input::open(path).is_ok_and(|input| input.is_same_file(file)))
    }

    fn are_private(&self) -> bool {
        self.iter().any(|path| {
            let metadata = match stdio::is_dash(path) {
                true => Input::open(path).ok().and_then(|input| input.metadata),
                false => fs::metadata(path).ok(),
            };
            metadata.is_some_and(|metadata| !anyone_can_read(&metadata))
        })
    }
}
