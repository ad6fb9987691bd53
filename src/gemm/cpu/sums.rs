//! The loops that feed a kernel cache-sized blocks, on one thread.

use std::cell::RefCell;
use std::ops::Range;

use super::buffer::Buffer;
use super::encode::Encode;
use super::kernel::{Block, Kernel, Panels};
use super::pack::Lines;
use super::{Blocking, Packed};

/// B, as it was given.
#[derive(Clone, Copy)]
pub(super) enum Right<'a, T> {
    Loose(Lines<'a, T>),
    Packed(&'a Packed<T>),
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
        let block_rows = self.blocking.rows.next_multiple_of(kernel.tile_rows());
        let block_depth = even_share(encoding.steps(region.depth.len()), self.blocking.steps)
            << encoding.depth_bits();
        // One sliver uses each word of B once, so there is nothing to keep in the cache.
        let block_cols = match self.right {
            Right::Packed(_) if region.rows.len() <= kernel.tile_rows() => region.cols.len(),
            _ => self.block_cols(region.cols.len()),
        };
        SCRATCH.with_borrow_mut(|[left_words, starts, right_words]| {
            for cols in pieces(region.cols.clone(), block_cols) {
                for depth in pieces(region.depth.clone(), block_depth) {
                    let steps = encoding.steps(depth.len());
                    let right = match self.right {
                        Right::Packed(packed) => packed.panels(depth.start, cols.start),
                        Right::Loose(lines) => {
                            let lines = lines.part(batch, cols.clone(), depth.clone());
                            let words = lines.right(kernel, right_words);
                            Panels { words, panel_step: steps * kernel.tile_cols() }
                        }
                    };
                    for rows in pieces(region.rows.clone(), block_rows) {
                        let lines = self.left.part(batch, rows.clone(), depth.clone());
                        let (down, along) =
                            (rows.start - region.rows.start, cols.start - region.cols.start);
                        kernel.multiply(Block {
                            left: lines.left(kernel, left_words, starts),
                            right,
                            out: &mut out[down * stride + along..],
                            stride,
                            rows: rows.len(),
                            cols: cols.len(),
                            steps,
                            add: add || depth.start > region.depth.start,
                        });
                    }
                }
            }
        });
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
