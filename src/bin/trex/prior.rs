//! Prior files: reading the one that `--prior` names, and searching `TREX_PRIOR_PATH`.

use std::collections::HashMap;
use std::env;
use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result};
use trex::{Options, Prior};

use crate::needed;
use crate::report::{self, escaped};

/// The value of `--prior`.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum PriorName {
    #[default]
    Auto,
    None,
    Baked,
    File(PathBuf),
}

#[derive(Clone)]
pub enum Choice {
    /// The library decides where the baked prior pays.
    Auto,
    None,
    EveryBlock(Prior),
}

impl From<OsString> for PriorName {
    fn from(word: OsString) -> PriorName {
        match word.to_str() {
            Some("auto") => PriorName::Auto,
            Some("none") => PriorName::None,
            Some("baked") => PriorName::Baked,
            _ => PriorName::File(word.into()),
        }
    }
}

impl fmt::Display for PriorName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PriorName::Auto => f.write_str("auto"),
            PriorName::None => f.write_str("none"),
            PriorName::Baked => f.write_str("baked"),
            PriorName::File(path) => f.write_str(&escaped(path)),
        }
    }
}

impl PriorName {
    pub fn load(&self) -> Result<Choice> {
        Ok(match self {
            PriorName::Auto => Choice::Auto,
            PriorName::None => Choice::None,
            PriorName::Baked => Choice::EveryBlock(Prior::baked()),
            PriorName::File(path) => {
                Choice::EveryBlock(read(path).with_context(|| format!("--prior {self}"))?)
            }
        })
    }
}

impl Choice {
    pub fn apply(&self, options: Options) -> Options {
        match self {
            Choice::Auto => options,
            Choice::None => options.no_prior(),
            Choice::EveryBlock(prior) => options.prior(prior),
        }
    }
}

fn read(path: &Path) -> Result<Prior> {
    needed::read(path, "the prior", |file| Prior::read(file))
}

/// The first sound prior with this id in the folders of `TREX_PRIOR_PATH`.
pub fn search(id: u32) -> Option<Prior> {
    static CANDIDATES: LazyLock<Mutex<HashMap<u32, Vec<PathBuf>>>> =
        LazyLock::new(|| Mutex::new(candidates()));
    let mut candidates = CANDIDATES.lock().unwrap_or_else(PoisonError::into_inner);
    let paths = candidates.get_mut(&id)?;
    while let Some(path) = paths.first() {
        match read(path) {
            Ok(prior) => return Some(prior),
            Err(error) => report::notice(format!("{}: skipped, as {error:#}", escaped(path))),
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
        paths.sort();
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
