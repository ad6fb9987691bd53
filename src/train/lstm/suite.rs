//! Checks the float network: forwards against f64, and its gradients against finite differences.

use trex_base::{Isa, Result};

use super::pass::{Pass, Prepared};
use crate::stage::lstm::suite::{Outcome, timed};
use crate::stage::lstm::{Floats, Part, Shape};
use crate::stage::tree::path;

/// The errors may be this many times PyTorch's.
const ALLOWANCE: f64 = 2.0;
/// The step of a finite difference, and the relative L2 error that a tensor's gradients may have.
const NUDGE: f64 = 1e-5;
const GRADIENT_TOLERANCE: f64 = 1e-4;

struct Case {
    /// The embedding's width, the hidden size and the layers.
    sizes: [usize; 3],
    lanes: usize,
    steps: usize,
    /// How far the embedding's values go either way. Large ones saturate the gates.
    reach: f32,
    /// What `tests/pytorch/reference.py` prints for the last layer's outputs: their sum in f64,
    /// and the relative L2 and largest errors of f32. The errors vary a little with the CPU.
    pytorch: [f64; 3],
}

const CASES: [Case; 5] = [
    Case {
        sizes: [32, 192, 2],
        lanes: 8,
        steps: 24,
        reach: 1.0,
        pytorch: [56.6772905680, 2.84e-7, 8.38e-8],
    },
    Case {
        sizes: [32, 192, 2],
        lanes: 1,
        steps: 100,
        reach: 8.0,
        pytorch: [-36.4826919536, 3.76e-7, 2.82e-7],
    },
    Case {
        sizes: [16, 32, 1],
        lanes: 33,
        steps: 64,
        reach: 1.0,
        pytorch: [153.1307538673, 1.49e-7, 7.38e-8],
    },
    Case {
        sizes: [24, 50, 3],
        lanes: 7,
        steps: 32,
        reach: 4.0,
        pytorch: [-1.8936253549, 1.06e-7, 2.58e-8],
    },
    Case {
        sizes: [16, 64, 2],
        lanes: 9,
        steps: 48,
        reach: 64.0,
        pytorch: [17.6156229968, 2.45e-7, 1.19e-7],
    },
];

/// Runs every case on `isa`.
pub(crate) fn check_float(isa: Isa) -> Vec<Outcome> {
    let outcome = |case: String, result: Result<Vec<_>, String>| match result {
        Ok(figures) => Outcome { case, figures, fault: None },
        Err(fault) => Outcome { case, figures: Vec::new(), fault: Some(fault) },
    };
    let forwards =
        CASES.iter().map(|case @ Case { sizes: [_, hidden, layers], lanes, steps, .. }| {
            let name =
                format!("f32 forward, {layers} x {hidden} units, batch {lanes}, {steps} steps");
            outcome(name, case.check(isa))
        });
    let gradients = [(1, 1), (2, 1), (3, 2)].map(|(layers, read_layers)| {
        let name = format!("f32 gradients, {layers} layers of which {read_layers} are read");
        outcome(name, check_gradients(isa, Shape { embedding: 3, hidden: 5, layers, read_layers }))
    });
    forwards.chain(gradients).collect()
}

/// Sixteen bits that the script makes alike.
fn noise(stream: usize, index: usize) -> u16 {
    let mixed = ((stream << 24 | index) as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as u16
}

fn weights(shape: Shape, reach: f32, spread: f32) -> Floats {
    let mut weights = Floats::zeros(shape);
    for part in shape.parts() {
        let size = if part == Part::Embedding { reach } else { spread };
        for (index, weight) in weights[part].iter_mut().enumerate() {
            *weight = (f32::from(noise(part.number(), index)) / 32768.0 - 1.0) * size;
        }
    }
    weights
}

fn text(len: usize) -> Vec<u8> {
    (0..len).map(|index| noise(100, index) as u8).collect()
}

/// The relative L2 error, and the largest.
fn errors(pairs: impl Iterator<Item = (f32, f64)>) -> [f64; 2] {
    let (mut wrong, mut whole, mut largest) = (0.0, 0.0, 0.0f64);
    for (found, exact) in pairs {
        let error = (f64::from(found) - exact).abs();
        (wrong, whole, largest) =
            (wrong + error * error, whole + exact * exact, largest.max(error));
    }
    [(wrong / whole).sqrt(), largest]
}

impl Case {
    fn check(&self, isa: Isa) -> Result<Vec<(&'static str, f64)>, String> {
        let [embedding, hidden, layers] = self.sizes;
        let shape = Shape { embedding, hidden, layers, read_layers: 1 };
        let (weights, bytes) = (weights(shape, self.reach, 0.125), text(self.lanes * self.steps));
        let network = Prepared::new(&weights, isa).map_err(|error| error.to_string())?;
        let mut pass = Pass::new(shape, self.lanes, self.steps);
        let time = timed(|| pass.forward(&network, &bytes).map_err(|error| error.to_string()))?;

        let exact = Exact::new(&weights).features(self.lanes, &bytes).concat();
        let found = pass.hidden.chunks(shape.units()).skip(self.lanes);
        let found = found.flat_map(|outputs| &outputs[shape.units() - hidden..]).copied();
        let ([l2, largest], [sum, their_l2, their_largest]) =
            (errors(found.zip(exact.iter().copied())), self.pytorch);
        if (exact.iter().sum::<f64>() - sum).abs() > 1e-8 {
            return Err("the reference computes another function than PyTorch".into());
        }
        // Written so that a NaN fails.
        if !(l2 <= ALLOWANCE * their_l2 && largest <= ALLOWANCE * their_largest) {
            return Err(format!("the relative L2 error is {l2:e}, and the largest {largest:e}"));
        }
        let ours = [("relative_l2", l2), ("largest_error", largest)];
        let theirs = [("pytorch_relative_l2", their_l2), ("pytorch_largest_error", their_largest)];
        Ok([&ours[..], &theirs, &time].concat())
    }
}

fn check_gradients(isa: Isa, shape: Shape) -> Result<Vec<(&'static str, f64)>, String> {
    let (lanes, steps) = (3, 6);
    let (weights, bytes) = (weights(shape, 1.0, 1.0), text(lanes * (steps + 1)));
    let (fed, next) = (&bytes[..lanes * steps], &bytes[lanes..]);
    let (mut pass, mut gradients) = (Pass::new(shape, lanes, steps), Floats::zeros(shape));
    let mut differentiate = || {
        let network = Prepared::new(&weights, isa)?;
        pass.forward(&network, fed)?;
        pass.score(&network, next, &mut gradients);
        pass.backward(&network, fed, &mut gradients)
    };
    differentiate().map_err(|error| error.to_string())?;

    let (mut exact, mut worst) = (Exact::new(&weights), 0.0f64);
    for part in shape.parts() {
        let slopes = gradients[part].iter().enumerate().map(|(index, &gradient)| {
            let weight = exact.tensors[part.number()][index];
            let [above, below, _] = [weight + NUDGE, weight - NUDGE, weight].map(|value| {
                exact.tensors[part.number()][index] = value;
                if value == weight { 0.0 } else { exact.cost(lanes, fed, next) }
            });
            (gradient, (above - below) / (2.0 * NUDGE))
        });
        let [l2, _] = errors(slopes);
        if l2.is_nan() || l2 > GRADIENT_TOLERANCE {
            return Err(format!("{} has a relative L2 error of {l2:e}", part.name()));
        }
        worst = worst.max(l2);
    }
    Ok(vec![("relative_l2", worst)])
}

/// The network in f64 and plain loops.
struct Exact {
    shape: Shape,
    tensors: Vec<Vec<f64>>,
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

impl Exact {
    fn new(weights: &Floats) -> Exact {
        let widened = |part| weights[part].iter().copied().map(f64::from).collect();
        Exact { shape: weights.shape, tensors: weights.shape.parts().map(widened).collect() }
    }

    fn row(&self, part: Part, row: usize, len: usize) -> &[f64] {
        &self.tensors[part.number()][row * len..][..len]
    }

    fn dot(&self, part: Part, row: usize, values: &[f64]) -> f64 {
        self.row(part, row, values.len()).iter().zip(values).map(|(one, other)| one * other).sum()
    }

    /// What the output layer reads after each of `bytes`.
    fn features(&self, lanes: usize, bytes: &[u8]) -> Vec<Vec<f64>> {
        let (shape, size) = (self.shape, self.shape.hidden);
        let mut states = vec![vec![(vec![0.0; size], vec![0.0; size]); shape.layers]; lanes];
        let feed = |(index, &byte): (usize, &u8)| {
            let mut input = self.row(Part::Embedding, byte.into(), shape.embedding).to_vec();
            let mut all = Vec::new();
            for (layer, (hidden, cells)) in states[index % lanes].iter_mut().enumerate() {
                let sum = |row| {
                    self.dot(Part::Input(layer), row, &input)
                        + self.dot(Part::Recurrent(layer), row, hidden)
                        + self.dot(Part::Bias(layer), row, &[1.0])
                };
                let outputs = cells.iter_mut().enumerate().map(|(unit, cell)| {
                    let [i, f, g, o] = std::array::from_fn(|gate| sum(gate * size + unit));
                    *cell = sigmoid(f) * *cell + sigmoid(i) * g.tanh();
                    sigmoid(o) * cell.tanh()
                });
                input = outputs.collect();
                hidden.clone_from(&input);
                all.extend(&input);
            }
            all.split_off(shape.units() - shape.features())
        };
        bytes.iter().enumerate().map(feed).collect()
    }

    /// The cost of `next` in nats.
    fn cost(&self, lanes: usize, fed: &[u8], next: &[u8]) -> f64 {
        let mut nats = 0.0;
        for (features, &byte) in self.features(lanes, fed).iter().zip(next) {
            for (node, bit) in path(byte) {
                let sum = self.dot(Part::Output, node, features)
                    + self.dot(Part::OutputBias, node, &[1.0]);
                nats -= sigmoid(if bit { sum } else { -sum }).ln();
            }
        }
        nats
    }
}
