//! Compiling plain loops for the CPU's vector instructions.
#![cfg_attr(target_arch = "x86_64", allow(unsafe_code))]

use crate::isa::Isa;

/// Runs `work`, which must be marked `#[inline(always)]`, in a copy compiled for `isa`.
///
/// The results are the same on each, floats included, since Rust neither fuses nor reorders them.
#[inline(always)]
pub fn vectorised<T>(isa: Isa, work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        match isa {
            // SAFETY: the guard has checked that the CPU has the instructions.
            Isa::Avx2 if isa.is_available() => return unsafe { avx2(work) },
            // SAFETY: as above.
            Isa::Avx512 if isa.is_available() => return unsafe { avx512(work) },
            _ => {}
        }
    }
    let _ = isa;
    work()
}

/// `std::array::from_fn` for hot loops. That one is not always inlined, and then is not vectorised.
#[inline(always)]
pub fn array_of<T: Copy + Default, const N: usize>(entry: impl Fn(usize) -> T) -> [T; N] {
    let mut array = [T::default(); N];
    for (index, place) in array.iter_mut().enumerate() {
        *place = entry(index);
    }
    array
}
