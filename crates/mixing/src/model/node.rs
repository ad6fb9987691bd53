//! Buckets, and the counters in them.
//!
//! A bucket serves one context and step, whose symbol is a nibble. It is sixteen byte pairs: a
//! check, then nodes 1 to 15 of a search tree, in which node `n` tells nibbles below `n` (a zero)
//! from the rest (a one).
//!
//! A node's two bytes are its evidence for each. In a team's table they are logarithms of counts, so
//! that predicting is one subtraction. In the learned table they are plain counts, so that a wave
//! can add to them in any order.

/// A check and fifteen nodes, aligned to be one vector and one GPU sector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Bucket(pub [[u8; 2]; 16]);

pub const ROOT: usize = 8;
/// Turns a difference of logarithms into a mixer input, which has 512 to a bit.
pub const EVIDENCE_SCALE: i16 = 16;
/// Learned counts stop here, which leaves 255 free to mark a bucket as claimed.
pub const COUNT_CAP: u8 = 254;
/// A learned node is halved once a count passes this.
pub const COUNT_LIMIT: u8 = 127;
/// How many values [`Bucket::confidence`] has.
pub const CONFIDENCES: usize = 16;

/// The node at `depth`, from 0 to 3, on the way to `nibble`, and the side taken there.
#[inline(always)]
pub const fn step(nibble: usize, depth: usize) -> (usize, usize) {
    let half = ROOT >> depth;
    (nibble & !(2 * half - 1) | half, (nibble & half != 0) as usize)
}

/// How a team's node learns. Both tables are indexed by the high four bits of the byte to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// Added to the side that was taken.
    pub rise: [u8; 16],
    /// Taken from the other side.
    pub fall: [u8; 16],
}

/// The logarithm of a learned count is the sum of three entries: one byte shuffle each.
pub const LOG_PARTS: [[u8; 16]; 3] = [
    [0, 58, 82, 97, 97, 106, 114, 121, 112, 117, 121, 125, 118, 121, 124, 127],
    [0, 10, 25, 36, 46, 55, 62, 68, 63, 67, 71, 75, 71, 74, 77, 80],
    [0, 0, 10, 18, 24, 28, 32, 35, 38, 40, 42, 44, 45, 46, 47, 48],
];

/// A count's logarithm, at about 28 to a doubling.
pub const fn count_log(count: u8) -> u8 {
    const fn capped(index: u8) -> usize {
        if index > 15 { 15 } else { index as usize }
    }
    LOG_PARTS[0][capped(count)]
        + LOG_PARTS[1][capped(count >> 2)]
        + LOG_PARTS[2][capped(count >> 4)]
}

/// A class from how many of the nodes' bytes are not zero, and from the root's strength (0 to 7).
///
/// A context that has seen one nibble only has set four bytes, and is classed by how often.
#[inline(always)]
pub const fn confidence(bytes_set: u32, strength: u32) -> usize {
    let class = match bytes_set {
        0..=4 => strength,
        5..=8 => 8 + (strength > 2) as u32 + (strength > 4) as u32,
        9..=12 => 11 + (strength > 3) as u32,
        13..=17 => 13,
        18..=23 => 14,
        _ => 15,
    };
    class as usize
}

/// The strength of a team's root node.
#[inline(always)]
pub const fn adaptive_strength(root: [u8; 2]) -> u32 {
    let both = u16::from_le_bytes(root);
    (both | both << 8) as u32 >> 13
}

/// The strength of a learned root node: the bits in its larger count, up to 7.
#[inline(always)]
pub const fn learned_strength(root: [u8; 2]) -> u32 {
    let bits = 8 - (root[0] | root[1]).leading_zeros();
    if bits > 7 { 7 } else { bits }
}

impl Bucket {
    /// A bucket that has seen nothing.
    #[inline(always)]
    pub fn empty(check: u16) -> Bucket {
        let mut bucket = Bucket::default();
        bucket.0[0] = check.to_le_bytes();
        bucket
    }

    #[inline(always)]
    pub fn check(&self) -> u16 {
        u16::from_le_bytes(self.0[0])
    }

    /// The bucket that a context takes among those of its slot. Of a pair it takes its own, or else
    /// the one with the weaker root. The first wins a tie.
    #[inline(always)]
    pub fn choose(ways: &[Bucket], check: u16) -> &Bucket {
        use std::hint::select_unpredictable as select;
        let [first, second] = ways else { return &ways[0] };
        let strength = |bucket: &Bucket| bucket.0[ROOT][0] | bucket.0[ROOT][1];
        let weaker = select(strength(second) < strength(first), second, first);
        select(first.check() == check, first, select(second.check() == check, second, weaker))
    }

    /// Where in `table` the bucket is that [`Bucket::choose`] gives.
    #[inline(always)]
    pub fn place(table: &[Bucket], paired: bool, slot: usize, check: u16) -> usize {
        let start = slot << u32::from(paired);
        let ways = &table[start..=start + usize::from(paired)];
        start + usize::from(!std::ptr::eq(Bucket::choose(ways, check), &ways[0]))
    }

    /// How far to trust this bucket, given the strength of its root.
    pub fn confidence(&self, strength: u32) -> usize {
        let bytes_set = self.0[1..].as_flattened().iter().filter(|&&byte| byte != 0).count();
        confidence(bytes_set as u32, strength)
    }

    /// A bucket of counts as a team's table would hold it.
    pub fn to_logs(self) -> Bucket {
        let mut logs = Bucket(self.0.map(|counts| counts.map(count_log)));
        logs.0[0] = self.0[0];
        logs
    }

    /// Teaches a team's bucket a nibble.
    pub fn adapt(&mut self, nibble: usize, rule: &Rule) {
        for depth in 0..4 {
            let (node, side) = step(nibble, depth);
            let (taken, other) = (self.0[node][side], self.0[node][1 - side]);
            self.0[node][side] = taken.saturating_add(rule.rise[usize::from(taken >> 4)]);
            self.0[node][1 - side] = other.saturating_sub(rule.fall[usize::from(other >> 4)]);
        }
    }

    /// Counts a nibble in a learned bucket.
    pub fn count(&mut self, nibble: usize) {
        for depth in 0..4 {
            let (node, side) = step(nibble, depth);
            self.0[node][side] = (self.0[node][side] + 1).min(COUNT_CAP);
        }
    }

    /// Halves, rounding up, each learned node that is past the limit. Once is always enough.
    #[inline]
    pub fn age(&mut self) {
        let check = self.0[0];
        for node in &mut self.0 {
            // Both counts at once, and the check too, so that the loop becomes a few vectors.
            let counts = u16::from_le_bytes(*node);
            let halves = (counts >> 1 & 0x7F7F) + (counts & 0x0101);
            let is_past = counts & u16::from_le_bytes([!COUNT_LIMIT; 2]) != 0;
            *node = if is_past { halves } else { counts }.to_le_bytes();
        }
        self.0[0] = check;
    }
}
