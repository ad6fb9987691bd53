//! The integer arithmetic of an LSTM's cells. Every back end follows it to the bit.

use super::shape::GATES;
use crate::stage::arithmetic::rounded;

/// A gate's sum has this many fractional bits.
pub(crate) const SUM_BITS: u32 = 8;
/// A row's product times its multiplier has this many more.
pub(crate) const MULTIPLIER_BITS: u32 = 16;
/// With it, no row's sum can leave 31 bits.
pub(crate) const MAX_MULTIPLIER: i32 = 1 << 20;
/// The sigmoid is flat below minus this, and from one less than it.
pub(crate) const SUM_LIMIT: i32 = 8 << SUM_BITS;
/// A cell has 11 fractional bits, and stays within this either way.
pub(crate) const CELL_LIMIT: i32 = 65535;
/// An output of one.
pub(crate) const UNIT: i32 = 127;

/// Of a polynomial in |x| / 8, highest power first and out of 32768. With 1 added, it is near the
/// fourth root of twice the sigmoid of -|x|.
const ROOT: [i32; 5] = [44_630, -142_544, 164_026, -61_348, -32_319];

/// 32768 / (1 + e^-x), to within 12. It is arithmetic because loops over a table do not vectorise.
#[inline(always)]
pub(crate) fn sigmoid(sum: i32) -> i32 {
    let size = sum.clamp(-SUM_LIMIT, SUM_LIMIT - 1).abs();
    let root =
        32768 + ROOT.iter().fold(0, |value, term| ((value + term) * size) >> SUM_LIMIT.ilog2());
    let square = (root * root) >> 15;
    let tail = rounded(square * square, 16);
    if sum < 0 { tail } else { 32768 - tail }
}

/// What each gate's sum is multiplied by before its sigmoid. The candidate's gives a tanh.
pub(crate) const GAINS: [i32; GATES] = [1, 1, 2, 1];

/// tanh of x, from the sigmoid of 2x. Both are out of 32768.
#[inline(always)]
fn to_tanh(sigmoid: i32) -> i32 {
    2 * sigmoid - 32768
}

/// A row's int8 product, in the units of a gate's sum.
#[inline(always)]
pub(crate) fn rescale(product: i32, multiplier: i32) -> i32 {
    let half = 1 << (MULTIPLIER_BITS - 1);
    ((i64::from(product) * i64::from(multiplier) + half) >> MULTIPLIER_BITS) as i32
}

/// A unit's new cell, from the sigmoids of three of its gates.
#[inline(always)]
pub(crate) fn next_cell(cell: i32, input: i32, forget: i32, candidate: i32) -> i32 {
    let added = rounded(input * to_tanh(candidate), 19);
    (rounded(forget * cell, 15) + added).clamp(-CELL_LIMIT, CELL_LIMIT)
}

/// Its output, from the new cell and the sigmoid of the last gate.
#[inline(always)]
pub(crate) fn output(cell: i32, gate: i32) -> i8 {
    let shown = rounded(gate * to_tanh(sigmoid(rounded(cell, 2))), 15);
    rounded(shown * UNIT, 15) as i8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sigmoid_rises_and_is_near_the_real_one() {
        assert_eq!(sigmoid(0), 16384);
        for sum in -2 * SUM_LIMIT..2 * SUM_LIMIT {
            let real = 32768.0 / (1.0 + (-f64::from(sum) / 256.0).exp());
            assert!((f64::from(sigmoid(sum)) - real).abs() < 12.0, "{sum}");
            assert!(sigmoid(sum) <= sigmoid(sum + 1), "{sum}");
        }
    }
}
