//! Steps the int8 network on the CPU, for a batch of lanes.

use rayon::prelude::*;
use trex_base::{Isa, Result, vectorised};

use super::batching::Batching;
use super::cell::{self, rescale};
use super::network::{Layer, Network};
use crate::gemm::{Cpu, Epilogue, Matrix, MatrixMut, Packed};

/// A network's gate matrices, laid out for one instruction set.
pub(crate) struct Recurrence {
    isa: Isa,
    cpu: Cpu,
    pub batching: Batching,
    matrices: Vec<Packed<i8>>,
}

/// What some lanes remember: lane after lane, and in each layer after layer. It starts as zeros.
pub(crate) struct State<'a> {
    pub outputs: &'a mut [i8],
    pub cells: &'a mut [i32],
}

impl Recurrence {
    pub fn new(network: &Network, isa: Isa) -> Result<Recurrence> {
        let (cpu, rows) = (Cpu::new(isa), network.shape.gate_rows());
        let matrices = network.layers.iter().map(|Layer { weights, .. }| {
            cpu.pack(Matrix::new(weights, rows, weights.len() / rows).t())
        });
        let matrices = matrices.collect::<Result<_>>()?;
        Ok(Recurrence { isa, cpu, batching: Batching::DEFAULT, matrices })
    }

    pub fn batched(self, batching: Batching) -> Recurrence {
        Recurrence { batching, ..self }
    }

    /// Feeds each lane its byte, in batches that the current rayon pool shares. `sums` is scratch.
    pub fn feed(&self, network: &Network, bytes: &[u8], state: State, sums: &mut Vec<i32>) {
        let (units, rows) = (network.shape.units(), network.shape.gate_rows());
        // A narrow block runs outside any pool, and asking rayon would start one.
        let share = match bytes.len() {
            0 | 1 => 1,
            lanes => lanes.div_ceil(rayon::current_num_threads()),
        };
        let batch = self.batching.lanes.min(share.max(Batching::DEFAULT.lanes));
        if bytes.len() <= batch {
            sums.resize(bytes.len() * rows, 0);
            return self.step(network, bytes, state, sums);
        }
        let State { outputs, cells } = state;
        let states = outputs.par_chunks_mut(batch * units).zip(cells.par_chunks_mut(batch * units));
        bytes.par_chunks(batch).zip(states).for_each_init(
            || vec![0; batch * rows],
            |sums, (bytes, (outputs, cells))| {
                self.step(network, bytes, State { outputs, cells }, sums)
            },
        );
    }

    /// The same for one batch. `sums` has room for a layer's gates in every lane.
    pub fn step(&self, network: &Network, bytes: &[u8], state: State, sums: &mut [i32]) {
        let (shape, lanes) = (network.shape, bytes.len());
        let (size, units, rows) = (shape.hidden, shape.units(), shape.gate_rows());
        let cpu = self.cpu.blocking(self.batching.blocking);
        for (number, (layer, matrix)) in network.layers.iter().zip(&self.matrices).enumerate() {
            let first_read = number.saturating_sub(1) * size;
            let read = Matrix::new(&state.outputs[first_read..], lanes, layer.weights.len() / rows);
            let products = MatrixMut::new(sums, lanes, rows);
            (cpu.multiply_packed(read.stride(units), matrix, products, Epilogue::STORE))
                .expect("the shapes agree");
            vectorised(
                self.isa,
                #[inline(always)]
                || {
                    for (lane, (sums, &byte)) in sums.chunks_mut(rows).zip(bytes).enumerate() {
                        let set = if number == 0 { usize::from(byte) } else { 0 };
                        let start = lane * units + number * size;
                        add_offsets(sums, &layer.multipliers, &layer.offsets[set * rows..]);
                        let outputs = &mut state.outputs[start..][..size];
                        step_cells(sums, &mut state.cells[start..][..size], outputs);
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn add_offsets(sums: &mut [i32], multipliers: &[i32], offsets: &[i16]) {
    for ((sum, &multiplier), &offset) in sums.iter_mut().zip(multipliers).zip(offsets) {
        *sum = rescale(*sum, multiplier) + i32::from(offset);
    }
}

/// Each loop is short and free of bounds checks, so that it vectorises and its turns overlap.
#[inline(always)]
fn step_cells(sums: &mut [i32], cells: &mut [i32], outputs: &mut [i8]) {
    let size = cells.len();
    for (sums, gain) in sums.chunks_mut(size).zip(cell::GAINS) {
        for sum in sums {
            *sum = cell::sigmoid(*sum * gain);
        }
    }
    let gate = |number: usize| &sums[number * size..][..size];
    for (((cell, &input), &forget), &candidate) in
        cells.iter_mut().zip(gate(0)).zip(gate(1)).zip(gate(2))
    {
        *cell = cell::next_cell(*cell, input, forget, candidate);
    }
    for ((output, &cell), &gate) in outputs.iter_mut().zip(&*cells).zip(gate(3)) {
        *output = cell::output(cell, gate);
    }
}
