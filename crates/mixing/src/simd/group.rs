//! A thread's unit of work: one chunk of a few lanes, which take turns.
//!
//! A turn codes a step and prefetches for the lane's next, so that the other lanes' turns hide
//! the cache misses. A narrow team's turns are part of the format. Wide lanes cannot see each other
//! within a wave, so they are grouped for speed alone.

use super::absorb::Log;
use super::blend::Stages;
use super::lane_coder::LaneCoder;
use super::state::{Lane, Team, WaveState};
use super::vector::Vector;
use crate::model::{MODELS, Overlap, PlanKind};
use crate::range_coder::RangeCoder;

/// [`Group::code`], compiled for one model and for instructions that this CPU has.
pub(crate) struct HotLoop<S>(unsafe fn(Group<S>));

impl<S> HotLoop<S> {
    /// # Safety
    /// The CPU must have the instructions that `code` was compiled for.
    pub(super) unsafe fn new(code: unsafe fn(Group<S>)) -> HotLoop<S> {
        HotLoop(code)
    }

    pub(super) fn code(&self, group: Group<S>) {
        // SAFETY: see `new`.
        unsafe { self.0(group) }
    }
}

pub(super) struct Group<'a, 't, 'e, S> {
    pub block: &'a WaveState<'a>,
    /// One narrow team, or a wide team for each lane.
    pub teams: &'a mut [Team<'t>],
    pub lanes: &'a mut [Lane<S>],
    pub log: &'a mut Log,
    pub stages: Stages<'a, 'e>,
}

impl<S: RangeCoder> Group<'_, '_, '_, S> {
    /// `ROW` is the place of the plan's model in the table of models.
    #[inline(always)]
    pub fn code<V: Vector, const ROW: usize>(self) {
        let Group { block, teams, lanes, log, mut stages } = self;
        // A copy, which the compiler can tell that no store to a table changes.
        let block = &{ *block };
        let team_of = |lane: usize| {
            if const { MODELS[ROW].kind } == PlanKind::Wide { lane } else { 0 }
        };
        if let Overlap::Bytes(overlap) = block.plan.overlap
            && block.slice.0 == block.wave.start
        {
            for team in teams.iter_mut() {
                team.table.fill(Default::default());
            }
            for (index, lane) in lanes.iter_mut().enumerate() {
                LaneCoder::<S, ROW> { block, team: &mut teams[team_of(index)], lane, log }
                    .replay::<V>(overlap);
            }
        }
        for (index, lane) in lanes.iter_mut().enumerate() {
            let number = lane.number as usize;
            lane.end = block.slice.1.min(block.plan.lane(number).len()) as u32;
            lane.sends_gradients = block.plan.sends_gradients(number, block.wave);
            let mut coder =
                LaneCoder::<S, ROW> { block, team: &mut teams[team_of(index)], lane, log };
            coder.aim_first();
            coder.begin_byte();
        }
        let (mut busy, is_alone) = (true, lanes.len() == 1);
        while std::mem::take(&mut busy) {
            for (index, lane) in lanes.iter_mut().enumerate() {
                let mut coder =
                    LaneCoder::<S, ROW> { block, team: &mut teams[team_of(index)], lane, log };
                while coder.lane.offset < coder.lane.end {
                    if coder.asks_stages() {
                        stages.consult(block.text, coder.lane);
                    }
                    coder.code_step::<V>();
                    if !is_alone {
                        busy = true;
                        break;
                    }
                }
            }
        }
    }
}
