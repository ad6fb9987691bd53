//! The flags of `trex bench`.

use std::path::PathBuf;

use clap::{ArgAction, Parser};
use trex::{Overlap, PlanKind, PriorUse};

use super::machine::Machine;
use super::prior::PriorName;
use super::values;

const LISTS: &str = "Lists";

#[derive(Parser)]
#[command(name = "trex bench", args_override_self = true)]
pub struct BenchArgs {
    /// These are the files to measure, or folders of them.
    ///
    /// With none, or with -, standard input is measured.
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Measure at most this much of each file.
    ///
    /// It is held in memory, with its archive and its restored copy. The default is 256M.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>, default_value = "256M")]
    #[arg(hide_default_value = true)]
    pub first: u64,
    /// Print one JSON object for each file and combination, in place of the table.
    #[arg(long)]
    pub json: bool,
    /// Draw size against speed, over all the files, in this SVG file.
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    /// Overwrite the plot if it exists, and allow a terminal as the input.
    #[arg(short, long)]
    pub force: bool,
    /// Print only results and errors.
    #[arg(short, long, action = ArgAction::Count)]
    pub quiet: u8,
    /// Change nothing, as folders are always entered.
    ///
    /// It is accepted because other compressors need it.
    #[arg(short, long)]
    recursive: bool,

    #[command(flatten)]
    pub machine: Machine,
    /// Set the length of a block.
    ///
    /// A block is a part of the input that is compressed on its own, so smaller blocks let more
    /// threads work, and compress less well. It may be from 1 byte to 1G. The default is 32M. In
    /// the wide plan it is 64M, or 32,000,000 bytes with a prior.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    pub block_size: Option<usize>,
    /// Keep the lanes of the wide plan from learning from each other.
    ///
    /// By default they share what they learn.
    #[arg(long)]
    pub no_absorb: bool,

    /// Measure these levels, from 1 to 9.
    ///
    /// They may also be given as in -1 -5 -8. The default is 5.
    #[arg(long, value_name = "N", value_parser = values::level)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub level: Vec<u8>,
    /// Measure these plans: narrow or wide.
    ///
    /// The default is narrow, or wide with a GPU option.
    #[arg(long, value_parser = values::plan)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub plan: Vec<PlanKind>,
    /// Measure these numbers of lanes in a block.
    ///
    /// By default, the plan chooses.
    #[arg(long, value_name = "N", value_parser = values::count::<u32>)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub lanes: Vec<u32>,
    /// Measure lanes of at most these sizes.
    ///
    /// This stands in for --lanes, and makes the plan wide by default.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    #[arg(value_delimiter = ',', help_heading = LISTS, conflicts_with = "lanes")]
    pub lane_size: Vec<usize>,
    /// Measure these lengths of a lane's step.
    ///
    /// The default is 64K in the narrow plan, and 128 bytes in the wide one.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u32>)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub chunk: Vec<u32>,
    /// Measure these amounts of its past that a lane remembers.
    ///
    /// The default is all.
    #[arg(long, value_name = "SIZE|all", value_parser = values::overlap)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub overlap: Vec<Overlap>,
    /// Measure these priors: files from trex train, baked, none or auto.
    ///
    /// The default is auto.
    #[arg(long, value_name = "FILE|none")]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior: Vec<PriorName>,
    /// Measure these uses of the prior: predict or seed.
    ///
    /// The default is predict.
    #[arg(long, value_name = "USE", value_parser = values::prior_use)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior_use: Vec<PriorUse>,
    /// Measure these sizes of the prior's table.
    ///
    /// A value of N gives 2^N buckets of 32 bytes. The default is the prior's own. Without --prior,
    /// this uses the built-in prior.
    #[arg(long, value_name = "8..24", value_parser = clap::value_parser!(u32).range(8..=24))]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior_bits: Vec<u32>,
    /// Measure these limits on the counts in the prior's table.
    ///
    /// A lower limit makes the prior less sure of itself. The default is the prior's own. Without
    /// --prior, this uses the built-in prior.
    #[arg(long, value_name = "2..255", value_parser = clap::value_parser!(u32).range(2..=255))]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior_cap: Vec<u32>,
}
