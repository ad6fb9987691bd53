//! Gives the device to the LSTM's suite.

use trex_base::Result;

use super::host::VulkanHost;
use super::kernels::Kernels;
use super::lanes::DeviceLanes;
use crate::gemm::vulkan::Tiles;
use crate::stage::lstm::suite::{Outcome, States, Stepper, check_int8};
use crate::stage::lstm::{Lstm, Network};

/// Runs the int8 suite on dot products, and on cooperative matrices if the device has them.
pub(crate) fn check_vulkan_lstm(ordinal: usize) -> Result<Vec<Outcome>> {
    let (kernels, mut outcomes) = (Kernels::open(ordinal)?, Vec::new());
    let kinds = 1 + usize::from(kernels.adapter().int8_matrices.is_some());
    for (name, matrices) in [("dot products", false), ("matrices", true)].into_iter().take(kinds) {
        let tiles = Tiles::default_for(kernels.adapter(), matrices);
        let host = VulkanHost::new(kernels.clone(), Lstm::baked().network(), tiles)?;
        outcomes.extend(check_int8(&format!("vulkan:{ordinal} {name}"), &mut VulkanStepper(host)));
    }
    Ok(outcomes)
}

pub(super) struct VulkanStepper(pub VulkanHost);

impl Stepper for VulkanStepper {
    fn load(&mut self, network: &Network) -> Result<()> {
        self.0 = VulkanHost::new(self.0.kernels.clone(), network, self.0.tiles)?;
        Ok(())
    }

    fn run(&mut self, network: &Network, lanes: usize, bytes: &[u8]) -> Result<States> {
        let (host, len) = (&self.0, lanes * network.shape.units());
        let (state, mut outputs, mut cells) =
            (DeviceLanes::new(host, lanes)?, vec![0; len], vec![0; len]);
        for bytes in bytes.chunks(lanes) {
            state.feed(host, &host.network.weights, bytes, &mut outputs)?;
        }
        state.fetch_cells(host, &mut cells)?;
        Ok((outputs, cells))
    }
}
