//! How an encoder chooses the model, prior and lanes of each block.

use trex_base::Result;
use trex_mixing::model::{Layout, Model, Overlap, Plan, PlanKind};
use trex_mixing::sample::is_varied;

use super::codec::{Mixing, Supplies};
use super::stages::Stages;
use crate::codec::priming::{Priming, PriorId};
use crate::codec::priors::Priors;
use crate::format::StageNames;

/// The tables of a shorter block stay in the cache, so it gains nothing from a second lane.
const LEAST_SPLIT_LEN: usize = 1 << 20;

/// The longest block for which the baked prior is worth its slower model.
fn baked_limit(level: u8, kind: PlanKind) -> usize {
    match (kind, level) {
        (PlanKind::Narrow, 1) => 32 << 10,
        (PlanKind::Narrow, 4..) => 256 << 10,
        _ => 64 << 10,
    }
}

/// The choices that hold for every block of a stream.
#[derive(Clone)]
pub(crate) struct MixingParams {
    level: u8,
    kind: PlanKind,
    layout: Layout,
    priors: Priors,
    stages: Stages,
    stage_names: StageNames,
}

impl MixingParams {
    pub fn new(
        level: u8,
        kind: PlanKind,
        layout: Layout,
        supplies: &Supplies,
    ) -> Result<MixingParams> {
        let (stages, stage_names) = supplies.stages.for_level(level)?;
        Ok(MixingParams {
            level,
            kind,
            layout,
            priors: supplies.priors.clone(),
            stages,
            stage_names,
        })
    }

    pub fn default_block_len(&self) -> usize {
        self.model(usize::MAX).0.block_len
    }

    /// The codec for `len` bytes, with the model and prior that suit `model_len`.
    pub fn codec(&self, model_len: usize, len: usize) -> Result<Mixing> {
        let (model, priming) = self.model(model_len);
        Ok(Mixing {
            plan: Plan::new(model, self.layout, len)?,
            prior: priming.as_ref().map_or(PriorId::None, Priming::id),
            layout: self.layout,
            priming,
            stages: self.stages.clone(),
            stage_names: self.stage_names,
        })
    }

    /// As [`codec`](MixingParams::codec), with lanes to suit `content`.
    ///
    /// A lone lane waits for memory at nearly every new byte, and two hide each other's waits. But
    /// neither can match what the other has yet to reach, which costs a log far more than prose.
    pub fn codec_for(&self, content: &[u8], model_len: usize, len: usize) -> Result<Mixing> {
        let codec = self.codec(model_len, len)?;
        let model = codec.plan.model;
        // With an overlap or stages, a second lane would take more memory than was planned.
        let is_free = self.layout.lanes.is_none()
            && self.layout.overlap == Overlap::All
            && self.stages.0.is_empty();
        // Level 1's tables stay in the cache, and above 5 size matters more.
        let gains =
            model.kind == PlanKind::Narrow && !model.primed && (2..=5).contains(&model.level);
        if is_free && gains && len >= LEAST_SPLIT_LEN && is_varied(content)? {
            return Mixing { layout: Layout { lanes: Some(2), ..self.layout }, ..codec }
                .resized(len);
        }
        Ok(codec)
    }

    fn model(&self, len: usize) -> (&'static Model, Option<Priming>) {
        // Lanes that learn nothing from each other are all small inputs.
        let are_lanes_alone = self.kind == PlanKind::Wide && self.layout.no_absorb;
        match self.priors.priming(are_lanes_alone || len <= baked_limit(self.level, self.kind)) {
            None => (Model::for_level(self.level, self.kind), None),
            priming => (Model::primed_for_level(self.level, self.kind), priming),
        }
    }
}
