//! The vector code, behind a safe face: a [`Kernel`] exists only if this CPU can run it, and checks
//! each block against its buffers.

mod baseline;
mod portable;
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
mod x86_packing;

use super::encode::Encoding;
use super::instructions::Instructions;
use crate::gemm::element::Format;

/// No tile is wider.
pub(super) const MAX_TILE_COLS: usize = 64;
/// How many lines are transposed at a time. Every tile's width is a multiple.
pub(super) const TRANSPOSED_LINES: usize = 8;

/// A block of A, as slivers of a tile's height.
#[derive(Clone, Copy)]
pub(super) struct Left<'a> {
    pub words: &'a [u32],
    /// What each row's sums start from, if B is [`Encoding::RaisedQuads`].
    pub starts: &'a [u32],
    pub row_step: usize,
    pub step: usize,
    pub sliver_step: usize,
}

/// A block of B, as panels of a tile's width.
#[derive(Clone, Copy)]
pub(super) struct Panels<'a> {
    pub words: &'a [u32],
    pub panel_step: usize,
    /// What each column's sums start from, if A is [`Encoding::RaisedQuads`]. Empty for zeros.
    pub starts: &'a [u32],
}

/// The work of one call to a kernel. It is not empty.
pub(super) struct Block<'a> {
    pub left: Left<'a>,
    pub right: Panels<'a>,
    pub out: &'a mut [u32],
    pub stride: usize,
    pub rows: usize,
    pub cols: usize,
    pub steps: usize,
    /// Whether the sums are added to `out`, rather than stored.
    pub add: bool,
}

type Transpose = unsafe fn([&[u32]; TRANSPOSED_LINES], &mut [u32], usize);
type InterleaveQuads = unsafe fn(&[u8], usize, &mut [u32]);

/// The shape and code of a kernel, which this CPU may lack.
#[derive(Debug)]
struct Code {
    tile_rows: usize,
    tile_cols: usize,
    encoding: Encoding,
    multiply: unsafe fn(Block),
    transpose: Transpose,
    interleave_quads: Option<InterleaveQuads>,
}

impl Code {
    const fn of<V: tile::Vectors>(transpose: Transpose) -> Code {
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
struct Family {
    floats: Code,
    integers: Code,
    /// For a [bounded](super::MAX_PAIR_SUM) B, if `integers` reads twice as many bytes of it.
    bounded: Option<Code>,
}

impl Family {
    fn usable(set: Instructions) -> &'static Family {
        match set {
            _ if !set.is_available() => &portable::FAMILY,
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => &x86::AVX2,
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => &x86::AVX512,
            #[cfg(target_arch = "x86_64")]
            Instructions::Vnni => &x86::VNNI,
            _ => &portable::FAMILY,
        }
    }
}

/// A kernel that this CPU can run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel(&'static Code);

impl Kernel {
    /// The kernel for any inputs of a type.
    pub fn general(set: Instructions, format: Format) -> Kernel {
        let family = Family::usable(set);
        Kernel(if format == Format::I8 { &family.integers } else { &family.floats })
    }

    /// A kernel that is faster for a few rows, but needs a [bounded](super::MAX_PAIR_SUM) B.
    pub fn bounded(set: Instructions, format: Format) -> Option<Kernel> {
        Family::usable(set).bounded.as_ref().filter(|_| format == Format::I8).map(Kernel)
    }

    #[inline]
    pub fn tile_rows(&self) -> usize {
        self.0.tile_rows
    }

    #[inline]
    pub fn tile_cols(&self) -> usize {
        self.0.tile_cols
    }

    #[inline]
    pub fn left_encoding(&self) -> Encoding {
        // Bytes are multiplied unsigned by signed.
        match self.0.encoding {
            Encoding::RaisedQuads => Encoding::Quads,
            Encoding::Quads => Encoding::RaisedQuads,
            same => same,
        }
    }

    #[inline]
    pub fn right_encoding(&self) -> Encoding {
        self.0.encoding
    }

    #[inline]
    pub fn multiply(&self, block: Block) {
        // SAFETY: `Family::usable` saw that this CPU has the instructions.
        unsafe { (self.0.multiply)(block) }
    }

    /// The kernel's own code, if it has any, to fill a panel from rows of bytes that are a stride apart.
    pub fn quad_interleaver(&self) -> Option<impl Fn(&[u8], usize, &mut [u32])> {
        let code = self.0.interleave_quads?;
        // SAFETY: `Family::usable` saw that this CPU has the instructions.
        Some(move |rows: &[u8], stride, panel: &mut [u32]| unsafe { code(rows, stride, panel) })
    }

    /// Writes word `i` of each of `lines`, which are equally long, side by side at `i * stride`.
    pub fn transpose(&self, lines: [&[u32]; TRANSPOSED_LINES], out: &mut [u32], stride: usize) {
        // SAFETY: `Family::usable` saw that this CPU has the instructions.
        unsafe { (self.0.transpose)(lines, out, stride) }
    }
}

#[inline(always)]
pub(super) fn prefetch<T>(_place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program sees, and cannot fault.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_place.cast());
    }
}
