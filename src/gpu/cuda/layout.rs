//! Where the arrays of a batch lie in device memory.

use std::iter::repeat_n;

use trex_mixing::model::alphabet::Alphabets;
use trex_mixing::model::matches::Home;
use trex_mixing::model::node::Bucket;
use trex_mixing::model::{MAX_INPUTS, Plan};

use super::abi::{BlockState, LANE_STATE_BYTES, Span, WARP, WEIGHTS_PER_CHOICE, tile_threads};
use super::arena::Arenas;
use super::lookups::choices;
use super::stage_layout::StageLayout;
use crate::gpu::stage_set::StageSet;

/// The size of `Update` in `kernels/coder/block.cuh`.
const UPDATE_BYTES: usize = 8;

pub struct Layout {
    pub blocks: Vec<BlockState>,
    /// The address of the device's copy of `blocks`.
    pub blocks_address: u64,
    /// The spans of all blocks, in order, with their room as their length.
    pub spans: Vec<Span>,
    pub spans_address: u64,
    /// Room for an address for each span.
    pub destinations: u64,
    /// The lanes' bucket tables are this many bytes, at the start of the tables.
    pub lane_tables_len: u64,
    pub stages: Option<StageLayout>,
    pub arenas: Arenas,
}

/// A block's lanes with spares for any idle thread tiles of the last warp.
pub fn padded_lanes(plan: &Plan) -> usize {
    plan.lanes.next_multiple_of(WARP / tile_threads(plan.model))
}

/// The most words that a lane can write. A step costs at most 16 bits, rounding loses less than
/// 2^-15 more, and the end takes a word.
fn worst_stream_words(plan: &Plan) -> usize {
    let words = (plan.lane_len * plan.model.most_steps()).div_ceil(2);
    words + (words >> 18) + 2
}

/// The room that each lane of these blocks needs to encode, in words.
pub fn worst_streams(plans: &[Plan]) -> Vec<usize> {
    let of_block = |plan: &Plan| {
        let spare = repeat_n(0, padded_lanes(plan) - plan.lanes);
        repeat_n(worst_stream_words(plan), plan.lanes).chain(spare)
    };
    plans.iter().flat_map(of_block).collect()
}

impl Layout {
    /// Lays out blocks whose streams have `stream_words`, one for each of the [`padded_lanes`].
    pub fn new(
        plans: &[Plan],
        stage_set: StageSet,
        stream_words: &[usize],
        mut arenas: Arenas,
    ) -> Layout {
        let lane_tables: Vec<_> = plans
            .iter()
            .map(|plan| arenas.tables.take(plan.lanes, size_of::<Bucket>() << plan.table_bits))
            .collect();
        let lane_tables_len = arenas.tables.used();

        let mut next_stream = arenas.work.take(stream_words.iter().sum(), 4);
        let spans = stream_words.iter().map(|&words| {
            let span = Span { address: next_stream, len: words as u64 };
            next_stream += 4 * span.len;
            span
        });
        let spans: Vec<_> = spans.collect();
        let spans_address = arenas.work.take(spans.len(), size_of::<Span>());

        // The texts lie end to end, so that small ones can share a copy.
        let mut next_text = arenas.work.take(plans.iter().map(|plan| plan.len).sum(), 1);
        let mut next_span = spans_address;
        let blocks = plans.iter().zip(lane_tables).map(|(plan, lane_tables)| {
            let block = place_block(plan, lane_tables, &mut arenas);
            let block = BlockState { text: next_text, spans: next_span, ..block };
            next_text += plan.len as u64;
            next_span += (padded_lanes(plan) * size_of::<Span>()) as u64;
            block
        });
        let blocks: Vec<_> = blocks.collect();
        Layout {
            stages: StageLayout::new(plans, &blocks, stage_set, &mut arenas),
            blocks,
            blocks_address: arenas.work.take(plans.len(), size_of::<BlockState>()),
            destinations: arenas.work.take(spans.len(), size_of::<u64>()),
            spans,
            spans_address,
            lane_tables_len,
            arenas,
        }
    }
}

fn place_block(plan: &Plan, lane_tables: u64, arenas: &mut Arenas) -> BlockState {
    let Arenas { tables: table_arena, state, work } = arenas;
    let (model, lanes) = (plan.model, padded_lanes(plan));
    let own_weights = choices(model, model.own_sets) * WEIGHTS_PER_CHOICE;
    let shared_weights = choices(model, model.shared_sets) * WEIGHTS_PER_CHOICE;
    let (updated_weights, logged_bytes) =
        if plan.absorbs { (shared_weights, lanes * plan.longest_chunk()) } else { (0, 0) };

    let learned = table_arena.take(1 << plan.learned_bits, size_of::<Bucket>());
    let (mut tables, mut inserts) = ([0; MAX_INPUTS], [0; MAX_INPUTS]);
    let mut table_bits = [1; MAX_INPUTS];
    for input in 0..model.contexts() {
        tables[input] = if input < model.first_learned_input() { lane_tables } else { learned };
        table_bits[input] = plan.bucket_bits(model, input);
    }
    for (input, matcher) in (model.contexts()..).zip(model.matches) {
        table_bits[input] = plan.match_bits(matcher);
        let table_len = size_of::<u32>() << table_bits[input];
        match matcher.home {
            Home::Team => tables[input] = table_arena.take(plan.lanes, table_len),
            Home::Block => {
                tables[input] = table_arena.take(1, table_len);
                inserts[input] = work.take(logged_bytes, 2 * size_of::<u32>());
            }
            Home::Prior(_) => (),
        }
    }
    BlockState {
        alphabets: work.take(usize::from(model.alphabets), size_of::<Alphabets>()),
        lane_states: state.take(lanes, LANE_STATE_BYTES),
        own_weights: state.take(plan.lanes, own_weights * size_of::<i16>()),
        shared_weights: state.take(shared_weights, size_of::<i16>()),
        gradients: state.take(updated_weights, size_of::<i32>()),
        energies: state.take(updated_weights, size_of::<u32>()),
        updates: work.take(logged_bytes, model.most_steps() * model.learned.len() * UPDATE_BYTES),
        inserts,
        tables,
        table_bits,
        len: plan.len as u32,
        lanes: plan.lanes as u32,
        lane_len: plan.lane_len as u32,
        lane_bits: plan.lane_bits,
        longest_chunk: plan.longest_chunk() as u32,
        gradient_stride: if plan.absorbs { plan.gradient_stride() as u32 } else { 0 },
        ..bytemuck::Zeroable::zeroed()
    }
}
