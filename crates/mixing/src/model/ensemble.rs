//! The stages of a block at work, and when they rest.

use std::sync::Arc;

use trex_base::{Isa, Result};

use super::blend::LOGIT_LIMIT;
use super::match_flag::FlagPrediction;
use super::mixer::PerNode;
use super::plan::Plan;
use super::primer::Primer;
use super::stage::{CodedByte, ENTRIES, Predictor, Stage, StageBlock};

// These two are part of the format.
/// Stages rest on a byte whose match is at least this likely to hold, out of 65536. They would add
/// next to nothing there, and in a log that is most bytes.
const RESTING_SHARE: u32 = 57344;
/// They then see only this many bytes at the end of the run that they missed.
pub const MISSED_BYTES_SHOWN: u32 = 4;

/// Whether a byte that is spelled, and has this prediction, is coded with the stages' help.
#[inline(always)]
pub fn are_stages_asked(primer: &Primer, prediction: Option<FlagPrediction>) -> bool {
    !primer.stages.is_empty() && prediction.is_none_or(|it| it.share < RESTING_SHARE)
}

/// The stages of a block, at work.
pub struct Ensemble<'a>(Vec<Box<dyn Predictor + 'a>>);

impl<'a> Ensemble<'a> {
    pub fn start(stages: &'a [Arc<dyn Stage>], plan: &Plan, isa: Isa) -> Result<Ensemble<'a>> {
        let block = StageBlock::new(plan.len, plan.lanes, isa);
        stages.iter().map(|stage| stage.start(&block)).collect::<Result<_>>().map(Ensemble)
    }

    /// Each stage's input to the blend.
    pub fn predict(&self, lane: usize, high_nibble: Option<u8>) -> impl Iterator<Item = PerNode> {
        self.0.iter().map(move |stage| {
            let logits = stage.predict(lane, high_nibble);
            PerNode(ENTRIES.map(|entry| logits[entry].clamp(-LOGIT_LIMIT, LOGIT_LIMIT)))
        })
    }

    pub fn advance(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        self.0.iter_mut().for_each(|stage| stage.advance(first_lane, bytes));
    }
}
