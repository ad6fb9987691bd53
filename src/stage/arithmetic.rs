//! The fixed-point arithmetic that the stages share.

use trex_mixing::model::blend::LOGIT_LIMIT;
use trex_mixing::model::mixer::squash;

#[inline(always)]
pub(super) fn to_logit(value: i32) -> i16 {
    value.clamp(-i32::from(LOGIT_LIMIT), LOGIT_LIMIT.into()) as i16
}

/// A bit less the chance that a stage's own logit gave a one, out of 32768.
#[inline(always)]
pub(super) fn own_error(logit: i16, bit: bool) -> i32 {
    i32::from(i16::MAX) * i32::from(bit) - i32::from(squash(logit >> 1) >> 1)
}

/// Drops fractional bits, to nearest with ties upwards.
#[inline(always)]
pub(super) fn rounded(value: i32, bits: u32) -> i32 {
    (value + (1 << (bits - 1))) >> bits
}
