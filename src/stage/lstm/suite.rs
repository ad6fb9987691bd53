//! Checks that a back end steps the int8 network to the bit. It serves the tests and the self-test.

use std::time::{Duration, Instant};

use fastrand::Rng;
use trex_base::{Isa, Result};

use super::batching::Batching;
use super::cell::{self, MAX_MULTIPLIER, rescale};
use super::network::{Layer, Network};
use super::recurrence::{Recurrence, State};
use super::shape::Shape;
use super::weights::Lstm;

/// On and around the edges of every kernel's tiles.
const BATCHES: [usize; 9] = [1, 2, 7, 8, 9, 31, 32, 33, 64];
const BAKED_STEPS: usize = 4;
/// Enough for a cell to reach its limit.
const SATURATING_STEPS: usize = 36;
const WARM_UPS: usize = 5;
const TIMED_RUNS: usize = 15;
/// A back end that needs longer for a run is an emulated one, and is not timed.
const SLOW_RUN: Duration = Duration::from_millis(50);

/// The outputs and the cells of some lanes, laid out as in a [`State`].
pub(crate) type States = (Vec<i8>, Vec<i32>);

/// A back end, or one of its kernels.
pub(crate) trait Stepper {
    /// Readies the network that the next runs are given.
    fn load(&mut self, network: &Network) -> Result<()>;

    /// The state that `bytes` lead to from zeros. They go step by step, and in each lane by lane.
    fn run(&mut self, network: &Network, lanes: usize, bytes: &[u8]) -> Result<States>;
}

/// How a case of an LSTM suite went.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub case: String,
    /// What was measured, by name.
    pub figures: Vec<(&'static str, f64)>,
    pub fault: Option<String>,
}

/// Random bytes, and the state to which they lead one network.
pub(crate) struct KnownAnswer {
    lanes: usize,
    bytes: Vec<u8>,
    expected: States,
}

impl KnownAnswer {
    pub fn new(network: &Network, lanes: usize, steps: usize) -> KnownAnswer {
        let mut bytes = vec![0; lanes * steps];
        Rng::with_seed(lanes as u64).fill(&mut bytes);
        KnownAnswer { lanes, expected: oracle(network, lanes, &bytes), bytes }
    }

    /// The stepper must have loaded the network.
    pub fn passes(&self, stepper: &mut dyn Stepper, network: &Network) -> Result<bool> {
        Ok(stepper.run(network, self.lanes, &self.bytes)? == self.expected)
    }

    pub fn all_pass(
        exams: &[KnownAnswer],
        stepper: &mut dyn Stepper,
        network: &Network,
    ) -> Result<bool> {
        exams.iter().try_fold(true, |so_far, known_answer| {
            Ok(so_far && known_answer.passes(stepper, network)?)
        })
    }
}

/// Runs every case. Their names start with `name`.
pub(crate) fn check_int8(name: &str, stepper: &mut dyn Stepper) -> Vec<Outcome> {
    let (baked, mut rng, mut outcomes) = (Lstm::baked(), Rng::with_seed(1), Vec::new());
    for (number, lanes) in BATCHES.into_iter().enumerate() {
        let extreme = saturating_network(number, &mut rng);
        let cases =
            [("baked", baked.network(), BAKED_STEPS), ("saturating", &extreme, SATURATING_STEPS)];
        for (kind, network, steps) in cases {
            let (figures, fault) =
                match check(stepper, network, &KnownAnswer::new(network, lanes, steps)) {
                    Ok(figures) => (figures, None),
                    Err(fault) => (Vec::new(), Some(fault)),
                };
            let case = format!("{name}, {kind} weights, batch {lanes}, {steps} steps");
            outcomes.push(Outcome { case, figures, fault });
        }
    }
    outcomes
}

fn check(
    stepper: &mut dyn Stepper,
    network: &Network,
    known_answer: &KnownAnswer,
) -> Result<Vec<(&'static str, f64)>, String> {
    stepper.load(network).map_err(|error| error.to_string())?;
    timed(|| match known_answer.passes(stepper, network) {
        Ok(true) => Ok(()),
        Ok(false) => Err("the state is not the reference's".into()),
        Err(error) => Err(error.to_string()),
    })
}

/// Repeats `run`, at least twice, and gives its median time unless it is slow.
pub(crate) fn timed(
    mut run: impl FnMut() -> Result<(), String>,
) -> Result<Vec<(&'static str, f64)>, String> {
    let mut times = Vec::new();
    while times.len() < WARM_UPS + TIMED_RUNS {
        let began = Instant::now();
        run()?;
        times.push(began.elapsed());
        if times.len() > 1 && times.iter().all(|time| *time > SLOW_RUN) {
            return Ok(Vec::new());
        }
    }
    times[WARM_UPS..].sort();
    Ok(vec![("median_seconds", times[WARM_UPS + TIMED_RUNS / 2].as_secs_f64())])
}

/// A network whose rows are at the limits of their types, but for a few that keep it sensitive.
pub(crate) fn saturating_network(number: usize, rng: &mut Rng) -> Network {
    let (hidden, layers) = [(96, 3), (32, 4), (64, 2), (32, 1), (32, 2)][number % 5];
    let shape = Shape { embedding: 1, hidden, layers, read_layers: 1 };
    let layer = |number| {
        let (depth, sets) = if number == 0 { (hidden, 256) } else { (2 * hidden, 1) };
        let (mut weights, mut multipliers, mut biases) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..shape.gate_rows() {
            // Half of the units have their gates forced open, so that their outputs reach one.
            let (is_forced, style) = (row % 2 == 0, rng.u8(..4));
            weights.extend((0..depth).map(|_| match style {
                0 => i8::MAX,
                1 => i8::MIN,
                2 => [i8::MIN, i8::MAX][rng.usize(..2)],
                _ => rng.i8(..),
            }));
            let is_huge = !is_forced && rng.u8(..4) == 0;
            multipliers.push(if is_huge { MAX_MULTIPLIER } else { rng.i32(0..200) });
            let is_negative = row / hidden == 2 && row % 8 == 0;
            biases.push(is_forced.then_some(if is_negative { i16::MIN } else { i16::MAX }));
        }
        let offsets = biases.iter().cycle().take(sets * biases.len());
        let offsets = offsets.map(|bias| bias.unwrap_or_else(|| rng.i16(-600..600))).collect();
        Layer { weights, multipliers, offsets }
    };
    let layers = (0..layers).map(layer).collect();
    Network { shape, layers, output: Vec::new(), output_biases: Vec::new() }
}

/// The recurrence in plain loops.
fn oracle(network: &Network, lanes: usize, bytes: &[u8]) -> States {
    let (size, units, rows) =
        (network.shape.hidden, network.shape.units(), network.shape.gate_rows());
    let (mut outputs, mut cells) = (vec![0i8; lanes * units], vec![0; lanes * units]);
    for (index, &byte) in bytes.iter().enumerate() {
        for (number, layer) in network.layers.iter().enumerate() {
            let (own, depth) = (index % lanes * units + number * size, layer.weights.len() / rows);
            let read = outputs[own + size - depth..][..depth].to_vec();
            let sum = |row: usize| {
                let pairs = layer.weights[row * depth..].iter().zip(&read);
                let product = pairs.map(|(&weight, &it)| i32::from(weight) * i32::from(it));
                let set = if number == 0 { usize::from(byte) } else { 0 };
                rescale(product.fold(0, i32::wrapping_add), layer.multipliers[row])
                    + i32::from(layer.offsets[set * rows + row])
            };
            for unit in 0..size {
                let [input, forget, candidate, output] = std::array::from_fn(|gate| {
                    cell::sigmoid(sum(gate * size + unit) * cell::GAINS[gate])
                });
                cells[own + unit] = cell::next_cell(cells[own + unit], input, forget, candidate);
                outputs[own + unit] = cell::output(cells[own + unit], output);
            }
        }
    }
    (outputs, cells)
}

/// The CPU, on one instruction set.
pub(crate) struct CpuStepper {
    isa: Isa,
    /// For the networks that it loads from now on.
    pub batching: Batching,
    recurrence: Option<Recurrence>,
}

impl CpuStepper {
    pub fn new(isa: Isa) -> CpuStepper {
        CpuStepper { isa, batching: Batching::DEFAULT, recurrence: None }
    }
}

impl Stepper for CpuStepper {
    fn load(&mut self, network: &Network) -> Result<()> {
        self.recurrence = Some(Recurrence::new(network, self.isa)?.batched(self.batching));
        Ok(())
    }

    fn run(&mut self, network: &Network, lanes: usize, bytes: &[u8]) -> Result<States> {
        let (recurrence, shape) =
            (self.recurrence.as_ref().expect("a network is loaded"), network.shape);
        let (mut outputs, mut cells) =
            (vec![0; lanes * shape.units()], vec![0; lanes * shape.units()]);
        let mut sums = Vec::new();
        for bytes in bytes.chunks(lanes) {
            let state = State { outputs: &mut outputs, cells: &mut cells };
            recurrence.feed(network, bytes, state, &mut sums);
        }
        Ok((outputs, cells))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saturating_cases_reach_every_limit_and_stay_sensitive() {
        let mut rng = Rng::with_seed(1);
        for number in 0..5 {
            let network = saturating_network(number, &mut rng);
            let (outputs, cells) = oracle(&network, 1, &[7; SATURATING_STEPS]);
            assert!(outputs.contains(&127) && outputs.contains(&-127));
            assert!(cells.contains(&cell::CELL_LIMIT) && cells.contains(&-cell::CELL_LIMIT));
            assert!(outputs.iter().any(|output| (1..100).contains(&output.abs())));
        }
    }

    /// Wrong in one cell of the last lane, on every second run, at batches that fill no tile.
    struct Unsteady(CpuStepper, usize);

    impl Stepper for Unsteady {
        fn load(&mut self, network: &Network) -> Result<()> {
            self.1 = 0;
            self.0.load(network)
        }

        fn run(&mut self, network: &Network, lanes: usize, bytes: &[u8]) -> Result<States> {
            let mut states = self.0.run(network, lanes, bytes)?;
            self.1 += 1;
            *states.1.last_mut().unwrap() ^= i32::from(self.1 == 2 && lanes % 8 == 1);
            Ok(states)
        }
    }

    #[test]
    fn a_broken_kernel_fails() {
        let outcomes = check_int8("x", &mut Unsteady(CpuStepper::new(Isa::detect().unwrap()), 0));
        let failed: Vec<_> = outcomes.iter().filter(|it| it.fault.is_some()).collect();
        assert_eq!((outcomes.len(), failed.len()), (18, 6), "{failed:?}");
    }
}
