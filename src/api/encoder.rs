//! Cuts a stream into blocks and writes them as one frame.

use std::fmt;
use std::io::{self, Write};

use trex_base::{Result, reserve};

use super::options::Options;
use crate::block::{EncodeJob, EncoderParams};
use crate::format::{EncodedBlock, FrameWriter};
use crate::pipeline::{Pipeline, least_memory, over_limit};

/// Compresses what is written to it, in bounded memory.
///
/// Call [`finish`](Encoder::finish) at the end. If the encoder is dropped instead, or after any
/// error, what it wrote fails to decode.
///
/// The sizes of the writes do not change the archive. [`flush`](Write::flush) does: it ends the
/// block, so that everything written so far can be decoded.
///
/// ```
/// use std::io::Write;
///
/// let mut encoder = trex::Encoder::new(Vec::new(), &trex::Options::new())?;
/// writeln!(encoder, "one line")?;
/// let archive = encoder.finish()?;
/// assert_eq!(trex::decompress(&archive)?, b"one line\n");
/// # Ok::<(), trex::Error>(())
/// ```
pub struct Encoder<W: Write> {
    frame: FrameWriter<W>,
    params: EncoderParams,
    pipeline: Pipeline<EncodeJob>,
    /// The block being filled. A full one waits for another byte, in case it is the only block.
    block: Vec<u8>,
    is_first_block: bool,
    follows_full_block: bool,
    failed: bool,
}

impl<W: Write> Encoder<W> {
    /// Checks the options, and starts a frame in `writer`.
    pub fn new(writer: W, options: &Options) -> Result<Encoder<W>> {
        Ok(Encoder {
            params: options.encoder_params()?,
            pipeline: options.pipeline()?,
            frame: FrameWriter::new(writer)?,
            block: Vec::new(),
            is_first_block: true,
            follows_full_block: false,
            failed: false,
        })
    }

    /// Makes the first block what it would be with others around it.
    pub(crate) fn amid_blocks(self, follows_full_block: bool) -> Encoder<W> {
        Encoder { is_first_block: false, follows_full_block, ..self }
    }

    /// The writer that the archive goes to.
    pub fn get_ref(&self) -> &W {
        &self.frame.inner
    }

    /// Codes what is left, ends the frame, and returns the flushed writer.
    pub fn finish(mut self) -> Result<W> {
        let only_block = self.guarded(|this| {
            if this.is_first_block {
                this.submit()?;
                this.pop()
            } else {
                this.drain().map(|()| None)
            }
        })?;
        let mut writer = match only_block {
            Some(block) => self.frame.finish_compact(&block)?,
            None => self.frame.finish()?,
        };
        writer.flush()?;
        Ok(writer)
    }

    /// A failed step may have lost a block, so no later step may complete the frame.
    fn guarded<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if std::mem::replace(&mut self.failed, true) {
            return Err(io::Error::other("the encoder has already failed").into());
        }
        let output = step(self)?;
        self.failed = false;
        Ok(output)
    }

    fn accept(&mut self, bytes: &[u8]) -> Result<usize> {
        if self.block.len() == self.params.block_len && !bytes.is_empty() {
            self.submit()?;
            while self.pipeline.is_full() || self.pipeline.has_result() {
                self.write_oldest()?;
            }
            // The input is long, and growing by steps would leave holes in the heap.
            self.grow_to(self.params.block_len)?;
        }
        let taken = bytes.len().min(self.params.block_len - self.block.len());
        self.grow_to(self.block.len() + taken)?;
        self.block.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Grows the block by doubling, so that a small input needs little memory.
    fn grow_to(&mut self, len: usize) -> Result<()> {
        if len <= self.block.capacity() {
            return Ok(());
        }
        let (limit, block_len) = (self.pipeline.memory_limit(), self.params.block_len);
        if least_memory(&self.params.growing_footprint(len)?) > limit {
            return Err(over_limit(&self.params.growing_footprint(block_len)?, limit));
        }
        let doubled = self.block.capacity() * 2;
        reserve(&mut self.block, doubled.clamp(len, block_len))
    }

    /// Submits the block being filled, unless it is empty.
    fn submit(&mut self) -> Result<()> {
        let len = self.block.len();
        if len == 0 {
            return Ok(());
        }
        let is_full = len == self.params.block_len;
        let follows_full_block = std::mem::replace(&mut self.follows_full_block, is_full);
        let job = self.params.job(&self.block, follows_full_block)?;
        while !self.pipeline.submit(&job, (), || Ok(std::mem::take(&mut self.block)))? {
            self.write_oldest()?;
        }
        self.is_first_block = false;
        Ok(())
    }

    fn pop(&mut self) -> Result<Option<EncodedBlock>> {
        self.pipeline.pop().map(|((), block)| block).transpose()
    }

    /// Gives false if no block was left in the pipeline.
    fn write_oldest(&mut self) -> Result<bool> {
        let Some(block) = self.pop()? else {
            return Ok(false);
        };
        self.frame.push(&block)?;
        Ok(true)
    }

    fn drain(&mut self) -> Result<()> {
        self.submit()?;
        while self.write_oldest()? {}
        Ok(())
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(self.guarded(|this| this.accept(bytes))?)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.guarded(Self::drain)?;
        self.frame.inner.flush()
    }
}

impl<W: Write> fmt::Debug for Encoder<W> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Encoder").field("failed", &self.failed).finish_non_exhaustive()
    }
}
