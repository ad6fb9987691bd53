//! The binary tree of a byte, for each node of which a stage has a row of weights.
//!
//! The rows are a heap: the root's is 0, and row `n` has the children `2n + 1` and `2n + 2`.

use trex_base::array_of;

pub(crate) const NODES: usize = 255;

/// The row for each bit of `byte`, highest first, and the bit.
#[inline(always)]
pub(crate) fn path(byte: u8) -> [(usize, bool); 8] {
    let marked = 256 | usize::from(byte);
    array_of(|depth| ((marked >> (8 - depth)) - 1, marked >> (7 - depth) & 1 == 1))
}

/// What a [`Predictor`](crate::Predictor) gives for a nibble, from the logit of each row.
#[inline(always)]
pub(crate) fn nibble_logits(high_nibble: Option<u8>, logit: impl Fn(usize) -> i16) -> [i16; 16] {
    let (root, mut logits) = (high_nibble.map_or(0, |high| 15 + usize::from(high % 16)), [0; 16]);
    for (entry, place) in logits.iter_mut().enumerate().skip(1) {
        *place = logit((root << entry.ilog2()) + entry - 1);
    }
    logits
}
