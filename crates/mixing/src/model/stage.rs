//! The interface of a stage: a predictor beside the model, whose logits join the mixer.

use std::any::Any;

use trex_base::{Isa, Result};

/// The most stages that a block has.
pub const MAX_STAGES: usize = 4;

/// A predictor that is added to a level's own model, with `Options::stage`.
///
/// An archive records the stage's name and the id of its weights, and decodes only with a stage
/// that has both. **What a stage predicts must never change** under one name and id: not with the
/// machine, the thread count or a new release. So use integers only, and a new name for a new
/// design. Decoding with a stage that predicts otherwise fails the block's checksum.
pub trait Stage: Any + Send + Sync {
    /// From 1 to 24 of the characters `a-z`, `0-9`, `-`, `_` and `.`.
    fn name(&self) -> &str;

    /// A hash of its weights, if it can have different ones.
    fn weights_id(&self) -> Option<u32> {
        None
    }

    /// The bytes that [`start`](Stage::start) would allocate, which count against the memory limit.
    /// They must not depend on the block's `isa`.
    fn memory(&self, block: &StageBlock) -> u64;

    /// A predictor for a block, whose lanes have seen nothing yet.
    fn start(&self, block: &StageBlock) -> Result<Box<dyn Predictor + '_>>;
}

/// The block that a [`Stage`] is started for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StageBlock {
    /// How many bytes it codes.
    pub len: usize,
    /// How many lanes, which are separate stretches of it, are coded side by side.
    pub lanes: usize,
    /// The instructions that the caller allows. Predictions must not depend on them.
    pub isa: Isa,
}

/// A [`Stage`] at work on one block. Every back end calls `advance` alike, and so may learn in it.
pub trait Predictor: Send + Sync {
    /// The logits for a lane's next nibble: its next byte's high one, or the low one that follows
    /// `high_nibble`. It may be called from several threads, in any order, or not at all.
    ///
    /// A nibble is four bits, highest first. Entry 1 is for the first, and after entry `n` comes
    /// `2n` for a zero and `2n + 1` for a one. Entry 0 is ignored. A logit is log2 of the odds of a
    /// one, times 512. Those beyond ±8191 count as that.
    fn predict(&self, lane: usize, high_nibble: Option<u8>) -> [i16; 16];

    /// Moves the lanes from `first_lane` on, each past one byte.
    ///
    /// The wide plan gives all the lanes that had a byte left, and the narrow plan one. The narrow
    /// plan codes bytes whose match is likely to hold without the stages, and of a run of those it
    /// gives only the last 4. A lane's last bytes may never be given.
    /// The bytes are those that the block's transforms left, which may differ from the content.
    fn advance(&mut self, first_lane: usize, bytes: &[CodedByte]);
}

/// A byte that a lane has coded.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CodedByte {
    /// The byte.
    pub byte: u8,
    /// For each of its bits, highest first: the bit less the mixer's chance of a one, out of 32768.
    /// It is 0 where the mixer was all but certain, and for a byte that was coded without the
    /// stages. A stage that follows these learns what the rest of the model lacks.
    pub errors: [i16; 8],
}

impl StageBlock {
    /// A block on which to test a stage.
    pub fn new(len: usize, lanes: usize, isa: Isa) -> StageBlock {
        StageBlock { len, lanes, isa }
    }
}

/// For each node of a bucket: its entry in what a [`Predictor`] gives.
pub const ENTRIES: [usize; 16] = [0, 8, 4, 9, 2, 10, 5, 11, 1, 12, 6, 13, 3, 14, 7, 15];
