//! Four-bit weights, in the layout that GGML calls Q4_K.
//!
//! Its scales are floats, so a product with them differs between devices and never feeds an archive.

use bytemuck::{Pod, Zeroable};
use half::f16;

/// Eight groups of 32 weights. A weight is `scale × its group's scale × level`, less `least × its
/// group's least`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Q4kBlock {
    pub scale: f16,
    pub least: f16,
    /// Six bits for each group's scale and least. Those of the first four groups are the low bits of
    /// bytes 0 to 3 and 4 to 7. The top bits of those bytes are the top bits for the last four
    /// groups, whose low nibbles share bytes 8 to 11.
    pub groups: [u8; 12],
    /// Each 32 bytes hold a group in their low nibbles, and the next group in their high ones.
    pub levels: [u8; 128],
}

impl Q4kBlock {
    pub const WEIGHTS: usize = 256;

    /// The weight at `index`.
    pub fn weight(&self, index: usize) -> f32 {
        let group = index / 32;
        let [scale, least, late] = [0, 4, 8].map(|first| self.groups[first + group % 4]);
        let (scale, least) = match group {
            0..4 => (scale & 63, least & 63),
            _ => (scale >> 6 << 4 | late & 15, least >> 6 << 4 | late >> 4),
        };
        let level = self.levels[group / 2 * 32 + index % 32] >> (group % 2 * 4) & 15;
        self.scale.to_f32() * f32::from(scale) * f32::from(level)
            - self.least.to_f32() * f32::from(least)
    }

    /// A block with any levels and groups, whose scales range from subnormal to about 1/16.
    pub fn random(rng: &mut fastrand::Rng) -> Q4kBlock {
        let mut block = Q4kBlock::zeroed();
        rng.fill(bytemuck::bytes_of_mut(&mut block));
        let mut factor = || f16::from_bits(rng.u16(..0x2C00) | u16::from(rng.u8(..8) == 0) << 15);
        Q4kBlock { scale: factor(), least: factor(), ..block }
    }
}
