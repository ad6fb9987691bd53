//! The mixing codec of one block, and what a header says of it.

use std::borrow::Cow;

use trex_base::{Error, Result};
use trex_mixing::model::{Layout, Model, Overlap, Plan, Primer};

use super::stages::Stages;
use crate::backend::{Task, TaskShape};
use crate::codec::interface::Codec;
use crate::codec::priming::{Priming, PriorId};
use crate::codec::priors::Priors;
use crate::format::{BlockHeader, StageNames};
use crate::prior::{Prior, ProjectedPrior};

/// The priors and stages that a caller has given, for the blocks that name them.
#[derive(Clone, Default)]
pub(crate) struct Supplies {
    pub priors: Priors,
    pub stages: Stages,
}

#[derive(Clone)]
pub(crate) struct Mixing {
    pub plan: Plan,
    pub prior: PriorId,
    /// Where the plan departs from its model's own.
    pub(super) layout: Layout,
    pub(super) priming: Option<Priming>,
    pub(super) stages: Stages,
    pub(super) stage_names: StageNames,
}

impl Mixing {
    pub fn from_header(header: &BlockHeader, supplies: &Supplies) -> Result<Mixing> {
        let mut codec = Mixing::without_supplies(header)?;
        if let PriorId::Trained(id) = codec.prior {
            let prior = supplies.priors.named(id)?;
            codec.priming = Some(Priming::from_header(prior, &header.settings)?);
        }
        Ok(Mixing { stages: supplies.stages.named(&codec.stage_names)?, ..codec })
    }

    /// With only the prior and stages that every trex has. That is enough to describe a block.
    pub fn without_supplies(header: &BlockHeader) -> Result<Mixing> {
        let settings = &header.settings;
        let model = Model::by_id(header.model)
            .ok_or_else(|| Error::Unsupported(format!("model {} is unknown", header.model)))?;
        if !model.primed && (settings.prior.is_some() || settings.projection.is_some()) {
            return Err(Error::Corrupt("a block names a prior that its model cannot use".into()));
        }
        let layout = Layout {
            lanes: settings.lanes,
            chunk: settings.chunk,
            overlap: settings.overlap.map_or(Overlap::All, Overlap::Bytes),
            no_absorb: settings.no_absorb,
        };
        let plan = Plan::new(model, layout, header.coded_len())
            .map_err(|why| Error::Corrupt(format!("a block's plan is invalid: {why}")))?;
        let (prior, priming) = match settings.prior {
            _ if !model.primed => (PriorId::None, None),
            Some(id) => (PriorId::Trained(id), None),
            None => (PriorId::Baked, Some(Priming::from_header(Prior::baked(), settings)?)),
        };
        let (stages, stage_names) = (Stages::built_in(&settings.stages), settings.stages);
        Ok(Mixing { plan, prior, layout, priming, stages, stage_names })
    }

    /// The same model, for `len` bytes.
    pub fn resized(&self, len: usize) -> Result<Mixing> {
        Ok(Mixing { plan: Plan::new(self.plan.model, self.layout, len)?, ..self.clone() })
    }
}

impl Codec for Mixing {
    fn encode(&self, _: &mut Vec<u8>, answer: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        // A header cannot describe an empty payload.
        Ok(answer.filter(|payload| (1..self.plan.len).contains(&payload.len())))
    }

    fn decode(&self, _: Cow<[u8]>, answer: Option<Vec<u8>>) -> Result<Vec<u8>> {
        Ok(answer.expect("it always has a task"))
    }

    fn record(&self, header: &mut BlockHeader) {
        let (settings, Layout { lanes, chunk, overlap, no_absorb }) =
            (&mut header.settings, self.layout);
        header.model = self.plan.model.id;
        (settings.lanes, settings.chunk, settings.no_absorb) = (lanes, chunk, no_absorb);
        settings.overlap = match overlap {
            Overlap::All => None,
            Overlap::Bytes(bytes) => Some(bytes),
        };
        settings.stages = self.stage_names;
        if let Some(priming) = &self.priming {
            priming.record(settings);
        }
    }

    fn task<'a>(&'a self, input: &'a [u8], table: Option<&'a ProjectedPrior>) -> Option<Task<'a>> {
        let primed = table.zip(self.priming.as_ref());
        let primer = primed.map(|(table, priming)| table.primer(self.plan.model, priming.usage));
        let primer = Primer { stages: &self.stages.0, ..primer.unwrap_or(Primer::NONE) };
        Some(Task { plan: self.plan, primer, input })
    }

    fn task_shape(&self) -> Option<TaskShape> {
        Some(TaskShape::new(self.plan, &self.stages.0))
    }

    fn priming(&self) -> Option<&Priming> {
        self.priming.as_ref()
    }

    fn memory(&self) -> u64 {
        self.plan.memory() + self.stages.memory(&self.plan)
    }
}
