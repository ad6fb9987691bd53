//! Counting which byte follows each full key of a family.

use rayon::prelude::*;
use trex_mixing::model::context::History;

use crate::prior::rows::{ALL_TRAITS, Family};

/// How many pieces are merged before their counts join the rest, which keeps the peak low.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Count {
    pub key: u64,
    /// The byte, above 24 bits of count, so that counts sort by byte.
    packed: u32,
}

const MAX_COUNT: u32 = (1 << 24) - 1;

impl Count {
    pub fn byte(self) -> u8 {
        (self.packed >> 24) as u8
    }

    pub fn count(self) -> u32 {
        self.packed & MAX_COUNT
    }

    fn order(&self) -> u128 {
        u128::from(self.key) << 8 | u128::from(self.byte())
    }
}

/// The counts of `pieces` in order of key and byte. One piece adds at most `limit` to any.
pub(super) fn count(pieces: &[&[u8]], family: Family, limit: u32) -> Vec<Count> {
    let mut counts = Vec::new();
    for pieces in pieces.chunks(BATCH) {
        let mut batch: Vec<_> =
            pieces.par_iter().flat_map_iter(|piece| of_piece(piece, family, limit)).collect();
        batch.par_sort_unstable_by_key(Count::order);
        merge(&mut batch, MAX_COUNT);
        counts.extend(batch);
    }
    counts.par_sort_unstable_by_key(Count::order);
    merge(&mut counts, MAX_COUNT);
    counts
}

fn of_piece(piece: &[u8], family: Family, limit: u32) -> Vec<Count> {
    let mut history = History::default();
    let each = piece.iter().map(|&byte| {
        let key = family.key(&history);
        history.push(byte, ALL_TRAITS);
        Count { key, packed: u32::from(byte) << 24 | 1 }
    });
    let mut counts: Vec<_> = each.collect();
    counts.sort_unstable_by_key(Count::order);
    merge(&mut counts, limit.min(MAX_COUNT));
    counts
}

fn merge(sorted: &mut Vec<Count>, limit: u32) {
    sorted.dedup_by(|next, kept| {
        let is_same = next.order() == kept.order();
        if is_same {
            kept.packed += next.count().min(limit - kept.count());
        }
        is_same
    });
}
