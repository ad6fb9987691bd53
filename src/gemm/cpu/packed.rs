//! A whole B, packed ahead of its products.

use std::marker::PhantomData;

use bytemuck::{must_cast, must_cast_slice};
use trex_base::Result;

use super::blocking::Blocking;
use super::buffer::Buffer;
use super::encode::Encode;
use super::encoding::Encoding;
use super::instructions::Instructions;
use super::kernel::{Kernel, Panels};
use super::pack::Lines;
use crate::gemm::layout::Layout;
use crate::gemm::matrix::Matrix;
use crate::gemm::problem::{Operand, invalid};

/// An int8 B is bounded if, down each column, elements 2i and 2i + 1 add up to no more than this
/// either way. Their products with two unsigned bytes then add up within 16 bits.
///
/// The LSTM's quantiser keeps to it, which makes it part of the format.
pub const MAX_PAIR_SUM: i16 = 128;

/// A K × N matrix in the order in which kernels read it.
#[derive(Clone, Debug)]
pub struct Packed<T> {
    layout: Layout,
    general: Arranged,
    /// A second, smaller copy. A product of few rows spends its time on reading B.
    bounded: Option<Arranged>,
    element: PhantomData<T>,
}

impl<T: Encode> Packed<T> {
    pub(super) fn new(set: Instructions, b: Matrix<T>) -> Result<Packed<T>> {
        b.operand().check("B")?;
        let Layout { rows, cols, batches, .. } = b.layout;
        if batches != 1 {
            return Err(invalid(format_args!("a packed B is one matrix, not {batches}")));
        }
        let bounded = Kernel::bounded(set, T::FORMAT).map(|kernel| Arranged::new(kernel, b));
        Ok(Packed {
            layout: Layout::new(rows, cols),
            general: Arranged::new(Kernel::general(set, T::FORMAT), b)?,
            bounded: bounded.transpose()?.filter(Arranged::is_bounded),
            element: PhantomData,
        })
    }

    pub(super) fn operand(&self) -> Operand {
        Operand { layout: self.layout, len: self.layout.rows * self.layout.cols }
    }

    /// The copy that suits an A of this many rows.
    pub(super) fn arranged_for(&self, rows: usize, blocking: &Blocking) -> &Arranged {
        self.bounded.as_ref().filter(|_| rows <= blocking.few_rows).unwrap_or(&self.general)
    }
}

/// The panels of a whole B, for one kernel.
#[derive(Clone, Debug)]
pub(super) struct Arranged {
    pub kernel: Kernel,
    steps: usize,
    words: Buffer,
    /// See [`Panels::starts`]. They are for the whole of K.
    starts: Vec<u32>,
}

impl Arranged {
    fn new<T: Encode>(kernel: Kernel, b: Matrix<T>) -> Result<Arranged> {
        let Layout { rows, cols, .. } = b.layout;
        let steps = kernel.right_encoding().steps(rows);
        let len = cols.next_multiple_of(kernel.tile_cols()).saturating_mul(steps);
        let mut words = Buffer::try_with_room(len)?;
        if len > 0 {
            Lines::new(b.data, b.layout.t()).right(&kernel, &mut words);
        }
        let starts = match kernel.left_encoding() {
            Encoding::RaisedQuads if len > 0 => undo_raising(words.first(len), steps, &kernel),
            _ => Vec::new(),
        };
        Ok(Arranged { kernel, steps, words, starts })
    }

    /// For quads: whether they keep to [`MAX_PAIR_SUM`].
    fn is_bounded(&self) -> bool {
        let (pairs, _) = must_cast_slice::<_, i8>(self.words.words()).as_chunks::<2>();
        pairs
            .iter()
            .all(|&[first, second]| (i16::from(first) + i16::from(second)).abs() <= MAX_PAIR_SUM)
    }

    /// The panels from a row that starts a step, and from a column that starts a panel.
    #[inline]
    pub fn panels(&self, row: usize, col: usize) -> Panels<'_> {
        let (step, width) = (self.kernel.right_encoding().steps(row), self.kernel.tile_cols());
        let words = &self.words.words()[col * self.steps + step * width..];
        let starts = self.starts.get(col..).filter(|_| row == 0).unwrap_or_default();
        Panels { words, panel_step: self.steps * width, starts }
    }
}

/// What each column of these panels of quads starts from, to cancel the 128 that is added to all of A.
fn undo_raising(quads: &[u32], steps: usize, kernel: &Kernel) -> Vec<u32> {
    let width = kernel.tile_cols();
    let mut starts = vec![0u32; quads.len() / steps];
    for (starts, panel) in starts.chunks_mut(width).zip(quads.chunks(steps * width)) {
        for step in panel.chunks(width) {
            for (start, &quad) in starts.iter_mut().zip(step) {
                let sum: i32 = must_cast::<_, [i8; 4]>(quad).map(i32::from).iter().sum();
                *start = start.wrapping_add_signed(-128 * sum);
            }
        }
    }
    starts
}
