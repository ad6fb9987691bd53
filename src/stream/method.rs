//! How one block is coded: chosen from the options, or read from its header.

use trex_base::{Error, Result};
use trex_mixing::model::{Layout, Model, Overlap, Plan, PlanKind};
use trex_mixing::sample::is_varied;

use super::budget::Load;
use super::priming::{Priming, PriorId};
use super::priors::Priors;
use super::stages::Stages;
use crate::format::{BlockInfo, Settings, StageNames, UNCODED};
use crate::prior::Prior;
use crate::transform::crlf::swapped_len;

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

/// How a block would be coded, with every default filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// Its plan.
    pub plan: PlanKind,
    /// How many lanes it is cut into.
    pub lanes: u32,
    /// The most bytes that a lane codes in one wave.
    pub chunk: u32,
    /// How much of its own history a lane knows when a chunk starts.
    pub overlap: Overlap,
    /// What it starts from.
    pub prior: PriorId,
}

/// The plan, prior and stages of one block.
#[derive(Clone)]
pub(super) struct Method {
    /// Its length is less than the block's if line ends are swapped.
    pub plan: Plan,
    pub priming: Option<Priming>,
    pub stages: Stages,
}

impl Method {
    /// Gives `None` for a block that needs no coder.
    pub fn from_header(
        info: &BlockInfo,
        priors: &Priors,
        stages: &Stages,
    ) -> Result<Option<Method>> {
        let Some(plan) = plan_from_header(info)? else {
            return Ok(None);
        };
        let prior = match prior_from_header(info, &plan) {
            PriorId::None => None,
            PriorId::Baked => Some(Prior::baked()),
            PriorId::Trained(id) => Some(priors.named(id)?),
        };
        let priming = prior.map(|prior| Priming::from_header(prior, &info.settings)).transpose()?;
        Ok(Some(Method { plan, priming, stages: stages.named(&info.settings.stages)? }))
    }

    pub fn shape(&self) -> Shape {
        Shape {
            plan: self.plan.model.kind,
            lanes: self.plan.lanes as u32,
            chunk: self.plan.chunk as u32,
            overlap: self.plan.overlap,
            prior: self.priming.as_ref().map_or(PriorId::None, Priming::id),
        }
    }
}

/// The plan that a header describes, or `None` for a block that needs no coder.
pub(super) fn plan_from_header(info: &BlockInfo) -> Result<Option<Plan>> {
    let settings = &info.settings;
    if info.model == UNCODED {
        return Ok(None);
    }
    let model = Model::by_id(info.model)
        .ok_or_else(|| Error::Unsupported(format!("model {} is unknown", info.model)))?;
    if !model.primed && (settings.prior.is_some() || settings.projection.is_some()) {
        return Err(Error::Corrupt("a block names a prior that its model cannot use".into()));
    }
    match Plan::new(model, layout_from_header(settings), info.coded_len()) {
        Ok(plan) => Ok(Some(plan)),
        Err(why) => Err(Error::Corrupt(format!("a block's plan is invalid: {why}"))),
    }
}

fn layout_from_header(settings: &Settings) -> Layout {
    Layout {
        lanes: settings.lanes,
        chunk: settings.chunk,
        overlap: settings.overlap.map_or(Overlap::All, Overlap::Bytes),
        no_absorb: settings.no_absorb,
    }
}

pub(super) fn prior_from_header(info: &BlockInfo, plan: &Plan) -> PriorId {
    match info.settings.prior {
        _ if !plan.model.primed => PriorId::None,
        Some(id) => PriorId::Trained(id),
        None => PriorId::Baked,
    }
}

/// The checked choices that an encoder applies to every block.
#[derive(Clone)]
pub(super) struct Recipe {
    pub level: u8,
    pub kind: PlanKind,
    pub layout: Layout,
    pub priors: Priors,
    pub stages: Stages,
    pub stage_names: StageNames,
    pub block_len: usize,
    pub verify: bool,
}

impl Recipe {
    /// The model and prior for a block that codes `len` bytes.
    pub fn model(&self, len: usize) -> (&'static Model, Option<Priming>) {
        // Lanes that learn nothing from each other are all small inputs.
        let are_lanes_alone = self.kind == PlanKind::Wide && self.layout.no_absorb;
        match self.priors.priming(are_lanes_alone || len <= baked_limit(self.level, self.kind)) {
            None => (Model::for_level(self.level, self.kind), None),
            priming => (Model::primed_for_level(self.level, self.kind), priming),
        }
    }

    pub fn method(&self, len: usize) -> Result<Method> {
        self.method_like(len, len)
    }

    /// As [`method`](Recipe::method), with line ends swapped if most are CRLF, and lanes to suit.
    pub fn method_for(&self, content: &[u8]) -> Result<Method> {
        self.split(self.method(coded_len(content))?, content)
    }

    /// For what follows a full block: coded alike, it cannot need more memory than that one did.
    pub fn method_for_sequel(&self, content: &[u8]) -> Result<Method> {
        self.split(self.method_like(self.block_len, coded_len(content))?, content)
    }

    /// A lone lane waits for memory at nearly every new byte, and two hide each other's waits. But
    /// neither can match what the other has yet to reach, which costs a log far more than prose.
    fn split(&self, mut method: Method, content: &[u8]) -> Result<Method> {
        let Plan { model, len, .. } = method.plan;
        // With an overlap or stages, a second lane would take more memory than was planned.
        let is_free = self.layout.lanes.is_none()
            && self.layout.overlap == Overlap::All
            && self.stage_names[0].is_none();
        // Level 1's tables stay in the cache, and above 5 size matters more.
        let gains =
            model.kind == PlanKind::Narrow && !model.primed && (2..=5).contains(&model.level);
        if is_free && gains && len >= LEAST_SPLIT_LEN && is_varied(content)? {
            method.plan = Plan::new(model, Layout { lanes: Some(2), ..self.layout }, len)?;
        }
        Ok(method)
    }

    /// For `len` bytes, with the model and prior of a block of `other_len`.
    fn method_like(&self, other_len: usize, len: usize) -> Result<Method> {
        let (model, priming) = self.model(other_len);
        Ok(Method {
            plan: Plan::new(model, self.layout, len)?,
            priming,
            stages: self.stages.clone(),
        })
    }

    pub fn load(&self, method: &Method, len: usize) -> Load {
        let mut load = Load::new(Some(method), len);
        if self.verify {
            load.per_coder += len as u64;
        }
        load
    }

    /// The load of `len` bytes that are coded as a full block is.
    pub fn growing_load(&self, len: usize) -> Result<Load> {
        Ok(self.load(&self.method_like(self.block_len, len)?, len))
    }

    /// The header of a coded block, but for the length of its payload.
    pub fn header(&self, method: &Method, len: usize) -> BlockInfo {
        let is_split = self.kind == PlanKind::Narrow && method.plan.lanes > 1;
        let mut settings = Settings {
            lanes: self.layout.lanes.or(is_split.then_some(method.plan.lanes as u32)),
            chunk: self.layout.chunk,
            overlap: match self.layout.overlap {
                Overlap::All => None,
                Overlap::Bytes(bytes) => Some(bytes),
            },
            no_absorb: self.layout.no_absorb,
            stages: self.stage_names,
            swapped_len: (method.plan.len < len).then_some(method.plan.len as u32),
            ..Settings::default()
        };
        if let Some(priming) = &method.priming {
            priming.record(&mut settings);
        }
        BlockInfo { level: self.level, model: method.plan.model.id, settings, len, payload_len: 0 }
    }
}

fn coded_len(content: &[u8]) -> usize {
    swapped_len(content).min(content.len())
}
