//! Runs a block's waves on the vector loop, sharing a wide block's lanes among threads.

use parking_lot::Mutex;
use rayon::prelude::*;
use trex_base::{Isa, Result};

use super::absorb::{Log, Shared};
use super::blend::{Stages, take_byte};
use super::group::{Group, HotLoop};
use super::state::{Key, Lane, Team, TeamTables, WaveState};
use super::text::SharedText;
use crate::model::alphabet::Alphabets;
use crate::model::ensemble::Ensemble;
use crate::model::matches::Home;
use crate::model::{Plan, PlanKind, Primer};
use crate::range_coder::RangeCoder;
use crate::text::{AfterWave, Outcome, Text};

/// Enough wide lanes taking turns to hide a cache miss, and few enough to stay in the cache.
const TEAMS_PER_GROUP: usize = 4;
/// Threads take groups this far apart. On neighbours, each core's prefetcher runs on into the lanes
/// that the other is writing.
const GROUP_STRIDE: usize = 8;

/// Codes `text` through one stream for each lane.
pub(crate) fn run<S: RangeCoder>(
    (isa, hot_loop): (Isa, HotLoop<S>),
    plan: &Plan,
    primer: &Primer,
    alphabets: &Alphabets,
    text: Text,
    streams: Vec<S>,
    after_wave: AfterWave,
) -> Result<Outcome<S>> {
    let text = SharedText::new(text);
    let mut tables = TeamTables::new(plan, primer.stages.len())?;
    let mut teams = tables.teams(plan, primer);
    let mut shared = Shared::new(plan)?;
    let mut lanes: Vec<_> = streams
        .into_iter()
        .enumerate()
        .map(|(number, stream)| Lane::new(plan, number, stream))
        .collect();
    let groups = teams.len().div_ceil(TEAMS_PER_GROUP);
    // Asking rayon for its size would start its threads, which a narrow block has no use for.
    let threads = if groups > 1 { groups.min(rayon::current_num_threads()) } else { 1 };
    let mut logs: Vec<_> = (0..threads).map(|_| Log::new(plan, threads)).collect();
    let mut ensemble = Ensemble::start(primer.stages, plan, isa)?;
    let mut coded = Vec::new();

    for wave in plan.waves() {
        logs.iter_mut().for_each(|log| log.gradients.fill(Default::default()));
        for slice in plan.slices(wave, primer) {
            let block = &WaveState {
                plan: *plan,
                primer: *primer,
                alphabets,
                wave,
                slice: (slice.start, slice.end),
                text,
                learned: &shared.learned,
                match_tables: shared.match_tables.each_ref().map(|table| &**table),
                match_bits: std::array::from_fn(|index| {
                    plan.model.matches.get(index).map_or(0, |model| match model.home {
                        Home::Prior(number) => primer.places[number].len().ilog2(),
                        _ => plan.match_bits(model),
                    })
                }),
                tag_bits: Key::tag_bits(plan),
                weights: &shared.weights,
            };
            if plan.model.kind == PlanKind::Narrow {
                let (teams, lanes, log) = (&mut teams[..], &mut lanes[..], &mut logs[0]);
                hot_loop.code(Group {
                    block,
                    teams,
                    lanes,
                    log,
                    stages: Stages::Own(&mut ensemble),
                });
            } else {
                share_out(&hot_loop, block, &mut teams, &mut lanes, &mut logs, &ensemble);
            }
            if plan.in_lockstep(primer) && slice.end < plan.lane_len {
                let live = lanes.iter_mut().filter(|lane| lane.offset as usize > slice.start);
                coded.clear();
                coded.extend(live.map(|lane| take_byte(text, lane)));
                ensemble.advance(0, &coded);
            }
        }
        if plan.absorbs && wave.end < plan.lane_len {
            shared.absorb(&mut logs);
        }
        after_wave(plan.wave_len(wave) as u64)?;
    }
    let streams = lanes.into_iter().map(|lane| lane.stream).collect();
    Ok(Outcome { streams, weights: teams[0].weights.to_vec() })
}

/// Codes a slice of every wide lane, on a thread for each log.
fn share_out<S: RangeCoder>(
    hot_loop: &HotLoop<S>,
    block: &WaveState,
    teams: &mut [Team],
    lanes: &mut [Lane<S>],
    logs: &mut [Log],
    ensemble: &Ensemble,
) {
    let groups = teams.chunks_mut(TEAMS_PER_GROUP).zip(lanes.chunks_mut(TEAMS_PER_GROUP));
    let mut strides: [Vec<_>; GROUP_STRIDE] = Default::default();
    groups.enumerate().for_each(|(number, group)| strides[number % GROUP_STRIDE].push(group));
    let queue = Mutex::new(strides.into_iter().flatten());
    let next = || queue.lock().next();
    let work = |log: &mut Log| {
        while let Some((teams, lanes)) = next() {
            hot_loop.code(Group { block, teams, lanes, log, stages: Stages::Shared(ensemble) });
        }
    };
    match logs {
        [log] => work(log),
        logs => logs.par_iter_mut().for_each(work),
    }
}
