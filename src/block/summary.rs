//! What can be told of a block from its header alone.

use trex_base::Result;
use trex_mixing::model::PlanKind;

use super::decode::{footprint, transforms_of};
use super::footprint::Footprint;
use crate::codec::mixing::Mixing;
use crate::codec::{PriorId, Stored};
use crate::format::{BlockHeader, UNCODED};

pub(crate) struct Summary {
    /// `None` unless it is coded by mixing.
    pub mixing: Option<(PlanKind, PriorId)>,
    /// That of decoding it, without any prior, stage or weights that have to be supplied.
    pub footprint: Footprint,
}

impl Summary {
    /// Fails if the header is invalid, or needs a newer trex.
    pub fn of(header: &BlockHeader) -> Result<Summary> {
        let transforms = transforms_of(header)?;
        if header.model == UNCODED {
            return Ok(Summary {
                mixing: None,
                footprint: footprint(&Stored, &transforms, header.len),
            });
        }
        let codec = Mixing::without_supplies(header)?;
        let footprint = footprint(&codec, &transforms, header.len);
        Ok(Summary { mixing: Some((codec.plan.model.kind, codec.prior)), footprint })
    }
}
