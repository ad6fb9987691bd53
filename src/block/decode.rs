//! A block's way back from its payload: a back end, its codec, its transforms and its checksum.

use std::borrow::Cow;
use std::sync::Arc;

use trex_base::Result;

use super::footprint::Footprint;
use super::job::{Job, Loaded};
use crate::backend::Dispatcher;
use crate::codec::mixing::Supplies;
use crate::codec::{self, Codec, Priming};
use crate::format::{BlockHeader, Checksum, TransformRecords, UNCODED};
use crate::transform::TRANSFORMS;

#[derive(Clone)]
pub(crate) struct DecodeJob {
    len: usize,
    transforms: TransformRecords,
    codec: Arc<dyn Codec>,
    checksum: Checksum,
}

impl DecodeJob {
    /// Fails if the header is invalid, or names something that neither trex nor `supplies` has.
    pub fn new(header: &BlockHeader, checksum: Checksum, supplies: &Supplies) -> Result<DecodeJob> {
        let (transforms, codec) = (transforms_of(header)?, codec::from_header(header, supplies)?);
        Ok(DecodeJob { len: header.len, transforms, codec, checksum })
    }

    /// The checked content.
    fn finish(&self, payload: Cow<[u8]>, answer: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let text = self.codec.decode(payload, answer)?;
        let content = TRANSFORMS.inverse(text, &self.transforms, self.len)?;
        let content = content.ok_or_else(|| self.checksum.failure())?;
        self.checksum.verify(&content).map(|()| content)
    }
}

impl Job for DecodeJob {
    type Output = Vec<u8>;

    fn footprint(&self) -> Footprint {
        footprint(&*self.codec, &self.transforms, self.len)
    }

    fn priming(&self) -> Option<&Priming> {
        self.codec.priming()
    }

    fn run(batch: Vec<Loaded<Self>>, dispatcher: &mut Dispatcher) -> Result<Vec<Result<Vec<u8>>>> {
        dispatcher.metered(batch.iter().map(|it| it.len as u64).sum(), 1, |dispatcher| {
            let (owners, tasks): (Vec<_>, Vec<_>) = (0..)
                .zip(&batch)
                .filter_map(|(at, it)| Some((at, it.job.codec.task(&it.input, it.table.as_ref())?)))
                .unzip();
            let finish = |task: usize, answer| {
                let Loaded { job, input, .. } = &batch[owners[task]];
                job.finish(Cow::Borrowed(input), Some(answer))
            };
            let contents = dispatcher.decode(&tasks, finish)?;
            let mut contents = std::iter::zip(owners, contents).peekable();
            let results = (0..).zip(batch).map(|(at, Loaded { job, input, .. })| {
                match contents.next_if(|(owner, _)| *owner == at) {
                    Some((_, content)) => content,
                    None => job.finish(Cow::Owned(input), None),
                }
            });
            Ok(results.collect())
        })
    }
}

/// The transforms to undo. The settings of a block that is not coded mean nothing.
pub(super) fn transforms_of(header: &BlockHeader) -> Result<TransformRecords> {
    TRANSFORMS.check(&header.settings.transforms)?;
    Ok(if header.model == UNCODED { Default::default() } else { header.settings.transforms })
}

pub(super) fn footprint(codec: &dyn Codec, transforms: &TransformRecords, len: usize) -> Footprint {
    Footprint::new(codec, len, transforms.output_len(len) < len)
}
