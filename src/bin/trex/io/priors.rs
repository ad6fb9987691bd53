//! Prior files: reading the one that `--prior` names, and searching `TREX_PRIOR_PATH`.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use parking_lot::Mutex;
use trex::Prior;

use super::protected;
use crate::ui::escape::escaped;
use crate::ui::{errors, messages};

pub fn read(path: &Path) -> Result<Prior> {
    protected::read(path, "the prior", |file| Prior::read(file))
}

/// The first sound prior with this id in the folders of `TREX_PRIOR_PATH`.
pub fn search(id: u32) -> Option<Prior> {
    static CANDIDATES: LazyLock<Mutex<HashMap<u32, Vec<PathBuf>>>> =
        LazyLock::new(|| Mutex::new(candidates()));
    let mut candidates = CANDIDATES.lock();
    let paths = candidates.get_mut(&id)?;
    while let Some(path) = paths.first() {
        match read(path) {
            Ok(prior) => return Some(prior),
            Err(error) => {
                let reason = errors::describe(&error);
                messages::notice(format!("{}: skipped, as {reason}", escaped(path)));
            }
        }
        paths.remove(0);
    }
    None
}

/// The files in the folders, by the id that each would have. As in `PATH`, a folder may be missing.
fn candidates() -> HashMap<u32, Vec<PathBuf>> {
    let mut by_id = HashMap::<_, Vec<_>>::new();
    for folder in env::split_paths(&env::var_os("TREX_PRIOR_PATH").unwrap_or_default()) {
        let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
        let mut paths: Vec<_> = entries.map(|it| it.path()).filter(|it| it.is_file()).collect();
        paths.sort_unstable();
        for path in paths {
            if let Ok(id) = claimed_id(&path) {
                by_id.entry(id).or_default().push(path);
            }
        }
    }
    by_id
}

/// A prior ends in its hash, little-endian, and its id is the high half of that.
fn claimed_id(path: &Path) -> io::Result<u32> {
    let (mut file, mut id) = (File::open(path)?, [0; 4]);
    file.seek(SeekFrom::End(-4))?;
    file.read_exact(&mut id)?;
    Ok(u32::from_le_bytes(id))
}
