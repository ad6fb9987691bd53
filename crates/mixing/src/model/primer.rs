//! What a prior gives a primed model: a table of counts, text to match, and first weights.

use std::sync::Arc;

use super::held::HELD_MATCHES;
use super::mixer::PerNode;
use super::node::Bucket;
use super::stage::Stage;

/// How a block uses its prior's counts. Either way it has the prior's text and weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PriorUse {
    /// They predict every byte, beside what the block has learned. This compresses best.
    #[default]
    Predict,
    /// They are only what a new context starts from, and are forgotten as the block learns.
    Seed,
}

/// What a block starts from: a projected prior as one model reads it, and any stages. No coder
/// writes to it.
#[derive(Clone, Copy)]
pub struct Primer<'a> {
    /// A hash of the prior and its projection.
    pub key: u64,
    pub usage: PriorUse,
    /// Plain counts, as in a learned table. Their number is a power of two.
    pub buckets: &'a [Bucket],
    pub text: &'a [u8],
    /// For each of [`HELD_MATCHES`], offsets in the text by hash. Their number is a power of two.
    pub places: [&'a [u32]; HELD_MATCHES.len()],
    /// What the own sets start from. If empty, they start as they do without a prior.
    pub weights: &'a [PerNode],
    pub stages: &'a [Arc<dyn Stage>],
}

impl Primer<'_> {
    /// For a model that is not primed, which never reads it.
    pub const NONE: Primer<'static> = Primer {
        key: 0,
        usage: PriorUse::Predict,
        buckets: &[Bucket([[0; 2]; 16]); 32],
        text: &[],
        places: [&[0; 2]; HELD_MATCHES.len()],
        weights: &[],
        stages: &[],
    };

    /// Equal for primers that are alike for any one model, so that a device can keep one.
    pub fn identity(&self) -> (u64, PriorUse) {
        (self.key, self.usage)
    }

    #[inline(always)]
    pub fn bits(&self) -> u32 {
        self.buckets.len().trailing_zeros()
    }
}
