//! The shuffles that pack B, on AVX2 and AVX-512.

use std::arch::x86_64::*;

use bytemuck::{must_cast, pod_read_unaligned};

use super::code::TRANSPOSED_LINES;
use super::portable;

#[target_feature(enable = "avx2")]
pub(super) fn transpose(lines: [&[u32]; TRANSPOSED_LINES], out: &mut [u32], stride: usize) {
    let whole = lines[0].len() / 4;
    let mut quads: [&[[u32; 4]]; TRANSPOSED_LINES] = Default::default();
    for (quads, line) in quads.iter_mut().zip(lines) {
        *quads = &line.as_chunks().0[..whole];
    }
    for at in 0..whole {
        // Each half of a vector is a 4 x 4 transpose of its own.
        let pair = |line: usize| must_cast([quads[line][at], quads[line + 4][at]]);
        let (a, b, c, d) = (pair(0), pair(1), pair(2), pair(3));
        let low = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
        let high = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
        let steps: [[u32; 8]; 4] = must_cast([
            _mm256_unpacklo_epi64(low.0, low.1),
            _mm256_unpackhi_epi64(low.0, low.1),
            _mm256_unpacklo_epi64(high.0, high.1),
            _mm256_unpackhi_epi64(high.0, high.1),
        ]);
        for (step, words) in steps.iter().enumerate() {
            out[(4 * at + step) * stride..].as_chunks_mut().0[0] = *words;
        }
    }
    if 4 * whole < lines[0].len() {
        let rest = lines.map(|line| &line[4 * whole..]);
        portable::transpose(rest, &mut out[4 * whole * stride..], stride);
    }
}

/// Fills a panel 64 wide with raised quads, from four rows for each step.
#[target_feature(enable = "avx512bw")]
pub(super) fn interleave_raised(rows: &[u8], stride: usize, panel: &mut [u32]) {
    // Unpacking stays within each 16 bytes, so the columns are first dealt among those.
    let dealt = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for (step, words) in panel.as_chunks_mut::<64>().0.iter_mut().enumerate() {
        let row = |at: usize| {
            let bytes = pod_read_unaligned(&rows[(4 * step + at) * stride..][..64]);
            _mm512_permutexvar_epi32(dealt, _mm512_xor_si512(bytes, _mm512_set1_epi8(i8::MIN)))
        };
        let (a, b, c, d) = (row(0), row(1), row(2), row(3));
        let low = (_mm512_unpacklo_epi8(a, b), _mm512_unpacklo_epi8(c, d));
        let high = (_mm512_unpackhi_epi8(a, b), _mm512_unpackhi_epi8(c, d));
        *words = must_cast([
            _mm512_unpacklo_epi16(low.0, low.1),
            _mm512_unpackhi_epi16(low.0, low.1),
            _mm512_unpacklo_epi16(high.0, high.1),
            _mm512_unpackhi_epi16(high.0, high.1),
        ]);
    }
}
