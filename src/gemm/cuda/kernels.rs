//! Loads the best kernel that a device has for each type.

use trex_base::Result;

use crate::device::cuda::{Device, Kernel};
use crate::gemm::element::Format;

/// The text of the kernels' modules.
#[derive(Clone, Copy)]
pub struct Ptx<'a> {
    pub any: &'a str,
    /// Needs compute capability 8.0.
    pub sm80: &'a str,
}

impl Ptx<'_> {
    pub const SHIPPED: Ptx<'static> = Ptx {
        any: include_str!("../../../kernels/built/gemm.ptx"),
        sm80: include_str!("../../../kernels/built/gemm_sm80.ptx"),
    };
}

pub struct Kernels {
    multiply_f32: Kernel,
    multiply_f16: Kernel,
    multiply_bf16: Kernel,
    multiply_i8: Kernel,
    reduce_f32: Kernel,
    reduce_i32: Kernel,
}

impl Kernels {
    pub fn load(device: &Device, ptx: Ptx) -> Result<Kernels> {
        let any = device.load(ptx.any)?;
        let sm80 = (device.capability >= (8, 0)).then(|| device.load(ptx.sm80)).transpose()?;
        let best = |name: &str| match &sm80 {
            Some(module) => module.kernel(&format!("{name}_sm80")),
            None => any.kernel(name),
        };
        Ok(Kernels {
            multiply_f32: any.kernel("multiply_f32")?,
            multiply_f16: any.kernel("multiply_f16")?,
            multiply_bf16: best("multiply_bf16")?,
            multiply_i8: best("multiply_i8")?,
            reduce_f32: any.kernel("reduce_f32")?,
            reduce_i32: any.kernel("reduce_i32")?,
        })
    }

    /// The kernels that multiply inputs of this format, and that add up their partial sums.
    pub fn of(&self, inputs: Format) -> Option<(&Kernel, &Kernel)> {
        match inputs {
            Format::F32 => Some((&self.multiply_f32, &self.reduce_f32)),
            Format::F16 => Some((&self.multiply_f16, &self.reduce_f32)),
            Format::Bf16 => Some((&self.multiply_bf16, &self.reduce_f32)),
            Format::I8 => Some((&self.multiply_i8, &self.reduce_i32)),
            Format::I32 => None,
        }
    }
}
