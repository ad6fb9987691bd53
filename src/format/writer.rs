//! Writes one frame, block by block.

use std::io::{self, Write};

use trex_base::{Error, Result};

use super::checksum::Digest;
use super::compact;
use super::full::FrameState;
use super::header::BlockHeader;
use super::magic::MAGIC;
use super::reader::FrameReader;

/// A block that is ready to be written.
pub(crate) struct EncodedBlock {
    pub header: BlockHeader,
    pub digest: Digest,
    pub payload: Vec<u8>,
}

impl EncodedBlock {
    /// Takes the first block out of a full frame, whose id is that block's digest.
    pub fn first_of(frame: &[u8]) -> Result<EncodedBlock> {
        let mut frames = FrameReader::new(frame);
        let (header, _) = frames.next_header()?.ok_or(Error::Truncated)?;
        let payload = frames.read_payload(&header)?;
        let digest = Digest(frames.frame_id().ok_or(Error::Truncated)?);
        Ok(EncodedBlock { header, digest, payload })
    }
}

/// Writes a frame. The caller chooses the form by how it ends the frame.
pub(crate) struct FrameWriter<W> {
    pub inner: W,
    frame: Option<FrameState>,
    index: Vec<u8>,
}

impl<W: Write> FrameWriter<W> {
    /// Writes the magic number at once. An abandoned frame then reads as truncated, where writing
    /// nothing would leave the frames before it looking like the whole archive.
    pub fn new(mut inner: W) -> io::Result<FrameWriter<W>> {
        inner.write_all(&MAGIC)?;
        Ok(FrameWriter { inner, frame: None, index: Vec::new() })
    }

    /// Adds a block, which makes this a full frame.
    pub fn push(&mut self, block: &EncodedBlock) -> io::Result<()> {
        let frame = match &mut self.frame {
            Some(frame) => frame,
            None => {
                let (frame, header) = FrameState::open(block.digest);
                self.inner.write_all(&header[MAGIC.len()..])?;
                self.frame.insert(frame)
            }
        };
        let header = frame.block_header(&block.header, block.digest, &mut self.index);
        self.inner.write_all(&header)?;
        self.inner.write_all(&block.payload)
    }

    /// Ends the frame after the blocks that were pushed, if any.
    pub fn finish(mut self) -> io::Result<W> {
        let rest = match &self.frame {
            Some(frame) => [frame.index_header(), self.index, frame.footer()].concat(),
            None => compact::empty_frame().split_off(MAGIC.len()),
        };
        self.inner.write_all(&rest)?;
        Ok(self.inner)
    }

    /// Writes a compact frame. No block may have been pushed.
    pub fn finish_compact(mut self, block: &EncodedBlock) -> io::Result<W> {
        debug_assert!(self.frame.is_none());
        let header = compact::header(&block.header, block.digest);
        self.inner.write_all(&header[MAGIC.len()..])?;
        self.inner.write_all(&block.payload)?;
        Ok(self.inner)
    }
}
