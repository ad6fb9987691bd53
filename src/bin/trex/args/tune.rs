//! The flags of `trex tune`.

use std::path::PathBuf;

use clap::{ArgAction, Parser};
use trex::Device;

use super::values;

#[derive(Parser)]
#[command(name = "trex tune", args_override_self = true)]
pub struct TuneArgs {
    /// Tune only this device: cpu, cuda[:N] or vulkan[:N].
    ///
    /// By default, the CPU and every GPU are tuned.
    #[arg(long, value_parser = values::device)]
    pub device: Option<Device>,
    /// Spend about this long on each device.
    ///
    /// The default is 60.
    #[arg(long, value_name = "N", value_parser = values::count::<u32>, default_value = "60")]
    #[arg(hide_default_value = true)]
    pub seconds: u32,
    /// Seed the random choice of what to try.
    ///
    /// The default is 1.
    #[arg(long, value_name = "N", value_parser = values::count::<u64>, default_value = "1")]
    #[arg(hide_default_value = true)]
    pub seed: u64,
    /// Time with weights that are not in the processor's cache, as those of a large network would
    /// be.
    #[arg(long)]
    pub cold: bool,
    /// Tune for these weights, in place of the built-in ones.
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// Cut the trial input into this many slices, which run side by side.
    ///
    /// The default is 2,048 on a GPU, and 128 otherwise.
    #[arg(long, value_name = "N", value_parser = values::count::<usize>)]
    pub lanes: Option<usize>,
    /// Start from the default settings with these values changed.
    ///
    /// This needs --device. Use -v to see the names of its settings.
    #[arg(long, value_name = "KNOB=N,...", requires = "device")]
    pub start: Option<String>,
    /// Never try these values together.
    ///
    /// This needs --device, and may be repeated.
    #[arg(long, value_name = "KNOB=N,...", requires = "device")]
    pub deny: Vec<String>,
    /// Print one JSON object for each device, with all its trials.
    #[arg(long)]
    pub json: bool,
    /// Print only results and errors.
    #[arg(short, long, action = ArgAction::Count, overrides_with = "verbose")]
    pub quiet: u8,
    /// Print a line for each trial.
    #[arg(short, long, action = ArgAction::Count)]
    pub verbose: u8,
}
