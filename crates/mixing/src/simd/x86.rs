//! The hot loop on AVX2.
//!
//! A bucket is 256 bits and the loop waits on memory, so a copy for AVX-512 would be no faster.

use std::arch::x86_64::*;

use bytemuck::{Pod, must_cast};
use trex_base::Isa;

use super::copies::compile_rows;
use super::group::{Group, HotLoop};
use super::vector::Vector;
use crate::model::Model;
use crate::range_coder::RangeCoder;

/// The loop for a model on `isa`, if that is a vector set that this CPU has.
pub(super) fn hot_loop<S: RangeCoder>(isa: Isa, model: &Model) -> Option<HotLoop<S>> {
    let has_avx2 = matches!(isa, Isa::Avx2 | Isa::Avx512) && Isa::Avx2.is_available();
    // SAFETY: that is the check for all the instructions that are enabled below.
    loop_of(model).filter(|_| has_avx2).map(|code| unsafe { HotLoop::new(code) })
}

compile_rows! {
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
    Ymm
}

#[derive(Clone, Copy)]
struct Ymm(__m256i);

/// Runs intrinsics that touch no memory.
macro_rules! simd {
    ($body:expr) => {
        // SAFETY: a `Ymm` is only named in the loops above, which run on a CPU that has AVX2.
        unsafe { $body }
    };
}

macro_rules! binary {
    ($($method:ident $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            Ymm(simd!($intrinsic(self.0, other.0)))
        }
    )*};
}

impl Vector for Ymm {
    binary! {
        and _mm256_and_si256,
        or _mm256_or_si256,
        xor _mm256_xor_si256,
        add _mm256_add_epi16,
        sub _mm256_sub_epi16,
        add_saturating _mm256_adds_epi16,
        min_unsigned _mm256_min_epu16,
        scale _mm256_mulhrs_epi16,
        multiply_high _mm256_mulhi_epu16,
        add_bytes_saturating _mm256_adds_epu8,
        sub_bytes_saturating _mm256_subs_epu8,
        min_bytes _mm256_min_epu8,
        shuffle_halves _mm256_shuffle_epi8,
    }

    #[inline(always)]
    fn load<T: Pod>(from: &T) -> Self {
        Ymm(must_cast(*from))
    }

    #[inline(always)]
    fn get<T: Pod>(self) -> T {
        must_cast(self.0)
    }

    #[inline(always)]
    fn splat(word: i16) -> Self {
        Ymm(simd!(_mm256_set1_epi16(word)))
    }

    #[inline(always)]
    fn first(word: u16) -> Self {
        Ymm(simd!(_mm256_zextsi128_si256(_mm_cvtsi32_si128(i32::from(word)))))
    }

    #[inline(always)]
    fn splat_root(self) -> Self {
        Ymm(simd!(_mm256_broadcastw_epi16(_mm256_extracti128_si256::<1>(self.0))))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Ymm(simd!(_mm256_abs_epi16(self.0)))
    }

    #[inline(always)]
    fn shift_left<const BITS: i32>(self) -> Self {
        Ymm(simd!(_mm256_slli_epi16::<BITS>(self.0)))
    }

    #[inline(always)]
    fn shift_right<const BITS: i32>(self) -> Self {
        Ymm(simd!(_mm256_srli_epi16::<BITS>(self.0)))
    }

    #[inline(always)]
    fn not_negative(self) -> Self {
        Ymm(simd!(_mm256_cmpgt_epi16(self.0, _mm256_set1_epi16(-1))))
    }

    #[inline(always)]
    fn look_up_words(self, table: &[u16; 16]) -> Self {
        // AVX2 only looks up bytes. An index byte with its top bit set gives zero.
        let (mut low, mut high) = ([0; 16], [0; 16]);
        for (entry, word) in table.iter().enumerate() {
            [low[entry], high[entry]] = word.to_le_bytes();
        }
        let low = self.xor(Self::splat(i16::MIN)).look_up_bytes(&low);
        low.xor(self.look_up_bytes(&high).shift_left::<8>())
    }

    #[inline(always)]
    fn count_at_most(self, limit: u16) -> usize {
        let limit = Self::splat(limit as i16);
        let at_most = Ymm(simd!(_mm256_cmpeq_epi16(self.min_unsigned(limit).0, self.0)));
        at_most.top_bits().count_ones() as usize / 2
    }

    #[inline(always)]
    fn accumulate(self, sums: &mut [i32; 16]) {
        let words: [__m128i; 2] = must_cast(self.0);
        let old: [__m256i; 2] = must_cast(*sums);
        let low = simd!(_mm256_add_epi32(old[0], _mm256_cvtepi16_epi32(words[0])));
        let high = simd!(_mm256_add_epi32(old[1], _mm256_cvtepi16_epi32(words[1])));
        *sums = must_cast([low, high]);
    }

    #[inline(always)]
    fn look_up_bytes(self, table: &[u8; 16]) -> Self {
        Ymm(simd!(_mm256_broadcastsi128_si256(must_cast(*table)))).shuffle_halves(self)
    }

    #[inline(always)]
    fn byte_difference(self, factor: i8) -> Self {
        let factors = Self::splat(i16::from_le_bytes([-factor as u8, factor as u8]));
        Ymm(simd!(_mm256_maddubs_epi16(self.0, factors.0)))
    }

    #[inline(always)]
    fn equal_bytes(self, other: Self) -> u32 {
        Ymm(simd!(_mm256_cmpeq_epi8(self.0, other.0))).top_bits()
    }

    #[inline(always)]
    fn top_bits(self) -> u32 {
        simd!(_mm256_movemask_epi8(self.0)) as u32
    }
}
