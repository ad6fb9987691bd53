//! The flags of `trex bench`.

use std::path::PathBuf;

use clap::{ArgAction, Parser};
use trex::{Overlap, PlanKind, PriorUse};

use super::machine::Machine;
use super::prior::PriorName;
use super::values;

const LISTS: &str = "Lists, separated by commas; every combination is measured";

/// Measures size and speed, both ways, over lists of settings
#[derive(Parser)]
#[command(name = "trex bench", override_usage = "trex bench [OPTIONS] [FILE]...")]
#[command(args_override_self = true)]
pub struct BenchArgs {
    /// Files, or folders of them. With none, or -, standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Measure at most this much of each file, which is held in memory
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>, default_value = "256M")]
    pub first: u64,
    /// Print one JSON object a line, in place of the table
    #[arg(long)]
    pub json: bool,
    /// Draw size against speed, over all the files
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    /// Overwrite the plot, or read a terminal
    #[arg(short, long)]
    pub force: bool,
    /// Print only results and errors
    #[arg(short, long, action = ArgAction::Count)]
    pub quiet: u8,
    /// Folders are always entered, but fingers that know zstd type this.
    #[arg(short, long, hide = true)]
    recursive: bool,

    #[command(flatten)]
    pub machine: Machine,
    /// The length of a block
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    pub block_size: Option<usize>,
    /// Keep the lanes of the wide plan from learning from each other
    #[arg(long)]
    pub no_absorb: bool,

    /// Levels, from 1 to 9. Also as in -1 -5 -8
    #[arg(long, value_name = "N", value_parser = values::level)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub level: Vec<u8>,
    /// narrow or wide
    #[arg(long, value_parser = values::plan)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub plan: Vec<PlanKind>,
    /// The lanes of a block
    #[arg(long, value_name = "N", value_parser = values::count::<u32>)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub lanes: Vec<u32>,
    /// The most bytes in a lane, in place of --lanes. The plan is then wide by default
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    #[arg(value_delimiter = ',', help_heading = LISTS, conflicts_with = "lanes")]
    pub lane_size: Vec<usize>,
    /// The bytes that a lane codes in a wave
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u32>)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub chunk: Vec<u32>,
    /// The history that a lane knows when a chunk starts
    #[arg(long, value_name = "SIZE|all", value_parser = values::overlap)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub overlap: Vec<Overlap>,
    /// Files from trex train, baked, none or auto
    #[arg(long, value_name = "FILE|none")]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior: Vec<PriorName>,
    /// predict or seed
    #[arg(long, value_name = "USE", value_parser = values::prior_use)]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior_use: Vec<PriorUse>,
    /// The prior's table has this power of two of buckets. The prior is then baked by default
    #[arg(long, value_name = "8..24", value_parser = clap::value_parser!(u32).range(8..=24))]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior_bits: Vec<u32>,
    /// The most that a node's counts add up to. The prior is then baked by default
    #[arg(long, value_name = "2..255", value_parser = clap::value_parser!(u32).range(2..=255))]
    #[arg(value_delimiter = ',', help_heading = LISTS)]
    pub prior_cap: Vec<u32>,
}
