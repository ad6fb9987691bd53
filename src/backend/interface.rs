//! What a back end has to do.

use std::sync::Arc;

use trex_base::Result;
use trex_mixing::model::alphabet::Alphabets;
use trex_mixing::model::stage::Stage;
use trex_mixing::model::{Plan, PlanKind, Primer};

use super::device::Device;
use super::session::Session;
use crate::gpu::{Capacity, StageSet};

/// One run of the mixing coder.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub plan: Plan,
    pub primer: Primer<'a>,
    /// The text to encode, or the payload to decode.
    pub input: &'a [u8],
}

/// A payload, or `None` where that would be no shorter than its text.
pub(super) type Payload = Option<Vec<u8>>;

/// For each task, a back end's answer, or `None` if it leaves the task to the CPU.
pub(super) type Answers<T> = Vec<Option<T>>;

/// A place where tasks are coded. Threads share it, and each brings its own [`Session`].
///
/// It only codes. Its answers are checked, and its failures made good, by the dispatcher.
pub(super) trait CodingBackend: Send + Sync {
    fn encode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Payload>>;

    /// A damaged payload gives an error or wrong bytes.
    fn decode(&self, tasks: &[Task], session: &mut Session) -> Result<Answers<Vec<u8>>>;

    /// What has done its work since the last call.
    fn take_device_used(&self) -> Device;

    /// How many such tasks it should have at once, if it gains from batches.
    fn capacity(&self, _: &TaskShape) -> Option<Capacity> {
        None
    }

    /// Loads what a task starts from, if it keeps that from call to call.
    fn preload(&self, _: &Task, _: &mut Session) -> Result<()> {
        Ok(())
    }
}

/// All that planning needs to know of a task, before its bytes and its prior are in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TaskShape {
    pub(super) plan: Plan,
    /// Its stages, if a device could code all of it.
    pub(super) stages: Option<StageSet>,
}

impl TaskShape {
    pub fn new(plan: Plan, stages: &[Arc<dyn Stage>]) -> TaskShape {
        TaskShape {
            plan,
            stages: StageSet::of(stages).filter(|_| plan.model.kind == PlanKind::Wide),
        }
    }

    /// Whether the two are shared out among threads and devices in the same way.
    pub fn is_like(&self, other: &TaskShape) -> bool {
        (self.plan.model.kind, self.stages) == (other.plan.model.kind, other.stages)
    }

    /// The most threads that it can keep busy.
    pub fn threads(&self) -> usize {
        self.plan.teams()
    }

    /// The host memory that it takes beyond a coder's, when it joins a batch.
    pub fn batched_memory(&self) -> u64 {
        u64::from(self.plan.model.alphabets) * size_of::<Alphabets>() as u64
    }
}
