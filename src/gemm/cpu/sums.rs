//! The loops that feed a kernel cache-sized blocks, on one thread.

use std::cell::RefCell;
use std::ops::Range;

use super::blocking::Blocking;
use super::buffer::Buffer;
use super::encode::Encode;
use super::kernel::{BlockProduct, Kernel, Left, Panels};
use super::pack::Lines;
use super::packed::Arranged;

/// B, as it was given.
#[derive(Clone, Copy)]
pub(super) enum Right<'a, T> {
    Loose(Lines<'a, T>),
    Packed(&'a Arranged),
}

/// Part of one matrix of C, and the part of K that is summed for it.
#[derive(Clone)]
pub(super) struct Region {
    pub batch: usize,
    pub rows: Range<usize>,
    /// Starts on a panel.
    pub cols: Range<usize>,
    /// Starts on a step.
    pub depth: Range<usize>,
}

/// The inputs, and how to multiply them.
pub(super) struct Product<'a, T> {
    pub kernel: Kernel,
    pub blocking: &'a Blocking,
    pub left: Lines<'a, T>,
    pub right: Right<'a, T>,
}

thread_local! {
    /// For A, for the starts of its rows, and for B.
    static SCRATCH: RefCell<[Buffer; 3]> = const { RefCell::new([Buffer::EMPTY; 3]) };
}

impl<T: Encode> Product<'_, T> {
    /// Stores a region's sums in `out`, or adds them. Its rows are `stride` apart there.
    pub fn sum(&self, region: &Region, out: &mut [u32], stride: usize, add: bool) {
        let (kernel, batch) = (&self.kernel, region.batch);
        let encoding = kernel.left_encoding();
        let block_depth = even_share(encoding.steps(region.depth.len()), self.blocking.steps)
            << encoding.depth_bits();
        let depths = || pieces(region.depth.clone(), block_depth);
        let mut multiply = |left: Left, right: Panels, [rows, cols, depth]: [&Range<usize>; 3]| {
            let (down, along) = (rows.start - region.rows.start, cols.start - region.cols.start);
            kernel.multiply(BlockProduct {
                left,
                right,
                out: &mut out[down * stride + along..],
                stride,
                rows: rows.len(),
                cols: cols.len(),
                steps: encoding.steps(depth.len()),
                add: add || depth.start > region.depth.start,
            });
        };
        SCRATCH.with_borrow_mut(|[left_words, starts, right_words]| {
            if region.rows.len() <= self.blocking.rows {
                // A is one block, so each panel of B is used only once, and is best used from L1.
                let width = match self.right {
                    Right::Packed(_) => region.cols.len(),
                    Right::Loose(_) => kernel.tile_cols(),
                };
                for depth in depths() {
                    let lines = self.left.part(batch, region.rows.clone(), depth.clone());
                    let left = lines.left(kernel, left_words, starts);
                    for cols in pieces(region.cols.clone(), width) {
                        let right = self.panels(batch, &cols, &depth, right_words);
                        multiply(left, right, [&region.rows, &cols, &depth]);
                    }
                }
                return;
            }
            let height = self.blocking.rows.next_multiple_of(kernel.tile_rows());
            for cols in pieces(region.cols.clone(), self.block_cols(region.cols.len())) {
                for depth in depths() {
                    let right = self.panels(batch, &cols, &depth, right_words);
                    for rows in pieces(region.rows.clone(), height) {
                        let lines = self.left.part(batch, rows.clone(), depth.clone());
                        multiply(
                            lines.left(kernel, left_words, starts),
                            right,
                            [&rows, &cols, &depth],
                        );
                    }
                }
            }
        });
    }

    /// A block of B, which is packed into `scratch` unless it is packed already.
    #[inline]
    fn panels<'b>(
        &'b self,
        batch: usize,
        cols: &Range<usize>,
        depth: &Range<usize>,
        scratch: &'b mut Buffer,
    ) -> Panels<'b> {
        match self.right {
            Right::Packed(packed) => packed.panels(depth.start, cols.start),
            Right::Loose(lines) => {
                lines.part(batch, cols.clone(), depth.clone()).right(&self.kernel, scratch)
            }
        }
    }

    /// The width, in whole panels, of the blocks that `cols` columns are cut into.
    pub fn block_cols(&self, cols: usize) -> usize {
        even_share(cols, self.blocking.cols).next_multiple_of(self.kernel.tile_cols())
    }
}

/// The size of the fewest near-equal pieces of `len` that are at most `most`. It spares a runt.
#[inline]
pub(super) fn even_share(len: usize, most: usize) -> usize {
    if len <= most { len } else { len.div_ceil(len.div_ceil(most)) }
}

/// `range` in pieces of `size`, of which the last may be short.
#[inline]
pub(super) fn pieces(mut range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let piece = range.start..range.end.min(range.start + size);
        range.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}
