//! A network on a device, and the tiles that multiply by it.

use std::sync::Arc;

use trex_base::Result;

use super::kernels::Kernels;
use super::network::DeviceNetwork;
use crate::gemm::vulkan::Tiles;
use crate::stage::lstm::Network;

pub struct VulkanHost {
    pub kernels: Arc<Kernels>,
    pub network: DeviceNetwork,
    pub tiles: Tiles,
}

impl VulkanHost {
    pub fn new(kernels: Arc<Kernels>, network: &Network, tiles: Tiles) -> Result<VulkanHost> {
        Ok(VulkanHost {
            network: DeviceNetwork::upload(&kernels.gemm.device, network)?,
            kernels,
            tiles,
        })
    }
}
