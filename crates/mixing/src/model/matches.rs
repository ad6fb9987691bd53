//! Match models: predicting that the next byte repeats the one after an earlier, equal stretch.
//!
//! A candidate is looked up as a byte begins and verified at its end. That costs a byte of
//! delay and hides both cache misses, the table's and the text's.

use super::context::{HASH_MULTIPLIER, History, INPUT_SALT, low_bytes};

/// The input on each node of the predicted nibble's path. The weight does the rest.
pub const MATCH_INPUT: i16 = 2048;
/// How far back a candidate is compared.
pub const VERIFY_LEN: usize = 32;
/// A match is dropped once this many of its last 16 bytes were wrong.
pub const MISS_LIMIT: u32 = 8;
/// A candidate must beat the current match by this much. In tables and logs, a match that has just
/// been wrong is usually still in step.
pub const LOYALTY: u32 = 4;

/// One match model of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatchModel {
    /// How many bytes are hashed, up to 16. A candidate must agree on one more.
    pub hashed: u32,
    /// Its table has at most this power of two of entries.
    pub bits: u32,
    pub home: Home,
}

/// Whose table a match model looks in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The team's, filled at once.
    Team,
    /// The block's, filled between waves.
    Block,
    /// The prior's of this number, which points into the prior's text.
    Prior(usize),
}

impl MatchModel {
    #[inline(always)]
    pub fn hash(&self, history: &History) -> u64 {
        let older = history.older & low_bytes(self.hashed.saturating_sub(8));
        let key = (history.bytes & low_bytes(self.hashed)) ^ older.wrapping_mul(INPUT_SALT);
        key.wrapping_mul(HASH_MULTIPLIER)
    }
}

/// A position in a block, or in lane 0 of a prior's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub lane: u32,
    pub offset: u32,
}

/// A lane's current match under one model.
#[derive(Clone, Copy, Debug, Default)]
pub struct Match {
    /// The byte that the next one should repeat. An offset of 0 means that there is no match.
    pub source: Place,
    /// How many bytes it has had right since it was last wrong.
    pub len: u32,
    /// One bit for each of the last 16 bytes that it had wrong, the latest lowest.
    pub misses: u16,
}

impl Match {
    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.source.offset != 0
    }

    /// No candidate could beat a long match, and its text is in the table already.
    #[inline(always)]
    pub fn is_long(&self) -> bool {
        self.len as usize >= VERIFY_LEN
    }

    /// Moves past a byte that it predicted.
    #[inline(always)]
    pub fn advance(&mut self, right: bool) {
        self.source.offset += 1;
        self.len = std::hint::select_unpredictable(right, self.len + 1, 0);
        self.misses = self.misses << 1 | u16::from(!right);
        if self.misses.count_ones() >= MISS_LIMIT {
            *self = Match::default();
        }
    }

    /// Takes a candidate that agrees for `len` bytes, if that is enough and better.
    #[inline(always)]
    pub fn offer(&mut self, model: &MatchModel, source: Place, len: u32) -> bool {
        let is_better = len > model.hashed.max(self.len + LOYALTY * u32::from(self.exists()));
        if is_better {
            *self = Match { source, len, misses: 0 };
        }
        is_better
    }

    /// A class from 1 to 15, rising with the chance that it holds. 0 is kept for no prediction.
    #[inline(always)]
    pub fn confidence(&self) -> usize {
        let misses = self.misses.count_ones().min(3) as usize;
        usize::from(CONFIDENCES[self.len.min(256) as usize][misses])
    }
}

/// A match's confidence by its length and its recent misses. Branches on these would mispredict.
pub static CONFIDENCES: [[u8; 4]; 257] = {
    let mut classes = [[0; 4]; 257];
    let mut index = 0;
    while index < 257 * 4 {
        let (len, misses) = (index / 4, index % 4);
        classes[len][misses] = match len {
            0 => 1 + (misses < 3) as u8,
            1..=2 => 3 + (misses < 3) as u8,
            3..=5 => 5 + (misses < 2) as u8,
            6..=7 => 7,
            8..=11 => 8,
            12..=15 => 9,
            16..=23 => 10,
            24..=31 => 11,
            32..=47 => 12,
            48..=95 => 13,
            96..=255 => 14,
            _ => 15,
        };
        index += 1;
    }
    classes
};

/// A confidence cut down to four grades, 0 being no prediction.
#[inline(always)]
pub const fn grade(confidence: usize) -> usize {
    (confidence > 0) as usize + (confidence > 6) as usize + (confidence > 9) as usize
}
