//! `trex train`: builds a prior, or LSTM weights, from samples.

mod checkpoint;
mod samples;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use trex::{LstmTrainer, Trained, TrainedLstm, Trainer};

use crate::args::environment;
use crate::args::setter::set;
use crate::args::train::TrainArgs;
use crate::io::output::Output;
use crate::io::stdio;
use crate::io::walk::{self, Wanted};
use crate::ui::progress::Progress;
use crate::ui::{messages, status};

pub fn run(args: &TrainArgs) -> Result<()> {
    status::set_quiet(args.quiet > 0);
    let path = args.output.as_ref().context("name the file to write with -o")?;
    ensure!(
        args.lstm || (args.bytes.is_none() && args.checkpoint.is_none()),
        "--bytes and --checkpoint go with --lstm"
    );
    let threads = environment::threads(args.threads)?;
    let mut trainer = set(Trainer::new(), args.max_size, Trainer::max_size);
    // This checks the settings, whose errors would otherwise carry the first sample's name.
    trainer.add(io::empty())?;

    let mut samples = walk::expand(&args.files, true, Wanted::All);
    // What lacks a folder's samples is not what was asked for.
    if status::has_failed() {
        return Ok(());
    }
    if let Some(checkpoint) = &args.checkpoint {
        ensure!(!is_same_place(checkpoint, path), "--checkpoint and -o must be different files");
        samples.retain(|sample| !is_same_place(checkpoint, sample));
    }
    let len = samples::total_len(&samples)?;
    let open = || match stdio::is_dash(path) {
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
            trainer = checkpoint::attach(trainer, checkpoint, &samples)?;
        }
        samples::read(&mut |sample| trainer.add(sample), &samples, len, args.force)?;
        let progress = Progress::of_steps("training", 100);
        let trained = trainer.on_progress(progress.placer()).finish()?;
        output = kept.map_or_else(open, Ok)?;
        output.write_all(trained.lstm.as_bytes())?;
        lstm_summary(&trained)
    } else {
        let mut trainer = set(trainer, threads, Trainer::threads);
        samples::read(&mut |sample| trainer.add(sample), &samples, len, args.force)?;
        let progress = Progress::of_steps("training", 100);
        let trained = trainer.on_progress(progress.placer()).finish()?;
        output.write_all(trained.prior.as_bytes())?;
        prior_summary(&trained)
    };
    let name = output.name.clone();
    output.commit(None, false)?;
    messages::notice(format!("{name}: {summary}"));
    Ok(())
}

/// Whether two paths give one name in one folder. Neither file has to exist.
fn is_same_place(one: &Path, other: &Path) -> bool {
    let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    one.file_name() == other.file_name() && folder(one) == folder(other)
}

fn prior_summary(trained: &Trained) -> String {
    let Trained { prior, held_out, without_prior, with_prior, .. } = trained;
    let saved = 100.0 * (1.0 - *with_prior as f64 / (*without_prior).max(1) as f64);
    format!(
        "prior {:08x}, {} bytes; {held_out} bytes of held-out samples compress to {with_prior} \
         with it and {without_prior} with none, a gain of {saved:.1}%",
        prior.id(),
        prior.as_bytes().len(),
    )
}

fn lstm_summary(trained: &TrainedLstm) -> String {
    let TrainedLstm { lstm, held_out, float_bits, int8_bits, .. } = trained;
    format!(
        "weights {:08x}, {} bytes; {held_out} bytes of held-out samples cost {float_bits:.4} bits \
         a byte in floats and {int8_bits:.4} in int8",
        lstm.id(),
        lstm.as_bytes().len(),
    )
}
