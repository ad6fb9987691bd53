//! The ways in which a block's bytes become a payload, and come back from it.

mod interface;
pub(crate) mod mixing;
mod priming;
mod priors;
mod run;
mod stored;

use std::sync::Arc;

use trex_base::Result;

use crate::format::{BlockHeader, UNCODED};
pub(crate) use interface::Codec;
use mixing::{Mixing, Supplies};
pub use priming::PriorId;
pub(crate) use priming::{Priming, TableKey};
pub(crate) use priors::{PriorChoice, Priors};
pub(crate) use run::Run;
pub(crate) use stored::Stored;

/// The codec that a header names, with the prior and stages that it needs from `supplies`.
pub(crate) fn from_header(header: &BlockHeader, supplies: &Supplies) -> Result<Arc<dyn Codec>> {
    Ok(match header.model {
        UNCODED if header.payload_len == header.len => Arc::new(Stored),
        UNCODED => Arc::new(Run { len: header.len }),
        _ => Arc::new(Mixing::from_header(header, supplies)?),
    })
}
