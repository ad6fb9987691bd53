//! Stages in the vector loop: showing them bytes, asking for their logits, and blending those in.

use super::lane_coder::LaneCoder;
use super::mix::Coded;
use super::nibble::{self, PATHS};
use super::state::Lane;
use super::text::SharedText;
use super::vector::Vector;
use crate::model::blend;
use crate::model::ensemble::{Ensemble, MISSED_BYTES_SHOWN, are_stages_asked};
use crate::model::mixer::PerNode;
use crate::model::node::step;
use crate::model::selector::Situation;
use crate::model::stage::CodedByte;
use crate::range_coder::RangeCoder;

pub(super) enum Stages<'a, 'e> {
    /// A narrow team's. They catch up with a lane when it needs them.
    Own(&'a mut Ensemble<'e>),
    /// A wide block's. They are advanced between slices.
    Shared(&'a Ensemble<'e>),
}

/// The first byte of a lane that the stages have not seen.
pub(super) fn take_byte<S>(text: SharedText, lane: &mut Lane<S>) -> CodedByte {
    // SAFETY: this is the lane's own past.
    let [byte] = unsafe { text.read(lane.base + lane.stage_inputs.shown as usize) };
    lane.stage_inputs.shown += 1;
    CodedByte { byte, errors: std::mem::take(&mut lane.stage_inputs.errors) }
}

impl Stages<'_, '_> {
    /// Gets the logits for a lane's next nibble.
    #[inline(never)]
    pub fn consult<S>(&mut self, text: SharedText, lane: &mut Lane<S>) {
        let ensemble = match self {
            Stages::Own(ensemble) => {
                while lane.stage_inputs.shown < lane.offset {
                    ensemble.advance(lane.number as usize, &[take_byte(text, lane)]);
                    let first_shown = lane.offset.saturating_sub(MISSED_BYTES_SHOWN);
                    lane.stage_inputs.shown = lane.stage_inputs.shown.max(first_shown);
                }
                &**ensemble
            }
            Stages::Shared(ensemble) => ensemble,
        };
        let logits = ensemble.predict(lane.number as usize, lane.step.high_nibble());
        lane.stage_inputs.inputs[1..].iter_mut().zip(logits).for_each(|(input, it)| *input = it);
    }
}

impl<S: RangeCoder, const ROW: usize> LaneCoder<'_, '_, S, ROW> {
    #[inline(always)]
    pub fn asks_stages(&self) -> bool {
        are_stages_asked(&self.block.primer, self.lane.prediction)
    }

    /// Codes one nibble from the mixer's `sums` and the stages' logits, and teaches the blend.
    #[inline(always)]
    pub fn blend<V: Vector>(&mut self, now: &Situation, sums: V, known: usize) -> Coded<V> {
        let (stages, stage_inputs) = (self.block.primer.stages.len(), &mut self.lane.stage_inputs);
        stage_inputs.inputs[0] = PerNode(sums.get::<[i16; 16]>().map(blend::first_input));
        let weights = blend::choose(self.team.blend, stages, now);
        let mut blended = V::splat(0);
        for (input, weight) in stage_inputs.inputs.iter().zip(&*weights) {
            blended = blended.add_saturating(V::load(input).scale(V::load(weight)));
        }
        let chances = nibble::squash(blended);
        let (nibble, share) = nibble::code(&mut self.lane.stream, chances, known);
        let halved = chances.shift_right::<1>();
        if share < Self::MODEL.skip_share {
            let path = &PATHS[nibble];
            let errors = V::load(&path.targets).sub(halved.and(V::load(&path.nodes)));
            let steps = errors.scale(V::splat(blend::rate(Self::MODEL, self.team.rate)));
            for (input, weight) in stage_inputs.inputs.iter().zip(weights) {
                *weight = V::load(weight).add_saturating(V::load(input).scale(steps)).get();
            }
            let errors = errors.get::<[i16; 16]>();
            let kept = &mut stage_inputs.errors[if now.step.is_first() { 0 } else { 4 }..][..4];
            for (depth, error) in kept.iter_mut().enumerate() {
                *error = errors[step(nibble, depth).0];
            }
        }
        Coded { nibble, share, chances: halved.add(nibble::squash(sums).shift_right::<1>()) }
    }
}
