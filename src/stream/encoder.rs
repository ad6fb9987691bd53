//! Cuts a stream into blocks and writes them as one frame.

use std::fmt;
use std::io::{self, Write};

use trex_base::Result;

use super::Options;
use super::budget::reserve;
use super::job::EncodeJob;
use super::method::Recipe;
use super::queue::Queue;
use crate::format::FrameWriter;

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
    recipe: Recipe,
    queue: Queue<EncodeJob>,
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
            recipe: options.recipe()?,
            queue: Queue::new(options.resources()?),
            frame: FrameWriter::new(writer)?,
            block: Vec::new(),
            is_first_block: true,
            follows_full_block: false,
            failed: false,
        })
    }

    /// Makes the first block what it would be with others around it.
    pub(super) fn amid_blocks(self, follows_full_block: bool) -> Encoder<W> {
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
                this.queue.pop()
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
        if self.block.len() == self.recipe.block_len && !bytes.is_empty() {
            self.submit()?;
            while self.queue.is_full() || self.queue.has_result() {
                self.write_oldest()?;
            }
            // The input is long, and growing by steps would leave holes in the heap.
            self.grow_to(self.recipe.block_len)?;
        }
        let taken = bytes.len().min(self.recipe.block_len - self.block.len());
        self.grow_to(self.block.len() + taken)?;
        self.block.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Grows the block by doubling, so that a small input needs little memory.
    fn grow_to(&mut self, len: usize) -> Result<()> {
        if len <= self.block.capacity() {
            return Ok(());
        }
        let (limit, block_len) = (self.queue.memory_limit(), self.recipe.block_len);
        if self.recipe.growing_load(len)?.least_memory() > limit {
            return Err(self.recipe.growing_load(block_len)?.over_limit(limit));
        }
        let doubled = self.block.capacity() * 2;
        reserve(&mut self.block, doubled.clamp(len, block_len))
    }

    /// Queues the block being filled, unless it is empty.
    fn submit(&mut self) -> Result<()> {
        let len = self.block.len();
        if len == 0 {
            return Ok(());
        }
        let is_full = len == self.recipe.block_len;
        let method = match std::mem::replace(&mut self.follows_full_block, is_full) {
            true => self.recipe.method_for_sequel(&self.block)?,
            false => self.recipe.method_for(&self.block)?,
        };
        let load = self.recipe.load(&method, len);
        while !self.queue.admit(&load)? {
            self.write_oldest()?;
        }
        self.is_first_block = false;
        let (start, content) = (self.queue.start(Some(&method))?, std::mem::take(&mut self.block));
        self.queue.push(EncodeJob::new(&self.recipe, &method, start, content))
    }

    /// Gives false if no block was left in the queue.
    fn write_oldest(&mut self) -> Result<bool> {
        let Some(block) = self.queue.pop()? else {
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
