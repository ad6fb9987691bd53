//! The optional fields of a header, and the flags that announce them.

use std::io::BufRead;

use trex_base::{Error, Result};

use super::source::Fields;
use super::stages::{self, StageNames};
use super::transforms::{ShortForms, TransformRecords};

const LANES: u16 = 1 << 0;
const CHUNK: u16 = 1 << 1;
const OVERLAP: u16 = 1 << 2;
const NO_ABSORB: u16 = 1 << 3;
const PRIOR: u16 = 1 << 4;
const STAGES: u16 = 1 << 5;
const SHORT_TAG_1: u16 = 1 << 6;
/// A second byte of flags follows the first.
const MORE_FLAGS: u16 = 1 << 7;
const PROJECTION: u16 = 1 << 8;
const SHORT_TAG_2: u16 = 1 << 9;
const RESERVED: u16 = 0x7C00;
const TRANSFORM_LIST: u16 = 1 << 15;

/// Where a block departs from its model's defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Settings {
    pub lanes: Option<u32>,
    pub chunk: Option<u32>,
    pub overlap: Option<u32>,
    pub no_absorb: bool,
    /// The id of a trained prior. A primed model without one has the baked prior.
    pub prior: Option<u32>,
    pub stages: StageNames,
    /// Absent if the prior predicts, with its own bits and cap.
    pub projection: Option<Projection>,
    pub transforms: TransformRecords,
}

/// How a prior becomes a table, and how that is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Projection {
    /// Below 128.
    pub bits: u8,
    pub cap: u8,
    pub seeds: bool,
}

impl Projection {
    fn to_bytes(self) -> [u8; 2] {
        [self.bits | u8::from(self.seeds) << 7, self.cap]
    }

    fn from_bytes([bits, cap]: [u8; 2]) -> Projection {
        Projection { bits: bits & 127, cap, seeds: bits > 127 }
    }
}

impl Settings {
    pub(super) fn to_bytes(self) -> Vec<u8> {
        let (mut flags, mut fields) = (if self.no_absorb { NO_ABSORB } else { 0 }, Vec::new());
        let mut push = |flag, field: Option<Vec<u8>>| {
            if let Some(field) = field {
                flags |= flag;
                fields.extend(field);
            }
        };
        let (ShortForms { first_len, has_second }, list) = self.transforms.to_fields();
        push(LANES, self.lanes.map(|n| n.to_le_bytes().into()));
        push(CHUNK, self.chunk.map(|n| n.to_le_bytes().into()));
        push(OVERLAP, self.overlap.map(|n| n.to_le_bytes().into()));
        push(PRIOR, self.prior.map(|n| n.to_le_bytes().into()));
        push(STAGES, stages::to_bytes(&self.stages));
        push(SHORT_TAG_1, first_len.map(|n| n.to_le_bytes().into()));
        push(MORE_FLAGS | PROJECTION, self.projection.map(|it| it.to_bytes().into()));
        push(MORE_FLAGS | SHORT_TAG_2, has_second.then(Vec::new));
        push(MORE_FLAGS | TRANSFORM_LIST, list);
        let flags_len = if flags & MORE_FLAGS == 0 { 1 } else { 2 };
        [&flags.to_le_bytes()[..flags_len], &fields].concat()
    }

    pub(super) fn read(fields: &mut Fields<impl BufRead>) -> Result<Settings> {
        let mut flags = u16::from(fields.u8()?);
        if flags & MORE_FLAGS != 0 {
            flags |= u16::from(fields.u8()?) << 8;
        }
        let has = |flag| flags & flag != 0;
        if has(RESERVED) || (has(TRANSFORM_LIST) && has(SHORT_TAG_1 | SHORT_TAG_2)) {
            return Err(Error::Unsupported("a block has an unknown setting".into()));
        }
        let mut number = |flag| has(flag).then(|| fields.u32()).transpose();
        let (lanes, chunk, overlap) = (number(LANES)?, number(CHUNK)?, number(OVERLAP)?);
        let prior = number(PRIOR)?;
        let stages = has(STAGES).then(|| stages::read(fields)).transpose()?.unwrap_or_default();
        let first_len = has(SHORT_TAG_1).then(|| fields.u32()).transpose()?;
        let projection =
            has(PROJECTION).then(|| fields.array().map(Projection::from_bytes)).transpose()?;
        let transforms = match has(TRANSFORM_LIST) {
            true => TransformRecords::read(fields)?,
            false => ShortForms { first_len, has_second: has(SHORT_TAG_2) }.into(),
        };
        let no_absorb = has(NO_ABSORB);
        Ok(Settings { lanes, chunk, overlap, no_absorb, prior, stages, projection, transforms })
    }
}
