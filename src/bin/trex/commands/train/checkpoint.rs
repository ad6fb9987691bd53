//! `--checkpoint`: keeps the state of the LSTM's training in a file.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use trex::LstmTrainer;

use crate::io::output::Output;
use crate::ui::escape::escaped;
use crate::ui::{errors, messages};

/// Several times any checkpoint's length.
const MAX_CHECKPOINT_LEN: u64 = 64 << 20;

/// Has `trainer` go on from the checkpoint at `path`, if there is one, and save new ones there.
pub fn attach(mut trainer: LstmTrainer, path: &Path, samples: &[PathBuf]) -> Result<LstmTrainer> {
    // This finds a folder that cannot be written before any training is done.
    Output::file(path, &samples.to_vec(), true)?;
    // A file that is no checkpoint of this run ends it before anything is saved.
    if let Some(checkpoint) =
        read(path).with_context(|| format!("--checkpoint {}", escaped(path)))?
    {
        messages::notice(format!("{}: going on from this checkpoint", escaped(path)));
        trainer = trainer.resume(checkpoint);
    }
    let (path, samples) = (path.to_owned(), samples.to_vec());
    let save = move |checkpoint: &[u8]| {
        let mut output = Output::file(&path, &samples, true)?;
        output.write_all(checkpoint)?;
        output.commit(None, false)
    };
    let reworded = |error| io::Error::other(errors::describe(&error));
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
