//! What the reference and the vector loop are both given, and what they both give back.

use trex_base::Result;

use crate::model::mixer::PerNode;

/// A block's bytes: given when encoding, and filled in when decoding.
pub enum Text<'a> {
    Known(&'a [u8]),
    Unknown(&'a mut [u8]),
}

/// What is left when a block has been coded.
pub struct Outcome<S> {
    /// One for each lane.
    pub streams: Vec<S>,
    /// The first team's own weights, from which a prior's are trained.
    pub weights: Vec<PerNode>,
}

/// Told how many more bytes of a block are done, after each wave.
pub type Progress<'a> = &'a (dyn Fn(u64) + Sync);

/// As [`Progress`], but an error from it ends the coding.
pub type AfterWave<'a> = &'a dyn Fn(u64) -> Result<()>;
