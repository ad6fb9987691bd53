//! The LSTM at work on a block: its output layer on the CPU, and its recurrence on a host.

use trex_base::{Isa, Result, vectorised, zeroed};
use trex_mixing::model::stage::{CodedByte, Predictor, StageBlock};

use super::head::{self, Head, Lesson};
use super::host::{Host, Hosted, Lanes};
use super::network::Network;
use crate::stage::teachers;
use crate::stage::tree::nibble_logits;

pub(super) struct Running<'a> {
    network: &'a Network,
    lanes: Box<dyn Lanes + 'a>,
    /// Told if the host fails.
    hosted: Option<&'a Hosted>,
    head: Head<'a>,
    isa: Isa,
    outputs: Vec<i8>,
    bytes: Vec<u8>,
    lessons: Vec<(usize, Lesson)>,
    step: usize,
}

impl Running<'_> {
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
        hosted: Option<&'a Hosted>,
    ) -> Result<Running<'a>> {
        Ok(Running {
            network,
            lanes: host.start(network, block)?,
            hosted,
            head: Head::new(network),
            isa: block.isa,
            outputs: zeroed(block.lanes * network.shape.units())?,
            bytes: Vec::new(),
            lessons: Vec::new(),
            step: 0,
        })
    }

    fn teach_head(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        let (units, teachers) = (self.network.shape.units(), teachers(bytes.len(), self.step));
        let outputs = |lane: usize| &self.outputs[(first_lane + lane) * units..][..units];
        let (rate, dither) = (head::rate(self.step, teachers.len()), head::dither(self.step));
        self.lessons.clear();
        vectorised(
            self.isa,
            #[inline(always)]
            || {
                for lane in teachers {
                    self.lessons.push((lane, self.head.lesson(outputs(lane), &bytes[lane], rate)));
                }
                for (lane, lesson) in &self.lessons {
                    self.head.learn(outputs(*lane), lesson, dither);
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
            self.hosted.expect("the CPU does not fail").fail(error);
        }
    }
}

impl Predictor for Running<'_> {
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
        self.teach_head(first_lane, bytes);
        self.feed(first_lane, bytes);
        self.step += 1;
    }
}
