//! The register tile, written once over the vectors of each kernel.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use trex_base::prefetch;

use super::block::BlockProduct;
use crate::gemm::cpu::buffer::LINE_WORDS;
use crate::gemm::cpu::encoding::Encoding;
use crate::gemm::cpu::finish::combine;

/// How many words of B are asked for ahead of their use.
const PREFETCH_WORDS: usize = 256;

/// The arithmetic of a kernel. Its methods are unsafe because they need its instructions.
pub(super) trait Vectors {
    /// `LANES` words: of B, of sums, or copies of a word of A.
    type Vector: Pod;
    const LANES: usize = size_of::<Self::Vector>() / 4;
    /// The height of a whole tile, at most 8.
    const ROWS: usize;
    /// Its width in vectors, at most 4.
    const VECTORS: usize;
    /// How B is encoded.
    const ENCODING: Encoding;

    unsafe fn splat(word: u32) -> Self::Vector;

    /// Adds to each sum the products of its words of A and B.
    unsafe fn step(sums: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;

    unsafe fn add(sums: Self::Vector, others: Self::Vector) -> Self::Vector;

    /// [`sum_tile`], compiled with the instructions.
    unsafe fn tile<const ROWS: usize, const VECTORS: usize>(tile: &Tile);
}

/// Where a tile's operands are.
pub(super) struct Tile {
    left: *const u32,
    row_starts: *const u32,
    column_starts: Option<*const u32>,
    row_step: usize,
    step: usize,
    right: *const u32,
    out: *mut u32,
    stride: usize,
    cols: usize,
    steps: usize,
    add: bool,
}

/// Computes a block, tile by tile.
///
/// # Safety
///
/// The CPU has the instructions of `V`.
pub(super) unsafe fn multiply<V: Vectors>(block: BlockProduct) {
    let BlockProduct { left, right, out, stride, rows, cols, steps, add } = block;
    let width = V::VECTORS * V::LANES;
    assert!(rows > 0 && cols > 0 && steps > 0);
    let (last_sliver, last_row) = ((rows - 1) / V::ROWS, (rows - 1) % V::ROWS);
    let last_start = last_sliver * left.sliver_step + last_row * left.row_step;
    assert!(V::ROWS * left.row_step <= left.sliver_step);
    assert!(last_start + (steps - 1) * left.step < left.words.len());
    assert!(V::ENCODING != Encoding::RaisedQuads || rows <= left.starts.len());
    assert!((cols - 1) / width * right.panel_step + steps * width <= right.words.len());
    assert!((rows - 1) * stride + cols <= out.len());
    assert!(right.starts.is_empty() || cols.next_multiple_of(width) <= right.starts.len());

    for panel in 0..cols.div_ceil(width) {
        for sliver in 0..=last_sliver {
            let (row, col) = (sliver * V::ROWS, panel * width);
            let tile = Tile {
                left: left.words.as_ptr().wrapping_add(sliver * left.sliver_step),
                row_starts: left.starts.as_ptr().wrapping_add(row),
                column_starts: (!right.starts.is_empty()).then(|| right.starts[col..].as_ptr()),
                row_step: left.row_step,
                step: left.step,
                right: right.words.as_ptr().wrapping_add(panel * right.panel_step),
                out: out.as_mut_ptr().wrapping_add(row * stride + col),
                stride,
                cols: width.min(cols - col),
                steps,
                add,
            };
            let code = code_for::<V>(V::ROWS.min(rows - row), tile.cols.div_ceil(V::LANES));
            // SAFETY: the caller vouches for the instructions. The assertions put the last row, panel
            // and step within the buffers, and the others lie before them.
            unsafe { code(&tile) };
        }
    }
}

/// The code for a tile that is at most a whole one.
#[inline(always)]
fn code_for<V: Vectors>(rows: usize, vectors: usize) -> unsafe fn(&Tile) {
    macro_rules! shapes {
        ($($rows:literal)*) => {$(
            shapes!($rows by 1 2 3 4);
        )*};
        ($rows:literal by $($vectors:literal)*) => {$(
            // The constant keeps shapes that a kernel never uses from being compiled.
            if const { $rows <= V::ROWS && $vectors <= V::VECTORS } {
                if (rows, vectors) == ($rows, $vectors) {
                    return V::tile::<$rows, $vectors>;
                }
            }
        )*};
    }
    shapes!(8 7 6 5 4 3 2 1);
    unreachable!("a tile has at most 8 rows of 4 vectors")
}

/// Sums `ROWS` × `VECTORS` vectors in registers, and writes the first `tile.cols` of each row.
///
/// # Safety
///
/// The CPU has the instructions of `V`, and the tile's pointers cover that shape.
#[inline(always)]
pub(super) unsafe fn sum_tile<V: Vectors, const ROWS: usize, const VECTORS: usize>(tile: &Tile) {
    // SAFETY: the caller vouches for both.
    unsafe {
        let mut sums = [[V::Vector::zeroed(); VECTORS]; ROWS];
        for (row, sums) in sums.iter_mut().enumerate() {
            if V::ENCODING == Encoding::RaisedQuads {
                *sums = [V::splat(*tile.row_starts.add(row)); VECTORS];
            } else if V::ENCODING == Encoding::Quads
                && let Some(starts) = tile.column_starts
            {
                *sums = starts.cast::<[V::Vector; VECTORS]>().read_unaligned();
            }
            for word in (0..VECTORS * V::LANES).step_by(LINE_WORDS) {
                prefetch(tile.out.wrapping_add(row * tile.stride + word));
            }
        }
        for step in 0..tile.steps {
            add_step::<V, ROWS, VECTORS>(&mut sums, tile, step);
        }
        if tile.cols < VECTORS * V::LANES {
            let spilled = sums;
            return write_ragged::<V>(spilled.as_flattened(), VECTORS, tile);
        }
        for (row, sums) in sums.iter().enumerate() {
            let out = tile.out.add(row * tile.stride).cast::<V::Vector>();
            for (vector, &sums) in sums.iter().enumerate() {
                let out = out.add(vector);
                out.write_unaligned(if tile.add {
                    V::add(out.read_unaligned(), sums)
                } else {
                    sums
                });
            }
        }
    }
}

/// # Safety
///
/// As for [`sum_tile`], and the step is one of the tile's.
#[inline(always)]
unsafe fn add_step<V: Vectors, const ROWS: usize, const VECTORS: usize>(
    sums: &mut [[V::Vector; VECTORS]; ROWS],
    tile: &Tile,
    step: usize,
) {
    let left = tile.left.wrapping_add(step.wrapping_mul(tile.step));
    let right = tile.right.wrapping_add(step.wrapping_mul(V::VECTORS * V::LANES));
    // A short tile is bound by its loads, and prefetches would only compete with them.
    if ROWS > 4 {
        for word in (0..VECTORS * V::LANES).step_by(LINE_WORDS) {
            prefetch(right.wrapping_add(PREFETCH_WORDS + word));
        }
    }
    // SAFETY: the caller vouches for the instructions and the pointers.
    unsafe {
        let b = right.cast::<[V::Vector; VECTORS]>().read_unaligned();
        for (row, sums) in sums.iter_mut().enumerate() {
            let a = V::splat(*left.wrapping_add(row.wrapping_mul(tile.row_step)));
            for vector in 0..VECTORS {
                sums[vector] = V::step(sums[vector], a, b[vector]);
            }
        }
    }
}

/// Writes rows that end within a vector.
///
/// # Safety
///
/// The tile's `out` covers as many rows as `sums` has.
#[inline(never)]
unsafe fn write_ragged<V: Vectors>(sums: &[V::Vector], vectors: usize, tile: &Tile) {
    for (row, sums) in sums.chunks(vectors).enumerate() {
        // SAFETY: the caller vouches for the row, which `multiply` has borrowed mutably.
        let out =
            unsafe { std::slice::from_raw_parts_mut(tile.out.add(row * tile.stride), tile.cols) };
        if !tile.add {
            out.copy_from_slice(&cast_slice(sums)[..tile.cols]);
        } else if V::ENCODING == Encoding::Float {
            combine(cast_slice_mut(out), cast_slice(sums), |old: f32, sum: f32| old + sum);
        } else {
            combine(out, cast_slice(sums), u32::wrapping_add);
        }
    }
}
