//! Readies a prior ahead of the first block that needs it.

use trex_base::Result;

use super::encode::EncodeJob;
use super::footprint::Footprint;
use super::job::{Job, Loaded};
use crate::backend::Dispatcher;
use crate::codec::{Codec, Priming};

/// Projects the prior of a job and sends it to the GPU, and codes nothing.
#[derive(Clone)]
pub(crate) struct PreloadJob(pub(super) EncodeJob);

impl Job for PreloadJob {
    type Output = ();

    fn footprint(&self) -> Footprint {
        self.0.footprint()
    }

    fn priming(&self) -> Option<&Priming> {
        self.0.priming()
    }

    fn run(batch: Vec<Loaded<Self>>, dispatcher: &mut Dispatcher) -> Result<Vec<Result<()>>> {
        dispatcher.metered(0, 1, |dispatcher| {
            let tasks = batch.iter().map(|it| it.job.0.mixing.task(&[], it.table.as_ref()));
            Ok(tasks.map(|task| task.map_or(Ok(()), |task| dispatcher.preload(&task))).collect())
        })
    }
}
