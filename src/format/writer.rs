//! Writes one frame, block by block.

use std::io::{self, Write};

use trex_base::{Error, Result};

use super::block::{BlockInfo, Digest};
use super::compact;
use super::full::Ledger;
use super::magic::MAGIC;
use super::reader::FrameReader;

/// A block that is ready to be written.
pub(crate) struct Block {
    pub info: BlockInfo,
    pub digest: Digest,
    pub payload: Vec<u8>,
}

impl Block {
    /// Takes the first block out of a full frame, whose id is that block's digest.
    pub fn first_of(frame: &[u8]) -> Result<Block> {
        let (mut frames, mut payload) = (FrameReader::new(frame), Vec::new());
        let (info, _) = frames.next_header()?.ok_or(Error::Truncated)?;
        frames.read_payload(&info, &mut payload)?;
        let digest = Digest(frames.frame_id().ok_or(Error::Truncated)?);
        Ok(Block { info, digest, payload })
    }
}

/// Writes a frame. The caller chooses the form by how it ends the frame.
pub(crate) struct FrameWriter<W> {
    pub inner: W,
    ledger: Option<Ledger>,
    index: Vec<u8>,
}

impl<W: Write> FrameWriter<W> {
    /// Writes the magic number at once. An abandoned frame then reads as truncated, where writing
    /// nothing would leave the frames before it looking like the whole archive.
    pub fn new(mut inner: W) -> io::Result<FrameWriter<W>> {
        inner.write_all(&MAGIC)?;
        Ok(FrameWriter { inner, ledger: None, index: Vec::new() })
    }

    /// Adds a block, which makes this a full frame.
    pub fn push(&mut self, block: &Block) -> io::Result<()> {
        let ledger = match &mut self.ledger {
            Some(ledger) => ledger,
            None => {
                let (ledger, header) = Ledger::open(block.digest);
                self.inner.write_all(&header[MAGIC.len()..])?;
                self.ledger.insert(ledger)
            }
        };
        let header = ledger.block_header(&block.info, block.digest, &mut self.index);
        self.inner.write_all(&header)?;
        self.inner.write_all(&block.payload)
    }

    /// Ends the frame after the blocks that were pushed, if any.
    pub fn finish(mut self) -> io::Result<W> {
        let rest = match &self.ledger {
            Some(ledger) => [ledger.index_header(), self.index, ledger.footer()].concat(),
            None => compact::empty_frame().split_off(MAGIC.len()),
        };
        self.inner.write_all(&rest)?;
        Ok(self.inner)
    }

    /// Writes a compact frame. No block may have been pushed.
    pub fn finish_compact(mut self, block: &Block) -> io::Result<W> {
        debug_assert!(self.ledger.is_none());
        let header = compact::header(&block.info, block.digest);
        self.inner.write_all(&header[MAGIC.len()..])?;
        self.inner.write_all(&block.payload)?;
        Ok(self.inner)
    }
}
