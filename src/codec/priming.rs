//! Which prior a block starts from and how, as a header records it.

use std::fmt;

use trex_base::{Error, Result};
use trex_mixing::model::PriorUse;

use crate::format::{Projection, Settings};
use crate::prior::{BITS, CAPS, Prior, ProjectedPrior};

/// Names the prior of a block. It prints as `none`, `baked` or eight hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PriorId {
    /// The block starts from nothing.
    None,
    /// [`Prior::baked`], which every trex has.
    Baked,
    /// The trained prior with this [`id`](Prior::id), which decoding needs.
    Trained(u32),
}

impl fmt::Display for PriorId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            PriorId::None => f.pad("none"),
            PriorId::Baked => f.pad("baked"),
            PriorId::Trained(id) => f.pad(&format!("{id:08x}")),
        }
    }
}

/// Tells one projected table from another: the prior's hash, the bits and the cap.
pub(crate) type TableKey = (u64, u32, u32);

pub(super) fn key_of(projected: &ProjectedPrior) -> TableKey {
    (projected.source_hash(), projected.bits(), projected.cap())
}

/// A prior and the way to use it. Nothing has been projected yet.
#[derive(Clone, Debug)]
pub(crate) struct Priming {
    pub prior: Prior,
    pub bits: u32,
    pub cap: u32,
    pub usage: PriorUse,
}

impl Priming {
    pub fn new(prior: Prior, usage: PriorUse) -> Priming {
        Priming { bits: prior.default_bits(), cap: prior.default_cap(), prior, usage }
    }

    pub fn from_header(prior: Prior, settings: &Settings) -> Result<Priming> {
        let Some(Projection { bits, cap, seeds }) = settings.projection else {
            return Ok(Priming::new(prior, PriorUse::Predict));
        };
        let (bits, cap) = (bits.into(), cap.into());
        if !BITS.contains(&bits) || !CAPS.contains(&cap) {
            return Err(Error::Corrupt("a block's projection is invalid".into()));
        }
        let usage = if seeds { PriorUse::Seed } else { PriorUse::Predict };
        Ok(Priming { prior, bits, cap, usage })
    }

    pub fn record(&self, settings: &mut Settings) {
        let seeds = self.usage == PriorUse::Seed;
        let projection = Projection { bits: self.bits as u8, cap: self.cap as u8, seeds };
        settings.projection = (seeds || !self.has_default_table()).then_some(projection);
        settings.prior = (self.id() != PriorId::Baked).then(|| self.prior.id());
    }

    pub fn id(&self) -> PriorId {
        if self.prior.hash() == Prior::baked().hash() {
            PriorId::Baked
        } else {
            PriorId::Trained(self.prior.id())
        }
    }

    pub fn has_default_table(&self) -> bool {
        (self.bits, self.cap) == (self.prior.default_bits(), self.prior.default_cap())
    }

    pub fn key(&self) -> TableKey {
        (self.prior.hash(), self.bits, self.cap)
    }

    pub fn memory(&self) -> u64 {
        ProjectedPrior::memory(&self.prior, self.bits)
    }
}
