//! `mma`: a warp's threads multiply matrices that are spread over their registers.
//!
//! Every shape is made of tiles of 8 rows, 8 columns and 16 bytes of depth. For one tile, lane
//! `4 * g + t` holds word `t` of row `g` of A, word `t` of column `g` of B, and the sums of row `g`
//! at columns `2 * t` and `2 * t + 1`. A's registers go down the rows first, then along the depth.
//!
//! Integer sums wrap. Float sums, whose rounding PTX leaves open, are cut towards zero after each 8
//! products.

use super::float::widen_half;
use super::registers::{ALL_LANES, LANES, Registers, Row};
use crate::ptx::{Factors, Instruction, Matrix};

const SIDE: usize = 8;
const WORDS: usize = LANES / SIDE;

/// Runs for all 32 lanes. Operands lie two registers to a `Reg`, as `Matrix` says.
#[inline(always)]
pub fn multiply(matrix: Matrix, instruction: &Instruction, registers: &mut Registers) {
    let Instruction { src, dst, .. } = instruction;
    let (row_tiles, depth_tiles) = (matrix.row_tiles.into(), matrix.depth_tiles.into());
    let a_rows = [src[0].lo, src[0].hi, src[1].lo, src[1].hi];
    let b_rows = [src[2].lo, src[2].hi];
    let mut results = [[[0; LANES]; 2]; 2];
    for (row_tile, sums) in results.iter_mut().enumerate().take(row_tiles) {
        let addends = src[3 + row_tile];
        *sums = [*registers.row(addends.lo), *registers.row(addends.hi)];
        for depth_tile in 0..depth_tiles {
            let a = registers.row(a_rows[depth_tile * row_tiles + row_tile]);
            add_tile(matrix.factors, a, registers.row(b_rows[depth_tile]), sums);
        }
    }
    // Only now, since a destination may also be a factor.
    for (destination, [even, odd]) in dst.iter().zip(&results) {
        registers.write(destination.lo, ALL_LANES, even);
        registers.write(destination.hi, ALL_LANES, odd);
    }
}

#[inline(always)]
fn add_tile(factors: Factors, a: &Row, b: &Row, sums: &mut [Row; 2]) {
    match factors {
        Factors::Bytes { signed } => add_bytes(&bytes(a, signed[0]), &bytes(b, signed[1]), sums),
        Factors::Half => add_floats(&floats(a, widen_half), &floats(b, widen_half), sums),
        Factors::Brain => add_floats(&floats(a, widen_brain), &floats(b, widen_brain), sums),
    }
}

/// A tile's rows or columns, one after another.
#[inline(always)]
fn bytes(tile: &Row, signed: bool) -> [i16; 4 * LANES] {
    let sign = i16::from(signed) << 7;
    let mut values = [0; 4 * LANES];
    for (value, &byte) in values.iter_mut().zip(bytemuck::bytes_of(tile)) {
        *value = (i16::from(byte) ^ sign) - sign;
    }
    values
}

#[inline(always)]
fn add_bytes(a: &[i16; 4 * LANES], b: &[i16; 4 * LANES], sums: &mut [Row; 2]) {
    const DEPTH: usize = 4 * WORDS;
    // If the compiler sees that these are bytes, it misses the instruction that sums their products.
    let (a, b) = std::hint::black_box((a, b));
    for row in 0..SIDE {
        for column in 0..SIDE {
            let mut product = 0;
            for depth in 0..DEPTH {
                product += i32::from(a[row * DEPTH + depth]) * i32::from(b[column * DEPTH + depth]);
            }
            let sum = &mut sums[column % 2][row * WORDS + column / 2];
            *sum = sum.wrapping_add_signed(product);
        }
    }
}

#[inline(always)]
fn widen_brain(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

/// The low halves of a tile's words, and the high ones.
#[inline(always)]
fn floats(tile: &Row, widen: impl Fn(u32) -> f32) -> [[f64; LANES]; 2] {
    let mut values = [[0.0; LANES]; 2];
    for (lane, &word) in tile.iter().enumerate() {
        (values[0][lane], values[1][lane]) = (widen(word).into(), widen(word >> 16).into());
    }
    values
}

#[inline(always)]
fn add_floats(a: &[[f64; LANES]; 2], b: &[[f64; LANES]; 2], sums: &mut [Row; 2]) {
    for (parity, sums) in sums.iter_mut().enumerate() {
        for (lane, sum) in sums.iter_mut().enumerate() {
            let (row, column) = (lane / WORDS, lane % WORDS * 2 + parity);
            let mut total = f64::from(f32::from_bits(*sum));
            for word in 0..WORDS {
                let (in_a, in_b) = (row * WORDS + word, column * WORDS + word);
                total += a[0][in_a] * b[0][in_b] + a[1][in_a] * b[1][in_b];
            }
            *sum = towards_zero(total);
        }
    }
}

/// PTX leaves the rounding of these sums open, so take the kind whose errors pile up.
#[inline(always)]
fn towards_zero(value: f64) -> u32 {
    let nearest = value as f32;
    nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs())
}
