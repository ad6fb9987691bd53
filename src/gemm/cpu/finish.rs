//! Applies an epilogue to a row of sums.

use std::f32::consts::{FRAC_2_SQRT_PI, LOG2_E, SQRT_2};

use bytemuck::must_cast_slice_mut;

use crate::gemm::element::Output;
use crate::gemm::epilogue::{Activation, Epilogue};

/// An element that the CPU can write to C.
pub trait Finish: Output {
    /// `out` itself, if kernels can sum straight into it.
    fn as_words(out: &mut [Self]) -> Option<&mut [u32]>;

    /// Makes `out` from `sums`, which it overwrites. The bias starts at the same column as they do.
    fn finish(epilogue: &Epilogue<Self::Sum>, sums: &mut [Self::Sum], out: &mut [Self]);
}

impl Finish for f32 {
    fn as_words(out: &mut [f32]) -> Option<&mut [u32]> {
        Some(must_cast_slice_mut(out))
    }

    fn finish(epilogue: &Epilogue<f32>, sums: &mut [f32], out: &mut [f32]) {
        let Epilogue { alpha, beta, bias, activation, .. } = *epilogue;
        if beta == 0.0 {
            sums.iter_mut().for_each(|sum| *sum *= alpha);
        } else {
            combine(sums, out, |sum, old| alpha * sum + beta * old);
        }
        if let Some(bias) = bias {
            combine(sums, bias, |sum, bias| sum + bias);
        }
        match activation {
            Activation::Identity => out.copy_from_slice(sums),
            Activation::Relu => combine(out, sums, |_, x| if x < 0.0 { 0.0 } else { x }),
            Activation::Gelu => combine(out, sums, |_, x| {
                // (1 + tanh(y)) / 2 is the logistic function of 2y.
                x / (1.0 + exp(-SQRT_2 * FRAC_2_SQRT_PI * (x + 0.044715 * x * x * x)))
            }),
            Activation::Silu => combine(out, sums, |_, x| x / (1.0 + exp(-x))),
        }
    }
}

impl Finish for i32 {
    fn as_words(out: &mut [i32]) -> Option<&mut [u32]> {
        Some(must_cast_slice_mut(out))
    }

    fn finish(epilogue: &Epilogue<i32>, sums: &mut [i32], out: &mut [i32]) {
        finish_integers(epilogue, sums, out);
        out.copy_from_slice(sums);
    }
}

impl Finish for i8 {
    fn as_words(_: &mut [i8]) -> Option<&mut [u32]> {
        None
    }

    fn finish(epilogue: &Epilogue<i32>, sums: &mut [i32], out: &mut [i8]) {
        finish_integers(epilogue, sums, out);
        combine(out, sums, |_, sum| sum.clamp(i8::MIN.into(), i8::MAX.into()) as i8);
    }
}

fn finish_integers<O: Copy + Into<i32>>(epilogue: &Epilogue<i32>, sums: &mut [i32], old: &[O]) {
    let Epilogue { alpha, beta, bias, activation, requantize } = *epilogue;
    if (alpha, beta) != (1, 0) {
        combine(sums, old, |sum, old| {
            alpha.wrapping_mul(sum).wrapping_add(beta.wrapping_mul(old.into()))
        });
    }
    if let Some(bias) = bias {
        combine(sums, bias, i32::wrapping_add);
    }
    if activation == Activation::Relu {
        sums.iter_mut().for_each(|sum| *sum = 0.max(*sum));
    }
    if let Some(scale) = requantize {
        for sum in sums {
            *sum = scale.apply(*sum).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        }
    }
}

/// Replaces each of `values` with a function of it and its fellow in `others`.
#[inline(always)]
pub(super) fn combine<T: Copy, U: Copy>(values: &mut [T], others: &[U], f: impl Fn(T, U) -> T) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = f(*value, other);
    }
}

/// `e^x`, infinite from about 88.4 and no smaller than `e^-87`. Unlike the C library's, it vectorises
/// and gives the same bits everywhere.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this rounds to an integer, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // ln 2 in two parts, of which the first is short enough to multiply exactly.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    const TAYLOR: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    let x = x.clamp(-87.0, 89.0);
    let rounded = x * LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    let rest = x - twos * LN_2_HIGH - twos * LN_2_LOW;
    let series = TAYLOR.iter().fold(1.0 / 5040.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}
