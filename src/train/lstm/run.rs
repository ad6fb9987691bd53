//! A training run: which text each step reads, the step itself, and checkpoints.
//!
//! A batch is cut into a fixed number of shards, whose gradients are added in order. So the weights
//! do not depend on the thread count, and a resumed run ends as an unbroken one does.

use rayon::prelude::*;
use trex_base::{Error, Isa, Result};
use xxhash_rust::xxh3::xxh3_64;

use super::activation::add_scaled;
use super::optimiser::Optimiser;
use super::pass::{Pass, Prepared};
use crate::stage::lstm::{CHECKPOINT_STEP, Floats, Reader, Shape, Writer};

const SHARDS: usize = 4;
const SHARD_LANES: usize = 32;
/// Gradients go back this many bytes.
const WINDOW: usize = 48;
/// A lane reads on for this many windows, and then jumps.
const STAY: u64 = 32;
/// After one jump in this many it starts from nothing, as a lane of a block does. The others show
/// the network how its cells behave in a long text.
const RESTART: u64 = 4;
/// The bytes that one step learns from.
pub(super) const STEP_LEN: u64 = (SHARDS * SHARD_LANES * WINDOW) as u64;

struct Shard {
    pass: Pass,
    gradients: Floats,
}

pub(super) struct Run<'a> {
    text: &'a [u8],
    isa: Isa,
    pub optimiser: Optimiser,
    shards: Vec<Shard>,
}

impl<'a> Run<'a> {
    /// `text` must not be empty.
    pub fn new(shape: Shape, text: &'a [u8], isa: Isa) -> Run<'a> {
        let shard = |_| Shard {
            pass: Pass::new(shape, SHARD_LANES, WINDOW),
            gradients: Floats::zeros(shape),
        };
        Run {
            text,
            isa,
            optimiser: Optimiser::new(shape),
            shards: (0..SHARDS).map(shard).collect(),
        }
    }

    /// Takes one of `steps` steps.
    pub fn step(&mut self, steps: u64) -> Result<()> {
        let network = Prepared::new(&self.optimiser.weights, self.isa)?;
        let (text, step) = (self.text, self.optimiser.step);
        let shards = self.shards.par_iter_mut().enumerate();
        shards.try_for_each(|(number, shard)| shard.learn(&network, text, number, step))?;
        let (first, others) = self.shards.split_first_mut().expect("there are shards");
        for part in first.gradients.shape.parts() {
            for other in &*others {
                add_scaled(&mut first.gradients[part], 1.0, &other.gradients[part]);
            }
        }
        self.optimiser.advance(self.isa, &mut first.gradients, steps)
    }

    /// The float weights under PyTorch's names, and all else that the next step depends on.
    pub fn checkpoint(&mut self) -> Vec<u8> {
        let mut file = Writer::default();
        self.optimiser.weights.write(&mut file, "");
        self.optimiser.momenta.write(&mut file, "training.momenta.");
        self.optimiser.energies.write(&mut file, "training.energies.");
        file.add(CHECKPOINT_STEP, &[1], &[self.optimiser.step]);
        file.add("training.text_hash", &[1], &[xxh3_64(self.text)]);
        for (name, state) in self.states() {
            file.add(&name, &[state.len()], state);
        }
        file.finish()
    }

    pub fn resume(&mut self, checkpoint: &[u8]) -> Result<()> {
        let (file, shape) = (Reader::new(checkpoint)?, self.optimiser.weights.shape);
        if !file.has(CHECKPOINT_STEP) {
            return Err(Error::BadWeights("this is not a checkpoint of a training run".into()));
        }
        if file.get::<u64>("training.text_hash", &[1])? != [xxh3_64(self.text)] {
            return Err(Error::BadWeights("the checkpoint was trained on other samples".into()));
        }
        self.optimiser = Optimiser {
            weights: Floats::read(&file, shape, "")?,
            momenta: Floats::read(&file, shape, "training.momenta.")?,
            energies: Floats::read(&file, shape, "training.energies.")?,
            step: file.get(CHECKPOINT_STEP, &[1])?[0],
        };
        for (name, state) in self.states() {
            state.copy_from_slice(&file.floats(&name, &[state.len()])?);
        }
        Ok(())
    }

    fn states(&mut self) -> impl Iterator<Item = (String, &mut [f32])> {
        self.shards.iter_mut().enumerate().flat_map(|(number, shard)| {
            let names = ["hidden", "cells"].map(|name| format!("training.{name}.{number}"));
            names.into_iter().zip(shard.pass.state())
        })
    }
}

impl Shard {
    /// Finds the gradients of this shard's lanes at a step.
    fn learn(&mut self, network: &Prepared, text: &[u8], shard: usize, step: u64) -> Result<()> {
        let shape = self.gradients.shape;
        let mut bytes = [0; (WINDOW + 1) * SHARD_LANES];
        for lane in 0..SHARD_LANES {
            let (start, restarts) = window(text.len(), shard * SHARD_LANES + lane, step);
            for (offset, row) in bytes.chunks_mut(SHARD_LANES).enumerate() {
                row[lane] = text[(start + offset) % text.len()];
            }
            if restarts {
                for state in self.pass.state() {
                    state[lane * shape.units()..][..shape.units()].fill(0.0);
                }
            }
        }
        let (fed, next) = (&bytes[..WINDOW * SHARD_LANES], &bytes[SHARD_LANES..]);
        shape.parts().for_each(|part| self.gradients[part].fill(0.0));
        self.pass.forward(network, fed)?;
        self.pass.score(network, next, &mut self.gradients);
        self.pass.backward(network, fed, &mut self.gradients)?;
        self.pass.carry();
        Ok(())
    }
}

/// Where a lane reads at a step, and whether it starts from nothing.
fn window(len: usize, lane: usize, step: u64) -> (usize, bool) {
    /// Multiples of the golden ratio cover the text evenly, however many there are.
    const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
    // The lanes jump at different steps.
    let (visit, windows) = ((step + lane as u64) / STAY, (step + lane as u64) % STAY);
    let fraction = (visit * (SHARDS * SHARD_LANES) as u64 + lane as u64).wrapping_mul(GOLDEN);
    let start = ((u128::from(fraction) * len as u128) >> 64) as usize;
    (
        start + windows as usize * WINDOW,
        windows == 0 && (visit + lane as u64).is_multiple_of(RESTART),
    )
}
