//! Turns elements into the words that kernels multiply.

use bytemuck::{must_cast, must_cast_slice, must_cast_slice_mut};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::encoding::Encoding;
use super::kernel::MAX_TILE_COLS;
use crate::gemm::element::Element;

/// An element that the CPU's kernels can multiply.
pub trait Encode: Element {
    /// Fills `words` from a run along K, with zeros after its end.
    fn along(encoding: Encoding, run: &[Self], words: &mut [u32]);

    /// Fills `words` with one step of neighbouring lines. Its first elements are at the start of
    /// `data`, its next are `stride` on, and from `depth` on they are zeros.
    #[inline(always)]
    fn across(encoding: Encoding, data: &[Self], _stride: usize, _depth: usize, words: &mut [u32]) {
        Self::along(encoding, &data[..words.len()], words);
    }

    /// `data` itself, if it needs no encoding.
    fn as_words(_data: &[Self]) -> Option<&[u32]> {
        None
    }
}

impl Encode for f32 {
    #[inline(always)]
    fn along(_: Encoding, run: &[f32], words: &mut [u32]) {
        words.copy_from_slice(must_cast_slice(run));
    }

    fn as_words(data: &[f32]) -> Option<&[u32]> {
        Some(must_cast_slice(data))
    }
}

impl Encode for bf16 {
    #[inline(always)]
    fn along(_: Encoding, run: &[bf16], words: &mut [u32]) {
        for (word, value) in words.iter_mut().zip(run) {
            *word = u32::from(value.to_bits()) << 16;
        }
    }
}

impl Encode for f16 {
    #[inline(always)]
    fn along(_: Encoding, run: &[f16], words: &mut [u32]) {
        run.convert_to_f32_slice(must_cast_slice_mut(words));
    }
}

impl Encode for i8 {
    #[inline]
    fn along(encoding: Encoding, run: &[i8], words: &mut [u32]) {
        if let Some(last) = words.last_mut() {
            *last = 0;
        }
        if encoding == Encoding::Pairs {
            for (wide, &value) in must_cast_slice_mut::<_, i16>(words).iter_mut().zip(run) {
                *wide = value.into();
            }
            return;
        }
        must_cast_slice_mut(words)[..run.len()].copy_from_slice(run);
        if encoding == Encoding::RaisedQuads {
            words.iter_mut().for_each(|word| *word ^= encoding.flipped_bits());
        }
    }

    #[inline(always)]
    fn across(encoding: Encoding, data: &[i8], stride: usize, depth: usize, words: &mut [u32]) {
        const ZEROS: [i8; MAX_TILE_COLS] = [0; MAX_TILE_COLS];
        let len = words.len();
        let line = |at: usize| if at < depth { &data[at * stride..][..len] } else { &ZEROS[..len] };
        let (first, second) = (line(0), line(1));
        if encoding == Encoding::Pairs {
            for at in 0..len {
                words[at] = must_cast([i16::from(first[at]), i16::from(second[at])]);
            }
        } else {
            let (third, fourth, flipped) = (line(2), line(3), encoding.flipped_bits());
            for at in 0..len {
                let word: u32 = must_cast([first[at], second[at], third[at], fourth[at]]);
                words[at] = word ^ flipped;
            }
        }
    }
}
