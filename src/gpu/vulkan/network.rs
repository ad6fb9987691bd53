//! A network as `kernels/vulkan/lstm_cells.comp` and the products read it.

use trex_base::Result;

use crate::device::vulkan::{Buffer, Device, Pipeline};
use crate::stage::lstm::cell::{CELL_LIMIT, GAINS, MULTIPLIER_BITS, SUM_LIMIT, UNIT, sigmoid};
use crate::stage::lstm::{Network, Shape};

const CELLS_MODULE: &[u8] = include_bytes!("../../../kernels/built/lstm_cells.spv");
const CELLS_BUFFERS: u32 = 5;
/// Every device allows a workgroup this large.
pub const CELLS_THREADS: usize = 128;

pub fn compile_cells(device: &Device) -> Result<Pipeline> {
    let gains = GAINS.iter().rev().fold(0, |later, gain| later << 4 | gain);
    let constants =
        [CELLS_THREADS as i32, MULTIPLIER_BITS as i32, SUM_LIMIT, CELL_LIMIT, UNIT, gains];
    device.compile(CELLS_MODULE, CELLS_BUFFERS, bytemuck::cast_slice(&constants), false)
}

pub struct HeldNetwork {
    pub shape: Shape,
    /// Each layer's gate matrix.
    pub weights: Vec<Buffer>,
    /// The sigmoids, then each layer's multipliers and offsets.
    pub table: Buffer,
    /// For each layer, the kernel's `multipliers`, `offsets` and `set_stride`.
    pub places: Vec<[usize; 3]>,
}

impl HeldNetwork {
    pub fn upload(device: &Device, network: &Network) -> Result<HeldNetwork> {
        let (shape, mut places) = (network.shape, Vec::new());
        let mut table: Vec<_> = (-SUM_LIMIT..SUM_LIMIT).map(sigmoid).collect();
        for (number, layer) in network.layers.iter().enumerate() {
            let rows = shape.gate_rows();
            places.push([table.len(), table.len() + rows, if number == 0 { rows } else { 0 }]);
            table.extend(&layer.multipliers);
            table.extend(layer.offsets.iter().copied().map(i32::from));
        }
        let weights = upload_weights(device, network)?;
        Ok(HeldNetwork { shape, weights, table: device.upload(&table)?, places })
    }
}

pub fn upload_weights(device: &Device, network: &Network) -> Result<Vec<Buffer>> {
    network.layers.iter().map(|layer| device.upload(&layer.weights)).collect()
}
