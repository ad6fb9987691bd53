//! Environment variables. A flag beats its variable.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use etcetera::BaseStrategy;

use super::values;

/// The value of an environment variable. An empty one counts as unset.
pub fn variable<T>(name: &str, parse: fn(&str) -> Result<T>) -> Result<Option<T>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else {
        return Ok(None);
    };
    let parsed = parse(&value.to_string_lossy());
    parsed.map(Some).map_err(|why| anyhow!("{name}={value:?}: {why}"))
}

/// Where `trex tune` keeps its winners.
pub fn cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("TREX_CACHE").filter(|folder| !folder.is_empty());
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("trex"));
    named.map(PathBuf::from).or_else(usual)
}

pub fn threads(flag: Option<usize>) -> Result<Option<usize>> {
    Ok(flag.or(variable("TREX_THREADS", values::count)?))
}
