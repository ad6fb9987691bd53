//! The stages that come with trex.
//!
//! What they learn is shared by a block's lanes, and moves after every step. Each change is worked
//! out from the state before the step.

pub(crate) mod embed;
pub(crate) mod lstm;
pub(crate) mod tree;

use trex_mixing::model::blend::LOGIT_LIMIT;
use trex_mixing::model::mixer::squash;

pub use embed::Embeddings;
pub use lstm::Lstm;

/// At most this many of a step's lanes teach the weights that every lane uses. The changes add up,
/// and more would overshoot.
pub(crate) const TEACHERS: usize = 64;

/// Which of the `lanes` of a step teach, by their place in it. They take turns from step to step.
fn teachers(lanes: usize, step: usize) -> impl ExactSizeIterator<Item = usize> {
    let stride = lanes.div_ceil(TEACHERS).max(1);
    (step % stride..lanes).step_by(stride)
}

#[inline(always)]
fn to_logit(value: i32) -> i16 {
    value.clamp(-i32::from(LOGIT_LIMIT), LOGIT_LIMIT.into()) as i16
}

/// A bit less the chance that a stage's own logit gave a one, out of 32768.
#[inline(always)]
fn own_error(logit: i16, bit: bool) -> i32 {
    i32::from(i16::MAX) * i32::from(bit) - i32::from(squash(logit >> 1) >> 1)
}

/// Drops fractional bits, to nearest with ties upwards.
#[inline(always)]
fn rounded(value: i32, bits: u32) -> i32 {
    (value + (1 << (bits - 1))) >> bits
}
