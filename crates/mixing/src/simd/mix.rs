//! The hot loop's core: gathering a nibble's inputs, mixing them, coding it and learning from it.

use std::hint::select_unpredictable as select;

use super::absorb::Update;
use super::lane_coder::{LaneCoder, unroll};
use super::nibble::{self, MATCH_INPUTS, PATHS};
use super::state::NO_SYMBOL;
use super::vector::Vector;
use crate::model::matches::grade;
use crate::model::mixer::{BIAS_INPUT, weights_len};
use crate::model::node::{Bucket, ROOT, adaptive_strength, learned_strength};
use crate::model::selector::{Selector, Situation};
use crate::model::{MAX_INPUTS, Model};
use crate::range_coder::RangeCoder;

static NOTHING: Bucket = Bucket([[0; 2]; 16]);

/// What the mixer knows of one nibble.
pub(super) struct Inputs<V> {
    slots: [u32; MAX_INPUTS],
    checks: [u16; MAX_INPUTS],
    /// The address of each context's bucket.
    places: [usize; MAX_INPUTS],
    values: [V; MAX_INPUTS],
    confidences: [usize; MAX_INPUTS],
    /// Each context's bucket, or an empty one if another context has its slot.
    buckets: [V; MAX_INPUTS],
    found: [bool; MAX_INPUTS],
    pub now: Situation,
}

/// A nibble that has been coded.
pub(super) struct Coded<V> {
    pub nibble: usize,
    pub share: u32,
    /// What the mixer learns from.
    pub chances: V,
}

impl<V> Inputs<V> {
    /// Where an input's weights are in one of `sets`.
    #[inline(always)]
    fn place(&self, model: &Model, sets: &[Selector], set: usize, input: usize) -> usize {
        let choice = sets[set].choose(&self.now, self.confidences[input]);
        weights_len(model, sets.split_at(set).0) + choice * model.inputs() + input
    }
}

impl<S: RangeCoder, const ROW: usize> LaneCoder<'_, '_, S, ROW> {
    /// Codes one nibble. A decoder ignores `known`.
    #[inline(always)]
    pub fn mix<V: Vector>(&mut self, inputs: &Inputs<V>, known: usize) -> Coded<V> {
        let model = Self::MODEL;
        // With their lengths constant, indexing these needs no checks.
        let own = &self.team.weights[..weights_len(model, model.own_sets)];
        let shared = &self.block.weights[..weights_len(model, model.shared_sets)];

        let mut sums = V::splat(0);
        unroll!(input < Self::MODEL.inputs() => {
            let mut weights = V::splat(0);
            for set in 0..model.shared_sets.len() {
                let place = inputs.place(model, model.shared_sets, set, input);
                weights = weights.add_saturating(V::load(&shared[place]));
            }
            for set in 0..model.own_sets.len() {
                let place = inputs.place(model, model.own_sets, set, input);
                weights = weights.add_saturating(V::load(&own[place]));
            }
            sums = sums.add(inputs.values[input].scale(weights));
        });
        if self.asks_stages() {
            return self.blend(&inputs.now, sums, known);
        }
        let chances = nibble::squash(sums);
        let (nibble, share) = nibble::code(&mut self.lane.stream, chances, known);
        Coded { nibble, share, chances }
    }

    #[inline(always)]
    pub fn learn<V: Vector>(&mut self, inputs: &Inputs<V>, coded: &Coded<V>) {
        let (model, &Coded { nibble, share, chances }) = (Self::MODEL, coded);
        if share >= model.skip_share {
            return;
        }
        let own = &mut self.team.weights[..weights_len(model, model.own_sets)];
        let path = &PATHS[nibble];
        let errors =
            V::load(&path.targets).sub(chances.shift_right::<1>().and(V::load(&path.nodes)));
        let steps = errors.scale(V::splat(self.team.rate.take(model)));
        unroll!(input < Self::MODEL.inputs() => {
            let change = inputs.values[input].scale(steps);
            for set in 0..model.own_sets.len() {
                let place = inputs.place(model, model.own_sets, set, input);
                own[place] = V::load(&own[place]).add_saturating(change).get();
            }
        });
        let table = self.team.table.as_mut_ptr();
        unroll!(input < Self::MODEL.adaptive.len() => {
            let bucket = nibble::adapt(inputs.buckets[input], path, &model.adaptive[input].1);
            // SAFETY: `gather` took the address from a bucket of this table.
            unsafe { table.with_addr(inputs.places[input]).write(bucket.get()) };
        });
        if const { !Self::MODEL.learned.is_empty() } && self.block.plan.absorbs {
            self.report(inputs, nibble, share, errors);
        }
    }

    #[inline(always)]
    pub fn gather<V: Vector>(&self) -> Inputs<V> {
        let (model, lane) = (Self::MODEL, &*self.lane);
        let mut inputs = Inputs {
            slots: [0; MAX_INPUTS],
            checks: [0; MAX_INPUTS],
            places: [0; MAX_INPUTS],
            values: [V::splat(BIAS_INPUT); MAX_INPUTS],
            confidences: [0; MAX_INPUTS],
            buckets: [V::splat(0); MAX_INPUTS],
            found: [false; MAX_INPUTS],
            now: Situation { step: lane.step, hits: 0, match_grade: 0, match_grades: 0 },
        };
        unroll!(input < Self::MODEL.contexts() => {
            let (adaptive, check) = (input < model.first_learned_input(), lane.checks[input]);
            let slot = lane.slots[input];
            let (table, paired) = match adaptive {
                true => (&*self.team.table, model.paired),
                false => (self.block.learned, false),
            };
            // SAFETY: a slot has the bits that `Plan::bucket_bits` gives for this table, and a step
            // flips only bits that every table has.
            let ways = unsafe {
                table.get_unchecked((slot as usize) << u32::from(paired)..).get_unchecked(..=usize::from(paired))
            };
            let stored = Bucket::choose(ways, check);
            inputs.places[input] = std::ptr::from_ref(stored).addr();
            // Whether a context is found is too random for a branch.
            let found = stored.check() == check;
            let mut stored = select(found, stored, &NOTHING);
            let mut is_hit = found;
            let mut seed: Bucket;
            if self.reads_prior(input) {
                let held = &self.block.primer.buckets[lane.held_slots[input] as usize];
                let stands_in = !found & (held.check() == check);
                is_hit |= stands_in;
                if !adaptive {
                    stored = select(stands_in, held, stored);
                } else if stands_in {
                    seed = nibble::count_logs(V::load(held)).get();
                    seed.0[0] = held.0[0];
                    stored = &seed;
                }
            }
            let (bucket, root) = (V::load(stored), stored.0[ROOT]);
            let strength = if adaptive { adaptive_strength(root) } else { learned_strength(root) };
            inputs.values[input] = nibble::evidence(if adaptive { bucket } else { nibble::count_logs(bucket) });
            inputs.confidences[input] = nibble::confidence(bucket, strength);
            inputs.buckets[input] = bucket.or(V::first(check));
            inputs.found[input] = found;
            (inputs.slots[input], inputs.checks[input]) = (slot, check);
            inputs.now.hits += usize::from(is_hit);
        });
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let (matcher, input) = (&lane.matchers[index], model.contexts() + index);
            let predicts = matcher.symbol != NO_SYMBOL;
            inputs.values[input] = V::load(&MATCH_INPUTS[usize::from(matcher.symbol)]);
            inputs.confidences[input] = select(predicts, usize::from(matcher.confidence % 16), 0);
            inputs.now.match_grades = inputs.now.match_grades * 4 + grade(inputs.confidences[input]);
        });
        inputs.now.match_grade = grade(inputs.confidences[model.contexts()]);
        inputs
    }

    /// Logs what the block should learn from a nibble once the wave ends.
    #[inline(always)]
    fn report<V: Vector>(&mut self, inputs: &Inputs<V>, nibble: usize, share: u32, errors: V) {
        let model = Self::MODEL;
        if share < model.count_share {
            unroll!(index < Self::MODEL.learned.len() => {
                let input = model.first_learned_input() + index;
                let update = Update {
                    slot: inputs.slots[input],
                    check: inputs.checks[input],
                    nibble: nibble as u8,
                    found: inputs.found[input],
                };
                self.log.count(update, inputs.buckets[input].top_bits() >> 2 != 0);
            });
        }
        if self.lane.sends_gradients {
            let gradients = &mut self.log.gradients[..weights_len(model, model.shared_sets)];
            unroll!(input < Self::MODEL.inputs() => {
                let gradient = inputs.values[input].scale(errors);
                for set in 0..model.shared_sets.len() {
                    let place = inputs.place(model, model.shared_sets, set, input);
                    gradient.accumulate(&mut gradients[place].0);
                }
            });
        }
    }
}
