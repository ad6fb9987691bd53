//! Reads archives through trait objects.
//!
//! The library's readers are generic, so each type given to them would compile them once more.

use std::io::{BufRead, Read, Seek, Write};
use std::ops::Range;

use trex::{ArchiveInfo, Decoder, Gap, Options, Result};

use super::buffered;

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

pub fn decompress(
    archive: &mut dyn BufRead,
    output: &mut dyn Write,
    options: &Options,
) -> Result<()> {
    buffered::copy(&mut Decoder::with_options(archive, options)?, output)
}

pub fn decompress_range(
    archive: &mut dyn ReadSeek,
    range: Range<u64>,
    output: &mut dyn Write,
    options: &Options,
) -> Result<()> {
    trex::decompress_range(archive, range, output, options).map(drop)
}

pub fn salvage(
    archive: &mut dyn ReadSeek,
    output: &mut dyn Write,
    options: &Options,
) -> Result<Vec<Gap>> {
    trex::salvage(archive, output, options)
}

pub fn list(archive: &mut dyn ReadSeek) -> Result<ArchiveInfo> {
    trex::list(archive)
}
