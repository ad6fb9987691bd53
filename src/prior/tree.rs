//! Turning how often each nibble came into the nodes of a bucket.

use trex_mixing::model::node::{Bucket, step};

/// For each nibble: one bit for each node on its path, and all ones in the counts that it adds to.
static PATHS: [(u16, Bucket); 16] = {
    let mut paths = [(0, Bucket([[0; 2]; 16])); 16];
    let mut index = 0;
    while index < 64 {
        let (path, (node, side)) = (&mut paths[index / 4], step(index / 4, index % 4));
        path.0 |= 1 << node;
        path.1.0[node][side] = u8::MAX;
        index += 1;
    }
    paths
};

/// How often each nibble came in one context.
#[derive(Clone, Copy)]
pub(super) struct Tree {
    counts: [u64; 16],
    pub total: u64,
    /// One bit for each nibble that came.
    pub nibbles: u16,
    /// One bit for each node that has a count.
    pub nodes: u16,
}

impl Tree {
    pub const EMPTY: Tree = Tree { counts: [0; 16], total: 0, nibbles: 0, nodes: 0 };

    #[inline]
    pub fn add(&mut self, nibble: usize, count: u32) {
        self.counts[nibble] += u64::from(count);
        self.total += u64::from(count);
        self.nibbles |= 1 << nibble;
        self.nodes |= PATHS[nibble].0;
    }

    #[inline]
    pub fn bucket(&self, check: u16, cap: u32) -> Bucket {
        let mut bucket = Bucket([[0; 2]; 16]);
        // In most buckets all the nodes are halved alike, or not at all, so whole paths can be added.
        if self.total <= cap.into() || self.nibbles.is_power_of_two() {
            for nibble in set_bits(self.nibbles) {
                let [count, _] = capped([self.counts[nibble], 0], cap);
                let (sums, path) = (&mut bucket.0, &PATHS[nibble].1.0);
                for index in 0..32 {
                    sums[index / 2][index % 2] += count & path[index / 2][index % 2];
                }
            }
        } else {
            let mut below = [0; 17];
            for nibble in 0..16 {
                below[nibble + 1] = below[nibble] + self.counts[nibble];
            }
            for node in set_bits(self.nodes) {
                let half = 1 << node.trailing_zeros();
                let sides = [below[node] - below[node - half], below[node + half] - below[node]];
                bucket.0[node] = capped(sides, cap);
            }
        }
        bucket.0[0] = check.to_le_bytes();
        bucket
    }
}

/// Halves both counts, rounding up, until their sum is at most `cap`.
#[inline]
pub(super) fn capped(counts: [u64; 2], cap: u32) -> [u8; 2] {
    // No fewer halvings can be enough, and taking them in one step spares a loop that mispredicts.
    let least =
        u64::from(cap).leading_zeros().saturating_sub((counts[0] + counts[1]).leading_zeros());
    let halve = |count: u64| (count + (1 << least) - 1) >> least;
    let (mut zeros, mut ones) = (halve(counts[0]), halve(counts[1]));
    while zeros + ones > cap.into() {
        (zeros, ones) = (zeros.div_ceil(2), ones.div_ceil(2));
    }
    [zeros as u8, ones as u8]
}

pub(super) fn set_bits(mut bits: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
