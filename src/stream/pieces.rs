//! Blocks coded one at a time, by processes that may be on other machines.
//!
//! A piece is a full frame of one block, and then a hash of that frame. Pieces never outlive a job,
//! so they are no part of the format.

use std::io::{BufReader, Read, Seek, Write};
use std::ops::Range;

use trex_base::{Error, Result};
use trex_mixing::model::PlanKind;
use xxhash_rust::xxh3::xxh3_64;

use super::budget::Load;
use super::job::DecodeJob;
use super::list::HEADER_READ_LEN;
use super::method::plan_from_header;
use super::queue::Queue;
use super::{Encoder, Options};
use crate::format::{Block, FoundBlock, FrameReader, FrameWriter};

/// The length of every block but the last.
pub fn block_len(options: &Options) -> Result<usize> {
    Ok(options.recipe()?.block_len)
}

/// Codes one block of an input that has several, as an [`Encoder`] would.
pub fn encode_piece(content: &[u8], is_first: bool, options: &Options) -> Result<Vec<u8>> {
    if !(1..=block_len(options)?).contains(&content.len()) {
        return Err(Error::InvalidOption("a piece holds exactly one block".into()));
    }
    let mut encoder = Encoder::new(Vec::new(), options)?.amid_blocks(!is_first);
    encoder.write_all(content)?;
    let mut piece = encoder.finish()?;
    piece.extend(xxh3_64(&piece).to_le_bytes());
    Ok(piece)
}

/// Puts pieces together, in their order, as one full frame.
pub struct Joiner<W>(FrameWriter<W>);

impl<W: Write> Joiner<W> {
    /// Starts a frame in `writer`.
    pub fn new(writer: W) -> Result<Joiner<W>> {
        Ok(Joiner(FrameWriter::new(writer)?))
    }

    /// Adds the next block.
    pub fn push(&mut self, piece: &[u8]) -> Result<()> {
        match piece.split_last_chunk() {
            Some((frame, hash)) if xxh3_64(frame).to_le_bytes() == *hash => {
                Ok(self.0.push(&Block::first_of(frame)?)?)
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
    let mut frames = FrameReader::new(BufReader::with_capacity(HEADER_READ_LEN, archive));
    let mut locations = Vec::new();
    while let Some((info, checksum)) = frames.next_header()? {
        options.check_output(frames.content_len())?;
        frames.skip_payload(&info)?;
        locations.push(Location {
            bytes: checksum.header_start()..frames.position(),
            checksum: checksum.expected(),
            is_wide: plan_from_header(&info)?.is_some_and(|it| it.model.kind == PlanKind::Wide),
        });
    }
    Ok(locations)
}

/// The checked content of a block, from the `bytes` that were read at its `location`.
pub fn decode_block(bytes: &[u8], location: &Location, options: &Options) -> Result<Vec<u8>> {
    let start = location.bytes.start;
    let changed = || Error::Corrupt(format!("the block at offset {start} has changed"));
    let FoundBlock { info, checksum, payload_start, .. } = FoundBlock::read(bytes, start)
        .filter(|block| block.checksum.expected() == location.checksum)
        .filter(|block| block.end() - start == bytes.len() as u64)
        .ok_or_else(changed)?;
    let mut queue = Queue::<DecodeJob>::new(options.resources()?);
    let method = queue.method(&info)?;
    queue.admit(&Load::new(method.as_ref(), info.len))?;
    let mut job = queue.job(method.as_ref(), &info, checksum)?;
    job.payload.extend_from_slice(&bytes[(payload_start - start) as usize..]);
    queue.push(job)?;
    Ok(queue.pop()?.expect("a job was pushed"))
}
