//! `--stage` and `--weights`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use trex::internal::STAGED_LEVEL;
use trex::{Embeddings, Lstm, Options};

use crate::needed;
use crate::report::escaped;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Embed,
    Lstm,
}

// A doc comment here would replace the help's opening.
#[derive(clap::Args)]
pub struct Stages {
    /// Add a stage to the level: embed or lstm. Level 9 has both
    #[arg(long, value_name = "NAME", value_parser = name)]
    stage: Vec<Name>,
    /// LSTM weights in place of the baked ones, from trex train --lstm or PyTorch
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
}

fn name(text: &str) -> Result<Name> {
    match text {
        "embed" => Ok(Name::Embed),
        "lstm" => Ok(Name::Lstm),
        _ => bail!("expected embed or lstm"),
    }
}

pub fn read_weights(path: &Path) -> Result<Lstm> {
    needed::read(path, "the weights' file", |file| Lstm::read(file))
        .with_context(|| format!("--weights {}", escaped(path)))
}

impl Stages {
    pub fn has_lstm(&self, level: u8) -> bool {
        self.stage.contains(&Name::Lstm) || level == STAGED_LEVEL
    }

    pub fn for_encoding(&self, mut options: Options, level: u8) -> Result<Options> {
        // Taking the weights for a stage would make a fast level a hundred times slower.
        ensure!(
            self.weights.is_none() || self.has_lstm(level),
            "--weights goes with -9 or --stage lstm"
        );
        if self.stage.contains(&Name::Embed) {
            options = options.stage(Embeddings::new());
        }
        if self.stage.contains(&Name::Lstm) {
            options = options.stage(Lstm::baked());
        }
        self.for_decoding(options)
    }

    pub fn for_decoding(&self, options: Options) -> Result<Options> {
        Ok(match &self.weights {
            Some(path) => options.stage(read_weights(path)?),
            None => options,
        })
    }
}
