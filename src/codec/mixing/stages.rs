//! Which stages a block has: chosen from the options, or found by the names in its header.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use trex_base::error::wrong_weights;
use trex_base::{Error, Isa, Result};
use trex_mixing::model::stage::{self, Stage, StageBlock};
use trex_mixing::model::{Plan, blend};

use crate::format::{MAX_STAGES, StageName, StageNames};
use crate::stage::{Embeddings, Lstm};

const _: () = assert!(MAX_STAGES == stage::MAX_STAGES);

/// The level that has every built-in stage.
pub const STAGED_LEVEL: u8 = 9;
const BUILT_IN: [&str; 2] = [Embeddings::NAME, Lstm::NAME];

/// How an archive names a stage. It prints as the name, and any id after a colon.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageId {
    /// Its [`Stage::name`].
    pub name: String,
    /// The id of its weights, if they have to be supplied.
    pub weights: Option<u32>,
}

impl fmt::Display for StageId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.weights.map_or(Ok(()), |id| write!(f, ":{id:08x}"))
    }
}

/// Stages with different names, in order.
#[derive(Clone, Default)]
pub(crate) struct Stages(pub Vec<Arc<dyn Stage>>);

fn built_in(name: &str) -> Option<Arc<dyn Stage>> {
    match name {
        Embeddings::NAME => Some(Arc::new(Embeddings::new())),
        Lstm::NAME => Some(Arc::new(Lstm::baked())),
        _ => None,
    }
}

fn is_built_in(stage: &dyn Stage) -> bool {
    (stage as &dyn Any).is::<Embeddings>() || (stage as &dyn Any).is::<Lstm>()
}

/// What a header calls a stage.
fn name_of(stage: &dyn Stage) -> Result<StageName> {
    let (name, lstm) = (stage.name(), (stage as &dyn Any).downcast_ref::<Lstm>());
    if BUILT_IN.contains(&name) && !is_built_in(stage) {
        return Err(Error::InvalidOption(format!("the stage name {name:?} is trex's own")));
    }
    let weights = stage.weights_id().filter(|_| !lstm.is_some_and(Lstm::is_baked));
    StageName::new(name.as_bytes(), weights).ok_or_else(|| {
        let rule = "1 to 24 of a-z, 0-9, -, _ and .";
        Error::InvalidOption(format!("the stage name {name:?} is not {rule}"))
    })
}

impl Stages {
    /// Adds a stage, in place of any of the same name.
    pub fn add(&mut self, stage: Arc<dyn Stage>) {
        self.0.retain(|other| other.name() != stage.name());
        self.0.push(stage);
    }

    fn find(&self, name: &str) -> Option<Arc<dyn Stage>> {
        self.0.iter().find(|stage| stage.name() == name).cloned()
    }

    /// The stages to compress with. They go by name, so that the order of asking does not matter.
    pub fn for_level(&self, level: u8) -> Result<(Stages, StageNames)> {
        let mut stages = self.0.clone();
        let missing =
            BUILT_IN.iter().filter(|name| level == STAGED_LEVEL && self.find(name).is_none());
        stages.extend(missing.filter_map(|name| built_in(name)));
        stages.sort_by(|one, other| one.name().cmp(other.name()));
        if stages.len() > MAX_STAGES {
            return Err(Error::InvalidOption(format!("a block has at most {MAX_STAGES} stages")));
        }
        let mut names = StageNames::default();
        for (name, stage) in names.iter_mut().zip(&stages) {
            *name = Some(name_of(&**stage)?);
        }
        Ok((Stages(stages), names))
    }

    /// The stages that a header names, from these and the built-in ones.
    pub fn named(&self, names: &StageNames) -> Result<Stages> {
        names.iter().flatten().map(|name| self.named_one(name)).collect::<Result<_>>().map(Stages)
    }

    /// Those of a header's stages that every trex has.
    pub fn built_in(names: &StageNames) -> Stages {
        let none = Stages::default();
        Stages(names.iter().flatten().filter_map(|name| none.named_one(name).ok()).collect())
    }

    fn named_one(&self, wanted: &StageName) -> Result<Arc<dyn Stage>> {
        let (name, given) = (wanted.name(), self.find(wanted.name()));
        // The baked weights need no id, but answer to theirs.
        let is_wanted = |stage: &Arc<dyn Stage>| {
            name_of(&**stage)
                .is_ok_and(|it| [it.weights, stage.weights_id()].contains(&wanted.weights))
        };
        let found = given.clone().filter(is_wanted).or_else(|| built_in(name).filter(is_wanted));
        found.ok_or_else(|| match wanted.weights {
            Some(needed) if given.is_some() || BUILT_IN.contains(&name) => {
                wrong_weights(name, needed, given.and_then(|stage| stage.weights_id()))
            }
            _ => Error::MissingStage(name.into()),
        })
    }

    /// The name of a stage that has no kernels, if there is one.
    pub fn first_custom(&self) -> Option<&str> {
        self.0.iter().find(|stage| !is_built_in(&***stage)).map(|stage| stage.name())
    }

    /// What they add to a coder's memory.
    pub fn memory(&self, plan: &Plan) -> u64 {
        let block = StageBlock::new(plan.len, plan.lanes, Isa::Scalar);
        let own = self.0.iter().map(|stage| stage.memory(&block));
        own.fold(blend::memory(plan, self.0.len()), u64::saturating_add).min(u64::MAX >> 16)
    }
}
