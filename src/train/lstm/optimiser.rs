//! How the weights start, and how gradients move them.
//!
//! The square matrices follow their orthogonalised momentum (the Muon method, by Keller Jordan and
//! others), and the rest follow Adam.

use trex_base::{Isa, Result};

use super::activation::{add_scaled, dot};
use crate::gemm::{Cpu, Epilogue, Matrix, MatrixMut};
use crate::stage::lstm::{Floats, Part, Shape};

const WARM_UP_STEPS: f32 = 40.0;
/// The rates fall in a straight line to nothing over this last part of the training.
const COOLING: f32 = 0.6;
const ADAM_RATE: f32 = 0.006;
const MATRIX_RATE: f32 = 0.03;
/// Keeps the weights small, which also suits eight bits.
const MATRIX_DECAY: f32 = 0.015;
const MOMENTUM: f32 = 0.9;
const ENERGY_MEMORY: f32 = 0.99;
/// Of x, x³ and x⁵ in a polynomial that, applied five times, takes most of (0, 1] near to 1.
const FLATTENER: [f32; 3] = [3.4445, -4.7750, 2.0315];

pub(super) struct Optimiser {
    pub weights: Floats,
    pub momenta: Floats,
    /// The running mean of each squared gradient.
    pub energies: Floats,
    pub step: u64,
}

impl Optimiser {
    pub fn new(shape: Shape) -> Optimiser {
        let (mut weights, mut random) = (Floats::zeros(shape), fastrand::Rng::with_seed(1));
        for part in shape.parts() {
            let bound = match part {
                Part::Embedding => 1.5,
                Part::Input(_) | Part::Recurrent(_) => {
                    (shape.dimensions(part)[1] as f32).sqrt().recip()
                }
                Part::Bias(_) | Part::Output | Part::OutputBias => 0.0,
            };
            weights[part].fill_with(|| (2.0 * random.f32() - 1.0) * bound);
        }
        Optimiser {
            weights,
            momenta: Floats::zeros(shape),
            energies: Floats::zeros(shape),
            step: 0,
        }
    }

    /// Takes one of `steps` steps against `gradients`, whose scale does not matter.
    pub fn advance(&mut self, isa: Isa, gradients: &mut Floats, steps: u64) -> Result<()> {
        let left = 1.0 - self.step as f32 / steps as f32;
        self.step += 1;
        let pace = (self.step as f32 / WARM_UP_STEPS).min(left / COOLING).min(1.0);
        // With every step's gradient of one length, a batch that explodes does no lasting harm.
        let length = gradients.values().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        if !length.is_normal() {
            return Ok(());
        }
        for part in gradients.shape.parts() {
            let gradients = &mut gradients[part];
            for (gradient, momentum) in gradients.iter_mut().zip(&mut self.momenta[part]) {
                *gradient /= length as f32;
                *momentum = fade(*momentum, *gradient, MOMENTUM);
            }
            match part {
                Part::Recurrent(_) | Part::Input(1..) => {
                    self.move_matrix(isa, part, gradients, pace)?
                }
                _ => self.move_by_adam(part, gradients, pace),
            }
        }
        Ok(())
    }

    fn move_by_adam(&mut self, part: Part, gradients: &[f32], pace: f32) {
        let warmth = |memory: f32| 1.0 - memory.powi(self.step.min(10_000) as i32);
        let boost = if part == Part::Embedding { 4.0 } else { 1.0 };
        let rate = pace * boost * ADAM_RATE * warmth(ENERGY_MEMORY).sqrt() / warmth(MOMENTUM);
        let kept = 1.0 - pace * MATRIX_RATE * MATRIX_DECAY / 2.0;
        let state = self.momenta[part].iter().zip(&mut self.energies[part]);
        for ((weight, gradient), (momentum, energy)) in
            self.weights[part].iter_mut().zip(gradients).zip(state)
        {
            *energy = fade(*energy, gradient * gradient, ENERGY_MEMORY);
            *weight = *weight * kept - rate * momentum / (energy.sqrt() + 1e-6);
        }
    }

    fn move_matrix(
        &mut self,
        isa: Isa,
        part: Part,
        direction: &mut [f32],
        pace: f32,
    ) -> Result<()> {
        for (gradient, momentum) in direction.iter_mut().zip(&self.momenta[part]) {
            *gradient = fade(*momentum, *gradient, MOMENTUM);
        }
        orthogonalise(Cpu::new(isa), direction, self.weights.shape.hidden)?;
        let rate = pace * MATRIX_RATE;
        for (weight, direction) in self.weights[part].iter_mut().zip(direction) {
            *weight -= rate * (*direction + MATRIX_DECAY * *weight);
        }
        Ok(())
    }
}

/// A running mean. It drops to zero before it would be subnormal, which is slow.
fn fade(mean: f32, value: f32, memory: f32) -> f32 {
    let mean = mean * memory + value * (1.0 - memory);
    if mean.abs() < 1e-25 { 0.0 } else { mean }
}

/// Brings the singular values of a tall matrix near to 1.
fn orthogonalise(cpu: Cpu, matrix: &mut [f32], columns: usize) -> Result<()> {
    let (rows, length) = (matrix.len() / columns, dot(matrix, matrix).sqrt() + 1e-12);
    matrix.iter_mut().for_each(|value| *value /= length);
    let (mut gram, mut factor) = (vec![0.0; columns * columns], vec![0.0; columns * columns]);
    let mut old = matrix.to_vec();
    for _ in 0..5 {
        old.copy_from_slice(matrix);
        let tall = Matrix::new(&old, rows, columns);
        cpu.multiply(tall.t(), tall, MatrixMut::new(&mut gram, columns, columns), Epilogue::STORE)?;
        let square = Matrix::new(&gram, columns, columns);
        cpu.multiply(
            square,
            square,
            MatrixMut::new(&mut factor, columns, columns),
            Epilogue::STORE,
        )?;
        factor.iter_mut().for_each(|value| *value *= FLATTENER[2]);
        add_scaled(&mut factor, FLATTENER[1], &gram);
        factor.iter_mut().step_by(columns + 1).for_each(|diagonal| *diagonal += FLATTENER[0]);
        let factor = Matrix::new(&factor, columns, columns);
        cpu.multiply(tall, factor, MatrixMut::new(matrix, rows, columns), Epilogue::STORE)?;
    }
    Ok(())
}
