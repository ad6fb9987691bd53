//! Writes out all that can still be decoded from a damaged archive.

use std::io::{self, Read, Seek, SeekFrom, Write};

use trex_base::{Error, Result, zeroed};

use super::list::list;
use super::options::Options;
use crate::block::DecodeJob;
use crate::format::{FoundBlock, FoundFrame, Survey};
use crate::pipeline::Pipeline;

/// No byte of an archive stands for more content than this. An offset that says otherwise is
/// false, and filling up to it could take for ever.
const GREATEST_RATIO: u64 = 1 << 26;

/// Content that [`salvage`] could not recover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// Where it starts in the output.
    pub offset: u64,
    /// How many zeros stand for it. `None` if its length is unknown, and may even be 0: then nothing
    /// stands for it, and later content lies that much too early.
    pub len: Option<u64>,
    /// The [`id`](crate::Prior::id) of the prior that was not supplied, if that is the only reason.
    pub needs_prior: Option<u32>,
    /// Whether the only reason is a stage, or weights, that were not supplied. [`list`] names them.
    pub needs_stage: bool,
}

/// Writes every block that passes its checksum at its place, with zeros for the rest.
///
/// It gives the gaps, in order. Damage that cost no content leaves none, but [`list`] reports it.
/// The archive is read twice, from its present position.
pub fn salvage(
    mut archive: impl Read + Seek,
    output: impl Write,
    options: &Options,
) -> Result<Vec<Gap>> {
    let pipeline = options.pipeline()?;
    let origin = archive.stream_position()?;
    let survey = Survey::of(&mut archive, pipeline.memory_limit())?;
    if survey.frames.is_empty() {
        archive.seek(SeekFrom::Start(origin))?;
        list(&mut archive)?;
    }
    // Where a prior or a stage is all that is missing, a file of zeros would help nobody.
    let blocks = survey.frames.iter().flat_map(|frame| &frame.blocks);
    let lacks =
        blocks.map(|block| options.decode_job(&block.header, block.checksum).err().filter(is_lack));
    if let Some(error) = lacks.collect::<Option<Vec<_>>>().and_then(|mut errors| errors.pop()) {
        return Err(error);
    }
    let mut salvager = Salvager {
        archive,
        origin,
        archive_len: survey.len,
        pipeline,
        verified_end: 0,
        output: GappedOutput { inner: output, len: 0, gaps: Vec::new(), options },
    };

    let mut expected_start = 0;
    for frame in &survey.frames {
        // What starts within a sound block is part of that block's content.
        if frame.start >= salvager.verified_end
            && salvager.recover(frame, frame.start == expected_start)?
        {
            expected_start = frame.end;
        }
    }
    if !(survey.unpadded_len..=survey.len).contains(&expected_start) {
        salvager.output.note_unknown_gap();
    }
    salvager.output.inner.flush()?;
    Ok(salvager.output.gaps)
}

/// Whether the user could supply what is missing.
fn is_lack(error: &Error) -> bool {
    matches!(error, Error::WrongPrior { .. } | Error::MissingStage(_) | Error::WrongWeights { .. })
}

struct Salvager<'a, R, W> {
    archive: R,
    origin: u64,
    archive_len: u64,
    pipeline: Pipeline<DecodeJob, FoundBlock>,
    /// The furthest that a block which passed its checksum reaches in the archive.
    verified_end: u64,
    output: GappedOutput<'a, W>,
}

impl<R: Read + Seek, W: Write> Salvager<'_, R, W> {
    /// Writes a frame. Gives false if there is no telling that it is one.
    fn recover(&mut self, frame: &FoundFrame, follows_on: bool) -> Result<bool> {
        if !follows_on {
            self.output.note_unknown_gap();
        }
        let base = self.output.len;
        let longest = self.archive_len.saturating_mul(GREATEST_RATIO).saturating_sub(base);
        let blocks = frame.blocks.iter().filter(|block| block.content_end() <= longest);
        for block in blocks.clone() {
            match self.submit(block, base) {
                Err(Error::Corrupt(_)) => {}
                Err(Error::Unsupported(_)) if frame.is_compact => {}
                Err(error) if is_lack(&error) => {
                    while self.write_oldest(base)? {}
                    self.output.fill_to(base + block.offset, None)?;
                    self.output.fill_to(base + block.content_end(), Some(&error))?;
                }
                result => result?,
            }
        }
        while self.write_oldest(base)? {}
        if frame.is_compact && !follows_on && self.output.len == base {
            return Ok(false);
        }
        let content_len = frame.content_len.filter(|&len| len <= longest);
        let at_least = blocks.map(FoundBlock::content_end).max();
        self.output.fill_to(base + content_len.max(at_least).unwrap_or(0), None)?;
        if content_len.is_none() {
            self.output.note_unknown_gap();
        }
        Ok(true)
    }

    fn submit(&mut self, block: &FoundBlock, base: u64) -> Result<()> {
        let FoundBlock { header, checksum, .. } = *block;
        if block.end() > self.archive_len {
            return Ok(());
        }
        self.output.options.check_output(base + block.content_end())?;
        let job = self.output.options.decode_job(&header, checksum)?;
        let read = |archive: &mut R, origin: u64| {
            let mut payload = zeroed(header.payload_len)?;
            archive.seek(SeekFrom::Start(origin + block.payload_start))?;
            archive.read_exact(&mut payload)?;
            Ok(payload)
        };
        while !self.pipeline.submit(&job, *block, || read(&mut self.archive, self.origin))? {
            self.write_oldest(base)?;
        }
        Ok(())
    }

    /// Gives false if no block was left in the pipeline.
    fn write_oldest(&mut self, base: u64) -> Result<bool> {
        let Some((block, content)) = self.pipeline.pop() else {
            return Ok(false);
        };
        match content {
            Ok(content) => {
                self.verified_end = self.verified_end.max(block.end());
                self.output.put(base + block.offset, &content)?;
            }
            Err(Error::Corrupt(_) | Error::Truncated) => {}
            Err(error) => return Err(error),
        }
        Ok(true)
    }
}

/// An output that is written from start to end, and the record of its gaps.
struct GappedOutput<'a, W> {
    inner: W,
    len: u64,
    gaps: Vec<Gap>,
    options: &'a Options,
}

impl<W: Write> GappedOutput<'_, W> {
    /// Writes `content` at `offset`, unless a copy of it is there already.
    fn put(&mut self, offset: u64, content: &[u8]) -> Result<()> {
        if offset >= self.len {
            self.fill_to(offset, None)?;
            self.inner.write_all(content)?;
            self.len += content.len() as u64;
        }
        Ok(())
    }

    fn fill_to(&mut self, end: u64, lack: Option<&Error>) -> Result<()> {
        let needs_prior = match lack {
            Some(Error::WrongPrior { needed, .. }) => Some(*needed),
            _ => None,
        };
        let needs_stage = lack.is_some() && needs_prior.is_none();
        if end > self.len {
            self.options.check_output(end)?;
            io::copy(&mut io::repeat(0).take(end - self.len), &mut self.inner)?;
            self.gaps.push(Gap {
                offset: self.len,
                len: Some(end - self.len),
                needs_prior,
                needs_stage,
            });
            self.len = end;
        }
        Ok(())
    }

    fn note_unknown_gap(&mut self) {
        let gap = Gap { offset: self.len, len: None, needs_prior: None, needs_stage: false };
        if self.gaps.last() != Some(&gap) {
            self.gaps.push(gap);
        }
    }
}
