//! Sigmoid, tanh and sums, as straight-line arithmetic that compilers turn into vectors.

/// Adding this leaves a small number's nearest integer in the low bits of the sum.
const ROUNDER: f32 = (3 << 22) as f32;
/// The natural logarithm of 2, in a part whose small multiples are exact and the rest.
const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];

/// e^x as `(power, rest)`, whose value is `power * (1 + rest)`.
#[inline(always)]
fn exponential(x: f32) -> (f32, f32) {
    // Beyond this, products of the results would be subnormal, which is slow.
    let x = x.clamp(-20.0, 20.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let doublings = rounded - ROUNDER;
    let r = x - doublings * LN_2[0] - doublings * LN_2[1];
    let mut series = 1.0 / 5040.0;
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0] {
        series = series * r + 1.0 / factorial;
    }
    (f32::from_bits(rounded.to_bits().wrapping_add(127) << 23), r + series * (r * r))
}

#[inline(always)]
pub(super) fn sigmoid(x: f32) -> f32 {
    let (power, rest) = exponential(-x);
    1.0 / (1.0 + power + power * rest)
}

#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let (power, rest) = exponential(2.0 * x);
    let less_one = (power - 1.0) + power * rest;
    less_one / (less_one + 2.0)
}

#[inline(always)]
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<32>(), right.as_chunks::<32>());
    let mut sums = [0.0; 32];
    for (left, right) in left.iter().zip(right) {
        for index in 0..32 {
            sums[index] += left[index] * right[index];
        }
    }
    for half in [16, 8, 4, 2, 1] {
        for index in 0..half {
            sums[index] += sums[index + half];
        }
    }
    sums[0] + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f32>()
}

#[inline(always)]
pub(super) fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}
