//! The checked choices that an encoder applies to every block.

use trex_base::{Error, Result};
use trex_mixing::model::MAX_BLOCK_LEN;

use super::encode::EncodeJob;
use super::footprint::Footprint;
use super::job::Job;
use super::preload::PreloadJob;
use crate::codec::mixing::{Mixing, MixingParams};
use crate::format::MAX_LEN;
use crate::transform::{Estimate, TRANSFORMS};

#[derive(Clone)]
pub(crate) struct EncoderParams {
    /// The length of every block but the last, unless there are flushes.
    pub block_len: usize,
    level: u8,
    verify: bool,
    mixing: MixingParams,
}

impl EncoderParams {
    pub fn new(
        level: u8,
        mixing: MixingParams,
        block_len: Option<usize>,
        verify: bool,
    ) -> Result<EncoderParams> {
        let block_len = block_len.unwrap_or_else(|| mixing.default_block_len());
        if !(1..=MAX_BLOCK_LEN.min(MAX_LEN)).contains(&block_len) {
            return Err(Error::InvalidOption("the block size must be from 1 byte to 1 GiB".into()));
        }
        mixing.codec(block_len, block_len)?;
        Ok(EncoderParams { block_len, level, verify, mixing })
    }

    /// The job for `content`, which is from one byte to a block long.
    ///
    /// What follows a full block gets the same model, so that it cannot need more memory.
    pub fn job(&self, content: &[u8], follows_full_block: bool) -> Result<EncodeJob> {
        let estimate = TRANSFORMS.estimate(content);
        let model_len = if follows_full_block { self.block_len } else { estimate.len };
        let mixing = self.mixing.codec_for(content, model_len, estimate.len)?;
        Ok(self.job_with(mixing, content.len(), estimate))
    }

    /// What `len` bytes will cost if they grow into a full block.
    pub fn growing_footprint(&self, len: usize) -> Result<Footprint> {
        let mixing = self.mixing.codec(self.block_len, len)?;
        Ok(self.job_with(mixing, len, Estimate::untransformed(len)).footprint())
    }

    /// The job that readies the prior which a small record starts from, if it has one.
    pub fn preload_job(&self) -> Result<Option<PreloadJob>> {
        let job = self.job(&[0], false)?;
        Ok(job.priming().is_some().then_some(PreloadJob(job)))
    }

    fn job_with(&self, mixing: Mixing, len: usize, estimate: Estimate) -> EncodeJob {
        EncodeJob { level: self.level, verify: self.verify, len, estimate, mixing }
    }
}
