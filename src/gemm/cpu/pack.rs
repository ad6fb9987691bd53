//! Copies blocks of A and B into the order in which a kernel reads them.

use std::ops::Range;

use bytemuck::must_cast_slice;
use trex_base::{array_of, prefetch};

use super::buffer::Buffer;
use super::encode::Encode;
use super::encoding::Encoding;
use super::kernel::{Kernel, Left, Panels, TRANSPOSED_LINES};
use crate::gemm::layout::Layout;

/// How many stored rows ahead of their packing are asked for.
const PREFETCH_ROWS: usize = 12;

/// An input as lines along K: the rows of A, or the columns of B.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a, T> {
    data: &'a [T],
    layout: Layout,
}

impl<'a, T: Encode> Lines<'a, T> {
    /// The rows of a layout that has been checked against `data`.
    pub fn new(data: &'a [T], layout: Layout) -> Self {
        Lines { data, layout }
    }

    /// A part, not empty, of one matrix of the batch.
    #[inline]
    pub fn part(&self, batch: usize, lines: Range<usize>, depth: Range<usize>) -> Self {
        let data = &self.data[self.layout.index(batch, lines.start, depth.start)..];
        Lines { data, layout: Layout { rows: lines.len(), cols: depth.len(), ..self.layout } }
    }

    /// As a kernel's A, in place if that is possible, and otherwise in `words`.
    #[inline]
    pub fn left<'b>(
        &self,
        kernel: &Kernel,
        words: &'b mut Buffer,
        starts: &'b mut Buffer,
    ) -> Left<'b>
    where
        'a: 'b,
    {
        let Layout { rows, cols, stride, transposed, .. } = self.layout;
        let (encoding, height) = (kernel.left_encoding(), kernel.tile_rows());
        let steps = encoding.steps(cols);
        let padded = if transposed { rows.next_multiple_of(height) } else { rows };
        let raised = kernel.right_encoding() == Encoding::RaisedQuads;
        let starts = starts.first(if raised { padded } else { 0 });
        if transposed {
            let words = words.first(padded * steps);
            // A sliver is too narrow to pay for a loop of unknown length.
            match height {
                6 => self.interleave(encoding, 6, words),
                8 => self.interleave(encoding, 8, words),
                _ => self.interleave(encoding, height, words),
            }
            for (starts, sliver) in starts.chunks_mut(height).zip(words.chunks(height * steps)) {
                starts.fill(0);
                for step in sliver.chunks_exact(height) {
                    for (start, word) in starts.iter_mut().zip(step) {
                        *start = start.wrapping_add(undo_raising(std::slice::from_ref(word)));
                    }
                }
            }
            return Left { words, starts, row_step: 1, step: height, sliver_step: height * steps };
        }
        if let Some(words) = T::as_words(self.data) {
            let row_step = if rows == 1 { 0 } else { stride };
            return Left { words, starts, row_step, step: 1, sliver_step: height * row_step };
        }
        let words = words.first(rows * steps);
        for row in 0..rows {
            let words = &mut words[row * steps..][..steps];
            T::along(encoding, &self.data[row * stride..][..cols], words);
            if raised {
                starts[row] = undo_raising(words);
            }
        }
        Left { words, starts, row_step: steps, step: 1, sliver_step: height * steps }
    }

    /// As a kernel's B: panels a tile wide, each step after step. The last one's spare columns hold
    /// zeros.
    pub fn right<'b>(&self, kernel: &Kernel, words: &'b mut Buffer) -> Panels<'b> {
        let (encoding, width) = (kernel.right_encoding(), kernel.tile_cols());
        let steps = encoding.steps(self.layout.cols);
        let words = words.first(self.layout.rows.next_multiple_of(width) * steps);
        if !self.layout.transposed {
            self.transpose(kernel, words);
        } else if !self.interleave_quads(kernel, words) {
            match width {
                16 => self.interleave(encoding, 16, words),
                48 => self.interleave(encoding, 48, words),
                _ => self.interleave(encoding, width, words),
            }
        }
        Panels { words, panel_step: steps * width, starts: &[] }
    }

    /// Packs whole panels of whole steps, if the kernel has code for that, and says whether it did.
    fn interleave_quads(&self, kernel: &Kernel, words: &mut [u32]) -> bool {
        let Layout { rows: lines, cols: depth, stride, .. } = self.layout;
        let width = kernel.tile_cols();
        let whole = lines % width == 0 && depth % 4 == 0;
        let Some(interleave) = kernel.quad_interleaver().filter(|_| whole) else { return false };
        for (panel, words) in words.chunks_mut(width * depth / 4).enumerate() {
            interleave(must_cast_slice(&self.data[panel * width..]), stride, words);
        }
        true
    }

    /// Packs panels from lines that lie side by side.
    #[inline(always)]
    fn interleave(&self, encoding: Encoding, width: usize, words: &mut [u32]) {
        let Layout { rows: lines, cols: depth, stride, .. } = self.layout;
        let (steps, whole, rest) = (encoding.steps(depth), lines / width, lines % width);
        for step in 0..steps {
            let done = step << encoding.depth_bits();
            let (data, left) = (&self.data[done * stride..], depth - done);
            // The CPU does not foresee a stride that leaps from page to page.
            let ahead = data.as_ptr().wrapping_add(stride.wrapping_mul(PREFETCH_ROWS));
            for at in (0..lines).step_by(64 / size_of::<T>()) {
                prefetch(ahead.wrapping_add(at));
            }
            for panel in 0..whole {
                let words = &mut words[(panel * steps + step) * width..][..width];
                T::across(encoding, &data[panel * width..], stride, left, words);
            }
            if rest > 0 {
                let words = &mut words[(whole * steps + step) * width..][..width];
                words.fill(0);
                T::across(encoding, &data[whole * width..], stride, left, &mut words[..rest]);
            }
        }
    }

    /// Packs panels from lines that are stored rows.
    fn transpose(&self, kernel: &Kernel, words: &mut [u32]) {
        const STEPS: usize = 128;
        let Layout { rows: lines, cols: depth, stride, .. } = self.layout;
        let (encoding, width) = (kernel.right_encoding(), kernel.tile_cols());
        let (steps, bits) = (encoding.steps(depth), encoding.depth_bits());
        let mut staged = [[0; STEPS]; TRANSPOSED_LINES];
        for first in (0..lines.next_multiple_of(width)).step_by(TRANSPOSED_LINES) {
            let panel = &mut words[first / width * width * steps + first % width..];
            for step in (0..steps).step_by(STEPS) {
                let run = step << bits..depth.min((step + STEPS) << bits);
                let count = encoding.steps(run.len());
                for (line, staged) in (first..).zip(&mut staged) {
                    if line < lines {
                        let run = &self.data[line * stride..][run.clone()];
                        T::along(encoding, run, &mut staged[..count]);
                    } else {
                        staged.fill(0);
                    }
                }
                let staged = array_of(|line| &staged[line][..count]);
                kernel.transpose(staged, &mut panel[step * width..], width);
            }
        }
    }
}

/// What a sum over these quads of A starts from, to cancel the 128 that was added to all of B.
#[inline]
fn undo_raising(quads: &[u32]) -> u32 {
    const EVEN_BYTES: u32 = 0x00ff_00ff;
    // Raised bytes can be summed two to a word, which vectorises with no widening.
    let raised = quads.iter().fold(0u32, |sum, quad| {
        let quad = quad ^ 0x8080_8080;
        let pairs = (quad & EVEN_BYTES) + (quad >> 8 & EVEN_BYTES);
        sum.wrapping_add((pairs & 0xffff) + (pairs >> 16))
    });
    (quads.len() as u32 * 4 * 128).wrapping_sub(raised).wrapping_mul(128)
}
