//! Writes `kernels/common/model.cuh` from the model's constants and wide rows, and checks it.

use std::{env, fs};

use trex_mixing::model::context::*;
use trex_mixing::model::matches::*;
use trex_mixing::model::mixer::*;
use trex_mixing::model::node::*;
use trex_mixing::model::{MAX_INPUTS, MAX_MATCHES, MODELS, Model, PlanKind, blend};
use trex_mixing::range_coder::TOTAL;

use super::abi;
use super::abi::*;
use super::lookups::{choices, rules, segment};
use crate::stage::lstm::{cell, head, network, shape};
use crate::stage::{self, embed, tree};

/// A declaration of each named constant, as a C++ type.
macro_rules! constants {
    ($type:ident: $($name:ident),*) => {
        [$(format!("constexpr {} {} = {:#X};\n", stringify!($type), stringify!($name), $name)),*]
            .concat()
    };
}

/// A count with none of these bits is within the limit.
const OLD_COUNT_BITS: u8 = 255 << (COUNT_LIMIT + 1).ilog2();

fn header() -> String {
    let mut text = "// Written by src/gpu/cuda/header.rs. To renew it, run kernels/build.sh.\n\
                    #pragma once\n\n#include \"row.cuh\"\n\n"
        .to_owned();
    text += &constants!(u64: HASH_MULTIPLIER, INPUT_SALT);
    text += &constants!(u32: TOTAL, CHECK_SHIFT, WORD_MULTIPLIER, STEM_LEN);
    text += &constants!(u32: VERIFY_LEN, MISS_LIMIT, LOYALTY, LONG_MATCH, MAX_MATCHES, MAX_INPUTS);
    text += &constants!(u32: COUNT_CAP, COUNT_LIMIT, OLD_COUNT_BITS, SILENT_BUCKET, BIAS_BUCKET);
    text += &constants!(u32: RATE_DECAY_BITS, SHARED_DAMPING, GRADIENT_SHIFT, WEIGHTS_PER_CHOICE);
    text += &constants!(i32: SHARED_STEP, GRADIENT_CAP);
    text += &constants!(u32: THREADS, RESIDENT_THREAD_BLOCKS, LANE_STATE_BYTES, GATHER_WORDS);
    const STEP_COUNT: usize = trex_mixing::model::alphabet::Step::COUNT;
    text += &constants!(u32: STEP_COUNT);
    let grades: usize = (0..16).map(|confidence| grade(confidence) << (2 * confidence)).sum();
    text += "// The grade of each confidence of a match, in two bits.\n";
    text += &format!("constexpr u32 GRADES = {grades:#X};\n");
    for (name, fields) in abi::declarations() {
        text += &format!("\nstruct {name} {{\n    {};\n}};\n", fields.join(";\n    "));
    }
    let mut each_row = "\n#define FOR_EACH_ROW(MACRO)".to_owned();
    for model in MODELS.iter().filter(|model| model.kind == PlanKind::Wide) {
        text += &row(model);
        each_row += &format!(" MACRO({})", model.id);
    }
    text + &each_row + "\n" + &of_blend() + &of_embeddings() + &of_lstm()
}

fn of_blend() -> String {
    use blend::{FIRST_WEIGHTS, LOGIT_LIMIT, SELECTOR};
    use {stage::MAX_SAMPLED_LANES, tree::NODES as TREE_NODES};
    const FIRST_MIXER_WEIGHT: i16 = FIRST_WEIGHTS.0;
    const FIRST_STAGE_WEIGHT: i16 = FIRST_WEIGHTS.1;
    const BLEND_CHOICES: usize = SELECTOR.choices(&MODELS[0]);
    assert!(MODELS.iter().all(|model| SELECTOR.choices(model) == BLEND_CHOICES));
    format!("\nconstexpr Selector BLEND_SELECTOR = Selector::{SELECTOR:?};\n")
        + &constants!(i32: LOGIT_LIMIT, FIRST_MIXER_WEIGHT, FIRST_STAGE_WEIGHT)
        + &constants!(u32: BLEND_CHOICES, BLEND_INPUTS, MAX_SAMPLED_LANES, TREE_NODES, HEAD_SEGMENT)
        + &constants!(u32: RESIDENT_STAGED_THREAD_BLOCKS)
}

/// Its contexts are written as a row, so that a lane's history hashes them as it does the model's.
fn of_embeddings() -> String {
    use embed::*;
    let inputs = CONTEXTS.iter().enumerate().map(|(salt, &context)| {
        format!("{}, 0, 0, 0, {salt}, true, false", source_and_mask(context))
    });
    let count = CONTEXTS.len();
    "\nnamespace embed {\n".to_owned()
        + &constants!(u32: WIDTH, ENTRY_SHIFT, NODE_SHIFT, DOT_SHIFT)
        + &constants!(u32: ENTRY_RATE_SHIFT, NODE_RATE_SHIFT)
        + &constants!(i32: SUM_LIMIT, NODE_LIMIT)
        + "\nstruct Contexts {\n"
        + &format!("    static constexpr u32 CONTEXTS = {count}, INPUTS = {count};\n")
        + &list("Input", "input", inputs.collect())
        + "};\n}\n"
}

fn of_lstm() -> String {
    use cell::{CELL_LIMIT, MULTIPLIER_BITS, SUM_LIMIT, UNIT};
    use head::{OWN_ERROR_BITS, RATE};
    use network::{OUTPUT_SHIFT, UNIT_GROUP};
    use shape::GATES;
    const LAST_RATE: u32 = RATE.0;
    const EXTRA_RATE: u32 = RATE.1;
    const RATE_HALF_LIFE: u32 = RATE.2;
    "\nnamespace lstm {\n".to_owned()
        + &constants!(u32: GATES, UNIT_GROUP, TILE_UNITS, TILE_LANES, RESIDENT_DEPTH)
        + &constants!(u32: MULTIPLIER_BITS, OUTPUT_SHIFT, OWN_ERROR_BITS)
        + &constants!(u32: LAST_RATE, EXTRA_RATE, RATE_HALF_LIFE)
        + &constants!(i32: SUM_LIMIT, CELL_LIMIT, UNIT)
        + "}\n"
}

fn row(model: &Model) -> String {
    assert!(model.flag_share.is_none(), "flagged bytes would put a warp's lanes out of step");
    assert!(!model.paired, "a thread reads one bucket for a step");
    let mut text = format!("\nstruct Row{} {{\n", model.id);
    for (name, value) in [
        ("ADAPTIVE", model.adaptive.len()),
        ("LEARNED", model.learned.len()),
        ("CONTEXTS", model.contexts()),
        ("MATCHES", model.matches.len()),
        ("INPUTS", model.inputs()),
        ("MOST_STEPS", model.most_steps()),
        ("TILE_THREADS", tile_threads(model)),
        ("EVIDENCE_TABLES", rules(model).len() + 2),
        ("SHARED_SETS", model.shared_sets.len()),
        ("SHARED_CHOICES", choices(model, model.shared_sets)),
        ("OWN_SETS", model.own_sets.len()),
        ("OWN_CHOICES", choices(model, model.own_sets)),
        ("FIRST_RATE", model.rates.0 as usize),
        ("LAST_RATE", model.rates.1 as usize),
        ("SKIP_SHARE", model.skip_share as usize),
        ("COUNT_SHARE", model.count_share as usize),
    ] {
        text += &format!("    static constexpr u32 {name} = {value};\n");
    }
    let sets = [model.shared_sets, model.own_sets].into_iter().flat_map(|sets| {
        let first_choice = |index| choices(model, &sets[..index]);
        let each = sets.iter().enumerate();
        each.map(move |(index, set)| format!("Selector::{set:?}, {}", first_choice(index)))
    });
    text += &list("Input", "input", inputs(model));
    text += &list("WeightSet", "weight_set", sets.collect());
    text + "};\n"
}

/// A function that gives one of `items`, and the last for any larger number. An array would end up
/// in local memory.
fn list(item_type: &str, name: &str, mut items: Vec<String>) -> String {
    let last = items.pop().unwrap();
    let mut text = format!("\n    static INLINE constexpr {item_type} {name}(u32 number) {{\n");
    for (number, item) in items.iter().enumerate() {
        text += &format!("        if (number == {number}) return {{{item}}};\n");
    }
    text + &format!("        return {{{last}}};\n    }}\n")
}

/// The first two fields of a context's `Input`.
fn source_and_mask(context: Context) -> String {
    let (source, mask) = match context {
        Context::Order(order) => ("Bytes", low_bytes(order)),
        Context::Sparse(mask) => ("Bytes", mask),
        Context::Folded => ("Folded", 0),
        Context::Shape(order) => ("Shape", (1 << (2 * order)) - 1),
        Context::Word => ("Word", 0),
        Context::Stem => ("Stem", 0),
        Context::WordPair => ("WordPair", 0),
        Context::Field => ("Field", 0),
        Context::Predicted(order) => ("Predicted", low_bytes(order)),
    };
    format!("Source::{source}, {mask:#X}")
}

/// The fields of an `Input` of `kernels/common/row.cuh`, for each input.
fn inputs(model: &Model) -> Vec<String> {
    let rules = rules(model);
    let (learned_evidence, fixed_evidence) = (rules.len(), rules.len() + 1);
    let context = |input: usize, evidence: usize, shared: bool| {
        let source = source_and_mask(model.context(input));
        let (salt, held) = (model.salt(input), model.is_held(input));
        format!("{source}, 0, {evidence}, 0, {salt}, {shared}, {held}")
    };
    let adaptive = model.adaptive.iter().enumerate().map(|(input, (_, rule))| {
        context(input, rules.iter().position(|known| known == rule).unwrap(), false)
    });
    let learned = model.first_learned_input()..model.contexts();
    let learned = learned.map(|input| context(input, learned_evidence, true));
    let matches = model.matches.iter().map(|&MatchModel { hashed, home, .. }| {
        let (shared, held) = (home != Home::Team, matches!(home, Home::Prior(_)));
        let masks = format!("{:#X}, {:#X}", low_bytes(hashed), low_bytes(hashed.saturating_sub(8)));
        format!("Source::Match, {masks}, {fixed_evidence}, {hashed}, 0, {shared}, {held}")
    });
    let bias = format!("Source::Bias, 0, 0, {fixed_evidence}, 0, 0, true, false");
    adaptive.chain(learned).chain(matches).chain([bias]).collect()
}

#[test]
fn the_kernels_header_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/common/model.cuh");
    if env::var_os("TREX_WRITE_HEADER").is_some() {
        fs::write(path, header()).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(committed.lines().eq(header().lines()), "{path} is stale: run kernels/build.sh");
}

#[test]
fn the_lookup_tables_are_large_enough_for_their_rules() {
    let confidence = |len| Match { len, ..Match::default() }.confidence();
    assert_eq!(confidence(LONG_MATCH as u32), confidence(1 << 30));
    for root in (0..=u16::MAX).map(u16::to_le_bytes) {
        let bits = [root[0] | root[1], 0];
        assert_eq!(adaptive_strength(root), adaptive_strength(bits));
        assert_eq!(learned_strength(root), learned_strength(bits));
        assert!(adaptive_strength(root).max(learned_strength(root)) < 8);
    }
}

#[test]
fn the_segments_give_squash_for_every_sum() {
    for sum in i16::MIN..=i16::MAX {
        let [low, high] = sum.to_le_bytes();
        let [start, slope] = segment(high);
        assert_eq!((start + slope * u32::from(low)) >> 8, u32::from(squash(sum)), "{sum}");
    }
}
