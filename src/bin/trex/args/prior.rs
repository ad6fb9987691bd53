//! `--prior`: its value as typed, and the prior that it stands for.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use trex::{Options, Prior};

use crate::io::priors;
use crate::ui::escape::escaped;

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
pub enum PriorChoice {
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
    pub fn load(&self) -> Result<PriorChoice> {
        Ok(match self {
            PriorName::Auto => PriorChoice::Auto,
            PriorName::None => PriorChoice::None,
            PriorName::Baked => PriorChoice::EveryBlock(Prior::baked()),
            PriorName::File(path) => PriorChoice::EveryBlock(
                priors::read(path).with_context(|| format!("--prior {self}"))?,
            ),
        })
    }
}

impl PriorChoice {
    pub fn apply(&self, options: Options) -> Options {
        match self {
            PriorChoice::Auto => options,
            PriorChoice::None => options.no_prior(),
            PriorChoice::EveryBlock(prior) => options.prior(prior),
        }
    }
}
