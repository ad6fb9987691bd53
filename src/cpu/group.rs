//! A thread's unit of work: one chunk of a few lanes, which take turns.
//!
//! A turn codes a step and prefetches for the lane's next, so that the other lanes' turns hide
//! the cache misses. A narrow team's turns are part of the format. Wide lanes cannot see each other
//! within a wave, so they are grouped for speed alone.

use super::absorb::Log;
use super::blend::Stages;
use super::state::{Block, Lane, Team};
use super::turn::Turn;
use super::vector::Vector;
use crate::coder::range::Stream;
use crate::model::{MODELS, Overlap, PlanKind};

/// [`Group::code`], compiled for one model and instruction set.
pub(super) type HotLoop<S> = fn(Group<S>);

/// A model's own copy of `code`, in which `ROW`, and so its contexts and sets, are constants.
///
/// Each row takes up to a minute to compile, so the unit tests' build has only the first. The other
/// tests have them all.
macro_rules! loop_of_row {
    ($model:expr, $ROW:ident => $code:expr) => {{
        use $crate::model::MODELS;
        #[cfg(not(test))]
        let loops: [HotLoop<_>; MODELS.len()] = loop_of_row!(@ $ROW, $code, 0 1 2 3 4 5 6 7 8 9);
        #[cfg(test)]
        let loops: [HotLoop<_>; 1] = loop_of_row!(@ $ROW, $code, 0);
        MODELS.iter().zip(loops).find(|(row, _)| row.id == $model.id).map(|(_, code)| code)
    }};
    (@ $ROW:ident, $code:expr, $($row:literal)*) => {
        [$({
            const $ROW: usize = $row;
            $code
        }),*]
    };
}
pub(super) use loop_of_row;

pub(super) struct Group<'a, 't, 'e, S> {
    pub block: &'a Block<'a>,
    /// One narrow team, or a wide team for each lane.
    pub teams: &'a mut [Team<'t>],
    pub lanes: &'a mut [Lane<S>],
    pub log: &'a mut Log,
    pub stages: Stages<'a, 'e>,
}

impl<S: Stream> Group<'_, '_, '_, S> {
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
                Turn::<S, ROW> { block, team: &mut teams[team_of(index)], lane, log }
                    .replay::<V>(overlap);
            }
        }
        for (index, lane) in lanes.iter_mut().enumerate() {
            let number = lane.number as usize;
            lane.end = block.slice.1.min(block.plan.lane(number).len()) as u32;
            lane.teaches = block.plan.teaches(number, block.wave);
            let mut turn = Turn::<S, ROW> { block, team: &mut teams[team_of(index)], lane, log };
            turn.aim_first();
            turn.begin_byte();
        }
        let (mut busy, is_alone) = (true, lanes.len() == 1);
        while std::mem::take(&mut busy) {
            for (index, lane) in lanes.iter_mut().enumerate() {
                let mut turn =
                    Turn::<S, ROW> { block, team: &mut teams[team_of(index)], lane, log };
                while turn.lane.offset < turn.lane.end {
                    if turn.asks_stages() {
                        stages.consult(block.text, turn.lane);
                    }
                    turn.take::<V>();
                    if !is_alone {
                        busy = true;
                        break;
                    }
                }
            }
        }
    }
}
