//! Kernels with one fault each, which the suite must catch, and catch for the right reason.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use trex::internal::gemm::suite::{self, Backend, Call, Input, Outcome, Settings};
use trex::internal::gemm::{Activation, Cpu, Format, Matrix, MatrixMut};
use trex::{Isa, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    DropsAnOddLastStep,
    SkipsOneRowPastATile,
    SaturatesPairs,
    RoundsFloatInputs,
    ReadsCWhenBetaIsZero,
    ReadsPastARowOfA,
    AddsZeroPastARow,
    WritesBeforeC,
    ReusesTheFirstBatch,
    SwapsGeluForSilu,
    IgnoresTheBias,
    DriftsBetweenRuns,
    FailsOnlyWhenLarge,
    FailsInOtherContexts,
    RefusesNothing,
    WritesBeforeRefusing,
}

/// Each fault, and what some one line of the failures must say.
pub const FAULTS: [(Fault, [&str; 2]); 16] = [
    (Fault::DropsAnOddLastStep, ["fuzzing", "C["]),
    (Fault::SkipsOneRowPastATile, ["fuzzing", "C["]),
    (Fault::SaturatesPairs, ["I8 to I32", "C["]),
    (Fault::RoundsFloatInputs, ["F32 to F32", "C["]),
    (Fault::ReadsCWhenBetaIsZero, ["beta 0", "is NaN"]),
    (Fault::ReadsPastARowOfA, ["fuzzing", "is NaN"]),
    (Fault::AddsZeroPastARow, ["fuzzing", "outside C"]),
    (Fault::WritesBeforeC, ["fuzzing", "outside C, at -1"]),
    (Fault::ReusesTheFirstBatch, ["batches", "C[1]"]),
    (Fault::SwapsGeluForSilu, ["Gelu", "C["]),
    (Fault::IgnoresTheBias, ["bias", "C["]),
    (Fault::DriftsBetweenRuns, ["repeats", "other bits"]),
    (Fault::FailsOnlyWhenLarge, ["large sizes", "C["]),
    (Fault::FailsInOtherContexts, ["several contexts", "C["]),
    (Fault::RefusesNothing, ["refusing", "not refused"]),
    (Fault::WritesBeforeRefusing, ["refusing", "wrote to C"]),
];

pub fn is_caught(fault: Fault, signs: [&str; 2]) {
    let broken = Broken { fault, is_first_context: true, calls: AtomicUsize::new(0) };
    let failures = suite::run(&broken, Settings::DEFAULT).failures;
    let caught = failures.iter().any(|line| signs.iter().all(|sign| line.contains(sign)));
    assert!(caught, "no failure says {signs:?}:\n{}", failures.join("\n"));
}

struct Broken {
    fault: Fault,
    is_first_context: bool,
    calls: AtomicUsize,
}

impl Backend for Broken {
    fn max_work(&self) -> usize {
        if self.fault == Fault::FailsOnlyWhenLarge { 1 << 24 } else { 1 << 15 }
    }

    fn another(&self) -> Result<Broken> {
        Ok(Broken { fault: self.fault, is_first_context: false, calls: AtomicUsize::new(0) })
    }

    fn multiply<T: Input, O: Outcome<Sum = T::Sum>>(&self, call: Call<T, O>) -> Result<()> {
        let Call { a, b, c, mut epilogue, .. } = call;
        let mut left = a.buffer[a.start..].to_vec();
        let (mut a, mut out) = (a.layout, c.layout);
        let mut b = Matrix { data: &b.buffer[b.start..], layout: b.layout };
        let (depth, is_float) = (a.cols, T::FORMAT != Format::I8);
        let drops_a_step = match self.fault {
            Fault::DropsAnOddLastStep => depth % 2 == 1,
            Fault::FailsOnlyWhenLarge => out.rows * depth * out.cols > 1 << 21,
            Fault::FailsInOtherContexts => !self.is_first_context && depth > 0,
            _ => false,
        };
        match self.fault {
            _ if drops_a_step => (a.cols, b.layout.rows) = (depth - 1, depth - 1),
            Fault::SkipsOneRowPastATile if out.rows % 16 == 1 && out.rows > 1 => {
                (a.rows, out.rows) = (a.rows - 1, out.rows - 1);
            }
            Fault::RoundsFloatInputs => {
                // As a tensor core's TF32 does.
                let round = |x: f64| f64::from_bits((x.to_bits() + (1 << 41)) >> 42 << 42);
                left.iter_mut().for_each(|x| *x = T::from_f64(round(x.to_f64())));
            }
            Fault::ReusesTheFirstBatch => b.layout.batch_stride = 0,
            Fault::SwapsGeluForSilu if epilogue.activation == Activation::Gelu => {
                epilogue.activation = Activation::Silu;
            }
            Fault::IgnoresTheBias => epilogue.bias = None,
            _ => {}
        }

        let old = c.buffer[c.start].to_f64();
        let a = Matrix { data: &left, layout: a };
        let output = MatrixMut { data: &mut c.buffer[c.start..], layout: out };
        let result = Cpu::new(Isa::Avx512).multiply(a, b, output, epilogue);

        let mut change = |at: usize, f: &dyn Fn(f64) -> f64| {
            c.buffer[at] = O::from_f64(f(c.buffer[at].to_f64()));
        };
        match self.fault {
            Fault::RefusesNothing => return Ok(()),
            Fault::WritesBeforeRefusing if result.is_err() => change(c.start, &|_| 0.0),
            _ if result.is_err() || out.is_empty() || depth < 2 => {}
            Fault::SaturatesPairs if !is_float && epilogue.is_plain() => {
                // As `pmaddubsw` does, with A raised to be unsigned.
                for (row, col) in (0..out.rows * out.cols).map(|at| (at / out.cols, at % out.cols))
                {
                    let product = |at| {
                        let raised = a.data[a.layout.index(0, row, at)].to_f64() + 128.0;
                        raised * b.data[b.layout.index(0, at, col)].to_f64()
                    };
                    let pairs = (0..depth / 2).map(|at| product(2 * at) + product(2 * at + 1));
                    let lost: f64 = pairs.map(|pair| pair - pair.clamp(-32768.0, 32767.0)).sum();
                    change(c.start + out.index(0, row, col), &|sum| sum - lost);
                }
            }
            Fault::ReadsCWhenBetaIsZero => change(c.start, &|sum| sum + 0.0 * old),
            Fault::ReadsPastARowOfA => {
                let beyond = left.get(a.layout.stored().1).map_or(0.0, |x| x.to_f64());
                change(c.start, &|sum| sum + 0.0 * beyond);
            }
            Fault::AddsZeroPastARow => change(c.start + out.cols, &|guard| guard + 0.0),
            Fault::WritesBeforeC => change(c.start - 1, &|_| 1.0),
            Fault::DriftsBetweenRuns if is_float && self.calls.fetch_add(1, Relaxed) % 20 == 19 => {
                change(c.start, &|sum| (sum as f32).next_up().into());
            }
            _ => {}
        }
        result
    }
}
