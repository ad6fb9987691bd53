//! A model's rules and first weights, in the form that the kernels read.
//!
//! Each table is filled by calling the rule in `model`, so the kernels hold no copy of it.

use std::array::from_fn;

use trex_mixing::model::alphabet::Step;
use trex_mixing::model::context::{SHAPES, flips};
use trex_mixing::model::matches::{MATCH_INPUT, MISS_LIMIT, Match};
use trex_mixing::model::mixer::{
    BIAS_INPUT, PerNode, UNLIKELY, seed_own_weights, seed_weights, squash, weights_len,
};
use trex_mixing::model::node::{self, Bucket, EVIDENCE_SCALE, ROOT, Rule, count_log, step};
use trex_mixing::model::selector::Selector;
use trex_mixing::model::{MAX_INPUTS, Model};

use super::abi::{BIAS_BUCKET, LONG_MATCH, Lookups, SILENT_BUCKET, WEIGHTS_PER_CHOICE};

/// What each byte of a fixed bucket stands for.
const FIXED_EVIDENCE: [i16; 3] = [0, MATCH_INPUT, BIAS_INPUT];

/// The buckets that give a match's and the bias's inputs, so that every thread does the same.
pub fn fixed_buckets() -> [Bucket; BIAS_BUCKET + 1] {
    let mut buckets = [Bucket::default(); BIAS_BUCKET + 1];
    for (nibble, bucket) in buckets[..SILENT_BUCKET].iter_mut().enumerate() {
        for (node, side) in (0..4).map(|depth| step(nibble, depth)) {
            bucket.0[node][side] = 1;
        }
    }
    buckets[BIAS_BUCKET] = Bucket([[0, 2]; 16]);
    buckets
}

/// The different rules of a row, in the order of their evidence tables.
pub fn rules(model: &Model) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (_, rule) in model.adaptive {
        if !rules.contains(rule) {
            rules.push(*rule);
        }
    }
    rules
}

/// [`Lookups`], then evidence tables: for each of the [`rules`], for learned and for fixed buckets.
pub fn of_row(model: &Model) -> Vec<u8> {
    let entry = |evidence: i16, taken: u8, other: u8| {
        (evidence as u32) << 16 | u32::from(taken) << 8 | u32::from(other)
    };
    let mut evidence = Vec::new();
    for rule in rules(model) {
        evidence.extend((0..=255).map(|byte| {
            let mut bucket = Bucket([[byte; 2]; 16]);
            bucket.adapt(0, &rule);
            entry(i16::from(byte) * EVIDENCE_SCALE, bucket.0[ROOT][0], bucket.0[ROOT][1])
        }));
    }
    let learned = |count| i16::from(count_log(count)) * EVIDENCE_SCALE;
    evidence.extend((0..=255).map(|count| entry(learned(count), 0, 0)));
    evidence.extend((0..256).map(|byte| entry(*FIXED_EVIDENCE.get(byte).unwrap_or(&0), 0, 0)));
    [bytemuck::bytes_of(&common()), bytemuck::cast_slice(&evidence)].concat()
}

fn common() -> Lookups {
    let strengths = [node::adaptive_strength, node::learned_strength];
    Lookups {
        segments: from_fn(|index| segment((index / 2) as u8)[index % 2]),
        confidences: from_fn(|index| node::confidence(index as u32 / 8, index as u32 % 8) as u8),
        strengths: from_fn(|index| strengths[index / 256]([index as u8, 0]) as u8),
        shapes: SHAPES,
        small_letters: from_fn(|byte| (byte as u8).to_ascii_lowercase()),
        count_logs: from_fn(|count| count_log(count as u8)),
        flips: from_fn(|high| flips(Step::low(high))),
        match_confidences: from_fn(|index| {
            let (len, misses) = (index / MISS_LIMIT as usize, index % MISS_LIMIT as usize);
            let (len, misses) = (len.min(LONG_MATCH) as u32, (1 << misses) - 1);
            Match { len, misses, ..Match::default() }.confidence() as u8
        }),
    }
}

/// The line that `squash` follows over the 256 sums with one high byte.
pub fn segment(high_byte: u8) -> [u32; 2] {
    let first = i16::from_le_bytes([0, high_byte]);
    let next = if first == -256 { UNLIKELY[0] } else { squash(first.saturating_add(256)) };
    let rounding = if first < 0 { 255 } else { 0 };
    [u32::from(squash(first)) << 8 | rounding, u32::from(next - squash(first))]
}

/// How many choices `sets` have together.
pub fn choices(model: &Model, sets: &[Selector]) -> usize {
    weights_len(model, sets) / model.inputs()
}

/// The first weights of the sets that are seeded, in the order of `kernels/coder/mixer.cuh`.
pub fn first_weights(model: &Model, trained: &[PerNode]) -> Vec<i16> {
    let shares = !model.shared_sets.is_empty();
    let sets = if shares { model.shared_sets } else { model.own_sets };
    let mut seeded = vec![PerNode::default(); weights_len(model, sets)];
    if shares {
        seed_weights(model, &mut seeded);
    } else {
        seed_own_weights(model, trained, &mut seeded);
    }
    let mut weights = vec![0; choices(model, sets) * WEIGHTS_PER_CHOICE];
    for (from, to) in seeded.chunks(model.inputs()).zip(weights.chunks_mut(WEIGHTS_PER_CHOICE)) {
        for heap_node in 1..16usize {
            let depth = heap_node.ilog2() as usize;
            let (node, _) = step((heap_node << (4 - depth)) % 16, depth);
            for (input, nodes) in from.iter().enumerate() {
                to[(heap_node / 2 * MAX_INPUTS + input) * 2 + heap_node % 2] = nodes.0[node];
            }
        }
    }
    weights
}
