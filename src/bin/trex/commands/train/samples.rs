//! Reads the samples into a trainer, behind a progress bar.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::io::input::{self, Input};
use crate::io::stdio;
use crate::ui::progress::Progress;

/// `None` if a sample is not a regular file. A missing one is found here, before hours of reading.
pub fn total_len(samples: &[PathBuf]) -> Result<Option<u64>> {
    let mut total = Some(0u64);
    for path in samples {
        let metadata = (!stdio::is_dash(path)).then(|| fs::metadata(path)).transpose();
        let file = metadata.with_context(|| input::name(path))?.filter(fs::Metadata::is_file);
        total = total.zip(file).map(|(total, file)| total.saturating_add(file.len()));
    }
    Ok(total)
}

pub fn read(
    add_sample: &mut dyn FnMut(Counted) -> trex::Result<()>,
    samples: &[PathBuf],
    len: Option<u64>,
    force: bool,
) -> Result<()> {
    let progress = Progress::of_bytes(&|| len);
    let advance = progress.mover();
    for path in samples {
        input::with(path, |input| {
            input.refuse_terminal_for("a sample", force)?;
            Ok(add_sample(Counted { input, advance: &advance })?)
        })?;
    }
    Ok(())
}

/// A sample that moves the bar as it is read.
pub struct Counted<'a> {
    input: Input,
    advance: &'a dyn Fn(u64),
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&len| (self.advance)(len as u64))
    }
}
