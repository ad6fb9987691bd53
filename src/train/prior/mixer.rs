//! Training the weights that a primed model starts from.
//!
//! The model codes a short text that its prior has not seen, learning as it always does. Each
//! weight then steps towards where that left it. The step is divided by the size of all its earlier
//! moves, as in Adagrad, so a weight that is seldom used learns as soon as a common one.

use trex_base::{Isa, Result};
use trex_mixing::CpuCoder;
use trex_mixing::model::mixer::PerNode;
use trex_mixing::model::{Layout, Plan, Primer};

use crate::prior::ProjectedPrior;
use crate::prior::weights::Weights;

/// The longest step, which is about what a weight's first large move gives.
const STEP: i32 = 600;
/// Until a weight has moved about this far, its steps are in proportion to its moves.
const DAMPING: u64 = 100;

pub(super) struct MixerTrainer {
    pub weights: Weights,
    /// Each weight with 8 more fractional bits, and the sum of the squares of its moves.
    state: Vec<(i32, u64)>,
}

impl MixerTrainer {
    pub fn new(weights: Weights) -> MixerTrainer {
        let first = |&weight| (i32::from(weight) << 8, DAMPING * DAMPING);
        MixerTrainer { state: flat(&weights.values).iter().map(first).collect(), weights }
    }

    pub fn learn(&mut self, isa: Isa, prior: &ProjectedPrior, text: &[u8]) -> Result<()> {
        let Weights { model, usage, ref mut values } = self.weights;
        let plan = Plan::new(model, Layout::default(), text.len())?;
        let primer = Primer { weights: values, ..prior.primer(model, usage) };
        let after = CpuCoder::new(isa)?.trained_weights(&plan, &primer, text)?;
        let weights: &mut [i16] = bytemuck::cast_slice_mut(values);
        let longest = i64::from(STEP) << 8;
        let each = weights.iter_mut().zip(flat(&after)).zip(&mut self.state);
        for ((weight, &after), (exact, energy)) in each.filter(|((from, to), _)| **from != **to) {
            let moved = i64::from(after) - i64::from(*weight);
            *energy += (moved * moved) as u64;
            let step = (longest * moved / energy.isqrt() as i64) as i32;
            *exact = (*exact + step).clamp(i32::from(i16::MIN) << 8, i32::from(i16::MAX) << 8);
            *weight = (*exact >> 8) as i16;
        }
        Ok(())
    }
}

fn flat(weights: &[PerNode]) -> &[i16] {
    bytemuck::cast_slice(weights)
}
