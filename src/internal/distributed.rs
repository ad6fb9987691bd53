//! Blocks coded one at a time, by processes that may be on other machines.
//!
//! A block travels as a full frame of its own, and then a hash of that frame. That never outlives a
//! job, so it is no part of the format.

use std::io::{Read, Seek, Write};
use std::ops::Range;

use trex_base::{Error, Result, copied};
use trex_mixing::model::PlanKind;
use xxhash_rust::xxh3::xxh3_64;

use crate::api::{Encoder, Options, header_reader};
use crate::block::Summary;
use crate::format::{EncodedBlock, FoundBlock, FrameReader, FrameWriter};

/// The length of every block but the last.
pub fn block_len(options: &Options) -> Result<usize> {
    Ok(options.encoder_params()?.block_len)
}

/// Codes one block of an input that has several, as an [`Encoder`] would.
pub fn encode_block(content: &[u8], is_first: bool, options: &Options) -> Result<Vec<u8>> {
    if !(1..=block_len(options)?).contains(&content.len()) {
        return Err(Error::InvalidOption("the content is not one block long".into()));
    }
    let mut encoder = Encoder::new(Vec::new(), options)?.amid_blocks(!is_first);
    encoder.write_all(content)?;
    let mut sealed = encoder.finish()?;
    sealed.extend(xxh3_64(&sealed).to_le_bytes());
    Ok(sealed)
}

/// Puts such blocks together, in their order, as one full frame.
pub struct Joiner<W>(FrameWriter<W>);

impl<W: Write> Joiner<W> {
    /// Starts a frame in `writer`.
    pub fn new(writer: W) -> Result<Joiner<W>> {
        Ok(Joiner(FrameWriter::new(writer)?))
    }

    /// Adds the next block.
    pub fn push(&mut self, sealed: &[u8]) -> Result<()> {
        match sealed.split_last_chunk() {
            Some((frame, hash)) if xxh3_64(frame).to_le_bytes() == *hash => {
                Ok(self.0.push(&EncodedBlock::first_of(frame)?)?)
            }
            _ => Err(Error::Corrupt("a block was damaged on its way from a worker".into())),
        }
    }

    /// Ends the frame.
    pub fn finish(self) -> Result<W> {
        Ok(self.0.finish()?)
    }
}

/// A block in an archive.
#[derive(Clone, Debug)]
pub struct Location {
    /// Where its header and payload are.
    pub bytes: Range<u64>,
    /// Its checksum, which tells it from whatever may be there later.
    pub checksum: u64,
    /// Whether a GPU could decode it.
    pub is_wide: bool,
}

/// Checks an archive's headers and indexes, and says where its blocks are.
pub fn locate_blocks(archive: impl Read + Seek, options: &Options) -> Result<Vec<Location>> {
    let mut frames = FrameReader::new(header_reader(archive));
    let mut locations = Vec::new();
    while let Some((header, checksum)) = frames.next_header()? {
        options.check_output(frames.content_len())?;
        frames.skip_payload(&header)?;
        locations.push(Location {
            bytes: checksum.header_start()..frames.position(),
            checksum: checksum.expected(),
            is_wide: matches!(Summary::of(&header)?.mixing, Some((PlanKind::Wide, _))),
        });
    }
    Ok(locations)
}

/// The checked content of a block, from the `bytes` that were read at its `location`.
pub fn decode_block(bytes: &[u8], location: &Location, options: &Options) -> Result<Vec<u8>> {
    let start = location.bytes.start;
    let changed = || Error::Corrupt(format!("the block at offset {start} has changed"));
    let FoundBlock { header, checksum, payload_start, .. } = FoundBlock::read(bytes, start)
        .filter(|block| block.checksum.expected() == location.checksum)
        .filter(|block| block.end() - start == bytes.len() as u64)
        .ok_or_else(changed)?;
    let (job, mut pipeline) = (options.decode_job(&header, checksum)?, options.pipeline()?);
    pipeline.submit(&job, (), || copied(&bytes[(payload_start - start) as usize..]))?;
    pipeline.pop().expect("an empty pipeline takes a job").1
}
