//! A whole B, packed ahead of its products.

use std::marker::PhantomData;

use super::Instructions;
use super::buffer::Buffer;
use super::encode::Encode;
use super::kernel::{Kernel, Panels};
use super::pack::Lines;
use crate::Result;
use crate::gemm::problem::{invalid, too_large};
use crate::gemm::{Layout, Matrix, Operand};

/// A K × N matrix in the order in which one kernel reads it.
#[derive(Clone, Debug)]
pub(crate) struct Packed<T> {
    kernel: Kernel,
    rows: usize,
    cols: usize,
    words: Buffer,
    element: PhantomData<T>,
}

impl<T: Encode> Packed<T> {
    pub(super) fn new(instructions: Instructions, b: Matrix<T>) -> Result<Packed<T>> {
        b.operand().check("B")?;
        let Layout { rows, cols, stride, batches, .. } = b.layout;
        if batches != 1 {
            return Err(invalid(format_args!("a packed B is one matrix, not {batches}")));
        }
        let kernel = Kernel::choose(instructions, T::FORMAT, || {
            let (lines, len) = b.layout.stored();
            len == 0 || !(0..lines).any(|line| T::has_lowest(&b.data[line * stride..][..len]))
        });
        let steps = kernel.right_encoding().steps(rows);
        let len = cols.next_multiple_of(kernel.tile_cols()).saturating_mul(steps);
        let mut words = Buffer::try_with_room(len)
            .map_err(|_| too_large(format_args!("no memory to pack {rows}x{cols}")))?;
        if len > 0 {
            Lines::new(b.data, b.layout.t()).right(&kernel, &mut words);
        }
        Ok(Packed { kernel, rows, cols, words, element: PhantomData })
    }

    pub(super) fn kernel(&self) -> Kernel {
        self.kernel
    }

    pub(super) fn operand(&self) -> Operand {
        Operand { layout: Layout::new(self.rows, self.cols), len: self.rows * self.cols }
    }

    /// The panels from a column that starts one, and from a row that starts a step.
    #[inline]
    pub(super) fn panels(&self, row: usize, col: usize) -> Panels<'_> {
        let (encoding, width) = (self.kernel.right_encoding(), self.kernel.tile_cols());
        let steps = encoding.steps(self.rows);
        let words = &self.words.words()[col * steps + encoding.steps(row) * width..];
        Panels { words, panel_step: steps * width }
    }
}
