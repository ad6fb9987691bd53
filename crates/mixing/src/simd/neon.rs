//! The hot loop on NEON, where a bucket takes two registers.

use std::arch::aarch64::*;

use bytemuck::{Pod, must_cast};
use trex_base::Isa;

use super::copies::compile_rows;
use super::group::{Group, HotLoop};
use super::vector::Vector;
use crate::model::Model;
use crate::range_coder::RangeCoder;

/// The loop for a model, if `isa` is NEON.
pub(super) fn hot_loop<S: RangeCoder>(isa: Isa, model: &Model) -> Option<HotLoop<S>> {
    // SAFETY: this module is compiled only for targets on which every CPU has NEON.
    loop_of(model).filter(|_| isa == Isa::Neon).map(|code| unsafe { HotLoop::new(code) })
}

compile_rows! { Pair }

#[derive(Clone, Copy)]
struct Pair([uint16x8_t; 2]);

/// Runs intrinsics that touch no memory.
macro_rules! simd {
    ($body:expr) => {
        // SAFETY: this module is compiled only for targets on which every CPU has NEON.
        unsafe { $body }
    };
}

/// Works out both halves of a result. The operands take the types that the intrinsics ask for.
macro_rules! halves {
    ($($name:ident = $pair:expr),* => $body:expr) => {
        Pair([halves!(@ 0, $($name = $pair),* => $body), halves!(@ 1, $($name = $pair),* => $body)])
    };
    (@ $half:literal, $($name:ident = $pair:expr),* => $body:expr) => {{
        $(let $name = must_cast($pair.0[$half]);)*
        must_cast(simd!($body))
    }};
}

macro_rules! binary {
    ($($method:ident $intrinsic:ident,)*) => {$(
        #[inline(always)]
        fn $method(self, other: Self) -> Self {
            halves!(a = self, b = other => $intrinsic(a, b))
        }
    )*};
}

impl Pair {
    /// A bit for each byte, which must be all ones or all zeros. NEON has no instruction for it.
    #[inline(always)]
    fn bits(self) -> u32 {
        let [low, high] = self.and(Pair::load(&[[1u8, 2, 4, 8, 16, 32, 64, 128]; 4])).get();
        simd!({
            let twos = vpaddq_u8(low, high);
            let fours = vpaddq_u8(twos, twos);
            vgetq_lane_u32::<0>(must_cast(vpaddq_u8(fours, fours)))
        })
    }
}

impl Vector for Pair {
    binary! {
        and vandq_u16,
        or vorrq_u16,
        xor veorq_u16,
        add vaddq_u16,
        sub vsubq_u16,
        add_saturating vqaddq_s16,
        min_unsigned vminq_u16,
        scale vqrdmulhq_s16,
        add_bytes_saturating vqaddq_u8,
        sub_bytes_saturating vqsubq_u8,
        min_bytes vminq_u8,
        shuffle_halves vqtbl1q_u8,
    }

    #[inline(always)]
    fn load<T: Pod>(from: &T) -> Self {
        Pair(must_cast(*from))
    }

    #[inline(always)]
    fn get<T: Pod>(self) -> T {
        must_cast(self.0)
    }

    #[inline(always)]
    fn splat(word: i16) -> Self {
        Pair([simd!(vdupq_n_u16(word as u16)); 2])
    }

    #[inline(always)]
    fn first(word: u16) -> Self {
        let [low, high] = Self::splat(0).0;
        Pair([simd!(vsetq_lane_u16::<0>(word, low)), high])
    }

    #[inline(always)]
    fn splat_root(self) -> Self {
        Pair([simd!(vdupq_laneq_u16::<0>(self.0[1])); 2])
    }

    #[inline(always)]
    fn abs(self) -> Self {
        halves!(a = self => vabsq_s16(a))
    }

    #[inline(always)]
    fn shift_left<const BITS: i32>(self) -> Self {
        halves!(a = self => vshlq_n_u16::<BITS>(a))
    }

    #[inline(always)]
    fn shift_right<const BITS: i32>(self) -> Self {
        halves!(a = self => vshrq_n_u16::<BITS>(a))
    }

    #[inline(always)]
    fn not_negative(self) -> Self {
        halves!(a = self => vcgezq_s16(a))
    }

    #[inline(always)]
    fn multiply_high(self, other: Self) -> Self {
        halves!(a = self, b = other => {
            let (high, low) = (vmull_high_u16(a, b), vmull_u16(vget_low_u16(a), vget_low_u16(b)));
            vuzp2q_u16(must_cast(low), must_cast(high))
        })
    }

    #[inline(always)]
    fn look_up_words(self, table: &[u16; 16]) -> Self {
        let [low, high] = must_cast(*table);
        halves!(a = self => {
            let bytes = vmlaq_n_u16(vdupq_n_u16(0x0100), a, 0x0202);
            vqtbl2q_u8(uint8x16x2_t(low, high), must_cast(bytes))
        })
    }

    #[inline(always)]
    fn count_at_most(self, limit: u16) -> usize {
        let Pair([low, high]) = halves!(a = self => vcleq_u16(a, vdupq_n_u16(limit)));
        usize::from(simd!(vaddvq_u16(vaddq_u16(low, high))).wrapping_neg())
    }

    #[inline(always)]
    fn accumulate(self, sums: &mut [i32; 16]) {
        let mut quarters: [[int32x4_t; 2]; 2] = must_cast(*sums);
        for ([low, high], words) in quarters.iter_mut().zip(self.get::<[int16x8_t; 2]>()) {
            *low = simd!(vaddw_s16(*low, vget_low_s16(words)));
            *high = simd!(vaddw_high_s16(*high, words));
        }
        *sums = must_cast(quarters);
    }

    #[inline(always)]
    fn look_up_bytes(self, table: &[u8; 16]) -> Self {
        halves!(a = self => vqtbl1q_u8(must_cast(*table), a))
    }

    #[inline(always)]
    fn byte_difference(self, factor: i8) -> Self {
        let differences = self.shift_right::<8>().sub(self.and(Self::splat(255)));
        halves!(a = differences => vmulq_n_s16(a, i16::from(factor)))
    }

    #[inline(always)]
    fn equal_bytes(self, other: Self) -> u32 {
        halves!(a = self, b = other => vceqq_u8(a, b)).bits()
    }

    #[inline(always)]
    fn top_bits(self) -> u32 {
        halves!(a = self => vcltzq_s8(a)).bits()
    }
}
