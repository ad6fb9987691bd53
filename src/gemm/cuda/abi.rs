//! What the kernels are told. Mirrors `kernels/gemm/launch.cuh`, which explains the fields.
//!
//! A `Problem` has bounded every distance that leads to an element. Any other may be cut short
//! here, since the kernels multiply it only by zero.

use super::memory::DeviceSlice;
use bytemuck::{Pod, Zeroable};

use crate::gemm::element::{Format, Sum};
use crate::gemm::epilogue::{Activation, Epilogue, Requantize};
use crate::gemm::layout::Layout;

pub const TILE: usize = 64;
pub const STAGE_BYTES: usize = 64;
pub const THREADS: u32 = 128;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Input {
    address: u64,
    lines: u32,
    stride: u32,
    batch_stride: u32,
    is_by_line: u32,
}

impl Input {
    /// `lines` is A's layout, or the transpose of B's.
    pub fn new(address: u64, lines: Layout) -> Input {
        Input {
            address,
            lines: lines.rows as u32,
            stride: lines.stride as u32,
            batch_stride: lines.batch_stride as u32,
            is_by_line: (!lines.transposed).into(),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Output {
    address: u64,
    bias: u64,
    stride: u32,
    batch_stride: u32,
    alpha: u32,
    beta: u32,
    activation: u32,
    multiplier: i32,
    shift: u32,
    is_narrow: u32,
}

impl Output {
    pub fn new<S: Sum>(
        address: u64,
        format: Format,
        layout: Layout,
        epilogue: Epilogue<S, DeviceSlice<S>>,
    ) -> Output {
        let Requantize { multiplier, shift } =
            epilogue.requantize.unwrap_or(Requantize { multiplier: 1, shift: 0 });
        Output {
            address,
            bias: epilogue.bias.map_or(0, DeviceSlice::address),
            stride: layout.stride as u32,
            batch_stride: layout.batch_stride as u32,
            alpha: bytemuck::must_cast(epilogue.alpha),
            beta: bytemuck::must_cast(epilogue.beta),
            activation: match epilogue.activation {
                Activation::Identity => 0,
                Activation::Relu => 1,
                Activation::Gelu => 2,
                Activation::Silu => 3,
            },
            multiplier,
            shift,
            is_narrow: (format == Format::I8).into(),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Product {
    pub a: Input,
    pub b: Input,
    pub c: Output,
    pub depth: u32,
    pub part_depth: u32,
    pub part_stride: u32,
    pub unused: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Reduction {
    pub partial_sums: u64,
    pub c: Output,
    pub rows: u32,
    pub columns: u32,
    pub count: u32,
    pub parts: u32,
}
