//! The LSTM at work on a block, on the CPU.

use rayon::prelude::*;

use super::head::{self, Head, Lesson};
use super::network::Network;
use super::recurrence::{Recurrence, State};
use crate::device::vectorised;
use crate::stage::tree::nibble_logits;
use crate::stage::{teachers, zeroed};
use crate::{CodedByte, Isa, Predictor, Result, StageBlock};

/// Lanes whose recurrence is one product, on one thread.
const BATCH: usize = 16;

pub(super) struct Running<'a> {
    network: &'a Network,
    recurrence: Recurrence,
    head: Head<'a>,
    isa: Isa,
    outputs: Vec<i8>,
    cells: Vec<i32>,
    sums: Vec<i32>,
    lessons: Vec<(usize, Lesson)>,
    step: usize,
}

impl Running<'_> {
    pub fn memory(network: &Network, block: &StageBlock) -> u64 {
        // Without VNNI, packing widens each gate's weight to two bytes.
        let gates: usize = network.layers.iter().map(|layer| 2 * layer.weights.len()).sum();
        let lane = 5 * network.shape.units() + 4 * network.shape.gate_rows();
        (gates + size_of_val(&network.output[..])) as u64 + block.lanes as u64 * lane as u64
    }

    pub fn new<'a>(network: &'a Network, block: &StageBlock) -> Result<Running<'a>> {
        let shape = network.shape;
        Ok(Running {
            network,
            recurrence: Recurrence::new(network, block.isa)?,
            head: Head::new(network),
            isa: block.isa,
            outputs: zeroed(block.lanes * shape.units())?,
            cells: zeroed(block.lanes * shape.units())?,
            sums: zeroed(block.lanes * shape.gate_rows())?,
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

    fn feed(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        let (units, rows) = (self.network.shape.units(), self.network.shape.gate_rows());
        let lanes = first_lane * units..(first_lane + bytes.len()) * units;
        let (outputs, cells) = (&mut self.outputs[lanes.clone()], &mut self.cells[lanes]);
        let step = |coded: &[CodedByte], state: State, sums: &mut [i32]| {
            let bytes: [u8; BATCH] =
                std::array::from_fn(|at| coded.get(at).map_or(0, |it| it.byte));
            self.recurrence.step(self.network, &bytes[..coded.len()], state, sums);
        };
        // A narrow block runs outside any pool, and asking rayon would start one.
        if bytes.len() <= BATCH {
            return step(bytes, State { outputs, cells }, &mut self.sums);
        }
        let states = outputs.par_chunks_mut(BATCH * units).zip(cells.par_chunks_mut(BATCH * units));
        (bytes.par_chunks(BATCH), states, self.sums.par_chunks_mut(BATCH * rows))
            .into_par_iter()
            .for_each(|(bytes, (outputs, cells), sums)| {
                step(bytes, State { outputs, cells }, sums)
            });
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
