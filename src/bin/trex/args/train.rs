//! The flags of `trex train`.

use std::path::PathBuf;

use clap::{ArgAction, Parser};

use super::values;

#[derive(Parser)]
#[command(name = "trex train", args_override_self = true)]
pub struct TrainArgs {
    /// Each file is a sample, and so is each file in a folder.
    ///
    /// With none, or with -, standard input is the one sample.
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Write the result to this file.
    ///
    /// It must be given, and may be - for standard output.
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Keep the prior within this size.
    ///
    /// It may be from 1K to 64M. The default is 3,000,000 bytes.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    #[arg(conflicts_with = "lstm")]
    pub max_size: Option<usize>,
    /// Train the neural network of level 9, and not a prior.
    ///
    /// Give the result to trex with --weights.
    #[arg(long)]
    pub lstm: bool,
    /// With --lstm, learn from this much text in all.
    ///
    /// The default is the samples, four times over.
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>)]
    pub bytes: Option<u64>,
    /// With --lstm, save the progress in this file.
    ///
    /// It is saved after about every megabyte, and a later run goes on from it.
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Use this many threads.
    ///
    /// The default, 0, is all that the process may use.
    #[arg(short = 'T', long, value_name = "N", value_parser = values::count::<usize>)]
    pub threads: Option<usize>,
    /// Overwrite OUT if it exists, and allow a terminal as the input or the output.
    #[arg(short, long)]
    pub force: bool,
    /// Print only errors.
    #[arg(short, long, action = ArgAction::Count)]
    pub quiet: u8,
    /// Change nothing, as folders are always entered.
    ///
    /// It is accepted because other compressors need it.
    #[arg(short, long)]
    recursive: bool,
}
