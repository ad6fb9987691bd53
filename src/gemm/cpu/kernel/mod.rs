//! The vector code, behind a safe face: a [`Kernel`] exists only if this CPU can run it, and checks
//! each block against its buffers.

mod baseline;
mod block;
mod code;
mod portable;
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;
#[cfg(target_arch = "x86_64")]
mod x86_packing;

use super::encoding::Encoding;
use super::instructions::Instructions;
use crate::gemm::element::Format;
pub(super) use block::{BlockProduct, Left, Panels};
use code::{Code, Family};
pub(super) use code::{MAX_TILE_COLS, TRANSPOSED_LINES};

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
    pub fn multiply(&self, block: BlockProduct) {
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
