//! A quick look at a block, from which an encoder makes its choices.

use trex_base::{Result, zeroed};

use crate::model::context::{HASH_MULTIPLIER, low_bytes, slot};

/// A sample is stretches of this length, spread evenly, and at most so many.
const STRETCHES: (usize, usize) = (1 << 10, 1 << 9);
/// A byte is not new if it ends a repeat this long, since a match will predict it.
const REPEAT_LEN: u32 = 6;
const SEEN_BITS: u32 = 14;
/// The share of new bytes is 8 to 20% in logs, and 45 to 75% in prose, source and binaries.
const VARIED_PERCENT: u32 = 40;

/// Gives `visit` each byte of a sample of `text`, with the one before it and whether it is new.
pub(super) fn survey(text: &[u8], mut visit: impl FnMut(u8, u8, bool)) -> Result<()> {
    let mut seen = zeroed::<u32>(1 << SEEN_BITS)?;
    for part in text.chunks(text.len().div_ceil(STRETCHES.1).max(STRETCHES.0)) {
        let mut latest = 0u64;
        for &byte in &part[..part.len().min(STRETCHES.0)] {
            let previous = latest as u8;
            latest = (latest << 8 | u64::from(byte)) & low_bytes(REPEAT_LEN);
            let hash = latest.wrapping_mul(HASH_MULTIPLIER);
            let mark = (hash >> 32) as u32;
            visit(
                previous,
                byte,
                std::mem::replace(&mut seen[slot(hash, SEEN_BITS)], mark) != mark,
            );
        }
    }
    Ok(())
}

/// Whether most of `text` is new, as in prose and binaries and unlike logs.
pub fn is_varied(text: &[u8]) -> Result<bool> {
    let (mut all, mut new) = (0, 0);
    survey(text, |_, _, is_new| (all, new) = (all + 1, new + u32::from(is_new)))?;
    Ok(new * 100 > all * VARIED_PERCENT)
}
