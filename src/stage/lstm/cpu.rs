//! The CPU as a host.

use trex_base::{Result, zeroed};
use trex_mixing::model::stage::StageBlock;

use super::batching::Batching;
use super::host::{Host, Lanes};
use super::network::Network;
use super::recurrence::{Recurrence, State};

impl Host for Batching {
    fn start<'a>(
        &'a self,
        network: &'a Network,
        block: &StageBlock,
    ) -> Result<Box<dyn Lanes + 'a>> {
        Ok(Box::new(CpuLanes {
            network,
            recurrence: Recurrence::new(network, block.isa)?.batched(*self),
            cells: zeroed(block.lanes * network.shape.units())?,
            sums: Vec::new(),
        }))
    }
}

struct CpuLanes<'a> {
    network: &'a Network,
    recurrence: Recurrence,
    cells: Vec<i32>,
    sums: Vec<i32>,
}

impl Lanes for CpuLanes<'_> {
    fn feed(&mut self, first_lane: usize, bytes: &[u8], outputs: &mut [i8]) -> Result<()> {
        let cells = &mut self.cells[first_lane * self.network.shape.units()..][..outputs.len()];
        self.recurrence.feed(self.network, bytes, State { outputs, cells }, &mut self.sums);
        Ok(())
    }
}
