//! The flags of `trex train`.

use std::path::PathBuf;

use clap::{ArgAction, Parser};

use super::values;

/// Builds a prior, or LSTM weights, from samples of the data that they will be used on
#[derive(Parser)]
#[command(name = "trex train", override_usage = "trex train [OPTIONS] [FILE]... -o OUT")]
#[command(args_override_self = true)]
pub struct TrainArgs {
    /// Each file, and each file under a folder, is a sample. With none, or -, standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Write the prior or the weights to this file
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// The most that the prior's file may take, from 1K to 64M [default: 3000000]
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    #[arg(conflicts_with = "lstm")]
    pub max_size: Option<usize>,
    /// Train weights for --weights, and not a prior
    #[arg(long)]
    pub lstm: bool,
    /// With --lstm: how much text to learn from in all [default: the samples, four times]
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>)]
    pub bytes: Option<u64>,
    /// With --lstm: save the run here after every megabyte, and go on from what is here
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// How many threads train; 0 is all [default: 0]
    #[arg(short = 'T', long, value_name = "N", value_parser = values::count::<usize>)]
    pub threads: Option<usize>,
    /// Overwrite OUT, or use a terminal
    #[arg(short, long)]
    pub force: bool,
    /// Print only errors
    #[arg(short, long, action = ArgAction::Count)]
    pub quiet: u8,
    /// Folders are always entered, but fingers that know zstd type this.
    #[arg(short, long, hide = true)]
    recursive: bool,
}
