//! The flags of `trex tune`.

use std::path::PathBuf;

use clap::{ArgAction, Parser};
use trex::Device;

use super::values;

/// Finds the fastest kernels for level 9 on this machine, and keeps them for later runs
#[derive(Parser)]
#[command(name = "trex tune", args_override_self = true)]
#[command(
    after_help = "Tuning never changes an archive. Winners are kept in TREX_CACHE, or the user's cache."
)]
pub struct TuneArgs {
    /// cpu, cuda[:N] or vulkan[:N] [default: the CPU and every GPU]
    #[arg(long, value_parser = values::device)]
    pub device: Option<Device>,
    /// About how long each device may take
    #[arg(long, value_name = "N", value_parser = values::count::<u32>, default_value = "60")]
    pub seconds: u32,
    /// Decides which configurations are tried
    #[arg(long, value_name = "N", value_parser = values::count::<u64>, default_value = "1")]
    pub seed: u64,
    /// Time with weights that are in no cache, as those of a large model are
    #[arg(long)]
    pub cold: bool,
    /// LSTM weights in place of the baked ones
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// The lanes of a wide block [default: 2048 on a GPU, else 128]
    #[arg(long, value_name = "N", value_parser = values::count::<usize>)]
    pub lanes: Option<usize>,
    /// Start from these values, and not from the default
    #[arg(long, value_name = "KNOB=N,...", requires = "device")]
    pub start: Option<String>,
    /// Never try these values together. Repeatable
    #[arg(long, value_name = "KNOB=N,...", requires = "device")]
    pub deny: Vec<String>,
    /// Print one JSON object for each device, with all its trials
    #[arg(long)]
    pub json: bool,
    /// Print only results and errors
    #[arg(short, long, action = ArgAction::Count, overrides_with = "verbose")]
    pub quiet: u8,
    /// Print a line for each trial
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
}
