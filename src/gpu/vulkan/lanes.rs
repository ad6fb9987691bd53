//! What a block's lanes remember, on the device, and the round that steps them.

use trex_base::Result;

use super::host::VulkanHost;
use super::kernels::CELLS_THREADS;
use crate::device::vulkan::{Buffer, Dispatch, Round};
use crate::gemm::vulkan::{DeviceMatrix, Product};
use crate::gemm::{Epilogue, Layout};

/// The lanes of one round. It keeps the largest network's buffers within every device's limit.
pub const GROUP_LANES: usize = 4096;

pub(super) struct DeviceLanes {
    groups: Vec<Group>,
    bytes: Buffer,
    products: Buffer,
}

struct Group {
    outputs: Buffer,
    cells: Buffer,
}

impl DeviceLanes {
    pub fn new(host: &VulkanHost, lanes: usize) -> Result<DeviceLanes> {
        let (device, shape) = (&host.kernels.gemm.device, host.network.shape);
        let group = |first: usize| {
            let len = GROUP_LANES.min(lanes - first) * shape.units();
            Ok(Group {
                outputs: device.zeroed(len)?,
                cells: device.zeroed(len * size_of::<i32>())?,
            })
        };
        let most = lanes.min(GROUP_LANES);
        Ok(DeviceLanes {
            groups: (0..lanes).step_by(GROUP_LANES).map(group).collect::<Result<_>>()?,
            bytes: device.zeroed(most)?,
            products: device.zeroed(most * shape.gate_rows() * size_of::<i32>())?,
        })
    }

    /// Feeds each of the first lanes its byte. `weights` are the host's, or a copy.
    pub fn feed(
        &self,
        host: &VulkanHost,
        weights: &[Buffer],
        bytes: &[u8],
        outputs: &mut [i8],
    ) -> Result<()> {
        let outputs = outputs.chunks_mut(GROUP_LANES * host.network.shape.units());
        for ((group, bytes), outputs) in
            self.groups.iter().zip(bytes.chunks(GROUP_LANES)).zip(outputs)
        {
            let products = self.products(host, weights, group, bytes.len())?;
            let layers = products.iter().enumerate().flat_map(|(layer, product)| {
                [product.dispatch(), self.cells(host, group, layer, bytes.len())]
            });
            host.kernels.gemm.device.run(Round {
                uploads: &[(&self.bytes, bytes)],
                dispatches: &layers.collect::<Vec<_>>(),
                download: Some((&group.outputs, bytemuck::cast_slice_mut(outputs))),
            })?;
        }
        Ok(())
    }

    /// Compiles the products' kernels. Gives the statistic by which one spills, if one does.
    pub fn compile(&self, host: &VulkanHost) -> Result<Option<String>> {
        let products = self.products(host, &host.network.weights, &self.groups[0], 1)?;
        Ok(products.iter().find_map(Product::spill).map(str::to_owned))
    }

    /// Fills `cells` with those of every lane.
    pub fn fetch_cells(&self, host: &VulkanHost, cells: &mut [i32]) -> Result<()> {
        let cells = cells.chunks_mut(GROUP_LANES * host.network.shape.units());
        self.groups.iter().zip(cells).try_for_each(|(group, cells)| {
            let download = Some((&group.cells, bytemuck::cast_slice_mut(cells)));
            host.kernels.gemm.device.run(Round { uploads: &[], dispatches: &[], download })
        })
    }

    /// A layer reads the new outputs of the one below, and its own old ones, which follow them.
    fn products<'a>(
        &'a self,
        host: &VulkanHost,
        weights: &'a [Buffer],
        group: &'a Group,
        lanes: usize,
    ) -> Result<Vec<Product<'a>>> {
        let shape = host.network.shape;
        let product = |(layer, weights): (usize, &'a Buffer)| {
            let (rows, depth) = (shape.gate_rows(), weights.len() / shape.gate_rows());
            let (first, read) = (layer.saturating_sub(1) * shape.hidden, Layout::new(lanes, depth));
            let inputs = [
                DeviceMatrix::<i8>::new(&group.outputs, first, read.stride(shape.units())),
                DeviceMatrix::new(weights, 0, Layout::new(rows, depth).t()),
            ];
            let sums = DeviceMatrix::<i32>::new(&self.products, 0, Layout::new(lanes, rows));
            host.kernels.gemm.product(host.tiles, inputs, sums, Epilogue::STORE)
        };
        weights.iter().enumerate().map(product).collect()
    }

    fn cells<'a>(
        &'a self,
        host: &'a VulkanHost,
        group: &'a Group,
        layer: usize,
        lanes: usize,
    ) -> Dispatch<'a> {
        let (network, hidden) = (&host.network, host.network.shape.hidden);
        let sizes = [lanes, hidden, network.shape.units(), layer * hidden];
        Dispatch {
            pipeline: &host.kernels.cells,
            buffers: vec![
                &self.products,
                &network.table,
                &self.bytes,
                &group.cells,
                &group.outputs,
            ],
            arguments: sizes.iter().chain(&network.places[layer]).map(|&it| it as u32).collect(),
            groups: [(lanes * hidden / 4).div_ceil(CELLS_THREADS) as u32, 1],
        }
    }
}
