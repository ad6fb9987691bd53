//! The mixer: how weights are laid out and learn, and how their sum becomes a probability.
//!
//! Every node of the nibble's tree has weights of its own, so one vector mixes all fifteen. A
//! weight of 16384 is one. An input has 512 to a bit of log-odds, and so the mixed sum has 256.

use super::alphabet::Step;
use super::node::CONFIDENCES;
use super::row::Model;
use super::selector::Selector;

/// One value for each node of a bucket. The first, in the check's place, is never used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct PerNode(pub [i16; 16]);

pub const BIAS_INPUT: i16 = 512;
/// The own sets' rate loses this power of two's part of its excess with each update.
pub const RATE_DECAY_BITS: u32 = 14;
/// About this many lanes of a wave teach the shared weights. More would only cost time.
pub const GRADIENT_LANES: usize = 256;
pub const SHARED_STEP: i32 = 900;
pub const SHARED_DAMPING: u32 = 50;
pub const GRADIENT_SHIFT: u32 = 3;
/// Keeps a shared weight's running sum of squares within 32 bits.
pub const GRADIENT_CAP: i32 = 8191;

impl Selector {
    #[inline(always)]
    pub const fn choices(self, model: &Model) -> usize {
        match self {
            Selector::Confidence => CONFIDENCES * 2,
            Selector::Hits => (model.contexts() + 1) * 4 * 2,
            Selector::Match => 4 * 2,
            Selector::Matches => 2 << (2 * model.matches.len()),
            Selector::PreviousByte => Step::COUNT - !model.alphabets as usize,
        }
    }
}

/// How many [`PerNode`] the weights of `sets` take: set after set, choice after choice, input after input.
#[inline(always)]
pub const fn weights_len(model: &Model, sets: &[Selector]) -> usize {
    let (mut len, mut set) = (0, 0);
    while set < sets.len() {
        len += sets[set].choices(model) * model.inputs();
        set += 1;
    }
    len
}

/// Gives zeroed weights their first values. They go to the shared sets if the model has any.
pub fn seed_weights(model: &Model, weights: &mut [PerNode]) {
    let first = model.shared_sets.first().unwrap_or(&model.own_sets[0]);
    for choice in weights.chunks_mut(model.inputs()).take(first.choices(model)) {
        choice[..model.inputs() - 1].fill(PerNode([model.first_weight; 16]));
    }
}

/// Gives a team's zeroed weights their first values, which are `trained` if there are any.
pub fn seed_own_weights(model: &Model, trained: &[PerNode], weights: &mut [PerNode]) {
    if !trained.is_empty() {
        weights.copy_from_slice(trained);
    } else if model.shared_sets.is_empty() {
        seed_weights(model, weights);
    }
}

/// The product of two fractions of 32768, rounded to nearest with ties upwards.
pub fn scale(a: i16, b: i16) -> i16 {
    ((i32::from(a) * i32::from(b) + (1 << 14)) >> 15) as i16
}

/// 65536 / (1 + 2^n), rounded: the chance of the less likely side at `n` bits of log-odds.
pub const UNLIKELY: [u16; 17] = {
    let mut table = [0; 17];
    let mut bits = 0;
    while bits < 17 {
        let odds = 1 + (1u32 << bits);
        table[bits] = ((65536 + odds / 2) / odds) as u16;
        bits += 1;
    }
    table
};

/// The chance of a one, out of 65536, from a mixed sum.
#[inline]
pub fn squash(sum: i16) -> u16 {
    let size = usize::from(sum.unsigned_abs().min(4095));
    let (from, to) = (UNLIKELY[size >> 8], UNLIKELY[(size >> 8) + 1]);
    let unlikely = from - ((usize::from(from - to) * (size & 255)) >> 8) as u16;
    if sum < 0 { unlikely } else { !unlikely }
}

/// The own sets' learning rate, with 16 fractional bits.
#[derive(Clone, Copy, Debug)]
pub struct Rate(u32);

impl Rate {
    pub fn new(model: &Model) -> Rate {
        Rate((model.rates.0 as u32) << 16)
    }

    #[inline(always)]
    pub fn now(self) -> i16 {
        (self.0 >> 16) as i16
    }

    /// The rate for one update.
    #[inline(always)]
    pub fn take(&mut self, model: &Model) -> i16 {
        self.0 -= (self.0 - ((model.rates.1 as u32) << 16)) >> RATE_DECAY_BITS;
        self.now()
    }
}

/// Moves a shared weight by a wave's gradient, scaled by the size of its earlier ones.
#[inline]
pub fn step_shared(weight: &mut i16, energy: &mut u32, gradient: i32) {
    let gradient = (gradient / (1 << GRADIENT_SHIFT)).clamp(-GRADIENT_CAP, GRADIENT_CAP);
    if gradient != 0 {
        *energy = *energy - *energy / 32 + (gradient * gradient) as u32;
        let size = (*energy + SHARED_DAMPING * SHARED_DAMPING).isqrt();
        *weight = weight.saturating_add((SHARED_STEP * gradient / size as i32) as i16);
    }
}
