//! Counters and lookup tables in every state, of which real inputs reach only some.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::alphabet::Step;
use crate::model::context::{History, MIN_TABLE_BITS, SHAPES, check, slot, step_hash};
use crate::model::match_flag::{FlagModel, FlagPrediction};
use crate::model::matches::{self, MISS_LIMIT, Match, Place, grade};
use crate::model::mixer::{
    GRADIENT_CAP, GRADIENT_SHIFT, Rate, SHARED_STEP, scale, squash, step_shared,
};
use crate::model::node::{
    Bucket, CONFIDENCES, COUNT_CAP, COUNT_LIMIT, ROOT, Rule, adaptive_strength, confidence,
    count_log, learned_strength, step,
};
use crate::model::rows::MODELS;
use crate::model::selector::Situation;

fn pairs() -> impl Iterator<Item = [u8; 2]> {
    (0..=u16::MAX).map(u16::to_le_bytes)
}

fn rules() -> Vec<Rule> {
    let mut rules = Vec::new();
    for (_, rule) in MODELS.iter().flat_map(|model| model.adaptive) {
        if !rules.contains(rule) {
            rules.push(*rule);
        }
    }
    rules
}

/// A node after it has seen a zero.
fn adapted(node: [u8; 2], rule: &Rule) -> [u8; 2] {
    let mut bucket = Bucket([node; 16]);
    bucket.adapt(0, rule);
    bucket.0[ROOT]
}

/// A bucket full of `node`, but for `taught` on the way to `nibble`. Both put the side taken first.
fn with_path(node: [u8; 2], nibble: usize, taught: [u8; 2]) -> Bucket {
    let mut bucket = Bucket([node; 16]);
    for (place, side) in (0..4).map(|depth| step(nibble, depth)) {
        bucket.0[place] = [taught[side], taught[1 - side]];
    }
    bucket
}

#[test]
fn every_rule_moves_every_node_towards_what_it_saw_and_touches_no_other() {
    for rule in rules() {
        for node @ [taken, other] in pairs() {
            let after = adapted(node, &rule);
            assert!(after[0] >= taken && (after[0] > taken || taken >= 224), "{node:?} {rule:?}");
            assert!(after[1] < other || after[1] == 0, "{node:?} {rule:?}");
            for nibble in 0..16 {
                let mut bucket = with_path(node, nibble, node);
                bucket.adapt(nibble, &rule);
                assert_eq!(bucket, with_path(node, nibble, after));
            }
        }
    }
}

#[test]
fn a_learned_count_rises_by_one_until_its_cap() {
    for node in pairs().filter(|node| node.iter().all(|&count| count <= COUNT_CAP)) {
        let after = [if node[0] == COUNT_CAP { COUNT_CAP } else { node[0] + 1 }, node[1]];
        for nibble in 0..16 {
            let mut bucket = with_path(node, nibble, node);
            bucket.count(nibble);
            assert_eq!(bucket, with_path(node, nibble, after));
        }
    }
}

#[test]
fn counts_become_their_logarithms_and_the_check_stays() {
    for count in 1..=COUNT_LIMIT {
        let exact = 58.0 + 28.0 * f64::from(count).log2();
        assert!((f64::from(count_log(count)) - exact).abs() < 12.0, "{count}");
    }
    for node in pairs() {
        let mut expected = Bucket([node.map(count_log); 16]);
        expected.0[0] = node;
        assert_eq!(Bucket([node; 16]).to_logs(), expected);
    }
}

#[test]
fn every_bucket_has_a_confidence_and_every_confidence_is_used() {
    for root in pairs() {
        let larger = u32::from(root[0].max(root[1]));
        assert!((larger / 32..8).contains(&adaptive_strength(root)));
        assert_eq!(learned_strength(root), larger.checked_ilog2().map_or(0, |log| log + 1).min(7));
    }
    let mut is_used = [false; CONFIDENCES];
    for bytes_set in 0..=30 {
        let mut bucket = Bucket::empty(u16::MAX);
        bucket.0[1..].as_flattened_mut()[..bytes_set].fill(1);
        let classes: Vec<_> = (0..8).map(|strength| bucket.confidence(strength)).collect();
        assert!(classes.is_sorted() && classes[7] == confidence(bytes_set as u32, 7));
        classes.into_iter().for_each(|class| is_used[class] = true);
    }
    assert_eq!(is_used, [true; CONFIDENCES]);
}

#[test]
fn a_match_gains_confidence_with_length_and_is_dropped_after_too_many_misses() {
    let source = Place { lane: 0, offset: 1 };
    for misses in 0..=u16::MAX {
        let classes = (0..300).map(|len| Match { source, len, misses }.confidence());
        assert!(classes.clone().is_sorted() && classes.clone().all(|it| (1..16).contains(&it)));
        for right in [false, true] {
            let mut after = Match { source, len: 9, misses };
            after.advance(right);
            let is_kept = (misses & 0x7FFF).count_ones() + u32::from(!right) < MISS_LIMIT;
            assert_eq!(after.exists(), is_kept);
            assert_eq!(after.len, if is_kept && right { 10 } else { 0 });
        }
    }
    let grades: Vec<_> = (0..16).map(grade).collect();
    assert!(grades.is_sorted() && grades[..2] == [0, 1] && grades[15] == 3);
}

#[test]
fn every_selector_uses_all_its_choices_and_no_more() {
    for model in &MODELS {
        let grades = 1 << (2 * model.matches.len());
        for &selector in model.own_sets.iter().chain(model.shared_sets) {
            let mut is_used = vec![false; selector.choices(model)];
            for step in (0..Step::COUNT as u16)
                .map(Step)
                .filter(|&step| model.alphabets || step != Step::ESCAPE)
            {
                for hits in 0..=model.contexts() {
                    // No selector reads more than one of the things that this number stands for.
                    for number in 0..256 {
                        let now = Situation {
                            step,
                            hits,
                            match_grade: number % 4,
                            match_grades: number % grades,
                        };
                        is_used[selector.choose(&now, number % CONFIDENCES)] = true;
                    }
                }
            }
            assert!(is_used.iter().all(|&used| used), "{selector:?} in row {}", model.id);
        }
    }
}

#[test]
fn squash_is_symmetric_and_leaves_room_for_both_bits() {
    for sum in i16::MIN..=i16::MAX {
        assert!((1..u16::MAX).contains(&squash(sum)), "{sum}");
        assert!(sum <= 0 || squash(sum) == !squash(-sum), "{sum}");
    }
}

#[test]
fn scaling_rounds_and_wraps_as_the_vector_instruction_does() {
    for factor in (-i16::MAX..=i16::MAX).step_by(257).chain([-1, 1, 16_384, i16::MAX]) {
        for value in i16::MIN..=i16::MAX {
            let exact = f64::from(value) * f64::from(factor) / 32768.0;
            let error = f64::from(scale(value, factor)) - exact;
            assert!(error > -0.5 && error <= 0.5, "{value} by {factor}");
        }
    }
    assert_eq!(scale(i16::MIN, i16::MIN), i16::MIN);
}

/// A rate has stopped changing after this many updates.
const RATE_STEPS: usize = 1 << 18;

#[test]
fn every_rate_falls_from_its_first_value_and_rests_at_its_last() {
    for model in &MODELS {
        let mut rate = Rate::new(model);
        let rates: Vec<_> = (0..2 * RATE_STEPS).map(|_| rate.take(model)).collect();
        assert!((0..=2).contains(&(model.rates.0 - rates[0])) && rates.iter().rev().is_sorted());
        assert!(rates[RATE_STEPS..].iter().all(|&rate| rate == model.rates.1), "row {}", model.id);
    }
}

/// Every gradient that counts as different, and the first ones beyond the cap.
fn gradients() -> impl Iterator<Item = i32> {
    (-GRADIENT_CAP - 1..=GRADIENT_CAP + 1).map(|gradient| gradient << GRADIENT_SHIFT)
}

#[test]
fn every_gradient_moves_a_shared_weight_its_own_way_and_keeps_the_energy_bounded() {
    let most_energy = 32 * (GRADIENT_CAP * GRADIENT_CAP) as u32 + 31;
    for before in (0..32).map(|halvings| most_energy >> halvings) {
        for gradient in gradients() {
            let (mut weight, mut energy) = (0, before);
            step_shared(&mut weight, &mut energy, gradient);
            assert!((0..=SHARED_STEP).contains(&(i32::from(weight) * gradient.signum())));
            assert!(energy <= most_energy);
        }
    }
}

/// Puts one record of a flag model, and the entry that it leads to, into any state.
struct Probe(Box<FlagModel>);

impl Probe {
    const RECORDS: usize = 1 << 16;

    fn new() -> Probe {
        Probe(bytemuck::zeroed_box())
    }

    /// The record, chance and count after an outcome, and the share that was prediction for it.
    fn learn(
        &mut self,
        (record, chance, count): FlagModelState,
        held: bool,
    ) -> (FlagModelState, u32) {
        // With no history, a predicted zero has the first record.
        let entry = Probe::RECORDS / 4 + usize::from(record) * 16;
        bytemuck::bytes_of_mut(&mut *self.0)[0] = record;
        self.words()[entry] = (chance << 10 | count) ^ 1 << 31;
        let prediction = self.0.predict(&History::default(), 0, 0);
        self.0.learn(prediction, held);
        let word = self.words()[entry] ^ 1 << 31;
        ((bytemuck::bytes_of(&*self.0)[0], word >> 10, word & 1023), prediction.share)
    }

    fn words(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(&mut *self.0))
    }
}

type FlagModelState = (u8, u32, u32);
const MOST_CHANCE: u32 = (1 << 22) - 1;

/// Every chance with the largest and the smallest step, and every count and record with a few.
fn gate_states() -> impl Iterator<Item = FlagModelState> {
    let chances = (0..=MOST_CHANCE).flat_map(|chance| [(1, chance, 0), (1, chance, 1023)]);
    let counts = (0..1024).flat_map(|count| {
        [0, 1, 1 << 21, MOST_CHANCE - 1, MOST_CHANCE].map(|chance| (count as u8, chance, count))
    });
    chances.chain(counts)
}

#[test]
fn a_gate_in_any_state_moves_towards_the_outcome_and_remembers_it() {
    let mut probe = Probe::new();
    for state @ (record, chance, count) in gate_states() {
        for held in [false, true] {
            let (after, share) = probe.learn(state, held);
            assert_eq!(share, (chance >> 6).max(1));
            let outcomes = u32::from(record.max(1)) * 2 + u32::from(held);
            let expected = if outcomes < 256 { outcomes } else { 128 + outcomes % 128 };
            assert_eq!((u32::from(after.0), after.2), (expected, (count + 1).min(1023)));

            let way = f64::from(if held { MOST_CHANCE } else { 0 }) - f64::from(chance);
            let error = f64::from(after.1) - f64::from(chance) - way / (f64::from(count) + 1.5);
            assert!(error.abs() <= 1.0 + way.abs() / 65536.0, "{state:?}");
        }
    }
}

fn flag_confidences() -> impl Iterator<Item = usize> {
    (1..65_536).map(|share| {
        let mut prediction = FlagPrediction::default();
        prediction.share = share;
        prediction.confidence()
    })
}

#[test]
fn a_predictions_confidence_rises_with_its_share_through_every_class() {
    let mut classes: Vec<_> = flag_confidences().collect();
    classes.dedup();
    assert_eq!(classes, Vec::from_iter(2..16));
}

#[test]
fn a_contexts_eighteen_buckets_differ_in_slot_and_check_in_the_smallest_table() {
    for first in 0..1 << MIN_TABLE_BITS {
        let hash = first << (64 - MIN_TABLE_BITS);
        let steps = (0..16).map(Step::low).chain([Step::ESCAPE, Step::after(0)]);
        let hashes: Vec<_> = steps.map(|step| step_hash(hash, step, MIN_TABLE_BITS)).collect();
        for (at, &one) in hashes.iter().enumerate() {
            for &other in &hashes[..at] {
                assert_ne!(slot(one, MIN_TABLE_BITS), slot(other, MIN_TABLE_BITS));
                assert_ne!(check(one), check(other));
            }
        }
    }
}

fn digest(values: impl IntoIterator<Item = impl Into<i64>>) -> u32 {
    let bytes = values.into_iter().flat_map(|value| value.into().to_le_bytes());
    xxh3_64(&bytes.collect::<Vec<_>>()) as u32
}

/// Every entry is a part of the format, and golden archives are too small to reach them all.
#[test]
fn no_entry_of_any_table_ever_changes() {
    let rules = MODELS.iter().flat_map(|model| model.adaptive);
    let rates = MODELS.iter().flat_map(|model| {
        let mut rate = Rate::new(model);
        (0..RATE_STEPS).map(move |_| rate.take(model)).step_by(16)
    });
    let classes = (0..=30).flat_map(|set| (0..8).map(move |it| confidence(set, it) as u8));
    let (mut probe, mut weight, mut energy) = (Probe::new(), 0, 0);
    let chances = (0..2048).map(|at| probe.learn((1, 3 << 20, at / 2), at % 2 == 1).0.1);
    let weights = gradients().map(|gradient| {
        weight = 0;
        step_shared(&mut weight, &mut energy, gradient);
        weight
    });
    let digests = [
        (
            "rules",
            0x0267_CF10,
            digest(rules.flat_map(|it| (0..=255).flat_map(|at| adapted([at; 2], &it.1)))),
        ),
        ("logarithms", 0x55FB_E76A, digest((0..=255).map(count_log))),
        ("bucket classes", 0x022D_A20A, digest(classes)),
        ("match classes", 0xE97A_2203, digest(matches::CONFIDENCES.into_iter().flatten())),
        ("flag classes", 0xECF4_1364, digest(flag_confidences().map(|class| class as u8))),
        ("match flag model", 0x0488_13B4, digest(chances)),
        ("squash", 0x5EF6_AEF4, digest((i16::MIN..=i16::MAX).map(squash))),
        ("rates", 0x5D91_EA93, digest(rates)),
        ("shared steps", 0x318B_EFF6, digest(weights)),
        ("shapes", 0x04B6_B568, digest(SHAPES)),
    ];
    let changed: Vec<_> =
        digests.iter().filter(|(_, expected, actual)| expected != actual).collect();
    assert!(changed.is_empty(), "{changed:X?}");
}
