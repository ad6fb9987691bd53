//! Checks a product, chooses its kernel, and makes it a dispatch.

use std::sync::Arc;

use half::f16;
use trex_base::Result;

use super::abi;
use super::kernels::{Inputs, Kernel, Kernels, Variant};
use super::memory::{DeviceMatrix, DeviceSlice, Source};
use super::q4k::Q4kBlock;
use super::tiles::Tiles;
use crate::device::vulkan::{Buffer, Device, Dispatch, Round};
use crate::gemm::element::{Element, Format, Output, Sum};
use crate::gemm::epilogue::Epilogue;
use crate::gemm::layout::Layout;
use crate::gemm::problem::{Operand, Problem, invalid};

/// Every device allows a grid this wide.
pub(super) const GRID_WIDTH: usize = 65_535;

/// The Vulkan back end.
///
/// Integer results are exact. Float results depend on the device and the tiles, but not on timing.
pub struct Vulkan {
    pub device: Device,
    kernels: Kernels,
}

/// `C = epilogue(A × B)`, checked and ready to run.
pub struct Product<'a> {
    kernel: Arc<Kernel>,
    buffers: [&'a Buffer; 4],
    arguments: Vec<u32>,
    workgroups: usize,
}

impl Vulkan {
    /// One ordinal may be opened many times. Each has its own queue and its own buffers.
    pub fn open(ordinal: usize) -> Result<Vulkan> {
        Ok(Vulkan { device: Device::open(ordinal)?, kernels: Kernels::default() })
    }

    /// Checks a product, and compiles its kernel if that is new. C has a buffer to itself.
    pub fn product<'a, T: Element, O: Output<Sum = T::Sum>>(
        &self,
        tiles: Tiles,
        [a, b]: [DeviceMatrix<'a, T>; 2],
        c: DeviceMatrix<'a, O>,
        epilogue: Epilogue<T::Sum, DeviceSlice<'a, T::Sum>>,
    ) -> Result<Product<'a>> {
        let inputs = match T::FORMAT {
            Format::I8 => Inputs::I8,
            Format::F16 => Inputs::F16,
            Format::Bf16 => Inputs::Bf16,
            Format::F32 | Format::I32 => Inputs::F32,
        };
        self.check(tiles, inputs, [a.source(), b.source()], c, epilogue)
    }

    /// As [`product`](Vulkan::product), where `weights` holds each column of B as Q4_K blocks.
    pub fn q4k_product<'a>(
        &self,
        tiles: Tiles,
        (a, weights): (DeviceMatrix<'a, f16>, &'a Buffer),
        c: DeviceMatrix<'a, f32>,
        epilogue: Epilogue<f32, DeviceSlice<'a, f32>>,
    ) -> Result<Product<'a>> {
        let (k, n) = (a.source().operand.layout.cols, c.source().operand.layout.cols);
        if !k.is_multiple_of(Q4kBlock::WEIGHTS) {
            return Err(invalid(format_args!("a K of {k} is not whole Q4_K blocks")));
        }
        let len = weights.len() / size_of::<Q4kBlock>() * Q4kBlock::WEIGHTS;
        let operand = Operand { layout: Layout::new(n, k).t(), len };
        let b = Source { buffer: weights, start: 0, operand };
        self.check(tiles, Inputs::Q4k, [a.source(), b], c, epilogue)
    }

    fn check<'a, S: Sum, O: Output<Sum = S>>(
        &self,
        tiles: Tiles,
        inputs: Inputs,
        [a, b]: [Source<'a>; 2],
        c: DeviceMatrix<'a, O>,
        epilogue: Epilogue<S, DeviceSlice<'a, S>>,
    ) -> Result<Product<'a>> {
        let c = c.source();
        let problem = Problem::new(a.operand, b.operand, c.operand, &epilogue, DeviceSlice::len)?;
        // Something must be bound, even if it is never read.
        let bias = epilogue.bias.map_or(a.buffer, |bias| bias.buffer);
        let buffers = [a.buffer, b.buffer, c.buffer, bias];
        if !buffers.iter().all(|buffer| self.device.owns(buffer)) {
            return Err(invalid(format_args!("an operand belongs to another device")));
        }
        if [a.buffer, b.buffer, bias].iter().any(|input| std::ptr::eq(*input, c.buffer)) {
            return Err(invalid(format_args!("C shares a buffer with an input")));
        }
        let lines = [(a.start, problem.a), (b.start, problem.b.t())];
        let are_aligned =
            |per_word| lines.iter().all(|&(at, it)| abi::is_aligned(at, it, per_word));
        let is_aligned = match inputs {
            Inputs::I8 => are_aligned(4),
            Inputs::F16 | Inputs::Q4k => are_aligned(2),
            Inputs::F32 | Inputs::Bf16 => false,
        };
        let is_plain = epilogue.is_plain() && epilogue.beta == S::ZERO && O::FORMAT != Format::I8;
        let kernel =
            self.kernels.get(&self.device, Variant { inputs, tiles, is_aligned, is_plain })?;

        let Problem { m, k, n, batches, .. } = problem;
        let workgroups = match kernel.patch.map(|size| size as usize) {
            _ if problem.c.is_empty() => 0,
            [down, along] => batches * m.div_ceil(down) * n.div_ceil(along),
        };
        let mut arguments = lines.map(|(start, lines)| abi::input(start, lines)).concat();
        arguments.extend(abi::output(c.start, O::FORMAT, problem.c, epilogue));
        arguments.extend([k as u32, batches as u32]);
        Ok(Product { kernel, buffers, arguments, workgroups })
    }

    /// Runs a product, and fills `c` from the start of its buffer.
    pub fn multiply<O: Output>(&self, product: &Product, c: &mut [O]) -> Result<()> {
        let download = Some((product.buffers[2], bytemuck::cast_slice_mut(c)));
        self.device.run(Round { uploads: &[], dispatches: &[product.dispatch()], download })
    }
}

impl Product<'_> {
    /// The product as a part of a round.
    pub fn dispatch(&self) -> Dispatch<'_> {
        let rows = self.workgroups.div_ceil(GRID_WIDTH);
        Dispatch {
            pipeline: &self.kernel.pipeline,
            buffers: self.buffers.to_vec(),
            arguments: self.arguments.clone(),
            groups: [self.workgroups.div_ceil(rows.max(1)) as u32, rows as u32],
        }
    }

    /// The statistic by which the driver says that the kernel spills registers, if it does.
    pub fn spill(&self) -> Option<&str> {
        self.kernel.pipeline.spill.as_deref()
    }
}
