//! An open device, with the kernels of an LSTM's step: the products, and the cells after each.

use std::sync::Arc;

use trex_base::Result;
use xxhash_rust::xxh3::xxh3_64;

use crate::device::vulkan::{Adapter, Device, Pipeline};
use crate::gemm::vulkan::{INT8_MODULES, Vulkan};
use crate::stage::lstm::cell::{CELL_LIMIT, GAINS, MULTIPLIER_BITS, SUM_LIMIT, UNIT};
use crate::tune::Identity;

const CELLS_MODULE: &[u8] = include_bytes!("../../../kernels/built/lstm_cells.spv");
const CELLS_BUFFERS: u32 = 5;
/// Every device allows a workgroup this large.
pub const CELLS_THREADS: usize = 128;

pub struct Kernels {
    pub gemm: Vulkan,
    pub cells: Pipeline,
}

impl Kernels {
    pub fn open(ordinal: usize) -> Result<Arc<Kernels>> {
        let gemm = Vulkan::open(ordinal)?;
        Ok(Arc::new(Kernels { cells: compile_cells(&gemm.device)?, gemm }))
    }

    pub fn adapter(&self) -> &Adapter {
        &self.gemm.device.adapter
    }

    pub fn identity(&self) -> Identity {
        let Adapter { name, driver, .. } = self.adapter().clone();
        Identity { kind: "vulkan", device: name, driver, kernels: xxh3_64(&INT8_MODULES.concat()) }
    }
}

fn compile_cells(device: &Device) -> Result<Pipeline> {
    let gains = GAINS.iter().rev().fold(0, |later, gain| later << 4 | gain);
    let constants =
        [CELLS_THREADS as i32, MULTIPLIER_BITS as i32, SUM_LIMIT, CELL_LIMIT, UNIT, gains];
    device.compile(CELLS_MODULE, CELLS_BUFFERS, bytemuck::cast_slice(&constants), false)
}
