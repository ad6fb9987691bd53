//! The LSTM at work on a block: its output layer on the CPU, and its recurrence on a host.

use trex_base::{Isa, Result, vectorised, zeroed};
use trex_mixing::model::stage::{CodedByte, Predictor, StageBlock};

use super::head::{self, Gradient, Head};
use super::host::{Fault, Host, Lanes};
use super::network::Network;
use crate::stage::sampling::sampled_lanes;
use crate::stage::tree::nibble_logits;

pub(super) struct LstmPredictor<'a> {
    network: &'a Network,
    lanes: Box<dyn Lanes + 'a>,
    /// Where a failure goes, if the host can fail.
    fault: Option<&'a Fault>,
    head: Head<'a>,
    isa: Isa,
    outputs: Vec<i8>,
    bytes: Vec<u8>,
    gradients: Vec<(usize, Gradient)>,
    step: usize,
}

impl LstmPredictor<'_> {
    pub fn memory(network: &Network, block: &StageBlock) -> u64 {
        // Without VNNI, packing keeps each gate's weight as a word and as a byte.
        let gates: usize = network.layers.iter().map(|layer| 3 * layer.weights.len()).sum();
        let lane = 5 * network.shape.units() + 4 * network.shape.gate_rows();
        (gates + size_of_val(&network.output[..])) as u64 + block.lanes as u64 * lane as u64
    }

    pub fn new<'a>(
        network: &'a Network,
        block: &StageBlock,
        host: &'a dyn Host,
        fault: Option<&'a Fault>,
    ) -> Result<LstmPredictor<'a>> {
        Ok(LstmPredictor {
            network,
            lanes: host.start(network, block)?,
            fault,
            head: Head::new(network),
            isa: block.isa,
            outputs: zeroed(block.lanes * network.shape.units())?,
            bytes: Vec::new(),
            gradients: Vec::new(),
            step: 0,
        })
    }

    fn update_head(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        let (units, sampled) = (self.network.shape.units(), sampled_lanes(bytes.len(), self.step));
        let outputs = |lane: usize| &self.outputs[(first_lane + lane) * units..][..units];
        let (rate, dither) = (head::rate(self.step, sampled.len()), head::dither(self.step));
        self.gradients.clear();
        vectorised(
            self.isa,
            #[inline(always)]
            || {
                for lane in sampled {
                    self.gradients
                        .push((lane, self.head.gradient(outputs(lane), &bytes[lane], rate)));
                }
                for (lane, gradient) in &self.gradients {
                    self.head.update(outputs(*lane), gradient, dither);
                }
            },
        );
    }

    fn feed(&mut self, first_lane: usize, coded: &[CodedByte]) {
        let units = self.network.shape.units();
        let outputs = &mut self.outputs[first_lane * units..][..coded.len() * units];
        self.bytes.clear();
        self.bytes.extend(coded.iter().map(|coded| coded.byte));
        if let Err(error) = self.lanes.feed(first_lane, &self.bytes, outputs) {
            self.fault.expect("the CPU does not fail").set(error);
        }
    }
}

impl Predictor for LstmPredictor<'_> {
    fn predict(&self, lane: usize, high_nibble: Option<u8>) -> [i16; 16] {
        let units = self.network.shape.units();
        let outputs = &self.outputs[lane * units..][..units];
        vectorised(
            self.isa,
            #[inline(always)]
            || {
                nibble_logits(
                    high_nibble,
                    #[inline(always)]
                    |node| self.head.logit(node, outputs),
                )
            },
        )
    }

    fn advance(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        self.update_head(first_lane, bytes);
        self.feed(first_lane, bytes);
        self.step += 1;
    }
}
