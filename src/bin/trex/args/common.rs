//! The flags of the gzip form, which `compress`, `decompress`, `test`, `list`, `devices` and
//! `selftest` share.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{ArgAction, Parser};
use trex::{Overlap, PlanKind, PriorUse};

use super::machine::Machine;
use super::names::{self, Mode};
use super::prior::PriorName;
use super::values::{self, StageName};
use crate::io::transfer::Policy;
use crate::io::walk::{self, Wanted};

const VARIABLES: &str = "\
Sizes take K, M or G, as in 64K or 2GiB.
Variables: TREX_LEVEL, TREX_THREADS, TREX_MEMORY, TREX_PRIOR_PATH, TREX_ISA, TREX_GPU_CHUNK,
TREX_GPU_OVERLAP, TREX_CACHE";

#[derive(Parser)]
#[command(name = "trex", version, about = names::overview(), after_help = VARIABLES)]
#[command(override_usage = "trex [COMMAND] [OPTIONS] [FILE]...")]
#[command(args_override_self = true)]
pub struct CommonArgs {
    /// With none, or -, standard input goes to standard output
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Compress, as the command does
    #[arg(short = 'z', long, overrides_with = "decompress")]
    compress: bool,
    /// Decompress, as the command does
    #[arg(short, long, alias = "uncompress")]
    decompress: bool,
    /// Test, as the command does
    #[arg(short, long)]
    test: bool,
    /// List, as the command does
    #[arg(short, long)]
    list: bool,

    /// Also -1 to -9: from the fastest to the smallest [default: 5]
    #[arg(long, value_name = "N", overrides_with_all = ["fast", "best"])]
    level: Option<String>,
    /// Level 1
    #[arg(long, overrides_with = "best")]
    fast: bool,
    /// Level 8
    #[arg(long)]
    best: bool,

    /// Write to standard output
    #[arg(short = 'c', long, alias = "to-stdout", overrides_with = "output")]
    stdout: bool,
    /// Write to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Overwrite files, compress .trex files, use a terminal; with -dc, copy other data through
    #[arg(short, long)]
    pub force: bool,
    /// Keep each source (the default)
    #[arg(short, long, overrides_with = "rm")]
    keep: bool,
    /// Remove each source once its output is verified and on disk
    #[arg(long)]
    pub rm: bool,
    /// Decode each block and compare it before it is written; --rm implies this
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    /// Do not verify, even with --rm
    #[arg(long)]
    no_verify: bool,
    /// Take the files in folders, at any depth
    #[arg(short, long)]
    recursive: bool,
    /// Print only errors
    #[arg(short, long, action = ArgAction::Count, overrides_with = "verbose")]
    pub quiet: u8,
    /// Print a line for each file
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// For list, devices and selftest: print one JSON object a line
    #[arg(long)]
    pub json: bool,

    /// Decompress only these bytes of the original, to standard output or -o
    #[arg(long, value_name = "START..END", value_parser = values::range)]
    #[arg(conflicts_with_all = ["rm", "salvage"])]
    pub range: Option<Range<u64>>,
    /// Decompress what is left of a damaged archive, with zeros for what is lost
    #[arg(long, conflicts_with = "rm")]
    pub salvage: bool,
    /// Refuse to decode more than this from an archive
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>)]
    pub max_output: Option<u64>,
    /// When the input stalls for this many milliseconds, write out all of it so far
    #[arg(long, value_name = "MS", value_parser = values::count::<u64>)]
    pub flush_timeout: Option<u64>,

    #[command(flatten)]
    pub machine: Machine,
    /// Print where the time went
    #[arg(long)]
    pub phases: bool,

    /// A file from trex train, baked or none [default: auto, which is baked for small inputs]
    #[arg(long, value_name = "FILE|none")]
    pub prior: Option<PriorName>,
    /// predict from the prior's counts, or only seed new contexts with them [default: predict]
    #[arg(long, value_name = "USE", value_parser = values::prior_use)]
    pub prior_use: Option<PriorUse>,

    /// Add a stage to the level: embed or lstm. Level 9 has both
    #[arg(long, value_name = "NAME", value_parser = values::stage)]
    pub stage: Vec<StageName>,
    /// LSTM weights in place of the baked ones, from trex train --lstm or PyTorch
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,

    /// narrow, or wide as for a GPU
    #[arg(long, value_parser = values::plan, help_heading = "Plan")]
    pub plan: Option<PlanKind>,
    /// The lanes of a block
    #[arg(long, value_name = "N", value_parser = values::count::<u32>, help_heading = "Plan")]
    pub lanes: Option<u32>,
    /// The bytes that a lane codes in a wave
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u32>, help_heading = "Plan")]
    pub chunk: Option<u32>,
    /// The history that a lane knows when a chunk starts [default: all]
    #[arg(long, value_name = "SIZE|all", value_parser = values::overlap, help_heading = "Plan")]
    pub overlap: Option<Overlap>,
    /// The length of a block
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>, help_heading = "Plan")]
    pub block_size: Option<usize>,
    /// Keep the lanes of the wide plan from learning from each other
    #[arg(long, help_heading = "Plan")]
    pub no_absorb: bool,
}

impl CommonArgs {
    /// The level as it was typed. Only compressing looks at it, so only compressing checks it.
    pub fn level(&self) -> Option<&str> {
        let named = self.fast.then_some("1").or(self.best.then_some("8"));
        named.or(self.level.as_deref())
    }

    pub fn verifies(&self) -> bool {
        self.verify || (self.rm && !self.no_verify)
    }

    /// The files to work on, with those in folders under `-r`.
    pub fn inputs(&self, wanted: Wanted) -> Vec<PathBuf> {
        walk::expand(&self.files, self.recursive, wanted)
    }

    pub fn policy(&self) -> Policy<'_> {
        Policy {
            output: self.output.as_deref(),
            // A part of the original must not take the name of the whole.
            stdout: self.stdout || (self.range.is_some() && self.output.is_none()),
            force: self.force,
            removes_sources: self.rm,
            is_verbose: self.verbose > 0,
        }
    }

    /// What to do, given the command that was `named`. Refuses the flags that it cannot go with.
    pub fn mode(&self, named: Option<Mode>) -> Result<Mode> {
        let flagged = self.mode_from_flags();
        let mode = named.or(flagged).unwrap_or(Mode::Compress);
        ensure!(
            flagged.is_none_or(|flagged| flagged == mode),
            "-z, -d, -t and -l cannot go with another command"
        );
        let allows = |id, is_given: bool| !is_given || !mode.refuses(id);
        ensure!(
            allows("files", !self.files.is_empty()),
            "this command takes no files; for a file of its name, put ./ in front"
        );
        ensure!(
            allows("json", self.json),
            "--json goes with list, bench, devices, tune and selftest"
        );
        ensure!(allows("phases", self.phases), "--phases goes with compress, decompress and test");
        ensure!(
            allows("range", self.range.is_some()) && allows("salvage", self.salvage),
            "--range and --salvage go with decompress"
        );
        Ok(mode)
    }

    fn mode_from_flags(&self) -> Option<Mode> {
        let flags = [
            (self.list, Mode::List),
            (self.test, Mode::Test),
            (self.decompress, Mode::Decompress),
            (self.compress, Mode::Compress),
        ];
        flags.iter().find(|(given, _)| *given).map(|flag| flag.1)
    }
}
