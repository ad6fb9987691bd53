//! Tells, far faster than coding could, that a block will not shrink.
//!
//! Three tests look for anything that random bytes would not show. Each errs towards coding. The
//! verdict decides an archive's bytes, so it uses only integers and the block itself.

use trex_base::{Result, zeroed};

/// A shorter block says too little about itself, and is soon coded.
const SHORTEST: usize = 16 << 10;

const BYTE_WINDOW: usize = 4 << 10;
const PAIR_WINDOW: usize = 1 << 20;

/// The lengths of the contexts whose next byte is guessed.
const ORDERS: [u32; 3] = [2, 3, 4];

/// Whether `block` looks random, so that it is stored without trying a coder.
pub(super) fn is_noise(block: &[u8]) -> Result<bool> {
    Ok(block.len() >= SHORTEST
        && !has_skewed_part(block)
        && !block.chunks(PAIR_WINDOW).any(has_skewed_pairs)
        && !has_repeats(block)?)
}

/// Whether over a thousandth of the block lies in windows that favour some bytes.
fn has_skewed_part(block: &[u8]) -> bool {
    let mut skewed = block.chunks(BYTE_WINDOW).filter(|window| {
        let mut counts = [0; 256];
        for &byte in *window {
            counts[usize::from(byte)] += 1;
        }
        is_skewed(&counts)
    });
    skewed.nth(block.len() / BYTE_WINDOW / 1024).is_some()
}

fn has_skewed_pairs(window: &[u8]) -> bool {
    let mut counts = vec![0; 1 << 16];
    for pair in window.windows(2) {
        counts[usize::from(pair[0]) << 8 | usize::from(pair[1])] += 1;
    }
    is_skewed(&counts)
}

/// Pearson's test against even counts, passed by eight standard deviations.
fn is_skewed(counts: &[u32]) -> bool {
    let cells = counts.len() as u64;
    let total: u64 = counts.iter().copied().map(u64::from).sum();
    let squares: u64 = counts.iter().map(|&count| u64::from(count).pow(2)).sum();
    let chi_squared = (cells * squares).checked_div(total).map_or(0, |scaled| scaled - total);
    // The last term lets through a skew that is real, but worth under a thousandth of the bytes.
    chi_squared > cells + 8 * (2 * cells).isqrt() + total / 100
}

/// Whether a context is followed by the same byte as last time more often than by chance.
///
/// Contexts are sampled by their hash and not by their place, so that a repeat at any distance
/// meets the samples of its original.
fn has_repeats(block: &[u8]) -> Result<bool> {
    let sampling_bits = (block.len() >> 16).clamp(1, 64).ilog2();
    let samples = block.len() >> sampling_bits;
    let slot_bits = (ORDERS.len() * samples).ilog2() + 1;
    // A slot is three bytes of a context's hash, and the byte that followed the context.
    let mut table = zeroed::<u8>(4 << slot_bits)?;
    let (slots, _) = table.as_chunks_mut::<4>();
    let sampled_hashes = u64::MAX >> sampling_bits;

    let (mut guesses, mut hits) = ([0u64; ORDERS.len()], [0u64; ORDERS.len()]);
    let mut history = 0u64;
    for &byte in block {
        for (index, order) in ORDERS.into_iter().enumerate() {
            // The bit above the context keeps the orders apart.
            let above = 1 << (8 * order);
            let hash = (history & (above - 1) | above).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            if hash > sampled_hashes {
                continue;
            }
            let slot = &mut slots[(hash << sampling_bits >> (64 - slot_bits)) as usize];
            let [_, first, second, third, ..] = hash.to_le_bytes();
            if slot[..3] == [first, second, third] {
                guesses[index] += 1;
                hits[index] += u64::from(slot[3] == byte);
            }
            *slot = [first, second, third, byte];
        }
        history = history << 8 | u64::from(byte);
    }
    Ok(std::iter::zip(guesses, hits).any(|(guesses, hits)| {
        let by_chance = guesses / 256;
        hits > by_chance + 6 * (by_chance + 1).isqrt() + samples as u64 / 4096
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    fn random(len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
        bytes
    }

    /// Each byte is one of the `choices` that the `order` bytes before it allow.
    fn predictable(len: usize, order: usize, choices: u8) -> Vec<u8> {
        let mut bytes = random(len);
        for at in order..len {
            let base = xxhash_rust::xxh3::xxh3_64(&bytes[at - order..at]) as u8;
            bytes[at] = base.wrapping_add(bytes[at] % choices);
        }
        bytes
    }

    #[test]
    fn random_bytes_are_noise_whatever_the_last_window_holds() {
        let bytes = random(9 * MIB);
        let lens = [SHORTEST, SHORTEST + 1, 100_000, MIB + 1, MIB + 2, MIB + 300, 9 * MIB];
        for len in lens {
            assert!(is_noise(&bytes[..len]).unwrap(), "{len}");
        }
        assert!(bytes.chunks(64 << 10).all(|block| is_noise(block).unwrap()));
    }

    #[test]
    fn repeats_are_found_at_any_distance() {
        assert!(!is_noise(&random(MIB).repeat(10)).unwrap());
        for len in [SHORTEST, 300_001, 8 * MIB] {
            let mut bytes = random(len);
            bytes.extend_from_within(7..len / 100);
            assert!(!is_noise(&bytes).unwrap(), "{len}");
        }
    }

    #[test]
    fn a_small_compressible_part_is_found() {
        for start in [0, 1_234_567, 4 * MIB - 20_000] {
            let mut bytes = random(4 * MIB);
            bytes[start..][..20_000].iter_mut().for_each(|byte| *byte &= 0x7F);
            assert!(!is_noise(&bytes).unwrap(), "{start}");
        }
    }

    #[test]
    fn skewed_and_predictable_bytes_are_not_noise() {
        let skewed: Vec<_> = random(MIB).iter().map(|byte| byte % 250).collect();
        assert!(!is_noise(&skewed).unwrap());
        for (len, order, choices) in [(64 << 10, 1, 128), (MIB, 1, 250), (4 * MIB, 2, 128)] {
            assert!(!is_noise(&predictable(len, order, choices)).unwrap(), "order {order}");
        }
    }
}
