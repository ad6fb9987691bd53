//! Compares an output with sums in `f64` or `i64`. It shares no arithmetic with any back end.

use fastrand::Rng;

use super::case::{Case, Fill};
use super::data::{Data, places};
use crate::gemm::element::Format;
use crate::gemm::epilogue::{Activation, Requantize};
use crate::gemm::layout::Layout;

const EPSILON: f64 = f32::EPSILON as f64;

/// What is wrong with a result, if anything is.
pub(super) type Verdict = Result<(), String>;

/// Checks all of the guard zones and gaps in `output`, and all of C or `samples` elements of it.
pub(super) fn check(case: &Case, data: &Data, output: &[f64], samples: usize) -> Verdict {
    check_guards(case, data, output)?;
    let Layout { rows, cols, batches, .. } = case.c;
    let check = |batch, row, col| {
        let place = data.c.start + case.c.index(batch, row, col);
        let (expected, tolerance) = expect(case, data, [batch, row, col], data.c.values[place]);
        let found = output[place];
        // This way round, a NaN fails.
        if (found - expected).abs() <= tolerance {
            return Ok(());
        }
        Err(format!("C[{batch}][{row}][{col}] is {found}, not {expected}"))
    };
    let count = batches * rows * cols;
    if count <= samples {
        return (0..count).try_for_each(|at| check(at / cols / rows, at / cols % rows, at % cols));
    }
    // A quarter of the samples lie on the last row, and a quarter on the last column.
    let mut rng = Rng::with_seed(case.data_seed);
    let mut index = |len: usize| if rng.u8(0..4) == 0 { len - 1 } else { rng.usize(..len) };
    (0..samples).try_for_each(|_| check(index(batches), index(rows), index(cols)))
}

fn check_guards(case: &Case, data: &Data, output: &[f64]) -> Verdict {
    let mut allowed = data.c.values.clone();
    for place in places(&case.c).map(|place| data.c.start + place) {
        allowed[place] = output[place];
    }
    match allowed.iter().zip(output).position(|(old, new)| old.to_bits() != new.to_bits()) {
        Some(at) => Err(format!("it wrote outside C, at {}", at as i64 - data.c.start as i64)),
        None => Ok(()),
    }
}

/// An element's value, and how far from it a result may be.
fn expect(case: &Case, data: &Data, [batch, row, col]: [usize; 3], old: f64) -> (f64, f64) {
    let (a, b) = (&data.a.values[data.a.start..], &data.b.values[data.b.start..]);
    let products = (0..case.a.cols).map(|at| {
        a[case.a.index(batch % case.a.batches, row, at)]
            * b[case.b.index(batch % case.b.batches, at, col)]
    });
    let old = if case.beta == 0.0 { 0.0 } else { old };
    let bias = data.bias.as_ref().map_or(0.0, |bias| bias[col]);
    if case.types.input == Format::I8 {
        let sum = products.map(|product| product as i64).sum();
        return (finish_integer(case, sum, old as i64, bias as i64) as f64, 0.0);
    }
    let (sum, size) = products.fold((0.0, 0.0), |(sum, size), x| (sum + x, size + x.abs()));
    // Roundings of mixed signs grow as the root of their number. The worst case would hide a term.
    let roundings = if case.fill == Fill::Whole { 0.0 } else { 2.0 + (case.a.cols as f64).sqrt() };
    let terms = [case.alpha * sum, case.beta * old, bias];
    let error = EPSILON * roundings * (case.alpha.abs() * size + (case.beta * old).abs())
        + EPSILON * 2.0 * terms.iter().map(|term| term.abs()).sum::<f64>();
    let x: f64 = terms.iter().sum();
    // No slope is over 1.2, and each curve is allowed some units in the last place of its input.
    let curved = 1.2 * error + 16.0 * EPSILON * x.abs();
    match case.activation {
        Activation::Identity => (x, error),
        Activation::Relu => (x.max(0.0), error),
        Activation::Gelu => {
            let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
            (x / 2.0 * (1.0 + inner.tanh()), curved)
        }
        Activation::Silu => (x / (1.0 + (-x).exp()), curved),
    }
}

fn finish_integer(case: &Case, sum: i64, old: i64, bias: i64) -> i128 {
    let wrapped = (case.alpha as i64 * sum + case.beta as i64 * old + bias) as i32;
    let mut value = i128::from(wrapped);
    if case.activation == Activation::Relu {
        value = value.max(0);
    }
    if let Some(Requantize { multiplier, shift }) = case.requantize {
        let divisor = 1i128 << shift;
        value = (2 * value * i128::from(multiplier) + divisor).div_euclid(2 * divisor);
    }
    let limit = if case.types.output == Format::I8 { 1 << 7 } else { 1 << 31 };
    value.clamp(-limit, limit - 1)
}
