//! The stages that come with trex.
//!
//! What they learn is shared by a block's lanes, and moves after every step. Each change is worked
//! out from the state before the step.

mod arithmetic;
pub(crate) mod embed;
pub(crate) mod lstm;
mod sampling;
pub(crate) mod tree;

pub use embed::Embeddings;
pub use lstm::Lstm;
#[cfg(feature = "cuda")]
pub(crate) use sampling::MAX_SAMPLED_LANES;
