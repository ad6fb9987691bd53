//! How each set of instructions describes its kernels.

use super::block::BlockProduct;
use super::tile;
use crate::gemm::cpu::encoding::Encoding;

/// No tile is wider.
pub const MAX_TILE_COLS: usize = 64;
/// How many lines are transposed at a time. Every tile's width is a multiple.
pub const TRANSPOSED_LINES: usize = 8;

type Transpose = unsafe fn([&[u32]; TRANSPOSED_LINES], &mut [u32], usize);
type InterleaveQuads = unsafe fn(&[u8], usize, &mut [u32]);

/// The shape and code of a kernel, which this CPU may lack.
#[derive(Debug)]
pub(super) struct Code {
    pub tile_rows: usize,
    pub tile_cols: usize,
    pub encoding: Encoding,
    pub multiply: unsafe fn(BlockProduct),
    pub transpose: Transpose,
    pub interleave_quads: Option<InterleaveQuads>,
}

impl Code {
    pub const fn of<V: tile::Vectors>(transpose: Transpose) -> Code {
        let tile_cols = V::VECTORS * V::LANES;
        assert!(tile_cols <= MAX_TILE_COLS && tile_cols % TRANSPOSED_LINES == 0);
        let multiply = tile::multiply::<V>;
        Code {
            tile_rows: V::ROWS,
            tile_cols,
            encoding: V::ENCODING,
            multiply,
            transpose,
            interleave_quads: None,
        }
    }
}

/// The kernels of one set of instructions.
pub(super) struct Family {
    pub floats: Code,
    pub integers: Code,
    /// For a [bounded](crate::gemm::MAX_PAIR_SUM) B, if `integers` reads twice as many bytes of it.
    pub bounded: Option<Code>,
}
