//! What a header says about its block, whichever form the frame has.

use std::io::BufRead;

use trex_base::{Error, Result};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::source::Fields;
use super::stages::{self, StageNames};

/// The longest block that a header can describe.
pub(crate) const MAX_LEN: usize = 1 << 30;

/// The model id of a block whose payload is its content, or the one byte that fills it.
pub(crate) const UNCODED: u8 = 0;

const LANES: u16 = 1 << 0;
const CHUNK: u16 = 1 << 1;
const OVERLAP: u16 = 1 << 2;
const NO_ABSORB: u16 = 1 << 3;
const PRIOR: u16 = 1 << 4;
const STAGES: u16 = 1 << 5;
const SWAPPED: u16 = 1 << 6;
/// A second byte of flags follows the first.
const MORE_FLAGS: u16 = 1 << 7;
const PROJECTION: u16 = 1 << 8;
const CALLS: u16 = 1 << 9;
const RESERVED: u16 = 0xFC00;

/// Everything needed to decode a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlockInfo {
    /// Only a record of what was asked for. Below 16.
    pub level: u8,
    /// Below 64.
    pub model: u8,
    pub settings: Settings,
    pub len: usize,
    pub payload_len: usize,
}

impl BlockInfo {
    pub(super) fn has_valid_lengths(&self) -> bool {
        let payload_fits = match self.model {
            UNCODED => self.payload_len == self.len || self.payload_len == 1,
            _ => (1..self.len).contains(&self.payload_len),
        };
        // Swapping takes at most one byte from each CRLF.
        let swapped_fits = (self.settings.swapped_len)
            .is_none_or(|len| (self.len.div_ceil(2)..self.len).contains(&(len as usize)));
        payload_fits && swapped_fits && (1..=MAX_LEN).contains(&self.len)
    }

    /// How many bytes the payload codes.
    pub fn coded_len(&self) -> usize {
        self.settings.swapped_len.map_or(self.len, |len| len as usize)
    }
}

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
    /// The length of the content with its line ends swapped, if it was coded so.
    pub swapped_len: Option<u32>,
    /// Absent if the prior predicts, with its own bits and cap.
    pub projection: Option<Projection>,
    /// Whether x86 addresses were made absolute, after any swap of line ends.
    pub absolute_calls: bool,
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
        push(LANES, self.lanes.map(|n| n.to_le_bytes().into()));
        push(CHUNK, self.chunk.map(|n| n.to_le_bytes().into()));
        push(OVERLAP, self.overlap.map(|n| n.to_le_bytes().into()));
        push(PRIOR, self.prior.map(|n| n.to_le_bytes().into()));
        push(STAGES, stages::to_bytes(&self.stages));
        push(SWAPPED, self.swapped_len.map(|n| n.to_le_bytes().into()));
        push(MORE_FLAGS | PROJECTION, self.projection.map(|it| it.to_bytes().into()));
        push(MORE_FLAGS | CALLS, self.absolute_calls.then(Vec::new));
        let flags_len = if flags & MORE_FLAGS == 0 { 1 } else { 2 };
        [&flags.to_le_bytes()[..flags_len], &fields].concat()
    }

    pub(super) fn read(fields: &mut Fields<impl BufRead>) -> Result<Settings> {
        let mut flags = u16::from(fields.u8()?);
        if flags & MORE_FLAGS != 0 {
            flags |= u16::from(fields.u8()?) << 8;
        }
        if flags & RESERVED != 0 {
            return Err(Error::Unsupported("a block has an unknown setting".into()));
        }
        let has = |flag| flags & flag != 0;
        Ok(Settings {
            lanes: has(LANES).then(|| fields.u32()).transpose()?,
            chunk: has(CHUNK).then(|| fields.u32()).transpose()?,
            overlap: has(OVERLAP).then(|| fields.u32()).transpose()?,
            no_absorb: has(NO_ABSORB),
            prior: has(PRIOR).then(|| fields.u32()).transpose()?,
            stages: has(STAGES).then(|| stages::read(fields)).transpose()?.unwrap_or_default(),
            swapped_len: has(SWAPPED).then(|| fields.u32()).transpose()?,
            projection: (has(PROJECTION).then(|| fields.array()).transpose()?)
                .map(Projection::from_bytes),
            absolute_calls: has(CALLS),
        })
    }
}

/// The hash of a block's content. A worker takes it without knowing where the block will lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digest(pub(super) u64);

impl Digest {
    pub fn of(content: &[u8]) -> Digest {
        Digest(xxh3_64(content))
    }

    /// Ties the content to its place: `seed` hashes whatever says where the block belongs.
    pub(super) fn checksum(self, seed: u64) -> u64 {
        xxh3_64_with_seed(&self.0.to_le_bytes(), seed)
    }
}

/// What a header promises about the content of its block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checksum {
    pub(super) seed: u64,
    pub(super) expected: u64,
    /// The bits that the header keeps.
    pub(super) mask: u64,
    /// Where the header starts in the archive.
    pub(super) position: u64,
}

impl Checksum {
    pub fn expected(&self) -> u64 {
        self.expected
    }

    pub fn header_start(&self) -> u64 {
        self.position
    }

    pub fn verify(&self, content: &[u8]) -> Result<()> {
        let actual = Digest::of(content).checksum(self.seed) & self.mask;
        if actual == self.expected || trex_base::SKIPS_CHECKSUMS {
            return Ok(());
        }
        Err(self.failure())
    }

    pub fn failure(&self) -> Error {
        Error::Corrupt(format!("the block at offset {} fails its checksum", self.position))
    }
}
