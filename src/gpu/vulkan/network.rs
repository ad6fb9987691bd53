//! A network as `kernels/vulkan/lstm_cells.comp` and the products read it.

use trex_base::Result;

use crate::device::vulkan::{Buffer, Device};
use crate::stage::lstm::cell::{SUM_LIMIT, sigmoid};
use crate::stage::lstm::{Network, Shape};

pub struct DeviceNetwork {
    pub shape: Shape,
    /// Each layer's gate matrix.
    pub weights: Vec<Buffer>,
    /// The sigmoids, then each layer's multipliers and offsets.
    pub table: Buffer,
    /// For each layer, the kernel's `multipliers`, `offsets` and `set_stride`.
    pub places: Vec<[usize; 3]>,
}

impl DeviceNetwork {
    pub fn upload(device: &Device, network: &Network) -> Result<DeviceNetwork> {
        let (shape, mut places) = (network.shape, Vec::new());
        let mut table: Vec<_> = (-SUM_LIMIT..SUM_LIMIT).map(sigmoid).collect();
        for (number, layer) in network.layers.iter().enumerate() {
            let rows = shape.gate_rows();
            places.push([table.len(), table.len() + rows, if number == 0 { rows } else { 0 }]);
            table.extend(&layer.multipliers);
            table.extend(layer.offsets.iter().copied().map(i32::from));
        }
        let weights = upload_weights(device, network)?;
        Ok(DeviceNetwork { shape, weights, table: device.upload(&table)?, places })
    }
}

pub fn upload_weights(device: &Device, network: &Network) -> Result<Vec<Buffer>> {
    network.layers.iter().map(|layer| device.upload(&layer.weights)).collect()
}
