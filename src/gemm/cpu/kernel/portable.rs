//! Kernels for any CPU, shaped for 128-bit vectors.

use trex_base::array_of;

use super::baseline::add_products;
use super::code::{Code, Family, TRANSPOSED_LINES};
use super::tile::{Tile, Vectors, sum_tile};
use crate::gemm::cpu::encoding::Encoding;

pub(super) static FAMILY: Family = Family {
    floats: Code::of::<Floats>(transpose),
    integers: Code::of::<Pairs>(transpose),
    bounded: None,
};

/// Arm has twice the registers of SSE2, and always has a fused multiply-add.
const IS_ARM: bool = cfg!(target_arch = "aarch64");

struct Floats;

impl Vectors for Floats {
    type Vector = [f32; 4];
    const ROWS: usize = 4;
    const VECTORS: usize = if IS_ARM { 4 } else { 2 };
    const ENCODING: Encoding = Encoding::Float;

    #[inline(always)]
    unsafe fn splat(word: u32) -> [f32; 4] {
        [f32::from_bits(word); 4]
    }

    #[inline(always)]
    unsafe fn step(sums: [f32; 4], a: [f32; 4], b: [f32; 4]) -> [f32; 4] {
        array_of(|i| if IS_ARM { a[i].mul_add(b[i], sums[i]) } else { sums[i] + a[i] * b[i] })
    }

    #[inline(always)]
    unsafe fn add(sums: [f32; 4], others: [f32; 4]) -> [f32; 4] {
        array_of(|i| sums[i] + others[i])
    }

    unsafe fn tile<const ROWS: usize, const VECTORS: usize>(tile: &Tile) {
        // SAFETY: the caller vouches for the tile.
        unsafe { sum_tile::<Self, ROWS, VECTORS>(tile) }
    }
}

struct Pairs;

impl Vectors for Pairs {
    type Vector = [u32; 4];
    const ROWS: usize = 4;
    const VECTORS: usize = if IS_ARM { 4 } else { 2 };
    const ENCODING: Encoding = Encoding::Pairs;

    #[inline(always)]
    unsafe fn splat(word: u32) -> [u32; 4] {
        [word; 4]
    }

    #[inline(always)]
    unsafe fn step(sums: [u32; 4], a: [u32; 4], b: [u32; 4]) -> [u32; 4] {
        add_products(sums, a, b)
    }

    #[inline(always)]
    unsafe fn add(sums: [u32; 4], others: [u32; 4]) -> [u32; 4] {
        array_of(|i| sums[i].wrapping_add(others[i]))
    }

    unsafe fn tile<const ROWS: usize, const VECTORS: usize>(tile: &Tile) {
        // SAFETY: the caller vouches for the tile.
        unsafe { sum_tile::<Self, ROWS, VECTORS>(tile) }
    }
}

pub(super) fn transpose(lines: [&[u32]; TRANSPOSED_LINES], out: &mut [u32], stride: usize) {
    for at in 0..lines[0].len() {
        out[at * stride..][..TRANSPOSED_LINES].copy_from_slice(&lines.map(|line| line[at]));
    }
}
