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

const STRENGTH: &str = "Levels and models";
const PARTS: &str = "Ranges, damage and limits";
const LAYOUT: &str = "Blocks and lanes";

#[derive(Parser)]
#[command(name = "trex", version, about = names::SUMMARY, args_override_self = true)]
pub struct CommonArgs {
    /// These are the files to read.
    ///
    /// With none, or with -, trex reads standard input and writes standard output.
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Compress, which is the default.
    #[arg(short = 'z', long, overrides_with = "decompress")]
    compress: bool,
    /// Decompress, as trex decompress does.
    ///
    /// It may also be spelled --uncompress.
    #[arg(short, long, visible_alias = "uncompress")]
    decompress: bool,
    /// Check archives, as trex test does.
    #[arg(short, long)]
    test: bool,
    /// Describe archives, as trex list does.
    #[arg(short, long)]
    list: bool,

    /// Set the level, from 1, the fastest, to 9, the smallest.
    ///
    /// The options -1 to -9 do the same. The default is 5. Level 9 adds a neural network to level
    /// 8, and is many times slower.
    #[arg(long, value_name = "N", overrides_with_all = ["fast", "best"], help_heading = STRENGTH)]
    level: Option<String>,
    /// Use level 1.
    #[arg(long, overrides_with = "best", help_heading = STRENGTH)]
    fast: bool,
    /// Use level 8.
    #[arg(long, help_heading = STRENGTH)]
    best: bool,

    /// Write to standard output, and keep the source.
    ///
    /// It may also be spelled --to-stdout.
    #[arg(short = 'c', long, visible_alias = "to-stdout", overrides_with = "output")]
    stdout: bool,
    /// Write to this file.
    ///
    /// Joining several inputs into it takes -f.
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Overwrite files that exist.
    ///
    /// This also lets trex compress a .trex file again, and read or write an archive on a terminal.
    /// With -dc, it copies through any file that is not an archive and does not end in .trex.
    #[arg(short, long)]
    pub force: bool,
    /// Keep each source, which is the default.
    #[arg(short, long, overrides_with = "rm")]
    keep: bool,
    /// Remove each source once its output is complete and on disk.
    ///
    /// When compressing, this turns on --verify.
    #[arg(long)]
    pub rm: bool,
    /// Check the archive while writing it.
    ///
    /// Each block is decompressed and compared with the input, which about doubles the work. This
    /// is off by default, except with --rm.
    #[arg(long, overrides_with = "no_verify")]
    verify: bool,
    /// Do not verify, even with --rm.
    #[arg(long)]
    no_verify: bool,
    /// Take the files in folders, at any depth.
    ///
    /// Compressing skips .trex files, and the other commands take only those. Links and special
    /// files are skipped with a note.
    #[arg(short, long)]
    recursive: bool,
    /// Print only errors.
    #[arg(short, long, action = ArgAction::Count, overrides_with = "verbose")]
    pub quiet: u8,
    /// Print a line for each file.
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
    /// Print one JSON object a line, in place of a table.
    ///
    /// This goes with list, devices and selftest.
    #[arg(long)]
    pub json: bool,

    /// Decompress only these bytes of the original.
    ///
    /// The range runs from START up to, but not including, END, as in 1M..2M. Either may be left
    /// out. The bytes go to standard output unless -o is given.
    #[arg(long, value_name = "START..END", value_parser = values::range)]
    #[arg(conflicts_with_all = ["rm", "salvage"], help_heading = PARTS)]
    pub range: Option<Range<u64>>,
    /// Decompress what is left of a damaged archive.
    ///
    /// What is lost becomes zeros, and each gap is reported. The output is kept, and the exit
    /// status is 1 if there was any damage.
    #[arg(long, conflicts_with = "rm", help_heading = PARTS)]
    pub salvage: bool,
    /// Fail rather than decompress more than this from an archive.
    ///
    /// By default there is no limit.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>, help_heading = PARTS)]
    pub max_output: Option<u64>,
    /// Write out what a pipe has given when it pauses for this many milliseconds.
    ///
    /// Frequent pauses make the archive larger. The default, 0, is never.
    #[arg(long, value_name = "MS", value_parser = values::count::<u64>)]
    pub flush_timeout: Option<u64>,

    #[command(flatten)]
    pub machine: Machine,
    /// Print where the time went.
    ///
    /// The totals go to standard error after the last file, even with -q.
    #[arg(long)]
    pub phases: bool,

    /// Start from a prior, which is what trex learned from other text beforehand.
    ///
    /// Give a file from trex train, baked for the one that is built in, or none. The default, auto,
    /// uses the built-in one where it helps, as on small inputs. An archive that is made with a
    /// file cannot be restored without that file.
    #[arg(long, value_name = "FILE|none", help_heading = STRENGTH)]
    pub prior: Option<PriorName>,
    /// Choose how the prior is used: predict or seed.
    ///
    /// The default, predict, consults it for every byte. With seed, it is used only where trex has
    /// learned nothing yet.
    #[arg(long, value_name = "USE", value_parser = values::prior_use, help_heading = STRENGTH)]
    pub prior_use: Option<PriorUse>,

    /// Add a predictor to the level: embed or lstm.
    ///
    /// The first is a table of learned vectors, and the second a neural network. This may be
    /// repeated. Level 9 is level 8 with both, and other levels have neither by default.
    #[arg(long, value_name = "NAME", value_parser = values::stage, help_heading = STRENGTH)]
    pub stage: Vec<StageName>,
    /// Give the neural network these weights, in place of the built-in ones.
    ///
    /// They come from trex train --lstm or from PyTorch. Compressing takes this with -9 or --stage
    /// lstm, and the archive cannot be restored without the same file.
    #[arg(long, value_name = "FILE", help_heading = STRENGTH)]
    pub weights: Option<PathBuf>,

    /// Choose how threads share the work: narrow or wide.
    ///
    /// The narrow plan gives each thread a block. The wide plan, which a GPU needs, cuts one block
    /// into many slices and shares those out. The default is narrow, or wide with a GPU option.
    #[arg(long, value_parser = values::plan, help_heading = LAYOUT)]
    pub plan: Option<PlanKind>,
    /// Cut each block into this many lanes.
    ///
    /// Lanes are slices that are compressed side by side. The narrow plan takes up to 8, and has
    /// one or two by default. The wide plan takes up to 65,536, and by default has one for each
    /// 32,000 bytes.
    #[arg(long, value_name = "N", value_parser = values::count::<u32>, help_heading = LAYOUT)]
    pub lanes: Option<u32>,
    /// Set how far each lane advances in one step.
    ///
    /// The default is 64K in the narrow plan, and 128 bytes in the wide one.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u32>, help_heading = LAYOUT)]
    pub chunk: Option<u32>,
    /// Set how much of its past a lane remembers when a chunk starts.
    ///
    /// A size may be up to 64 times the chunk. The default is all.
    #[arg(long, value_name = "SIZE|all", value_parser = values::overlap, help_heading = LAYOUT)]
    pub overlap: Option<Overlap>,
    /// Set the length of a block.
    ///
    /// A block is a part of the input that is compressed on its own, so smaller blocks let more
    /// threads work, and compress less well. It may be from 1 byte to 1G. The default is 32M. In
    /// the wide plan it is 64M, or 32,000,000 bytes with a prior.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>, help_heading = LAYOUT)]
    pub block_size: Option<usize>,
    /// Keep the lanes of the wide plan from learning from each other.
    ///
    /// By default they share what they learn.
    #[arg(long, help_heading = LAYOUT)]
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
