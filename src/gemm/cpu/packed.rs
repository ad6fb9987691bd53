//! A whole B, packed ahead of its products.

use std::marker::PhantomData;

use super::buffer::Buffer;
use super::encode::Encode;
use super::kernel::{Kernel, Panels};
use super::pack::Lines;
use super::{Blocking, Instructions};
use crate::Result;
use crate::gemm::problem::{invalid, too_large};
use crate::gemm::{Layout, Matrix, Operand};

/// A K × N matrix in the order in which kernels read it.
#[derive(Clone, Debug)]
pub(crate) struct Packed<T> {
    layout: Layout,
    general: Arranged,
    /// A second, smaller copy. A product of few rows spends its time on reading B.
    symmetric: Option<Arranged>,
    element: PhantomData<T>,
}

impl<T: Encode> Packed<T> {
    pub(super) fn new(set: Instructions, b: Matrix<T>) -> Result<Packed<T>> {
        b.operand().check("B")?;
        let Layout { rows, cols, stride, batches, .. } = b.layout;
        if batches != 1 {
            return Err(invalid(format_args!("a packed B is one matrix, not {batches}")));
        }
        let symmetric = Kernel::symmetric(set, T::FORMAT).filter(|_| {
            let (lines, len) = b.layout.stored();
            len > 0 && !(0..lines).any(|line| T::has_lowest(&b.data[line * stride..][..len]))
        });
        Ok(Packed {
            layout: Layout::new(rows, cols),
            general: Arranged::new(Kernel::general(set, T::FORMAT), b)?,
            symmetric: symmetric.map(|kernel| Arranged::new(kernel, b)).transpose()?,
            element: PhantomData,
        })
    }

    pub(super) fn operand(&self) -> Operand {
        Operand { layout: self.layout, len: self.layout.rows * self.layout.cols }
    }

    /// The copy that suits an A of this many rows.
    pub(super) fn arranged_for(&self, rows: usize, blocking: &Blocking) -> &Arranged {
        self.symmetric.as_ref().filter(|_| rows <= blocking.few_rows).unwrap_or(&self.general)
    }
}

/// The panels of a whole B, for one kernel.
#[derive(Clone, Debug)]
pub(super) struct Arranged {
    pub kernel: Kernel,
    steps: usize,
    words: Buffer,
}

impl Arranged {
    fn new<T: Encode>(kernel: Kernel, b: Matrix<T>) -> Result<Arranged> {
        let Layout { rows, cols, .. } = b.layout;
        let steps = kernel.right_encoding().steps(rows);
        let len = cols.next_multiple_of(kernel.tile_cols()).saturating_mul(steps);
        let mut words = Buffer::try_with_room(len)
            .map_err(|_| too_large(format_args!("no memory to pack {rows}x{cols}")))?;
        if len > 0 {
            Lines::new(b.data, b.layout.t()).right(&kernel, &mut words);
        }
        Ok(Arranged { kernel, steps, words })
    }

    /// The panels from a row that starts a step, and from a column that starts a panel.
    #[inline]
    pub fn panels(&self, row: usize, col: usize) -> Panels<'_> {
        let (step, width) = (self.kernel.right_encoding().steps(row), self.kernel.tile_cols());
        let words = &self.words.words()[col * self.steps + step * width..];
        Panels { words, panel_step: self.steps * width }
    }
}
