//! Compiles each variant of the kernels when it is first needed.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use trex_base::{Error, Result};

use super::tiles::Tiles;
use crate::device::vulkan::{Device, Pipeline};
use crate::gemm::element::Format;

pub const INT8_MODULES: [&[u8]; 2] = [
    include_bytes!("../../../kernels/built/int8_dot.spv"),
    include_bytes!("../../../kernels/built/int8_matrix.spv"),
];
const FLOAT_MODULES: [&[u8]; 2] = [
    include_bytes!("../../../kernels/built/float_dot.spv"),
    include_bytes!("../../../kernels/built/f16_matrix.spv"),
];
/// A, B, C and the bias.
const BUFFERS: u32 = 4;
/// A search compiles hundreds, and returns to few.
const MOST_KEPT: usize = 64;

/// The types of the inputs. The numbers are those of `kernels/vulkan/gemm_launch.glsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Inputs {
    F32 = 0,
    Bf16 = 1,
    F16 = 2,
    /// A is f16.
    Q4k = 3,
    I8 = 4,
}

/// All that a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub inputs: Inputs,
    pub tiles: Tiles,
    /// Whether every line of both inputs is a run of whole words.
    pub is_aligned: bool,
    /// Whether sums are stored as they are.
    pub is_plain: bool,
}

pub struct Kernel {
    pub(super) pipeline: Pipeline,
    /// The rows and columns of C that a workgroup makes.
    pub(super) patch: [u32; 2],
}

#[derive(Default)]
pub(super) struct Kernels(Mutex<HashMap<Variant, Arc<Kernel>>>);

impl Kernels {
    pub fn get(&self, device: &Device, variant: Variant) -> Result<Arc<Kernel>> {
        let mut kept = self.0.lock();
        if let Some(kernel) = kept.get(&variant) {
            return Ok(kernel.clone());
        }
        let Variant { inputs, tiles, is_aligned, is_plain } = variant;
        let (modules, format) = match inputs {
            Inputs::I8 => (INT8_MODULES, Format::I8),
            Inputs::F16 | Inputs::Q4k => (FLOAT_MODULES, Format::F16),
            Inputs::F32 | Inputs::Bf16 => (FLOAT_MODULES, Format::F32),
        };
        let geometry = tiles.geometry(&device.adapter, format).map_err(Error::OverLimit)?;
        let rest = [inputs as u32, is_aligned.into(), is_plain.into()];
        let constants = [&geometry.constants[..], &rest].concat();
        let module = modules[usize::from(geometry.uses_matrices)];
        let pipeline = device.compile(module, BUFFERS, &constants, geometry.uses_matrices)?;
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        let kernel = Arc::new(Kernel { pipeline, patch: geometry.patch });
        kept.insert(variant, kernel.clone());
        Ok(kernel)
    }
}
