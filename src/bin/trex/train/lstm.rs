//! `trex train --lstm`: the trainer, with its checkpoints in a file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use trex::{LstmTrainer, TrainedLstm};

use crate::output::Output;
use crate::report::{self, escaped};

/// Several times any checkpoint's length.
const MAX_CHECKPOINT_LEN: u64 = 64 << 20;

/// Has `trainer` go on from the checkpoint at `path`, if there is one, and save new ones there.
pub fn with_checkpoint(
    mut trainer: LstmTrainer,
    path: &Path,
    samples: &[PathBuf],
) -> Result<LstmTrainer> {
    // This finds a folder that cannot be written before any training is done.
    Output::file(path, &samples.to_vec(), true)?;
    // A file that is no checkpoint of this run ends it before anything is saved.
    if let Some(checkpoint) =
        read(path).with_context(|| format!("--checkpoint {}", escaped(path)))?
    {
        report::notice(format!("{}: going on from this checkpoint", escaped(path)));
        trainer = trainer.resume(checkpoint);
    }
    let (path, samples) = (path.to_owned(), samples.to_vec());
    let save = move |checkpoint: &[u8]| {
        let mut output = Output::file(&path, &samples, true)?;
        output.write_all(checkpoint)?;
        output.commit(None, false)
    };
    let reworded = |error| io::Error::other(format!("{error:#}"));
    Ok(trainer.on_checkpoint(move |checkpoint| save(checkpoint).map_err(reworded)))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    ensure!(path.is_file(), "it is not a regular file");
    let mut checkpoint = Vec::new();
    File::open(path)?.take(MAX_CHECKPOINT_LEN).read_to_end(&mut checkpoint)?;
    Ok(Some(checkpoint))
}

pub fn summary(trained: &TrainedLstm) -> String {
    let TrainedLstm { lstm, held_out, float_bits, int8_bits, .. } = trained;
    format!(
        "weights {:08x}, {} bytes; {held_out} bytes of held-out samples cost {float_bits:.4} bits \
         a byte in floats and {int8_bits:.4} in int8",
        lstm.id(),
        lstm.as_bytes().len(),
    )
}
