//! The winners of earlier searches: a small text file for each device.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::space::{Config, Space};

const MAX_FILE_LEN: u64 = 4 << 10;

/// All that a winner depends on. No field has a line break.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    /// `cpu`, `cuda` or `vulkan`.
    pub kind: &'static str,
    pub device: String,
    pub driver: String,
    /// A hash of the kernels.
    pub kernels: u64,
}

impl Identity {
    /// A new driver or new kernels keep the path, so that the stale file is noticed and replaced.
    pub fn path(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}-{:016x}.tuning", self.kind, xxh3_64(self.device.as_bytes())))
    }

    fn heading(&self) -> String {
        let Identity { device, driver, kernels, .. } = self;
        format!("device {device}\ndriver {driver}\nkernels {kernels:016x}\nconfig ")
    }

    /// What the file holds.
    pub fn record(&self, space: &Space, config: &Config) -> String {
        sealed(&(self.heading() + &space.spell(config)))
    }

    /// The winner in `folder`, if it has one. An error is a line that says why it is ignored.
    pub fn read(&self, folder: &Path, space: &Space) -> Result<Option<Config>, String> {
        let path = self.path(folder);
        let ignored = |why: &str| format!("ignoring {path:?}, which {why}; run trex tune again");
        let text = match read_small_file(&path) {
            Ok(bytes) => String::from_utf8(bytes).unwrap_or_default(),
            Err(error) if is_absence(&error) => return Ok(None),
            Err(error) => return Err(ignored(&format!("cannot be read ({error})"))),
        };
        let body = text.rsplit_once("\ncheck ").map(|(body, _)| body);
        let body = body.filter(|body| sealed(body) == text).ok_or_else(|| ignored("is damaged"))?;
        let config = body.strip_prefix(&self.heading()).and_then(|text| space.config(text).ok());
        config.map(Some).ok_or_else(|| ignored("is for another driver or version of trex"))
    }
}

fn sealed(body: &str) -> String {
    format!("{body}\ncheck {:016x}\n", xxh3_64(body.as_bytes()))
}

/// A service often cannot enter its home folder, and has never tuned anything.
fn is_absence(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied)
}

fn read_small_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait.
    if path.metadata()?.is_file() {
        File::open(path)?.take(MAX_FILE_LEN).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

/// Where configurations come from.
#[derive(Clone, Default)]
pub(crate) enum Tuning {
    #[default]
    Defaults,
    /// A folder, and what has been read from it. Clones share that, so a note is given once.
    Folder(PathBuf, Arc<Mutex<HashMap<Identity, Config>>>),
    /// This, for the kind of device that is named.
    Fixed(&'static str, Config),
}

impl Tuning {
    /// The configuration for a device. A file that has to be ignored is named to `note`.
    pub fn config(&self, identity: &Identity, space: &Space, note: &dyn Fn(&str)) -> Config {
        match self {
            Tuning::Fixed(kind, config) if *kind == identity.kind => config.clone(),
            Tuning::Defaults | Tuning::Fixed(..) => space.default.clone(),
            Tuning::Folder(folder, known) => {
                let mut known = known.lock();
                let read = || identity.read(folder, space).inspect_err(|line| note(line)).ok()?;
                let entry = known.entry(identity.clone());
                entry.or_insert_with(|| read().unwrap_or_else(|| space.default.clone())).clone()
            }
        }
    }
}
