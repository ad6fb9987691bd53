//! Context mixing as a codec: which model, prior and stages a block has. The back ends run it.

mod codec;
mod params;
mod stages;

pub(crate) use codec::{Mixing, Supplies};
pub(crate) use params::MixingParams;
pub use stages::{STAGED_LEVEL, StageId};
