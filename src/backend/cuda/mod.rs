//! A CUDA device as a back end. It takes the wide tasks whose stages all have kernels.

mod known_answer;
mod pool;

use std::iter::zip;

use trex_base::{Result, zeroed};
use trex_mixing::Progress;
use trex_mixing::model::{Plan, Primer};

use super::device::Device;
use super::interface::{Answers, CodingBackend, Payload, Task, TaskShape};
use super::session::Session;
use crate::gpu::{Capacity, CudaCoder, StageSet};
use pool::CoderPool;

pub(super) struct Cuda {
    ordinal: usize,
    coders: CoderPool,
}

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Cuda> {
        Ok(Cuda { ordinal, coders: CoderPool::open(ordinal)? })
    }

    /// Gives `work` those of `tasks` that have kernels, and puts its answers in their places.
    fn run<T>(
        &self,
        tasks: &[Task],
        session: &mut Session,
        work: impl FnOnce(&mut CudaCoder, &[(Plan, Primer, &[u8])], Progress) -> Result<Vec<T>>,
    ) -> Result<Answers<T>> {
        let has_kernels =
            |task: &Task| TaskShape::new(task.plan, task.primer.stages).stages.is_some();
        let taken = tasks.iter().filter(|task| has_kernels(task));
        let taken: Vec<_> = taken.map(|task| (task.plan, task.primer, task.input)).collect();
        let Session { environment, meter, watch, .. } = session;
        let mut answers = Vec::new().into_iter();
        if !taken.is_empty() {
            watch.lap(|phases| &mut phases.host_preparation);
            let starts = taken.iter().map(|(plan, primer, _)| (plan.model, primer));
            let result = self.coders.run(starts, &mut watch.phases, |coder| {
                if taken.iter().any(|(_, primer, _)| StageSet::lstm_among(primer.stages).is_some())
                {
                    coder.tune(&environment.tuning, &|line| environment.note(line))?;
                }
                work(coder, &taken, &|bytes| meter.advance(bytes))
            });
            watch.restart();
            answers = result?.into_iter();
        }
        Ok(tasks.iter().map(|task| if has_kernels(task) { answers.next() } else { None }).collect())
    }
}

impl CodingBackend for Cuda {
    fn encode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Payload>> {
        self.run(tasks, session, |coder, taken, progress| coder.encode(taken, progress))
    }

    fn decode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Vec<u8>>> {
        self.run(tasks, session, |coder, taken, progress| {
            let texts = taken.iter().map(|(plan, ..)| zeroed(plan.len));
            let mut texts = texts.collect::<Result<Vec<_>>>()?;
            let mut blocks: Vec<_> = zip(taken, &mut texts)
                .map(|(&(plan, primer, payload), text)| (plan, primer, payload, &mut text[..]))
                .collect();
            coder.decode(&mut blocks, progress)?;
            Ok(texts)
        })
    }

    fn take_device_used(&self) -> Device {
        Device::Cuda(self.ordinal)
    }

    fn capacity(&self, shape: &TaskShape) -> Option<Capacity> {
        Some(self.coders.capacity(&shape.plan, shape.stages?))
    }

    fn preload(&self, task: &Task, session: &mut Session) -> Result<()> {
        let held = self.run(std::slice::from_ref(task), session, |coder, _, _| {
            coder.hold(task.plan.model, &task.primer).map(|_| vec![()])
        });
        held.map(drop)
    }
}
