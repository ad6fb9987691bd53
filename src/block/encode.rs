//! A block's way from its content to its payload: the transforms, a codec, and a back end.

use std::iter::zip;

use trex_base::{Error, Result};

use super::footprint::Footprint;
use super::job::{Job, Loaded};
use super::noise::is_noise;
use crate::backend::{Dispatcher, Task};
use crate::codec::mixing::Mixing;
use crate::codec::{Codec, Priming, Run, Stored};
use crate::format::{BlockHeader, Digest, EncodedBlock, Settings, TransformRecords, UNCODED};
use crate::prior::ProjectedPrior;
use crate::transform::{Estimate, TRANSFORMS};

#[derive(Clone)]
pub(crate) struct EncodeJob {
    pub(super) level: u8,
    pub(super) verify: bool,
    pub(super) len: usize,
    pub(super) estimate: Estimate,
    /// The codec that its memory is planned for. A cheaper one may turn out to do.
    pub mixing: Mixing,
}

impl Job for EncodeJob {
    type Output = EncodedBlock;

    fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::new(&self.mixing, self.len, self.estimate.len < self.len);
        if self.verify {
            footprint.per_coder += self.len as u64;
        }
        footprint
    }

    fn priming(&self) -> Option<&Priming> {
        self.mixing.priming()
    }

    fn run(
        batch: Vec<Loaded<Self>>,
        dispatcher: &mut Dispatcher,
    ) -> Result<Vec<Result<EncodedBlock>>> {
        let verify = batch.iter().any(|it| it.job.verify);
        let len = batch.iter().map(|it| it.len as u64).sum();
        dispatcher.metered(len, 1 + u64::from(verify), |dispatcher| {
            let blocks = batch.into_iter().map(Transformed::new).collect::<Result<Vec<_>>>()?;
            let tasks: Vec<_> = blocks.iter().map(Transformed::task).collect();
            let given: Vec<_> = tasks.iter().flatten().copied().collect();
            let mut payloads = dispatcher.encode(&given, verify)?.into_iter();
            let answers: Vec<_> =
                tasks.iter().map(|task| task.and_then(|_| payloads.next()?)).collect();
            Ok(zip(blocks, answers).map(|(block, answer)| block.finish(answer)).collect())
        })
    }
}

/// A block that has passed its transforms, and has its codec.
struct Transformed {
    level: u8,
    len: usize,
    digest: Digest,
    transforms: TransformRecords,
    text: Vec<u8>,
    codec: Box<dyn Codec>,
    table: Option<ProjectedPrior>,
}

impl Transformed {
    /// The bytes alone decide what becomes of a block, so every back end writes the same.
    fn new(Loaded { job, table, input: mut text, len }: Loaded<EncodeJob>) -> Result<Transformed> {
        let (digest, mut transforms) = (Digest::of(&text), TransformRecords::default());
        let codec: Box<dyn Codec> = if let Some(run) = Run::of(&text) {
            Box::new(run)
        } else if is_noise(&text)? {
            Box::new(Stored)
        } else {
            transforms = TRANSFORMS.forward(&mut text, job.estimate)?;
            Box::new(job.mixing.resized(text.len())?)
        };
        Ok(Transformed { level: job.level, len, digest, transforms, text, codec, table })
    }

    fn task(&self) -> Option<Task<'_>> {
        self.codec.task(&self.text, self.table.as_ref())
    }

    fn finish(mut self, answer: Option<Vec<u8>>) -> Result<EncodedBlock> {
        let Some(payload) = self.codec.encode(&mut self.text, answer)? else {
            return self.into_stored()?.finish(None);
        };
        let mut header = BlockHeader {
            level: self.level,
            model: UNCODED,
            settings: Settings { transforms: self.transforms, ..Settings::default() },
            len: self.len,
            payload_len: payload.len(),
        };
        self.codec.record(&mut header);
        Ok(EncodedBlock { header, digest: self.digest, payload })
    }

    /// The content as it came, for a block on which its codec gains nothing.
    fn into_stored(self) -> Result<Transformed> {
        let text = TRANSFORMS.inverse(self.text, &self.transforms, self.len)?;
        let (text, transforms) = (text.ok_or(Error::VerifyFailed)?, TransformRecords::default());
        Ok(Transformed { text, transforms, codec: Box::new(Stored), ..self })
    }
}
