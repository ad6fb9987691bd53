//! The settings, read from `TREX_STANDIN_*` variables. The README lists them.

use std::{path::PathBuf, str::FromStr};

use crate::fault::{Result, fail};

#[derive(Clone, Debug)]
pub struct Config {
    pub seed: u64,
    /// Lets the threads of a warp drift apart between the operations that join them.
    pub scatter: bool,
    /// The one call that fails, counting from 1.
    pub fail_call: Option<u64>,
    /// The call from which on all fail.
    pub fail_from: Option<u64>,
    /// The one download that has a wrong bit, counting from 1.
    pub corrupt_download: Option<u64>,
    /// The download from which on all have one.
    pub corrupt_from: Option<u64>,
    /// Which bit that is. It wraps round in a shorter download.
    pub corrupt_bit: usize,
    pub memory_bytes: u64,
    pub devices: i32,
    /// 1000 × major + 10 × minor.
    pub driver_version: i32,
    /// 10 × major + minor.
    pub capability: i32,
    pub multiprocessors: u16,
    /// Whether devices offer cooperative launches.
    pub cooperative: bool,
    pub stub: bool,
    /// The instructions that one warp may run in one launch.
    pub step_limit: u64,
    pub statistics_file: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            seed: 0,
            scatter: false,
            fail_call: None,
            fail_from: None,
            corrupt_download: None,
            corrupt_from: None,
            corrupt_bit: 0,
            memory_bytes: 4 << 30,
            devices: 1,
            driver_version: 12040,
            capability: 80,
            multiprocessors: 4,
            cooperative: true,
            stub: false,
            step_limit: 100_000_000,
            statistics_file: None,
        }
    }
}

impl Config {
    pub fn from_environment() -> Result<Config> {
        let default = Config::default();
        Ok(Config {
            seed: variable("SEED")?.unwrap_or(default.seed),
            scatter: variable::<u8>("SCATTER")?.is_some_and(|on| on != 0),
            fail_call: variable("FAIL_CALL")?,
            fail_from: variable("FAIL_FROM")?,
            corrupt_download: variable("CORRUPT_DOWNLOAD")?,
            corrupt_from: variable("CORRUPT_FROM")?,
            corrupt_bit: variable("CORRUPT_BIT")?.unwrap_or(default.corrupt_bit),
            memory_bytes: variable("MEMORY")?.unwrap_or(default.memory_bytes),
            devices: variable("DEVICES")?.unwrap_or(default.devices),
            driver_version: variable("DRIVER_VERSION")?.unwrap_or(default.driver_version),
            capability: variable("CAPABILITY")?.unwrap_or(default.capability),
            multiprocessors: variable("MULTIPROCESSORS")?.unwrap_or(default.multiprocessors),
            cooperative: variable::<u8>("COOPERATIVE")?.is_none_or(|on| on != 0),
            stub: variable::<u8>("STUB")?.is_some_and(|on| on != 0),
            step_limit: variable("STEP_LIMIT")?.unwrap_or(default.step_limit),
            statistics_file: std::env::var_os("TREX_STANDIN_STATISTICS").map(PathBuf::from),
        })
    }
}

fn variable<T: FromStr>(suffix: &str) -> Result<Option<T>> {
    let name = format!("TREX_STANDIN_{suffix}");
    let Some(text) = std::env::var_os(&name) else {
        return Ok(None);
    };
    match text.to_str().and_then(|text| text.parse().ok()) {
        Some(value) => Ok(Some(value)),
        None => fail!(InvalidValue, "{name}={text:?} is not a number in range"),
    }
}
