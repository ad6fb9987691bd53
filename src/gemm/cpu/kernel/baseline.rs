//! The one step that compilers fail to vectorise, in the instructions that every x86-64 or Arm CPU has.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use bytemuck::must_cast;

/// Adds to each sum the two products of its pairs, which hold int8 values.
#[inline(always)]
pub(super) fn add_products(sums: [u32; 4], a: [u32; 4], b: [u32; 4]) -> [u32; 4] {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has SSE2.
    unsafe {
        must_cast(_mm_add_epi32(must_cast(sums), _mm_madd_epi16(must_cast(a), must_cast(b))))
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm CPU has NEON.
    unsafe {
        must_cast(vpadalq_s16(must_cast(sums), vmulq_s16(must_cast(a), must_cast(b))))
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        let (a, b): ([i16; 8], [i16; 8]) = (must_cast(a), must_cast(b));
        let product = |at: usize| i32::from(a[at] * b[at]);
        trex_base::array_of(|at| {
            sums[at].wrapping_add_signed(product(2 * at) + product(2 * at + 1))
        })
    }
}
