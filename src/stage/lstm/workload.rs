//! What any device is tuned on: the steps of a real network, and the CPU as such a device.

use std::time::Duration;

use rayon::ThreadPool;
use trex_base::{Isa, Result, last_cache_bytes, start_pool, zeroed};

use super::batching::Batching;
use super::recurrence::{Recurrence, State};
use super::suite::{CpuStepper, KnownAnswer, Stepper};
use super::weights::Lstm;
use crate::tune::{Config, Space, Subject, time_of};

/// One lane, a few, and more than the largest batch with a ragged end.
const KNOWN_ANSWER_LANES: [usize; 3] = [1, 3, 133];

#[derive(Clone)]
pub(crate) struct Workload {
    pub lstm: Lstm,
    /// The lanes of each kind of block. Each kind has an equal share of the bytes.
    pub lane_counts: Vec<usize>,
    /// Whether each step reads weights that have left the caches.
    pub is_cold: bool,
}

impl Workload {
    /// How many copies of the weights the steps go round, on a device with this last-level cache.
    pub fn copies(&self, cache_bytes: usize) -> usize {
        let bytes: usize = self.lstm.network().layers.iter().map(|it| it.weights.len()).sum();
        if self.is_cold { 2 * cache_bytes / bytes + 1 } else { 1 }
    }

    /// The time for a megabyte. `step` feeds `steps` bytes to each lane of one kind of block.
    pub fn time(
        &self,
        steps: usize,
        mut step: impl FnMut(usize) -> Result<()>,
    ) -> Result<Duration> {
        let mut total = Duration::ZERO;
        for (kind, &lanes) in self.lane_counts.iter().enumerate() {
            total += time_of(|| step(kind))?.mul_f64(1e6 / (lanes * steps) as f64);
        }
        Ok(total / self.lane_counts.len() as u32)
    }

    /// A byte for each of the most lanes that there are.
    pub fn bytes(&self) -> Vec<u8> {
        let lanes = self.lane_counts.iter().copied().max().unwrap_or(0);
        (0..lanes).map(|lane| b' ' + (lane * 37 % 95) as u8).collect()
    }
}

/// One thread of the CPU.
pub(crate) struct CpuSubject {
    space: Space,
    workload: Workload,
    pool: ThreadPool,
    stepper: CpuStepper,
    exams: Vec<KnownAnswer>,
    copies: Vec<Recurrence>,
    turn: usize,
    bytes: Vec<u8>,
    outputs: Vec<i8>,
    cells: Vec<i32>,
    sums: Vec<i32>,
}

impl CpuSubject {
    pub fn new(isa: Isa, workload: &Workload) -> Result<CpuSubject> {
        let (network, bytes) = (workload.lstm.network(), workload.bytes());
        let copy = |_| Recurrence::new(network, isa);
        Ok(CpuSubject {
            space: Batching::space(),
            workload: workload.clone(),
            pool: start_pool(1)?,
            stepper: CpuStepper::new(isa),
            exams: KNOWN_ANSWER_LANES
                .iter()
                .map(|&lanes| KnownAnswer::new(network, lanes, 2))
                .collect(),
            copies: (0..workload.copies(last_cache_bytes())).map(copy).collect::<Result<_>>()?,
            turn: 0,
            outputs: zeroed(bytes.len() * network.shape.units())?,
            cells: zeroed(bytes.len() * network.shape.units())?,
            sums: Vec::new(),
            bytes,
        })
    }
}

impl Subject for CpuSubject {
    fn space(&self) -> &Space {
        &self.space
    }

    fn build(&mut self, config: &Config) -> Result<Result<(), String>> {
        self.stepper.batching = Batching::of(config);
        self.copies.iter_mut().for_each(|copy| copy.batching = self.stepper.batching);
        Ok(Ok(()))
    }

    fn is_exact(&mut self) -> Result<bool> {
        let network = self.workload.lstm.network();
        self.stepper.load(network)?;
        self.pool.install(|| KnownAnswer::all_pass(&self.exams, &mut self.stepper, network))
    }

    fn time(&mut self) -> Result<Duration> {
        let network = self.workload.lstm.network();
        let step = |kind: usize| {
            let (lanes, units) = (self.workload.lane_counts[kind], network.shape.units());
            let (outputs, cells) =
                (&mut self.outputs[..lanes * units], &mut self.cells[..lanes * units]);
            self.turn = (self.turn + 1) % self.copies.len();
            let (bytes, state) = (&self.bytes[..lanes], State { outputs, cells });
            self.copies[self.turn].feed(network, bytes, state, &mut self.sums);
            Ok(())
        };
        self.pool.install(|| self.workload.time(1, step))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cold_weights_are_over_twice_the_cache() {
        let warm = Workload { lstm: Lstm::baked(), lane_counts: vec![1], is_cold: false };
        let (cold, bytes) = (Workload { is_cold: true, ..warm.clone() }, 3 * 192 * 768);
        assert_eq!(warm.copies(32 << 20), 1);
        let copies = cold.copies(32 << 20);
        assert!(copies * bytes > 64 << 20 && (copies - 1) * bytes <= 64 << 20);
    }

    #[test]
    fn every_configuration_of_the_cpu_is_exact() {
        // The smallest network with two layers and more columns than the narrowest block.
        let network =
            &crate::stage::lstm::suite::saturating_network(2, &mut fastrand::Rng::with_seed(1));
        let exams = KNOWN_ANSWER_LANES.map(|lanes| KnownAnswer::new(network, lanes, 2));
        let (mut stepper, pool) = (CpuStepper::new(Isa::detect().unwrap()), start_pool(1).unwrap());
        for config in Batching::space().configs() {
            stepper.batching = Batching::of(&config);
            stepper.load(network).unwrap();
            assert!(
                pool.install(|| KnownAnswer::all_pass(&exams, &mut stepper, network)).unwrap(),
                "{config:?}"
            );
        }
    }
}
