//! What the kernels are told. Mirrors `kernels/vulkan/gemm_launch.glsl`, which explains the fields.
//!
//! A `Problem` has bounded every distance that leads to an element. Any other may be cut short
//! here, since the kernels multiply it only by zero.

use super::memory::DeviceSlice;
use crate::gemm::element::{Format, Sum};
use crate::gemm::epilogue::{Activation, Epilogue, Requantize};
use crate::gemm::layout::Layout;

/// `lines` is A's layout, or the transpose of B's.
pub fn input(start: usize, lines: Layout) -> [u32; 5] {
    let [line_stride, depth_stride] =
        if lines.transposed { [1, lines.stride] } else { [lines.stride, 1] };
    [start, lines.rows, line_stride, depth_stride, lines.batch_stride].map(|it| it as u32)
}

/// Whether each of `lines` is a run of whole words, with `per_word` elements in each.
pub fn is_aligned(start: usize, lines: Layout, per_word: usize) -> bool {
    let distances = [start, lines.cols, lines.stride, lines.batch_stride];
    !lines.transposed && distances.iter().all(|it| it.is_multiple_of(per_word))
}

pub fn output<S: Sum>(
    start: usize,
    format: Format,
    layout: Layout,
    epilogue: Epilogue<S, DeviceSlice<S>>,
) -> [u32; 11] {
    let Requantize { multiplier, shift } =
        epilogue.requantize.unwrap_or(Requantize { multiplier: 1, shift: 0 });
    let activation = match epilogue.activation {
        Activation::Identity => 0,
        Activation::Relu => 1,
        Activation::Gelu => 2,
        Activation::Silu => 3,
    };
    [
        start as u32,
        layout.stride as u32,
        layout.batch_stride as u32,
        epilogue.bias.is_some().into(),
        epilogue.bias.map_or(0, |bias| bias.start as u32),
        bytemuck::must_cast(epilogue.alpha),
        bytemuck::must_cast(epilogue.beta),
        activation,
        multiplier as u32,
        shift,
        (format == Format::I8).into(),
    ]
}
