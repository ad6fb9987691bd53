//! A block's lanes on the device, one of which the CPU steps too.
//!
//! That costs little among many lanes, and catches a device that drops its work in silence.

use trex_base::{Error, Result};
use trex_mixing::model::stage::StageBlock;

use super::host::VulkanHost;
use super::lanes::DeviceLanes;
use crate::stage::lstm::{Batching, Host, Lanes, Network};

struct CheckedLanes<'a> {
    host: &'a VulkanHost,
    lanes: DeviceLanes,
    /// The last lane that is sure to be of full length. Its kernels' work comes last.
    checked_lane: usize,
    on_cpu: Box<dyn Lanes + 'a>,
    expected: Vec<i8>,
}

impl Host for VulkanHost {
    fn start<'a>(
        &'a self,
        network: &'a Network,
        block: &StageBlock,
    ) -> Result<Box<dyn Lanes + 'a>> {
        Ok(Box::new(CheckedLanes {
            host: self,
            lanes: DeviceLanes::new(self, block.lanes)?,
            checked_lane: block.lanes.saturating_sub(2),
            on_cpu: Batching::DEFAULT.start(network, &StageBlock::new(block.len, 1, block.isa))?,
            expected: vec![0; network.shape.units()],
        }))
    }
}

impl Lanes for CheckedLanes<'_> {
    fn feed(&mut self, first_lane: usize, bytes: &[u8], outputs: &mut [i8]) -> Result<()> {
        assert_eq!(first_lane, 0, "only wide blocks come here, whose lanes step together");
        self.lanes.feed(self.host, &self.host.network.weights, bytes, outputs)?;
        let Some(&byte) = bytes.get(self.checked_lane) else { return Ok(()) };
        self.on_cpu.feed(0, &[byte], &mut self.expected)?;
        if !outputs[self.checked_lane * self.expected.len()..].starts_with(&self.expected) {
            return Err(Error::Device("it stepped a lane otherwise than the CPU".into()));
        }
        Ok(())
    }
}
