//! Shares a product among threads, and takes its sums through the epilogue.
//!
//! The order of an element's additions follows from the shape and the blocking alone. Threads only
//! decide who does them.

use std::cell::Cell;
use std::ops::Range;

use bytemuck::cast_slice_mut;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::encode::Encode;
use super::finish::{Finish, combine};
use super::sums::{Product, Region, even_share, pieces};
use crate::gemm::element::Sum;
use crate::gemm::epilogue::Epilogue;
use crate::gemm::problem::Problem;

/// K is split only for a C up to this size. A larger one has rows enough for the threads.
const MAX_SPLIT_ELEMENTS: usize = 128 * 128;
const MAX_SPLIT_PARTS: usize = 32;
/// How many rows of sums wait for an epilogue at a time: few enough to be found in L2.
const STAGED_ROWS: usize = 192;
/// Each band of rows packs B for itself, which fewer rows than this would not repay.
const MIN_BAND_ROWS: usize = 32;

thread_local! {
    /// Taken, not borrowed, since a thread that waits for its parts may start on another product.
    static STAGED: Cell<Buffer> = const { Cell::new(Buffer::EMPTY) };
}

/// A checked product, ready to run.
pub(super) struct Job<'a, T: Encode> {
    pub problem: &'a Problem,
    pub product: Product<'a, T>,
    pub epilogue: Epilogue<'a, T::Sum>,
    pub threaded: bool,
}

impl<T: Encode> Job<'_, T> {
    pub fn run<O: Finish<Sum = T::Sum>>(&self, c: &mut [O]) {
        let Problem { batches, c: layout, .. } = *self.problem;
        if layout.is_empty() {
            return;
        }
        let tasks = self.tasks(batches);
        if tasks > 1 && batches > 1 && layout.batches_follow() {
            let (group, each) =
                (batches.div_ceil(4 * tasks), self.tasks(1).min(tasks.div_ceil(batches)));
            let groups = c.chunks_mut(group.saturating_mul(layout.batch_stride));
            in_parallel((0..batches).step_by(group).zip(groups), |(first, c)| {
                for (batch, c) in (first..batches).zip(c.chunks_mut(layout.batch_stride)) {
                    self.matrix(batch, c, each);
                }
            });
        } else {
            for batch in 0..batches {
                self.matrix(batch, &mut c[layout.index(batch, 0, 0)..], self.tasks(1));
            }
        }
    }

    /// How many threads this many matrices can keep busy.
    fn tasks(&self, matrices: usize) -> usize {
        if !self.threaded {
            return 1;
        }
        let work = (matrices * self.problem.m * self.problem.n).saturating_mul(self.steps());
        (work / self.product.blocking.task_work).clamp(1, rayon::current_num_threads())
    }

    fn steps(&self) -> usize {
        self.product.kernel.left_encoding().steps(self.problem.k)
    }

    /// How many parts K is split into.
    fn parts(&self) -> usize {
        let (steps, least) = (self.steps(), self.product.blocking.split_steps);
        if steps / 2 < least || self.problem.m * self.problem.n > MAX_SPLIT_ELEMENTS {
            return 1;
        }
        (steps / least).min(MAX_SPLIT_PARTS)
    }

    /// Computes one matrix of the batch, which is at the start of `c`.
    fn matrix<O: Finish<Sum = T::Sum>>(&self, batch: usize, c: &mut [O], tasks: usize) {
        let Problem { m, k, n, c: layout, .. } = *self.problem;
        let whole = Region { batch, rows: 0..m, cols: 0..n, depth: 0..k };
        let parts = self.parts();
        if parts > 1 {
            self.split_depth(&whole, parts, c, tasks > 1);
        } else if tasks == 1 {
            self.region(&whole, c, layout.stride);
        } else if m >= tasks * MIN_BAND_ROWS || m >= n {
            self.split_rows(&whole, tasks, c);
        } else {
            self.split_cols(&whole, tasks, c);
        }
    }

    fn split_rows<O: Finish<Sum = T::Sum>>(&self, whole: &Region, tasks: usize, c: &mut [O]) {
        let (m, stride) = (self.problem.m, self.problem.c.stride);
        let height = m.div_ceil(tasks).next_multiple_of(self.product.kernel.tile_rows());
        let bands = c.chunks_mut(height.saturating_mul(stride)).take(m.div_ceil(height));
        in_parallel(bands.enumerate(), |(band, c)| {
            let rows = band * height..m.min((band + 1) * height);
            self.region(&Region { rows, ..whole.clone() }, c, stride);
        });
    }

    /// A strip of columns is not one slice, so each task works on a copy of a block at a time.
    fn split_cols<O: Finish<Sum = T::Sum>>(&self, whole: &Region, tasks: usize, c: &mut [O]) {
        let Problem { m, n, c: layout, .. } = *self.problem;
        let width = n.div_ceil(tasks).next_multiple_of(self.product.kernel.tile_cols());
        let mut strips: Vec<_> = pieces(0..n, width).map(|cols| (cols, Vec::new())).collect();
        for row in c.chunks_mut(layout.stride).take(m) {
            for ((_, rows), piece) in strips.iter_mut().zip(row[..n].chunks_mut(width)) {
                rows.push(piece);
            }
        }
        in_parallel(strips.into_iter(), |(strip, mut rows)| {
            let mut copy = Vec::new();
            for cols in pieces(strip.clone(), self.product.block_cols(strip.len())) {
                let within = cols.start - strip.start..cols.end - strip.start;
                copy.clear();
                rows.iter().for_each(|row| copy.extend_from_slice(&row[within.clone()]));
                self.region(&Region { cols, ..whole.clone() }, &mut copy, within.len());
                for (row, done) in rows.iter_mut().zip(copy.chunks(within.len())) {
                    row[within.clone()].copy_from_slice(done);
                }
            }
        });
    }

    /// Sums each part of K on its own, and then the parts from first to last.
    fn split_depth<O: Finish<Sum = T::Sum>>(
        &self,
        whole: &Region,
        parts: usize,
        c: &mut [O],
        parallel: bool,
    ) {
        let Problem { m, k, n, c: layout, .. } = *self.problem;
        let len = self.steps().div_ceil(parts) << self.product.kernel.left_encoding().depth_bits();
        let sum_part = |(part, out): (usize, &mut [u32])| {
            let depth = part * len..k.min((part + 1) * len);
            self.product.sum(&Region { depth, ..whole.clone() }, out, n, false);
        };
        let mut staged = STAGED.take();
        let words = staged.first(k.div_ceil(len) * m * n);
        let outs = words.chunks_mut(m * n).enumerate();
        if parallel {
            in_parallel(outs, sum_part);
        } else {
            outs.for_each(sum_part);
        }
        let (sums, rest) = cast_slice_mut::<_, T::Sum>(words).split_at_mut(m * n);
        rest.chunks(m * n).for_each(|part| combine(sums, part, Sum::plus));
        self.finish(sums, 0..n, c, layout.stride);
        STAGED.set(staged);
    }

    /// Computes a region on this thread. It starts at the start of `c`.
    fn region<O: Finish<Sum = T::Sum>>(&self, region: &Region, c: &mut [O], stride: usize) {
        if self.epilogue.is_plain()
            && !region.depth.is_empty()
            && let Some(out) = O::as_words(c)
        {
            return self.product.sum(region, out, stride, self.epilogue.beta != Sum::ZERO);
        }
        let mut staged = STAGED.take();
        let height = even_share(region.rows.len(), STAGED_ROWS);
        for cols in pieces(region.cols.clone(), self.product.block_cols(region.cols.len())) {
            for rows in pieces(region.rows.clone(), height) {
                let words = staged.first(rows.len() * cols.len());
                let at = (rows.start - region.rows.start) * stride + cols.start - region.cols.start;
                if region.depth.is_empty() {
                    words.fill(0);
                } else {
                    let block = Region { rows, cols: cols.clone(), ..region.clone() };
                    self.product.sum(&block, words, cols.len(), false);
                }
                self.finish(cast_slice_mut(words), cols.clone(), &mut c[at..], stride);
            }
        }
        STAGED.set(staged);
    }

    /// Takes rows of sums for `cols` through the epilogue, into the start of `c`.
    fn finish<O: Finish<Sum = T::Sum>>(
        &self,
        sums: &mut [T::Sum],
        cols: Range<usize>,
        c: &mut [O],
        stride: usize,
    ) {
        let epilogue = self.epilogue.with_bias(self.epilogue.bias.map(|bias| &bias[cols.clone()]));
        for (sums, out) in sums.chunks_mut(cols.len()).zip(c.chunks_mut(stride)) {
            O::finish(&epilogue, sums, &mut out[..cols.len()]);
        }
    }
}

/// Shares `items` among the threads of the current pool.
///
/// The tasks are boxed so that rayon is compiled once, and not for each split of each type.
fn in_parallel<I: Send>(items: impl Iterator<Item = I>, work: impl Fn(I) + Sync) {
    fn run(tasks: Vec<Box<dyn FnOnce() + Send + '_>>) {
        tasks.into_par_iter().for_each(|task| task());
    }
    let (work, mut tasks) = (&work, Vec::<Box<dyn FnOnce() + Send>>::new());
    for item in items {
        tasks.push(Box::new(move || work(item)));
    }
    run(tasks);
}
