//! Environment variables. A flag beats its variable.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use etcetera::BaseStrategy;

use super::values;

pub struct Variable {
    pub name: &'static str,
    /// What the help says of it.
    pub meaning: &'static str,
}

pub const LEVEL: Variable =
    Variable { name: "TREX_LEVEL", meaning: "This is the level to use when no option gives one." };
pub const THREADS: Variable =
    Variable { name: "TREX_THREADS", meaning: "This is the default for -T." };
pub const MEMORY: Variable =
    Variable { name: "TREX_MEMORY", meaning: "This is the default for -M." };
pub const GPU_CHUNK: Variable = Variable {
    name: "TREX_GPU_CHUNK",
    meaning: "This is the default for --chunk, in the wide plan only.",
};
pub const GPU_OVERLAP: Variable = Variable {
    name: "TREX_GPU_OVERLAP",
    meaning: "This is the default for --overlap, in the wide plan only.",
};
pub const PRIOR_PATH: Variable = Variable {
    name: "TREX_PRIOR_PATH",
    meaning: "Decompressing looks for a prior in these folders, which are separated as in \
              PATH.",
};
pub const CACHE: Variable = Variable {
    name: "TREX_CACHE",
    meaning: "trex tune keeps its results in this folder. The default is trex in the user's \
              cache folder.",
};
pub const ISA: Variable = Variable {
    name: "TREX_ISA",
    meaning: "This chooses the CPU instructions: scalar, neon, avx2 or avx512. The default is \
              the fastest.",
};

pub const ALL: [Variable; 8] =
    [LEVEL, THREADS, MEMORY, GPU_CHUNK, GPU_OVERLAP, PRIOR_PATH, CACHE, ISA];

impl Variable {
    /// Its value. An empty one counts as unset.
    fn raw(&self) -> Option<OsString> {
        std::env::var_os(self.name).filter(|value| !value.is_empty())
    }

    /// Its value, through `parse`. An error names the variable.
    pub fn get<T>(&self, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(value) = self.raw() else {
            return Ok(None);
        };
        let parsed = parse(&value.to_string_lossy());
        parsed.map(Some).map_err(|why| anyhow!("{}={value:?}: {why}", self.name))
    }
}

/// Where `trex tune` keeps its winners.
pub fn cache_folder() -> Option<PathBuf> {
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("trex"));
    CACHE.raw().map(PathBuf::from).or_else(usual)
}

pub fn threads(flag: Option<usize>) -> Result<Option<usize>> {
    Ok(flag.or(THREADS.get(values::count)?))
}
