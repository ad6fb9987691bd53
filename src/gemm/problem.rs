//! The checks that every back end makes before it touches memory.

use trex_base::{Error, Result};

use super::element::{Format, Sum};
use super::epilogue::{Activation, Epilogue, Requantize};
use super::layout::Layout;

/// A layout, and the length in elements of the buffer that should hold it.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub layout: Layout,
    pub len: usize,
}

impl Operand {
    /// Checks that its rows are apart, and that every element is within the buffer and the limit.
    #[inline(always)]
    pub fn check(&self, name: &str) -> Result<()> {
        let Operand { layout, len } = *self;
        let counts = layout.rows.max(layout.cols).max(layout.batches);
        let Some(span) = layout.span().filter(|span| counts.max(*span) <= Problem::MAX_SPAN) else {
            return Err(too_large(format_args!(
                "{name} spans over {} elements",
                Problem::MAX_SPAN
            )));
        };
        let (stride, (_, width)) = (layout.stride, layout.stored());
        if stride < width {
            return Err(invalid(format_args!("{name} has rows of {width}, only {stride} apart")));
        }
        if span > len {
            return Err(invalid(format_args!("{name} spans {span} elements of a buffer of {len}")));
        }
        Ok(())
    }
}

/// A product that has passed the checks: `batches` times, `m` × `k` by `k` × `n`.
///
/// An input that serves the whole batch has a `batch_stride` of 0 here.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Problem {
    pub m: usize,
    pub k: usize,
    pub n: usize,
    pub batches: usize,
    pub a: Layout,
    pub b: Layout,
    pub c: Layout,
}

impl Problem {
    /// The most elements from the first of an operand to its last, so kernels can index in 32 bits.
    pub const MAX_SPAN: usize = i32::MAX as usize;

    /// The largest `k` at which any sum of int8 products fits in an `i32`.
    pub const MAX_INTEGER_DEPTH: usize = i32::MAX as usize / (128 * 128);

    /// Checks a product. `bias_len` measures the epilogue's bias, if it has one.
    ///
    /// An input has as many batches as C, or one. That C shares no memory with an input follows from
    /// borrowing it mutably. A back end with several devices also checks who owns each buffer.
    #[inline(always)]
    pub fn new<S: Sum, B: ?Sized>(
        a: Operand,
        b: Operand,
        c: Operand,
        epilogue: &Epilogue<S, B>,
        bias_len: impl FnOnce(&B) -> usize,
    ) -> Result<Problem> {
        a.check("A")?;
        b.check("B")?;
        c.check("C")?;
        let (a, b, c) = (a.layout, b.layout, c.layout);
        let (m, k, n, batches) = (c.rows, a.cols, c.cols, c.batches);
        if (a.rows, b.rows, b.cols) != (m, k, n) {
            let [a, b, c] = [a, b, c].map(|layout| format!("{}x{}", layout.rows, layout.cols));
            return Err(invalid(format_args!("{a} by {b} does not give {c}")));
        }
        if c.transposed {
            return Err(invalid(format_args!("C cannot be transposed")));
        }
        if !(c.is_empty() || c.batches_follow() || c.batches_interleave()) {
            return Err(invalid(format_args!("C's batches are neither in turn nor side by side")));
        }
        if S::FORMAT == Format::I32 && k > Self::MAX_INTEGER_DEPTH {
            return Err(too_large(format_args!("a sum of {k} int8 products could overflow")));
        }
        if let Some(len) = epilogue.bias.map(bias_len).filter(|&len| len != n) {
            return Err(invalid(format_args!("the bias has {len} values for {n} columns")));
        }
        check_functions(S::FORMAT, epilogue.activation, epilogue.requantize)?;
        let (a, b) = (broadcast(a, batches, "A")?, broadcast(b, batches, "B")?);
        Ok(Problem { m, k, n, batches, a, b, c })
    }
}

#[inline]
fn broadcast(input: Layout, batches: usize, name: &str) -> Result<Layout> {
    match input.batches {
        1 => Ok(input.batched(batches, 0)),
        count if count == batches => Ok(input),
        count => Err(invalid(format_args!("{name} has {count} batches, and C has {batches}"))),
    }
}

#[inline]
fn check_functions(sum: Format, activation: Activation, scale: Option<Requantize>) -> Result<()> {
    match (sum, activation, scale) {
        (Format::I32, Activation::Gelu | Activation::Silu, _) => {
            Err(invalid(format_args!("{activation:?} needs floats")))
        }
        (Format::F32, _, Some(_)) => Err(invalid(format_args!("requantising needs integers"))),
        (_, _, Some(Requantize { shift, .. })) if shift > Requantize::MAX_SHIFT => {
            Err(invalid(format_args!("a shift of {shift} is over {}", Requantize::MAX_SHIFT)))
        }
        _ => Ok(()),
    }
}

#[cold]
pub(super) fn invalid(reason: std::fmt::Arguments) -> Error {
    Error::InvalidOption(format!("matrix product: {reason}"))
}

#[cold]
fn too_large(reason: std::fmt::Arguments) -> Error {
    Error::OverLimit(format!("matrix product: {reason}"))
}
