//! Kernels for AVX2, AVX-512 and VNNI.
//!
//! `pmaddubsw` and `vpdpbusd` multiply unsigned bytes by signed ones, and the first saturates. There
//! are three exact ways round that:
//!
//! - Pairs widen both inputs to 16 bits.
//! - Bytes add 128 to A, and start each sum at -128 times the sum of B's column. Two products fit
//!   only if B is bounded. They read half as much of it as pairs do.
//! - VNNI adds 128 to B, and starts each sum at -128 times the sum of A's row.

use std::arch::x86_64::*;

use bytemuck::must_cast;

use super::code::{Code, Family};
use super::tile::{Tile, Vectors, sum_tile};
use super::x86_packing::{interleave_raised, transpose};
use crate::gemm::cpu::encoding::Encoding;

pub(super) static AVX2: Family = Family {
    floats: Code::of::<Floats256>(transpose),
    integers: Code::of::<Pairs256>(transpose),
    bounded: Some(Code::of::<Bytes256>(transpose)),
};

pub(super) static AVX512: Family = Family {
    floats: Code::of::<Floats512>(transpose),
    integers: Code::of::<Pairs512>(transpose),
    bounded: Some(Code::of::<Bytes512>(transpose)),
};

pub(super) static VNNI: Family = Family {
    floats: Code::of::<Floats512>(transpose),
    integers: Code { interleave_quads: Some(interleave_raised), ..Code::of::<Vnni512>(transpose) },
    bounded: None,
};

macro_rules! kernel {
    (
        $name:ident: $features:literal, $encoding:ident, $rows:literal x $vectors:literal $vector:ty,
        $splat:ident, $add:ident, |$sums:ident, $a:ident, $b:ident| $step:expr
    ) => {
        struct $name;

        impl Vectors for $name {
            type Vector = $vector;
            const ROWS: usize = $rows;
            const VECTORS: usize = $vectors;
            const ENCODING: Encoding = Encoding::$encoding;

            #[inline]
            #[target_feature(enable = $features)]
            unsafe fn splat(word: u32) -> $vector {
                $splat(must_cast(word))
            }

            #[inline]
            #[target_feature(enable = $features)]
            unsafe fn step($sums: $vector, $a: $vector, $b: $vector) -> $vector {
                $step
            }

            #[inline]
            #[target_feature(enable = $features)]
            unsafe fn add(sums: $vector, others: $vector) -> $vector {
                $add(sums, others)
            }

            #[target_feature(enable = $features)]
            unsafe fn tile<const ROWS: usize, const VECTORS: usize>(tile: &Tile) {
                // SAFETY: the caller vouches for the instructions and the tile.
                unsafe { sum_tile::<Self, ROWS, VECTORS>(tile) }
            }
        }
    };
}

kernel! {
    Floats256: "avx2,fma", Float, 6 x 2 __m256, _mm256_set1_ps, _mm256_add_ps,
    |sums, a, b| _mm256_fmadd_ps(a, b, sums)
}

kernel! {
    Pairs256: "avx2", Pairs, 6 x 2 __m256i, _mm256_set1_epi32, _mm256_add_epi32,
    |sums, a, b| _mm256_add_epi32(sums, _mm256_madd_epi16(a, b))
}

kernel! {
    Bytes256: "avx2", Quads, 2 x 4 __m256i, _mm256_set1_epi32, _mm256_add_epi32,
    |sums, a, b| {
        _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(a, b), _mm256_set1_epi16(1)))
    }
}

kernel! {
    Floats512: "avx512f", Float, 8 x 3 __m512, _mm512_set1_ps, _mm512_add_ps,
    |sums, a, b| _mm512_fmadd_ps(a, b, sums)
}

kernel! {
    Pairs512: "avx512bw", Pairs, 8 x 3 __m512i, _mm512_set1_epi32, _mm512_add_epi32,
    |sums, a, b| _mm512_add_epi32(sums, _mm512_madd_epi16(a, b))
}

kernel! {
    Bytes512: "avx512bw", Quads, 4 x 4 __m512i, _mm512_set1_epi32, _mm512_add_epi32,
    |sums, a, b| {
        _mm512_add_epi32(sums, _mm512_madd_epi16(_mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1)))
    }
}

kernel! {
    Vnni512: "avx512vnni", RaisedQuads, 6 x 4 __m512i, _mm512_set1_epi32, _mm512_add_epi32,
    |sums, a, b| _mm512_dpbusd_epi32(sums, b, a)
}
