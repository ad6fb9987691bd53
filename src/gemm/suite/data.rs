//! Fills a case's buffers: values where its layouts say, and poison everywhere else.

use fastrand::Rng;
use half::{bf16, f16};

use super::case::{Case, Fill};
use super::number::Number;
use crate::gemm::cpu::MAX_PAIR_SUM;
use crate::gemm::element::Format;
use crate::gemm::layout::Layout;

/// A guard zone reaches this many rows, and this many more elements, either side of C.
const GUARD_ROWS: usize = 8;
const GUARD_ELEMENTS: usize = 128;

/// Every value is one that the operand's type holds exactly.
pub(super) struct Data {
    pub a: Filled,
    pub b: Filled,
    pub c: Filled,
    pub bias: Option<Vec<f64>>,
}

/// A buffer, and where the operand starts in it.
pub(super) struct Filled {
    pub values: Vec<f64>,
    pub start: usize,
}

impl Data {
    pub fn new(case: &Case) -> Data {
        let rng = &mut Rng::with_seed(case.data_seed);
        let a = input(rng, case, &case.a);
        let mut b = input(rng, case, &case.b);
        if case.bounded && case.types.input == Format::I8 {
            bound(&mut b, &case.b);
        }
        let sum = if case.types.input == Format::I8 { Format::I32 } else { Format::F32 };
        let bias = case.has_bias.then(|| (0..case.c.cols).map(|_| addend(rng, sum)).collect());
        Data { a, b, c: output(rng, case), bias }
    }
}

/// Each element's place, from the start of its operand.
pub(super) fn places(layout: &Layout) -> impl Iterator<Item = usize> {
    let (lines, len) = layout.stored();
    let line_start = move |at: usize| at / lines * layout.batch_stride + at % lines * layout.stride;
    (0..layout.batches * lines).map(line_start).flat_map(move |start| start..start + len)
}

/// Half the operands start on a boundary that any vector likes.
fn misalignment(rng: &mut Rng) -> usize {
    if rng.bool() { 0 } else { rng.usize(1..16) }
}

/// An input ends with its buffer, so a back end that checks its reads sees any that go too far.
fn input(rng: &mut Rng, case: &Case, layout: &Layout) -> Filled {
    let (format, start) = (case.types.input, misalignment(rng));
    let poison = if format == Format::I8 { 85.0 } else { f64::NAN };
    let mut values = vec![poison; start + layout.span().unwrap_or(0)];
    for place in places(layout) {
        values[start + place] = match (format, case.fill) {
            (_, Fill::Whole) => rng.i8(-4..=4).into(),
            (Format::I8, Fill::Extreme) => if rng.bool() { i8::MIN } else { i8::MAX }.into(),
            (Format::I8, _) => rng.i8(..).into(),
            (Format::Bf16, _) => <bf16 as Number>::from_f64(unit(rng)).into(),
            (Format::F16, _) => <f16 as Number>::from_f64(unit(rng)).into(),
            _ => unit(rng),
        };
    }
    Filled { values, start }
}

/// Brings the pairs of B's first matrix that are over the bound onto it.
fn bound(b: &mut Filled, layout: &Layout) {
    let most = f64::from(MAX_PAIR_SUM);
    for col in 0..if layout.is_empty() { 0 } else { layout.cols } {
        for row in (1..layout.rows).step_by(2) {
            let [first, second] = [row - 1, row].map(|row| b.start + layout.index(0, row, col));
            let sum = b.values[first] + b.values[second];
            b.values[second] -= sum - sum.clamp(-most, most);
        }
    }
}

fn output(rng: &mut Rng, case: &Case) -> Filled {
    let format = case.types.output;
    let guard = (GUARD_ROWS * case.c.stride + GUARD_ELEMENTS).next_multiple_of(GUARD_ELEMENTS);
    let start = guard + misalignment(rng);
    // A NaN would hide a stray addition. A negative zero shows even an added zero.
    let poison = |_| if format == Format::F32 && rng.bool() { -0.0 } else { addend(rng, format) };
    let mut values: Vec<_> = (0..start + case.c.span().unwrap_or(0) + guard).map(poison).collect();
    for place in places(&case.c) {
        values[start + place] = match (format, case.fill) {
            (Format::F32, _) if case.beta == 0.0 => f32::NAN.into(),
            (_, Fill::Whole) => rng.i8(..).into(),
            _ => addend(rng, format),
        };
    }
    Filled { values, start }
}

/// An `f32` between -1 and 1.
fn unit(rng: &mut Rng) -> f64 {
    f32::from_f64(rng.f64() * 2.0 - 1.0).into()
}

/// A value for C or the bias. A few integers are large enough to make a sum wrap.
fn addend(rng: &mut Rng, format: Format) -> f64 {
    match format {
        Format::I8 => rng.i8(..).into(),
        Format::I32 if rng.u8(0..16) == 0 => if rng.bool() { i32::MIN } else { i32::MAX }.into(),
        Format::I32 => rng.i16(..).into(),
        _ => unit(rng),
    }
}
