//! Reads an archive's blocks ahead of the caller, and hands over their checked content in order.

use std::fmt;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;

use trex_base::{Error, Result};

use super::options::Options;
use crate::block::DecodeJob;
use crate::format::{BlockHeader, Checksum, FrameReader};
use crate::pipeline::Pipeline;

/// Decompresses an archive of one or more frames, in bounded memory.
///
/// No byte is returned before its block has passed its checksum, and every sound block before a
/// fault is returned before the error is. The archive is whole only if reading reaches the end.
///
/// With several threads it reads a few blocks ahead. To follow a live stream, use one thread.
///
/// If the reader can seek, so can the decoder, which then decodes none of the blocks that it
/// passes. Seeking also gets it going again after a damaged block.
///
/// ```
/// use std::io::{Cursor, Read, Seek, SeekFrom};
///
/// let archive = trex::compress(b"one line\n", &trex::Options::new())?;
/// let mut decoder = trex::Decoder::new(Cursor::new(archive))?;
/// decoder.seek(SeekFrom::Start(4))?;
/// let mut text = String::new();
/// decoder.read_to_string(&mut text)?;
/// assert_eq!(text, "line\n");
/// # Ok::<(), trex::Error>(())
/// ```
pub struct Decoder<R: BufRead> {
    frames: FrameReader<R>,
    input: Input,
    /// A block is labelled with the part of the content that it holds.
    pipeline: Pipeline<DecodeJob, Range<u64>>,
    block: Vec<u8>,
    block_start: u64,
    /// The offset in the content of the next byte to hand over.
    position: u64,
    /// Where the last seek went, from which the cap on output counts.
    sought: u64,
    /// Where the caller will stop reading, if it has said.
    stop: Option<u64>,
    /// The blocks handed over since the last seek, if there was one.
    streak: Option<usize>,
    /// Known once the end of the archive has been met.
    content_len: Option<u64>,
    failed: bool,
    options: Options,
}

/// How far reading ahead has come.
#[expect(clippy::large_enum_variant, reason = "a decoder has only one")]
enum Input {
    AtHeader,
    /// The pipeline has not taken this block yet.
    AtPayload(BlockHeader, Checksum),
    /// Holds the error, if any, until the blocks before it have been handed over.
    Ended(Option<Error>),
}

impl<R: BufRead> Decoder<R> {
    /// A decoder with the default options.
    pub fn new(reader: R) -> Result<Decoder<R>> {
        Decoder::with_options(reader, &Options::new())
    }

    /// A decoder with the priors, threads, limits, device and callbacks of `options`.
    pub fn with_options(reader: R, options: &Options) -> Result<Decoder<R>> {
        Ok(Decoder {
            frames: FrameReader::new(reader),
            input: Input::AtHeader,
            pipeline: options.pipeline()?,
            block: Vec::new(),
            block_start: 0,
            position: 0,
            sought: 0,
            stop: None,
            streak: None,
            content_len: None,
            failed: false,
            options: options.clone(),
        })
    }

    /// Returns the reader, which may have been read beyond the content handed over.
    pub fn into_inner(self) -> R {
        self.frames.into_inner()
    }

    /// Leaves alone the blocks that start at this offset or later.
    pub(super) fn stop_at(&mut self, offset: u64) {
        self.stop = Some(offset);
    }

    pub(super) fn content_len(&self) -> Option<u64> {
        self.content_len
    }

    /// The content of the next block, or `None` at the end of the archive.
    pub(super) fn next_block(&mut self) -> Result<Option<Vec<u8>>> {
        // Going on after an error would hide a gap, or pass for the end of the archive.
        if std::mem::replace(&mut self.failed, true) {
            return Err(io::Error::other("the decoder has already failed").into());
        }
        if let Err(error) = self.read_ahead() {
            self.input = Input::Ended(Some(error));
        }
        let block = match (self.pipeline.pop(), &mut self.input) {
            (Some((content, block)), _) => {
                self.block_start = content.start;
                self.streak = self.streak.map(|blocks| blocks + 1);
                Some(block?)
            }
            (None, Input::Ended(error)) => error.take().map_or(Ok(None), Err)?,
            (None, _) => None,
        };
        self.failed = false;
        Ok(block)
    }

    fn read_ahead(&mut self) -> Result<()> {
        // A caller who seeks may want only a few bytes, so reading ahead has to be earned.
        let most = self.streak.filter(|_| self.stop.is_none()).unwrap_or(usize::MAX).max(1);
        let stop = self.stop.unwrap_or(u64::MAX);
        while !self.pipeline.is_full() && self.pipeline.pending() < most {
            let end = self.frames.content_len();
            match self.input {
                Input::AtHeader if end >= stop => break,
                Input::AtHeader => self.read_header()?,
                Input::AtPayload(header, checksum) => {
                    self.options.check_output(end.min(stop).saturating_sub(self.sought))?;
                    let job = self.options.decode_job(&header, checksum)?;
                    let content = end - header.len as u64..end;
                    if !self.pipeline.submit(&job, content, || self.frames.read_payload(&header))? {
                        break;
                    }
                    self.input = Input::AtHeader;
                }
                Input::Ended(_) => break,
            }
        }
        Ok(())
    }

    fn read_header(&mut self) -> Result<()> {
        self.input = match self.frames.next_header()? {
            Some((header, checksum)) => Input::AtPayload(header, checksum),
            None => {
                self.content_len = Some(self.frames.content_len());
                Input::Ended(None)
            }
        };
        Ok(())
    }

    /// The part of the block in hand that starts at `offset`.
    fn held_from(&self, offset: u64) -> &[u8] {
        let skipped = offset.checked_sub(self.block_start).and_then(|len| len.try_into().ok());
        skipped.and_then(|len: usize| self.block.get(len..)).unwrap_or_default()
    }
}

impl<R: BufRead + Seek> Decoder<R> {
    /// Makes the block that holds `offset` the next one, or else goes to the end of the archive.
    fn find(&mut self, offset: u64) -> Result<()> {
        let had_failed = std::mem::replace(&mut self.failed, true);
        (self.block, self.streak) = (Vec::new(), Some(0));
        let is_wanted = |content: &Range<u64>| !had_failed && content.contains(&offset);
        while self.pipeline.oldest().is_some_and(|content| !is_wanted(content)) {
            // A fault in a block that nobody reads is no error, but an interruption empties the pipeline.
            if let Some((_, Err(error @ Error::Io(_)))) = self.pipeline.pop() {
                return Err(error);
            }
        }
        if self.pipeline.pending() == 0 {
            self.walk_to(offset, had_failed)?;
        }
        self.failed = false;
        Ok(())
    }

    fn walk_to(&mut self, offset: u64, had_failed: bool) -> Result<()> {
        let next_start = match self.input {
            Input::AtPayload(header, _) => self.frames.content_len() - header.len as u64,
            _ => self.frames.content_len(),
        };
        let is_astray = had_failed || matches!(self.input, Input::Ended(Some(_)));
        if self.frames.jump_towards(offset, is_astray || next_start > offset)? {
            self.input = Input::AtHeader;
        }
        loop {
            match self.input {
                Input::AtHeader => self.read_header()?,
                Input::AtPayload(header, _) if self.frames.content_len() <= offset => {
                    self.frames.skip_payload(&header)?;
                    self.input = Input::AtHeader;
                }
                _ => return Ok(()),
            }
        }
    }
}

impl<R: BufRead + Seek> Seek for Decoder<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => {
                if self.content_len.is_none() {
                    self.find(u64::MAX)?;
                    // Reading goes on from where it was if the step is refused.
                    if self.frames.content_len().checked_add_signed(step).is_none() {
                        self.find(self.position)?;
                    }
                }
                self.content_len.and_then(|len| len.checked_add_signed(step))
            }
        };
        let offset = offset.ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidInput, "cannot seek to that position")
        })?;
        if self.held_from(offset).is_empty() {
            self.find(offset)?;
        }
        (self.position, self.sought) = (offset, offset);
        Ok(offset)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        Ok(self.position)
    }
}

impl<R: BufRead> BufRead for Decoder<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.held_from(self.position).is_empty() {
            // Freed first, because the budget gives its place to the next block.
            self.block = Vec::new();
            self.block = self.next_block()?.unwrap_or_default();
        }
        Ok(self.held_from(self.position))
    }

    fn consume(&mut self, len: usize) {
        self.position += len.min(self.held_from(self.position).len()) as u64;
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}

impl<R: BufRead> fmt::Debug for Decoder<R> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("position", &self.position)
            .field("failed", &self.failed)
            .finish_non_exhaustive()
    }
}
