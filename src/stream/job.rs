//! One block of work in either direction: what comes before the coder, and after it.

use std::iter::zip;

use trex_base::{Error, Result};
use trex_mixing::model::Plan;

use super::budget::{copied, filled};
use super::engine::{Engine, Task};
use super::method::{Method, Recipe};
use super::noise::is_noise;
use super::priming::Start;
use crate::format::{Block, BlockInfo, Checksum, Digest, Settings, UNCODED};
use crate::transform::crlf::{swap, swapped_len};
use crate::transform::x86::{is_code, make_absolute, make_relative};

/// One block of work.
pub(super) trait Job: Sized + Send + 'static {
    type Output: Send + 'static;

    /// The length of the block's content.
    fn len(&self) -> usize;

    fn try_clone(&self) -> Result<Self>;

    /// Gives the jobs' results in order. It may stop after an error.
    fn run(jobs: Vec<Self>, engine: &mut Engine) -> Vec<Result<Self::Output>>;
}

pub(super) struct EncodeJob {
    header: BlockInfo,
    plan: Plan,
    start: Start,
    verify: bool,
    /// The content, or while it is being coded what the filters made of it.
    bytes: Vec<u8>,
}

/// What becomes of a block. Its bytes alone decide that, so every back end writes the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// One byte over and over, as the unused parts of disk images are.
    Run,
    Stored,
    Coder,
}

/// The content of a block from the bytes that were coded, unless they cannot have its length.
fn unfilter(mut coded: Vec<u8>, header: &BlockInfo) -> Result<Option<Vec<u8>>> {
    if header.settings.absolute_calls {
        make_relative(&mut coded);
    }
    if coded.len() == header.len {
        return Ok(Some(coded));
    }
    (swapped_len(&coded) == header.len).then(|| swap(&coded)).transpose()
}

impl EncodeJob {
    pub fn new(recipe: &Recipe, method: &Method, start: Start, content: Vec<u8>) -> EncodeJob {
        let header = recipe.header(method, content.len());
        EncodeJob { header, plan: method.plan, start, verify: recipe.verify, bytes: content }
    }

    fn prepare(&mut self) -> Result<(Route, Digest)> {
        let (content, digest) = (&self.bytes, Digest::of(&self.bytes));
        if content[1..] == content[..content.len() - 1] {
            return Ok((Route::Run, digest));
        }
        if is_noise(content)? {
            return Ok((Route::Stored, digest));
        }
        let is_swapped = self.plan.len < content.len();
        if is_swapped {
            self.bytes = swap(content)?;
        }
        self.header.settings.absolute_calls = is_code(&self.bytes);
        if self.header.settings.absolute_calls {
            make_absolute(&mut self.bytes);
        }
        if self.verify && (is_swapped || self.header.settings.absolute_calls) {
            let restored = unfilter(copied(&self.bytes)?, &self.header)?;
            if restored.is_none_or(|content| Digest::of(&content) != digest) {
                return Err(Error::VerifyFailed);
            }
        }
        Ok((Route::Coder, digest))
    }

    fn task(&self) -> Task<'_> {
        (self.plan, self.start.primer(self.plan.model), &self.bytes)
    }

    fn into_block(self, route: Route, digest: Digest, coded: Option<Vec<u8>>) -> Result<Block> {
        let (header, len) = (self.header, self.header.len);
        // A header cannot describe any other length of coded payload.
        if let Some(payload) = coded.filter(|payload| (1..len).contains(&payload.len())) {
            return Ok(Block {
                info: BlockInfo { payload_len: payload.len(), ..header },
                digest,
                payload,
            });
        }
        let payload = match route {
            Route::Run => vec![self.bytes[0]],
            _ => unfilter(self.bytes, &header)?.ok_or(Error::VerifyFailed)?,
        };
        let (settings, payload_len) = (Settings::default(), payload.len());
        Ok(Block {
            info: BlockInfo { model: UNCODED, settings, payload_len, ..header },
            digest,
            payload,
        })
    }
}

impl Job for EncodeJob {
    type Output = Block;

    fn len(&self) -> usize {
        self.header.len
    }

    fn try_clone(&self) -> Result<EncodeJob> {
        Ok(EncodeJob { start: self.start.clone(), bytes: copied(&self.bytes)?, ..*self })
    }

    fn run(mut jobs: Vec<EncodeJob>, engine: &mut Engine) -> Vec<Result<Block>> {
        let verify = jobs.iter().any(|job| job.verify);
        let len = jobs.iter().map(|job| job.len() as u64).sum();
        engine.metered(len, 1 + u64::from(verify), |engine, meter| {
            let routes = jobs.iter_mut().map(EncodeJob::prepare).collect::<Result<Vec<_>>>()?;
            let coded = zip(&jobs, &routes).filter(|(_, (route, _))| *route == Route::Coder);
            let tasks: Vec<_> = coded.map(|(job, _)| job.task()).collect();
            let mut payloads = engine.encode(&tasks, verify, meter)?.into_iter();
            let blocks = zip(jobs, routes).map(|(job, (route, digest))| {
                let payload = if route == Route::Coder { payloads.next() } else { None };
                job.into_block(route, digest, payload.flatten())
            });
            Ok(blocks.collect())
        })
    }
}

pub(super) struct DecodeJob {
    pub plan: Option<Plan>,
    pub start: Start,
    pub header: BlockInfo,
    pub payload: Vec<u8>,
    pub checksum: Checksum,
}

impl DecodeJob {
    fn task(&self) -> Option<Task<'_>> {
        self.plan.map(|plan| (plan, self.start.primer(plan.model), &self.payload[..]))
    }

    /// The checked content, from what a coder made of the payload.
    fn restore(&self, decoded: Vec<u8>) -> Result<Vec<u8>> {
        let content = unfilter(decoded, &self.header)?.ok_or_else(|| self.checksum.failure())?;
        self.checksum.verify(&content).map(|()| content)
    }

    fn into_uncoded_content(self) -> Result<Vec<u8>> {
        let is_stored = self.payload.len() == self.len();
        let content = if is_stored { self.payload } else { filled(self.payload[0], self.len())? };
        self.checksum.verify(&content).map(|()| content)
    }
}

impl Job for DecodeJob {
    type Output = Vec<u8>;

    fn len(&self) -> usize {
        self.header.len
    }

    fn try_clone(&self) -> Result<DecodeJob> {
        Ok(DecodeJob { start: self.start.clone(), payload: copied(&self.payload)?, ..*self })
    }

    fn run(jobs: Vec<DecodeJob>, engine: &mut Engine) -> Vec<Result<Vec<u8>>> {
        let len = jobs.iter().map(|job| job.len() as u64).sum();
        engine.metered(len, 1, |engine, meter| {
            let tasks: Vec<_> = jobs.iter().filter_map(DecodeJob::task).collect();
            let mut answers = engine.decode_on_device(&tasks, meter)?.into_iter();
            let contents = jobs.into_iter().map(|job| match job.task() {
                Some(task) => {
                    engine.decode(&task, answers.next().flatten(), |it| job.restore(it), meter)
                }
                None => job.into_uncoded_content(),
            });
            Ok(contents.collect())
        })
    }
}
