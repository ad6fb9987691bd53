//! The float network, forwards and backwards, over a few steps of a batch of lanes.

use trex_base::{Isa, Result, vectorised};

use super::activation::{add_scaled, dot, sigmoid, tanh};
use crate::gemm::{Cpu, Epilogue, Matrix, MatrixMut, Packed};
use crate::stage::lstm::{Floats, Part, Shape};
use crate::stage::tree::path;

/// A network, with its recurrent weights laid out for the many products that use them.
pub(super) struct Prepared<'a> {
    weights: &'a Floats,
    isa: Isa,
    cpu: Cpu,
    /// For each layer: forwards, and backwards.
    recurrent: Vec<[Packed<f32>; 2]>,
}

impl Prepared<'_> {
    pub fn new(weights: &Floats, isa: Isa) -> Result<Prepared<'_>> {
        let cpu = Cpu::new(isa);
        let matrices =
            (0..weights.shape.layers).map(|layer| weights.matrix(Part::Recurrent(layer)));
        let recurrent = matrices.map(|matrix| Ok([cpu.pack(matrix.t())?, cpu.pack(matrix)?]));
        Ok(Prepared { weights, isa, cpu, recurrent: recurrent.collect::<Result<_>>()? })
    }
}

/// What a pass remembers. Every array goes step by step, and within a step lane by lane.
pub(super) struct Pass {
    shape: Shape,
    lanes: usize,
    steps: usize,
    embedded: Vec<f32>,
    /// All layers' outputs side by side. It starts with the state before the first step.
    pub hidden: Vec<f32>,
    /// The cells, laid out as `hidden` is.
    pub cells: Vec<f32>,
    /// For each layer: the gates, and after the backward pass the gradients of their sums.
    gates: Vec<Vec<f32>>,
    hidden_gradients: Vec<f32>,
}

impl Pass {
    pub fn new(shape: Shape, lanes: usize, steps: usize) -> Pass {
        let rows = lanes * steps;
        Pass {
            shape,
            lanes,
            steps,
            embedded: vec![0.0; rows * shape.embedding],
            hidden: vec![0.0; (rows + lanes) * shape.units()],
            cells: vec![0.0; (rows + lanes) * shape.units()],
            gates: vec![vec![0.0; rows * shape.gate_rows()]; shape.layers],
            hidden_gradients: vec![0.0; rows * shape.units()],
        }
    }

    /// The outputs and the cells before the first step.
    pub fn state(&mut self) -> [&mut [f32]; 2] {
        let len = self.lanes * self.shape.units();
        [&mut self.hidden[..len], &mut self.cells[..len]]
    }

    /// Makes the state after the last step the one before the first.
    pub fn carry(&mut self) {
        let last = self.steps * self.lanes * self.shape.units();
        self.hidden.copy_within(last.., 0);
        self.cells.copy_within(last.., 0);
    }

    /// Feeds the network `bytes`. A layer's input is projected for all steps in one product.
    pub fn forward(&mut self, network: &Prepared, bytes: &[u8]) -> Result<()> {
        let (&Prepared { weights, isa, cpu, .. }, shape, lanes) = (network, self.shape, self.lanes);
        let (size, units, width) = (shape.hidden, shape.units(), shape.gate_rows());
        for (row, &byte) in self.embedded.chunks_mut(shape.embedding).zip(bytes) {
            let start = usize::from(byte) * shape.embedding;
            row.copy_from_slice(&weights[Part::Embedding][start..][..shape.embedding]);
        }
        for (layer, gates) in self.gates.iter_mut().enumerate() {
            let input = input_of(shape, layer, lanes, &self.embedded, &self.hidden);
            let sums = MatrixMut::new(gates, bytes.len(), width);
            cpu.multiply(input, weights.matrix(Part::Input(layer)).t(), sums, Epilogue::STORE)?;
            let bias = &weights[Part::Bias(layer)];
            for (step, gates) in gates.chunks_mut(lanes * width).enumerate() {
                let start = step * lanes * units + layer * size;
                let before = Matrix::new(&self.hidden[start..], lanes, size).stride(units);
                let sums = MatrixMut::new(gates, lanes, width);
                cpu.multiply_packed(before, &network.recurrent[layer][0], sums, Epilogue::ADD)?;
                vectorised(
                    isa,
                    #[inline(always)]
                    || {
                        for (lane, gates) in gates.chunks_mut(width).enumerate() {
                            let (old, new) = (start + lane * units, start + (lanes + lane) * units);
                            let (earlier, cells) = self.cells.split_at_mut(new);
                            let hidden = &mut self.hidden[new..][..size];
                            step_forward(gates, bias, &earlier[old..], cells, hidden);
                        }
                    },
                );
            }
        }
        Ok(())
    }

    /// The cost in nats of `next`, the byte after each that was fed. Adds the output layer's
    /// gradients to `gradients`, and starts the backward pass.
    pub fn score(&mut self, network: &Prepared, next: &[u8], gradients: &mut Floats) -> f64 {
        let (weights, units, len) = (network.weights, self.shape.units(), self.shape.features());
        let outputs = self.hidden.chunks(units).skip(self.lanes);
        let rows = outputs.zip(self.hidden_gradients.chunks_mut(units)).zip(next);
        vectorised(
            network.isa,
            #[inline(always)]
            || {
                let mut nats = 0.0;
                for ((hidden, hidden_gradients), &byte) in rows {
                    hidden_gradients.fill(0.0);
                    let (features, mut chance) = (&hidden[units - len..], 1.0);
                    for (node, bit) in path(byte) {
                        let row = &weights[Part::Output][node * len..][..len];
                        let sum = dot(row, features) + weights[Part::OutputBias][node];
                        let sign = if bit { 1.0 } else { -1.0 };
                        chance *= f64::from(sigmoid(sign * sum));
                        let error = -sign * sigmoid(-sign * sum);
                        add_scaled(&mut hidden_gradients[units - len..], error, row);
                        add_scaled(&mut gradients[Part::Output][node * len..], error, features);
                        gradients[Part::OutputBias][node] += error;
                    }
                    nats -= chance.ln();
                }
                nats
            },
        )
    }

    /// Adds the other gradients of the last [`score`](Pass::score). `bytes` are those that were fed.
    pub fn backward(&mut self, network: &Prepared, bytes: &[u8], sums: &mut Floats) -> Result<()> {
        let (&Prepared { weights, cpu, .. }, shape, rows) = (network, self.shape, bytes.len());
        let (size, units) = (shape.hidden, shape.units());
        for layer in (0..shape.layers).rev() {
            self.go_back_in_time(network, layer, &mut sums[Part::Bias(layer)])?;
            let gates = Matrix::new(&self.gates[layer], rows, shape.gate_rows());
            let before = Matrix::new(&self.hidden[layer * size..], rows, size).stride(units);
            let input = input_of(shape, layer, self.lanes, &self.embedded, &self.hidden);
            for (part, values) in [(Part::Recurrent(layer), before), (Part::Input(layer), input)] {
                cpu.multiply(gates.t(), values, sums.matrix_mut(part), Epilogue::ADD)?;
            }
            let (below, epilogue) = match layer.checked_sub(1) {
                Some(below) => {
                    let gradients = &mut self.hidden_gradients[below * size..];
                    (MatrixMut::new(gradients, rows, size).stride(units), Epilogue::ADD)
                }
                None => {
                    (MatrixMut::new(&mut self.embedded, rows, shape.embedding), Epilogue::STORE)
                }
            };
            cpu.multiply(gates, weights.matrix(Part::Input(layer)), below, epilogue)?;
        }
        for (row, &byte) in self.embedded.chunks(shape.embedding).zip(bytes) {
            add_scaled(&mut sums[Part::Embedding][usize::from(byte) * shape.embedding..], 1.0, row);
        }
        Ok(())
    }

    fn go_back_in_time(
        &mut self,
        network: &Prepared,
        layer: usize,
        bias: &mut [f32],
    ) -> Result<()> {
        let (shape, lanes) = (self.shape, self.lanes);
        let (size, units, width) = (shape.hidden, shape.units(), shape.gate_rows());
        let mut cell_gradients = vec![0.0; lanes * size];
        for (step, gates) in self.gates[layer].chunks_mut(lanes * width).enumerate().rev() {
            let start = step * lanes * units + layer * size;
            vectorised(
                network.isa,
                #[inline(always)]
                || {
                    let rows = gates.chunks_mut(width).zip(cell_gradients.chunks_mut(size));
                    for (lane, (gates, carried)) in rows.enumerate() {
                        let (old, new) = (start + lane * units, start + (lanes + lane) * units);
                        let (before, after) = (&self.cells[old..], &self.cells[new..]);
                        step_backward(gates, before, after, &self.hidden_gradients[old..], carried);
                        add_scaled(bias, 1.0, gates);
                    }
                },
            );
            if step > 0 {
                let earlier = &mut self.hidden_gradients[start - lanes * units..];
                network.cpu.multiply_packed(
                    Matrix::new(gates, lanes, width),
                    &network.recurrent[layer][1],
                    MatrixMut::new(earlier, lanes, size).stride(units),
                    Epilogue::ADD,
                )?;
            }
        }
        Ok(())
    }
}

/// What a layer reads, for every step.
fn input_of<'a>(
    shape: Shape,
    layer: usize,
    lanes: usize,
    embedded: &'a [f32],
    hidden: &'a [f32],
) -> Matrix<'a, f32> {
    let (rows, units) = (embedded.len() / shape.embedding, shape.units());
    match layer.checked_sub(1) {
        None => Matrix::new(embedded, rows, shape.embedding),
        Some(below) => {
            let start = lanes * units + below * shape.hidden;
            Matrix::new(&hidden[start..], rows, shape.hidden).stride(units)
        }
    }
}

#[inline(always)]
fn quarters(gates: &mut [f32], size: usize) -> [&mut [f32]; 4] {
    let (input, rest) = gates.split_at_mut(size);
    let (forget, rest) = rest.split_at_mut(size);
    let (candidate, output) = rest.split_at_mut(size);
    [input, forget, candidate, &mut output[..size]]
}

/// Turns one lane's sums into its gates, cells and outputs.
#[inline(always)]
fn step_forward(gates: &mut [f32], bias: &[f32], old: &[f32], new: &mut [f32], hidden: &mut [f32]) {
    let size = hidden.len();
    add_scaled(gates, 1.0, bias);
    let [input, forget, candidate, output] = quarters(gates, size);
    for gate in [&mut *input, &mut *forget, &mut *output] {
        for sum in gate {
            *sum = sigmoid(*sum);
        }
    }
    for sum in &mut *candidate {
        *sum = tanh(*sum);
    }
    let (old, new) = (&old[..size], &mut new[..size]);
    for unit in 0..size {
        new[unit] = forget[unit] * old[unit] + input[unit] * candidate[unit];
        hidden[unit] = output[unit] * tanh(new[unit]);
    }
}

/// Turns one lane's gates into the gradients of their sums, and carries its cells' a step back.
#[inline(always)]
fn step_backward(gates: &mut [f32], old: &[f32], new: &[f32], hidden: &[f32], carried: &mut [f32]) {
    let size = carried.len();
    let [inputs, forgets, candidates, outputs] = quarters(gates, size);
    let (old, new, hidden) = (&old[..size], &new[..size], &hidden[..size]);
    for unit in 0..size {
        let (input, forget) = (inputs[unit], forgets[unit]);
        let (candidate, output, squashed) = (candidates[unit], outputs[unit], tanh(new[unit]));
        let cell = carried[unit] + hidden[unit] * output * (1.0 - squashed * squashed);
        // Tiny gradients would lead to subnormal products, which are slow.
        let significant = |gradient: f32| if gradient.abs() < 1e-15 { 0.0 } else { gradient };
        inputs[unit] = significant(cell * candidate * input * (1.0 - input));
        forgets[unit] = significant(cell * old[unit] * forget * (1.0 - forget));
        candidates[unit] = significant(cell * input * (1.0 - candidate * candidate));
        outputs[unit] = significant(hidden[unit] * squashed * output * (1.0 - output));
        carried[unit] = significant(cell * forget);
    }
}
