//! Flagged bytes: inside a match that has kept holding, one flag stands for the whole byte.
//!
//! A flag costs a tenth of the time of two mixed nibbles. Whether a match will hold is judged from
//! how matches fared after the same few bytes, since in logs and tables they break at fixed places.

use super::context::{HASH_MULTIPLIER, History, slot};

/// The confidence of a match whose flag has just said that it is wrong.
pub const REFUTED: usize = 1;

/// The last byte, and the high nibbles of the five before it. Those make all digits alike, so one
/// record serves a place in a timestamp whatever the time.
const RECORD_CONTEXT: u64 = 0xF0F0_F0F0_F0FF;
const RECORD_BITS: u32 = 16;
const MATCH_CLASSES: usize = 16;

/// A team's knowledge of when its first match holds.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct FlagModel {
    /// For each hashed context, its last outcomes below a leading one. Zero has seen none.
    records: [u8; 1 << RECORD_BITS],
    /// For each record and match confidence: the chance that the match holds, in the high 22 bits
    /// as an offset from a half, and how often that was updated.
    chances: [u32; 256 * MATCH_CLASSES],
}

/// The flag model's view of one byte.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlagPrediction {
    record: u16,
    entry: u16,
    /// The chance that the match holds, from 1 to 65535.
    pub share: u32,
}

const HALF: u32 = 1 << 31;
const COUNT_MASK: u32 = 1023;

/// 65536 / (count + 1.5): each outcome weighs as much as each earlier one, until the count stops.
static STEPS: [u16; 1024] = {
    let mut steps = [0; 1024];
    let mut count = 0;
    while count < 1024 {
        steps[count] = (131072 / (2 * count + 3)) as u16;
        count += 1;
    }
    steps
};

impl FlagModel {
    /// The predicted byte changes only a record's place in this one's cache line.
    #[inline(always)]
    fn first_record(history: &History) -> usize {
        slot((history.bytes & RECORD_CONTEXT).wrapping_mul(HASH_MULTIPLIER), RECORD_BITS)
    }

    /// What the next prediction will read first.
    #[inline(always)]
    pub fn records_near(&self, history: &History) -> &u8 {
        &self.records[FlagModel::first_record(history)]
    }

    #[inline(always)]
    pub fn predict(&self, history: &History, confidence: usize, predicted: u8) -> FlagPrediction {
        let record = FlagModel::first_record(history) ^ usize::from(predicted % 64);
        let entry = usize::from(self.records[record]) * MATCH_CLASSES + confidence % MATCH_CLASSES;
        let share = ((self.chances[entry] ^ HALF) >> 16).max(1);
        FlagPrediction { record: record as u16, entry: entry as u16, share }
    }

    #[inline(always)]
    pub fn learn(&mut self, prediction: FlagPrediction, held: bool) {
        let record = &mut self.records[usize::from(prediction.record)];
        *record = (*record).max(1) << 1 | *record & 128 | u8::from(held);

        let entry = &mut self.chances[usize::from(prediction.entry) % (256 * MATCH_CLASSES)];
        let (chance, count) = (i64::from((*entry ^ HALF) >> 10), *entry & COUNT_MASK);
        let target = if held { (1 << 22) - 1 } else { 0 };
        let chance = chance + (((target - chance) * i64::from(STEPS[count as usize])) >> 16);
        *entry = ((chance as u32) << 10 ^ HALF) | (count + 1).min(COUNT_MASK);
    }
}

impl FlagPrediction {
    /// A match confidence from 2 to 15, which takes the place of the one from its length.
    #[inline(always)]
    pub fn confidence(&self) -> usize {
        let doubt = 65536 - self.share;
        let class = if doubt > 8192 {
            2 + (self.share >> 13)
        } else {
            9 + (doubt.leading_zeros() - 18).min(6)
        };
        class as usize
    }
}
