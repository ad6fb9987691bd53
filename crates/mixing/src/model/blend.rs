//! The blend: a second mixer, which weighs the first one's sum against the stages' logits.
//!
//! It has the first mixer's arithmetic, and belongs to the team. Its chances code the nibble.

use super::mixer::{PerNode, Rate};
use super::plan::Plan;
use super::row::{Model, PlanKind};
use super::selector::{Selector, Situation};

/// Inputs stay within this either way, which is sixteen bits.
pub const LOGIT_LIMIT: i16 = 8191;
/// What the weights start from: that of the first mixer's sum, and each stage's.
pub const FIRST_WEIGHTS: (i16, i16) = (13000, 4000);
pub const SELECTOR: Selector = Selector::Match;

/// How many [`PerNode`] a team's blend takes: choice after choice, input after input.
pub fn weights_len(model: &Model, stages: usize) -> usize {
    if stages == 0 { 0 } else { SELECTOR.choices(model) * (1 + stages) }
}

pub fn memory(plan: &Plan, stages: usize) -> u64 {
    (plan.teams() * weights_len(plan.model, stages) * size_of::<PerNode>()) as u64
}

pub fn seed_weights(stages: usize, weights: &mut [PerNode]) {
    for choice in weights.chunks_mut(1 + stages) {
        choice.fill(PerNode([FIRST_WEIGHTS.1; 16]));
        choice[0] = PerNode([FIRST_WEIGHTS.0; 16]);
    }
}

/// The weights for a nibble, one for each input.
#[inline(always)]
pub fn choose<'a>(weights: &'a mut [PerNode], stages: usize, now: &Situation) -> &'a mut [PerNode] {
    &mut weights[SELECTOR.choose(now, 0) * (1 + stages)..][..1 + stages]
}

/// The first input: a sum of the first mixer, as a logit.
#[inline(always)]
pub fn first_input(sum: i16) -> i16 {
    sum.clamp(-LOGIT_LIMIT / 2, LOGIT_LIMIT / 2) * 2
}

/// The blend's rate, from the team's before this nibble's update. A wide lane has less time to learn.
#[inline(always)]
pub fn rate(model: &Model, of_team: Rate) -> i16 {
    if model.kind == PlanKind::Wide { of_team.now() } else { of_team.now() / 2 }
}

/// The chance that the first mixer learns from. By its own alone it would ignore what the stages
/// know, and by the blend's alone the two would drift apart in scale.
#[inline(always)]
pub fn taught_chance(own: u16, blended: u16) -> u16 {
    (own >> 1) + (blended >> 1)
}
