//! What a block, a team and a lane hold while the vector loop runs.

use std::hint::select_unpredictable as select;

use trex_base::{Result, Table};

use super::text::SharedText;
use crate::model::alphabet::{Alphabets, Step};
use crate::model::context::{History, slot};
use crate::model::match_flag::{FlagModel, FlagPrediction};
use crate::model::matches::{Home, Match, MatchModel, Place};
use crate::model::mixer::{PerNode, Rate, seed_own_weights, weights_len};
use crate::model::node::Bucket;
use crate::model::stage::MAX_STAGES;
use crate::model::{MAX_INPUTS, MAX_MATCHES, Plan, Primer, Wave, blend};

/// What every team reads during a wave.
#[derive(Clone, Copy)]
pub(super) struct WaveState<'a> {
    pub plan: Plan,
    pub primer: Primer<'a>,
    pub alphabets: &'a Alphabets,
    pub wave: Wave,
    /// The offsets of the wave that are coded now. Stages take a wide one a byte at a time.
    pub slice: (usize, usize),
    pub text: SharedText<'a>,
    pub learned: &'a [Bucket],
    /// Empty for the models whose tables are not the block's.
    pub match_tables: [&'a [u32]; MAX_MATCHES],
    pub match_bits: [u32; MAX_MATCHES],
    /// See [`Key`].
    pub tag_bits: u32,
    pub weights: &'a [PerNode],
}

// CPUs fetch cache lines in pairs, and threads that write to one pair slow each other.
#[repr(align(128))]
pub(super) struct Team<'a> {
    pub table: &'a mut [Bucket],
    /// Empty for the models whose tables are not the team's.
    pub match_tables: [&'a mut [u32]; MAX_MATCHES],
    pub weights: &'a mut [PerNode],
    pub blend: &'a mut [PerNode],
    /// One flag model, if the model has flagged bytes.
    pub flag_model: &'a mut [FlagModel],
    pub rate: Rate,
    /// How far each lane of a narrow team has come, and so how much of it a match may read.
    pub done: [u32; 8],
}

/// The memory behind all the teams of a block, in few mappings so that they get huge pages.
pub(super) struct TeamTables {
    buckets: Table<Bucket>,
    matches: Table<u32>,
    weights: Table<PerNode>,
    blends: Table<PerNode>,
    flag_models: Table<FlagModel>,
}

impl TeamTables {
    pub fn new(plan: &Plan, stages: usize) -> Result<TeamTables> {
        let (model, teams) = (plan.model, plan.teams());
        Ok(TeamTables {
            buckets: Table::new(teams << plan.table_bits)?,
            matches: Table::new(teams * plan.match_table_lens(Home::Team).iter().sum::<usize>())?,
            weights: Table::new(teams * weights_len(model, model.own_sets))?,
            blends: Table::new(teams * blend::weights_len(model, stages))?,
            flag_models: Table::new(teams * usize::from(model.flag_share.is_some()))?,
        })
    }

    pub fn teams(&mut self, plan: &Plan, primer: &Primer) -> Vec<Team<'_>> {
        let model = plan.model;
        let (mut matches, mut flag_models) = (&mut *self.matches, self.flag_models.chunks_mut(1));
        let (mut blends, stages) = (&mut *self.blends, primer.stages.len());
        let weights = self.weights.chunks_mut(weights_len(model, model.own_sets));
        let teams =
            self.buckets.chunks_mut(1 << plan.table_bits).zip(weights).map(|(table, weights)| {
                seed_own_weights(model, primer.weights, weights);
                let match_tables = plan
                    .match_table_lens(Home::Team)
                    .map(|len| matches.split_off_mut(..len).unwrap_or_default());
                let blend =
                    blends.split_off_mut(..blend::weights_len(model, stages)).unwrap_or_default();
                blend::seed_weights(stages, blend);
                Team {
                    blend,
                    table,
                    match_tables,
                    weights,
                    flag_model: flag_models.next().unwrap_or_default(),
                    rate: Rate::new(model),
                    done: [0; 8],
                }
            });
        teams.collect()
    }
}

/// The high half of a match model's hash. Its top bits are the slot.
///
/// An entry keeps the lowest ones below its place. A place with other bits would fail its
/// comparison, so its text need not be fetched. That changes nothing that is coded.
#[derive(Clone, Copy, Default)]
pub(super) struct Key(u32);

impl Key {
    #[inline(always)]
    pub fn of(model: &MatchModel, history: &History) -> Key {
        Key((model.hash(history) >> 32) as u32)
    }

    /// How many bits an entry has to spare.
    pub fn tag_bits(plan: &Plan) -> u32 {
        let last = Place { lane: plan.lanes as u32 - 1, offset: plan.lane_len as u32 };
        plan.pack(last).leading_zeros().min(8)
    }

    #[inline(always)]
    pub fn slot(self, block: &WaveState, index: usize) -> usize {
        slot(u64::from(self.0) << 32, block.match_bits[index])
    }

    #[inline(always)]
    pub fn entry(self, block: &WaveState, place: Place) -> u32 {
        block.plan.pack(place) << block.tag_bits | self.0 & ((1 << block.tag_bits) - 1)
    }

    /// The place in an entry, or the one that stands for none if it cannot match.
    #[inline(always)]
    pub fn candidate(self, block: &WaveState, entry: u32) -> Place {
        let may_match = (entry ^ self.0) & ((1 << block.tag_bits) - 1) == 0;
        block.plan.unpack(select(may_match, entry >> block.tag_bits, 0))
    }
}

/// What a match predicts for a step when it has no byte, or that byte has been ruled out.
pub(super) const NO_SYMBOL: u8 = 16;

/// One match model's state in a lane.
#[derive(Clone, Copy, Default)]
pub(super) struct Matcher {
    pub found: Match,
    /// Where the match's lane begins, and how much of it could be seen when last asked.
    pub base: u32,
    pub seen: u32,
    /// Looked up during this byte, to be verified at its end.
    pub candidate: Place,
    /// Where this byte's lookup goes.
    pub key: Key,
    pub predicted: u8,
    /// The symbol that it predicts for the next step, or [`NO_SYMBOL`].
    pub symbol: u8,
    /// 0 when it predicts no byte.
    pub confidence: u8,
}

impl Matcher {
    #[inline(always)]
    pub fn advance(&mut self, byte: u8) {
        if self.confidence != 0 {
            self.found.advance(byte == self.predicted);
        }
    }
}

/// An encoder's view of a lane, some bytes on.
#[derive(Default)]
pub(super) struct Lookahead {
    pub history: History,
    pub offset: u32,
    /// What the match models will look up, by the low bits of the offset.
    pub keys: [[Key; 8]; MAX_MATCHES],
}

/// What passes between a lane and the stages.
#[derive(Default)]
pub(super) struct StageInputs {
    /// The blend's inputs for the next nibble.
    pub inputs: [PerNode; 1 + MAX_STAGES],
    /// How many of the lane's bytes the stages have seen, or skipped.
    pub shown: u32,
    /// The blend's errors on the first byte that they have not.
    pub errors: [i16; 8],
}

// Aligned as a team is, and for the same reason.
#[repr(align(128))]
pub(super) struct Lane<S> {
    pub stream: S,
    pub number: u32,
    /// Where the lane begins in the block.
    pub base: usize,
    pub offset: u32,
    /// The offset at which this wave's chunk ends.
    pub end: u32,
    pub sends_gradients: bool,
    pub step: Step,
    pub history: History,
    /// The slot of each context for the next step, whose bucket is on its way to the cache.
    pub slots: [u32; MAX_INPUTS],
    pub checks: [u16; MAX_INPUTS],
    /// The same, in the prior's table.
    pub held_slots: [u32; MAX_INPUTS],
    pub matchers: [Matcher; MAX_MATCHES],
    pub prediction: Option<FlagPrediction>,
    pub lookahead: Lookahead,
    pub stage_inputs: StageInputs,
}

impl<S> Lane<S> {
    pub fn new(plan: &Plan, number: usize, stream: S) -> Lane<S> {
        Lane {
            stream,
            number: number as u32,
            base: plan.lane(number).start,
            offset: 0,
            end: 0,
            sends_gradients: false,
            step: Step::after(0),
            history: History::default(),
            slots: [0; MAX_INPUTS],
            checks: [0; MAX_INPUTS],
            held_slots: [0; MAX_INPUTS],
            matchers: Default::default(),
            prediction: None,
            lookahead: Lookahead::default(),
            stage_inputs: StageInputs::default(),
        }
    }
}
