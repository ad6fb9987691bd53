//! Choosing the text that matches point into: the stretches whose phrases most pieces share.

use trex_mixing::model::context::{HASH_MULTIPLIER, slot};

use crate::train::samples::parts;

const PHRASE_LEN: usize = 12;
const STRETCH_LEN: usize = 256;
const TABLE_BITS: u32 = 23;

/// At most `budget` bytes of `pieces`, in their order.
pub(super) fn choose(pieces: &[&[u8]], budget: usize) -> Vec<u8> {
    let len: usize = pieces.iter().map(|piece| piece.len()).sum();
    if len <= budget {
        return pieces.concat();
    }
    let mut spread = spread(pieces, (len.ilog2() + 1).min(TABLE_BITS));
    let bits = spread.len().ilog2();
    let stretches: Vec<_> = pieces.iter().flat_map(|piece| parts(piece, STRETCH_LEN)).collect();
    let worth = |spread: &[u16], stretch: &[u8]| {
        let mut slots: Vec<_> = phrases(stretch, bits).collect();
        slots.sort_unstable();
        slots.dedup();
        let shared = slots.iter().map(|&slot| u64::from(spread[slot].saturating_sub(1)));
        shared.sum::<u64>() * STRETCH_LEN as u64 / stretch.len() as u64
    };
    // Taking a stretch only lowers the worth of others, so the best needs checking only when it is up.
    let each = stretches.iter().enumerate();
    let mut queue: std::collections::BinaryHeap<_> =
        each.map(|(index, stretch)| (worth(&spread, stretch), index)).collect();
    let (mut chosen, mut room) = (Vec::new(), budget);
    while room >= STRETCH_LEN
        && let Some((before, index)) = queue.pop()
    {
        let now = worth(&spread, stretches[index]);
        if now < before - before / 8 {
            queue.push((now, index));
            continue;
        }
        phrases(stretches[index], bits).for_each(|slot| spread[slot] = 0);
        room -= stretches[index].len();
        chosen.push(index);
    }
    chosen.sort_unstable();
    chosen.iter().flat_map(|&index| stretches[index]).copied().collect()
}

/// For each hash of a phrase, how many pieces have it.
fn spread(pieces: &[&[u8]], bits: u32) -> Vec<u16> {
    let (mut spread, mut last_piece) = (vec![0u16; 1 << bits], vec![u16::MAX; 1 << bits]);
    for (number, piece) in pieces.iter().enumerate() {
        for slot in phrases(piece, bits) {
            let is_new = std::mem::replace(&mut last_piece[slot], number as u16) != number as u16;
            spread[slot] = spread[slot].saturating_add(is_new.into());
        }
    }
    spread
}

fn phrases(text: &[u8], bits: u32) -> impl Iterator<Item = usize> {
    text.windows(PHRASE_LEN).map(move |phrase| {
        let word = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let hash = word(phrase.first_chunk()).wrapping_mul(HASH_MULTIPLIER).rotate_left(32)
            ^ word(phrase.last_chunk());
        slot(hash.wrapping_mul(HASH_MULTIPLIER), bits)
    })
}
