//! What every back end is told: how much of the CPU it may use, and whom to report to.

use std::sync::Arc;

use trex_base::Isa;

use crate::gpu::phases::CompressPhases;
use crate::stage::lstm::Batching;
use crate::tune::Tuning;

pub(crate) type ProgressFn = Arc<dyn Fn(u64) + Send + Sync>;
pub(crate) type NoticeFn = Arc<dyn Fn(&str) + Send + Sync>;
pub(crate) type PhasesFn = Arc<dyn Fn(&CompressPhases) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Environment {
    pub isa: Isa,
    pub threads: usize,
    pub tuning: Tuning,
    pub phases: Option<PhasesFn>,
    pub progress: Option<ProgressFn>,
    pub notice: Option<NoticeFn>,
}

impl Environment {
    pub fn note(&self, line: &str) {
        if let Some(callback) = &self.notice {
            callback(line);
        }
    }

    /// The CPU as a host for an LSTM.
    pub fn batching(&self) -> Batching {
        if let Tuning::Defaults = self.tuning {
            return Batching::DEFAULT;
        }
        let (identity, space) = (Batching::identity(self.isa), Batching::space());
        Batching::of(&self.tuning.config(&identity, &space, &|line| self.note(line)))
    }

    pub fn report(&self, phases: CompressPhases) {
        if let Some(callback) = &self.phases {
            callback(&phases);
        }
    }
}
