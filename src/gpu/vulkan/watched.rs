//! A block's lanes on the device, one of which the CPU steps too.
//!
//! That costs little among many lanes, and catches a device that drops its work in silence.

use trex_base::{Error, Result};
use trex_mixing::model::stage::StageBlock;

use super::VulkanHost;
use super::lanes::DeviceLanes;
use crate::stage::lstm::{Batching, Host, Lanes, Network};

struct Watched<'a> {
    host: &'a VulkanHost,
    lanes: DeviceLanes,
    /// The last lane that is sure to be of full length. Its kernels' work comes last.
    watched: usize,
    twin: Box<dyn Lanes + 'a>,
    expected: Vec<i8>,
}

impl Host for VulkanHost {
    fn start<'a>(
        &'a self,
        network: &'a Network,
        block: &StageBlock,
    ) -> Result<Box<dyn Lanes + 'a>> {
        Ok(Box::new(Watched {
            host: self,
            lanes: DeviceLanes::new(self, block.lanes)?,
            watched: block.lanes.saturating_sub(2),
            twin: Batching::DEFAULT.start(network, &StageBlock::new(block.len, 1, block.isa))?,
            expected: vec![0; network.shape.units()],
        }))
    }
}

impl Lanes for Watched<'_> {
    fn feed(&mut self, first_lane: usize, bytes: &[u8], outputs: &mut [i8]) -> Result<()> {
        assert_eq!(first_lane, 0, "only wide blocks come here, whose lanes step together");
        self.lanes.feed(self.host, &self.host.network.weights, bytes, outputs)?;
        let Some(&byte) = bytes.get(self.watched) else { return Ok(()) };
        self.twin.feed(0, &[byte], &mut self.expected)?;
        if !outputs[self.watched * self.expected.len()..].starts_with(&self.expected) {
            return Err(Error::Device("it stepped a lane otherwise than the CPU".into()));
        }
        Ok(())
    }
}
