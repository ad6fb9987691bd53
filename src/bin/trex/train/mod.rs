//! `trex train`.

mod lstm;

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{ArgAction, Parser};
use trex::{LstmTrainer, Trained, Trainer};

use crate::input::{self, Input};
use crate::options::{self, set};
use crate::output::Output;
use crate::progress::Progress;
use crate::walk::{self, Wanted};
use crate::{report, values};

/// Builds a prior, or LSTM weights, from samples of the data that they will be used on
#[derive(Parser)]
#[command(name = "trex train", override_usage = "trex train [OPTIONS] [FILE]... -o OUT")]
#[command(args_override_self = true)]
pub struct Args {
    /// Each file, and each file under a folder, is a sample. With none, or -, standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write the prior or the weights to this file
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The most that the prior's file may take, from 1K to 64M [default: 3000000]
    #[arg(long, value_name = "SIZE", value_parser = values::size::<usize>)]
    #[arg(conflicts_with = "lstm")]
    max_size: Option<usize>,
    /// Train weights for --weights, and not a prior
    #[arg(long)]
    lstm: bool,
    /// With --lstm: how much text to learn from in all [default: the samples, four times]
    #[arg(long, value_name = "SIZE", value_parser = values::size::<u64>)]
    bytes: Option<u64>,
    /// With --lstm: save the run here after every megabyte, and go on from what is here
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// How many threads train; 0 is all [default: 0]
    #[arg(short = 'T', long, value_name = "N", value_parser = values::count::<usize>)]
    threads: Option<usize>,
    /// Overwrite OUT, or use a terminal
    #[arg(short, long)]
    force: bool,
    /// Print only errors
    #[arg(short, long, action = ArgAction::Count)]
    quiet: u8,
    /// Folders are always entered, but fingers that know zstd type this.
    #[arg(short, long, hide = true)]
    recursive: bool,
}

pub fn run(args: &Args) -> Result<()> {
    report::set_quiet(args.quiet > 0);
    let path = args.output.as_ref().context("name the file to write with -o")?;
    ensure!(
        args.lstm || (args.bytes.is_none() && args.checkpoint.is_none()),
        "--bytes and --checkpoint go with --lstm"
    );
    let threads = options::threads(args.threads)?;
    let mut trainer = set(Trainer::new(), args.max_size, Trainer::max_size);
    // This checks the settings, whose errors would otherwise carry the first sample's name.
    trainer.add(io::empty())?;

    let mut samples = walk::expand(&args.files, true, Wanted::All);
    // What lacks a folder's samples is not what was asked for.
    if report::has_failed() {
        return Ok(());
    }
    if let Some(checkpoint) = &args.checkpoint {
        ensure!(!is_same_place(checkpoint, path), "--checkpoint and -o must be different files");
        samples.retain(|sample| !is_same_place(checkpoint, sample));
    }
    let len = total_len(&samples)?;
    let open = || match input::is_standard(path) {
        true => Output::stdout(&samples),
        false => Output::named(path, &samples, args.force),
    };
    let mut output = open()?;
    let what = if args.lstm { "weights are" } else { "a prior is" };
    ensure!(
        args.force || !output.is_terminal(),
        "{what} not written to a terminal; name a file with -o, or use -f"
    );

    let summary = if args.lstm {
        // Only one temporary file is removed on a signal, and for now that is the checkpoint's.
        let kept = Some(output).filter(|output| !output.is_new_file());
        let trainer = set(LstmTrainer::new(), args.bytes, LstmTrainer::bytes);
        let mut trainer = set(trainer, threads, LstmTrainer::threads);
        if let Some(checkpoint) = &args.checkpoint {
            trainer = lstm::with_checkpoint(trainer, checkpoint, &samples)?;
        }
        read_samples(|sample| trainer.add(sample), &samples, len, args.force)?;
        let progress = Progress::of_steps("training", 100);
        let trained = trainer.on_progress(progress.placer()).finish()?;
        output = kept.map_or_else(open, Ok)?;
        output.write_all(trained.lstm.as_bytes())?;
        lstm::summary(&trained)
    } else {
        let mut trainer = set(trainer, threads, Trainer::threads);
        read_samples(|sample| trainer.add(sample), &samples, len, args.force)?;
        let progress = Progress::of_steps("training", 100);
        let trained = trainer.on_progress(progress.placer()).finish()?;
        output.write_all(trained.prior.as_bytes())?;
        summary(&trained)
    };
    let name = output.name.clone();
    output.commit(None, false)?;
    report::notice(format!("{name}: {summary}"));
    Ok(())
}

/// Whether two paths give one name in one folder. Neither file has to exist.
fn is_same_place(one: &Path, other: &Path) -> bool {
    let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    one.file_name() == other.file_name() && folder(one) == folder(other)
}

/// `None` if a sample is not a regular file. A missing one is found here, before hours of reading.
fn total_len(samples: &[PathBuf]) -> Result<Option<u64>> {
    let mut total = Some(0u64);
    for path in samples {
        let metadata = (!input::is_standard(path)).then(|| fs::metadata(path)).transpose();
        let file = metadata.with_context(|| input::name(path))?.filter(fs::Metadata::is_file);
        total = total.zip(file).map(|(total, file)| total.saturating_add(file.len()));
    }
    Ok(total)
}

fn read_samples(
    mut add_sample: impl FnMut(Counted) -> trex::Result<()>,
    samples: &[PathBuf],
    len: Option<u64>,
    force: bool,
) -> Result<()> {
    let progress = Progress::of_bytes(|| len);
    let advance = progress.mover();
    for path in samples {
        let mut add = || -> Result<()> {
            let input = Input::open(path)?;
            input.refuse_terminal_for("a sample", force)?;
            Ok(add_sample(Counted { input, advance: &advance })?)
        };
        add().with_context(|| input::name(path))?;
    }
    Ok(())
}

fn summary(trained: &Trained) -> String {
    let Trained { prior, held_out, without_prior, with_prior, .. } = trained;
    let saved = 100.0 * (1.0 - *with_prior as f64 / (*without_prior).max(1) as f64);
    format!(
        "prior {:08x}, {} bytes; {held_out} bytes of held-out samples compress to {with_prior} \
         with it and {without_prior} with none, a gain of {saved:.1}%",
        prior.id(),
        prior.as_bytes().len(),
    )
}

/// A sample that moves the bar as it is read.
struct Counted<'a> {
    input: Input,
    advance: &'a dyn Fn(u64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&len| (self.advance)(len as u64))
    }
}
