//! The scalar reference coder. It is the specification: every other back end must give its bytes.
//!
//! It reads from top to bottom: a block's waves, a team's turns, a byte, a step, and absorbing.

use trex_base::{Isa, Result, zeroed};

use crate::model::alphabet::{Alphabets, Step};
use crate::model::context::{History, check, slot, step_hash};
use crate::model::ensemble::{Ensemble, MISSED_BYTES_SHOWN, are_stages_asked};
use crate::model::match_flag::{FlagModel, FlagPrediction, REFUTED};
use crate::model::matches::{Home, MATCH_INPUT, Match, Place, VERIFY_LEN, grade};
use crate::model::mixer::{
    BIAS_INPUT, PerNode, Rate, scale, seed_own_weights, seed_weights, squash, step_shared,
    weights_len,
};
use crate::model::node::{self, Bucket, EVIDENCE_SCALE, ROOT, step};
use crate::model::selector::{Selector, Situation};
use crate::model::stage::CodedByte;
use crate::model::{Model, Overlap, Plan, Primer, PriorUse, Wave, blend};
use crate::range_coder::{RangeCoder, TOTAL};
use crate::text::{AfterWave, Outcome, Text};

/// What all the teams share. Only the text, the log and the stages change during a wave.
struct SharedState<'a> {
    plan: Plan,
    primer: Primer<'a>,
    alphabets: &'a Alphabets,
    ensemble: Ensemble<'a>,
    wave: Wave,
    /// Where the lanes stop next.
    slice_end: usize,
    text: Text<'a>,
    /// How many bytes each lane has coded.
    done: Vec<usize>,
    learned: Vec<Bucket>,
    match_tables: Vec<Vec<u32>>,
    weights: Vec<PerNode>,
    energies: Vec<[u32; 16]>,
    /// The hash and nibble of each count to add, and whether its context was found.
    counts: Vec<(u64, u8, bool)>,
    gradients: Vec<[i32; 16]>,
    /// The table, slot and entry of each place for the shared match tables: this wave's, the last's.
    inserts: [Vec<(u8, u32, u32)>; 2],
}

struct Team {
    table: Vec<Bucket>,
    match_tables: Vec<Vec<u32>>,
    weights: Vec<PerNode>,
    blend: Vec<PerNode>,
    rate: Rate,
    /// One flag model, if the model has flagged bytes.
    flag_model: Vec<FlagModel>,
}

struct Lane<S> {
    number: usize,
    stream: S,
    history: History,
    matchers: Vec<Matcher>,
    step: Step,
    prediction: Option<FlagPrediction>,
    /// How many of its bytes the stages have seen, and the blend's errors on the next.
    shown: usize,
    errors: [i16; 8],
}

#[derive(Clone, Default)]
struct Matcher {
    found: Match,
    candidate: Place,
    /// The byte that it predicts, and its confidence.
    prediction: Option<(u8, usize)>,
    /// Whether a step of this byte has coded another symbol than it expected.
    is_ruled_out: bool,
}

impl Matcher {
    /// The symbol that it predicts for `step`, and its confidence.
    fn expected(&self, alphabets: &Alphabets, step: Step) -> Option<(usize, usize)> {
        let (byte, confidence) = self.prediction.filter(|_| !self.is_ruled_out)?;
        Some((alphabets.symbol(step, byte), confidence))
    }
}

/// A table for each match model, which is empty unless the model has this home.
fn match_tables(plan: &Plan, home: Home) -> Result<Vec<Vec<u32>>> {
    plan.match_table_lens(home).into_iter().map(zeroed).collect()
}

/// Codes `text` through one stream for each lane. Only the stages use `isa`.
pub fn run<'a, S: RangeCoder>(
    isa: Isa,
    plan: &Plan,
    primer: &Primer<'a>,
    alphabets: &'a Alphabets,
    text: Text<'a>,
    streams: Vec<S>,
    after_wave: AfterWave,
) -> Result<Outcome<S>> {
    let mut block = SharedState::new(isa, plan, primer, alphabets, text)?;
    let mut teams: Vec<Team> =
        (0..plan.teams()).map(|_| Team::new(plan, primer)).collect::<Result<_>>()?;
    let lanes = streams.into_iter().enumerate().map(|(number, stream)| Lane {
        number,
        stream,
        history: History::default(),
        matchers: vec![Matcher::default(); plan.model.matches.len()],
        step: Step::after(0),
        prediction: None,
        shown: 0,
        errors: [0; 8],
    });
    let mut lanes: Vec<_> = lanes.collect();

    for wave in plan.waves() {
        block.wave = wave;
        for (team, lanes) in teams.iter_mut().zip(lanes.chunks_mut(plan.team_size())) {
            if let Overlap::Bytes(overlap) = plan.overlap {
                team.table.fill(Bucket::default());
                lanes.iter().for_each(|lane| team.replay(&block, lane.number, overlap as usize));
            }
        }
        for slice in plan.slices(wave, primer) {
            block.slice_end = slice.end;
            for (team, lanes) in teams.iter_mut().zip(lanes.chunks_mut(plan.team_size())) {
                team.code_slice(&mut block, lanes);
            }
            if plan.in_lockstep(primer) && slice.end < plan.lane_len {
                let moved = lanes.iter_mut().filter(|lane| block.done[lane.number] > slice.start);
                let bytes: Vec<_> = moved.map(|lane| lane.take_byte(&block)).collect();
                block.ensemble.advance(0, &bytes);
            }
        }
        block.absorb();
        after_wave(plan.wave_len(wave) as u64)?;
    }
    let streams = lanes.into_iter().map(|lane| lane.stream).collect();
    Ok(Outcome { streams, weights: teams.swap_remove(0).weights })
}

impl Team {
    fn new(plan: &Plan, primer: &Primer) -> Result<Team> {
        let model = plan.model;
        let mut weights = zeroed(weights_len(model, model.own_sets))?;
        seed_own_weights(model, primer.weights, &mut weights);
        let mut blend = zeroed(blend::weights_len(model, primer.stages.len()))?;
        blend::seed_weights(primer.stages.len(), &mut blend);
        Ok(Team {
            table: zeroed(1 << plan.table_bits)?,
            match_tables: match_tables(plan, Home::Team)?,
            weights,
            blend,
            rate: Rate::new(model),
            flag_model: zeroed(usize::from(model.flag_share.is_some()))?,
        })
    }

    fn code_slice<S: RangeCoder>(&mut self, block: &mut SharedState, lanes: &mut [Lane<S>]) {
        for lane in lanes.iter_mut() {
            lane.begin_byte(block, self);
        }
        while lanes.iter().any(|lane| block.has_work(lane.number)) {
            for lane in lanes.iter_mut() {
                if block.has_work(lane.number) {
                    lane.take_turn(block, self);
                }
            }
        }
    }

    /// Teaches the table a lane's last `overlap` bytes, as if nothing came before them, not even
    /// a prior.
    fn replay(&mut self, block: &SharedState, lane: usize, overlap: usize) {
        let (model, done) = (block.plan.model, block.done[lane]);
        let mut history = History::default();
        for offset in done.saturating_sub(overlap)..done {
            let byte = block.byte(lane, offset);
            for (input, (context, rule)) in model.adaptive.iter().enumerate() {
                let hash = history.hash(*context, model.salt(input), None);
                for (step, nibble) in block.alphabets.spell(history.bytes as u8, byte) {
                    let hash = step_hash(hash, step, block.plan.bucket_bits(model, input));
                    let (place, found) = find(&self.table, model.paired, hash);
                    self.table[place] = found.unwrap_or(Bucket::empty(check(hash)));
                    self.table[place].adapt(nibble, rule);
                }
            }
            history.push(byte, model.traits());
        }
    }
}

/// A context's place, and its bucket unless another context has that place.
fn find(table: &[Bucket], paired: bool, hash: u64) -> (usize, Option<Bucket>) {
    let slot = slot(hash, table.len().ilog2() - u32::from(paired));
    let place = Bucket::place(table, paired, slot, check(hash));
    (place, Some(table[place]).filter(|bucket| bucket.check() == check(hash)))
}

impl<S: RangeCoder> Lane<S> {
    /// Codes one step, and after a byte's last any flagged bytes that follow.
    fn take_turn(&mut self, block: &mut SharedState, team: &mut Team) {
        // A wide lane's bytes have all been shown, between slices.
        while are_stages_asked(&block.primer, self.prediction)
            && self.shown < block.done[self.number]
        {
            let byte = self.take_byte(block);
            block.ensemble.advance(self.number, &[byte]);
            // The stages had no part in any others.
            let first_shown = block.done[self.number].saturating_sub(MISSED_BYTES_SHOWN as usize);
            self.shown = self.shown.max(first_shown);
        }
        if self.step.is_first() {
            self.look_up_candidates(block, team);
        }
        let known = block.byte(self.number, block.done[self.number]);
        let symbol = self.code_nibble(block, team, block.alphabets.symbol(self.step, known));
        for matcher in &mut self.matchers {
            let expected = matcher.expected(block.alphabets, self.step);
            matcher.is_ruled_out = expected.is_none_or(|(expected, _)| expected != symbol);
        }
        self.step = block.alphabets.next(self.step, symbol);
        let Some(byte) = self.step.byte() else { return };
        if let (Some(prediction), Some((predicted, _))) =
            (self.prediction.take(), self.matchers[0].prediction)
        {
            team.flag_model[0].learn(prediction, byte == predicted);
        }
        self.end_byte(block, byte);
        self.verify_candidates(block);
        self.begin_byte(block, team);
    }

    /// The first byte that the stages have not seen.
    fn take_byte(&mut self, block: &SharedState) -> CodedByte {
        let byte = block.byte(self.number, self.shown);
        self.shown += 1;
        CodedByte { byte, errors: std::mem::take(&mut self.errors) }
    }

    /// Has the matches predict, and codes flags for as long as the first match is likely and right.
    fn begin_byte(&mut self, block: &mut SharedState, team: &mut Team) {
        while block.has_work(self.number) {
            for (model, matcher) in block.plan.model.matches.iter().zip(&mut self.matchers) {
                let Matcher { found, prediction, .. } = matcher;
                let source = block.seen_up_to(self.number, model.home, found.source);
                if let (true, Some(&[.., byte])) = (found.exists(), source) {
                    *prediction = Some((byte, found.confidence()));
                } else {
                    (*found, *prediction) = (Match::default(), None);
                }
            }
            let (Some(flag_share), Some((predicted, confidence))) =
                (block.plan.model.flag_share, self.matchers[0].prediction)
            else {
                return;
            };
            let prediction = team.flag_model[0].predict(&self.history, confidence, predicted);
            if prediction.share < flag_share {
                self.matchers[0].prediction = Some((predicted, prediction.confidence()));
                self.prediction = Some(prediction);
                return;
            }
            let known = block.byte(self.number, block.done[self.number]);
            let held = self.stream.flag(prediction.share, known == predicted);
            team.flag_model[0].learn(prediction, held);
            if !held {
                self.matchers[0].prediction = Some((predicted, REFUTED));
                return;
            }
            self.end_byte(block, predicted);
        }
    }

    fn end_byte(&mut self, block: &mut SharedState, byte: u8) {
        if let Text::Unknown(text) = &mut block.text {
            text[block.plan.lane(self.number)][block.done[self.number]] = byte;
        }
        block.done[self.number] += 1;
        self.step = Step::after(byte);
        self.history.push(byte, block.plan.model.traits());
        for matcher in &mut self.matchers {
            matcher.is_ruled_out = false;
            if let Some((predicted, _)) = matcher.prediction {
                matcher.found.advance(byte == predicted);
            }
        }
    }

    /// Finds where the bytes before this one last stood, and records that they stand here.
    /// A long match does neither.
    fn look_up_candidates(&mut self, block: &mut SharedState, team: &mut Team) {
        let plan = block.plan;
        let here =
            plan.pack(Place { lane: self.number as u32, offset: block.done[self.number] as u32 });
        for (index, (model, matcher)) in
            plan.model.matches.iter().zip(&mut self.matchers).enumerate()
        {
            let hash = model.hash(&self.history);
            let own_slot = slot(hash, plan.match_bits(model));
            matcher.candidate = match model.home {
                _ if matcher.found.is_long() => Place::default(),
                Home::Team => {
                    plan.unpack(std::mem::replace(&mut team.match_tables[index][own_slot], here))
                }
                Home::Block => {
                    if plan.absorbs {
                        block.inserts[0].push((index as u8, own_slot as u32, here));
                    }
                    plan.unpack(block.match_tables[index][own_slot])
                }
                Home::Prior(number) => {
                    let places = block.primer.places[number];
                    Place { lane: 0, offset: places[slot(hash, places.len().ilog2())] }
                }
            };
        }
    }

    fn verify_candidates(&mut self, block: &SharedState) {
        let ours = &block.lane(self.number)[..block.done[self.number]];
        for (model, matcher) in block.plan.model.matches.iter().zip(&mut self.matchers) {
            let source = Place { offset: matcher.candidate.offset + 1, ..matcher.candidate };
            if matcher.candidate.offset != 0
                && let Some([theirs @ .., _]) = block.seen_up_to(self.number, model.home, source)
            {
                let pairs = ours.iter().rev().zip(theirs.iter().rev()).take(VERIFY_LEN);
                let len = pairs.take_while(|(ours, theirs)| ours == theirs).count();
                matcher.found.offer(model, source, len as u32);
            }
        }
    }

    /// Looks up an input's context for the next nibble.
    fn read(&self, block: &SharedState, team: &Team, input: usize) -> Reading {
        let (model, primer) = (block.plan.model, &block.primer);
        let predicted = self.matchers[0].prediction.map(|(byte, _)| byte);
        let hash = self.history.hash(model.context(input), model.salt(input), predicted);
        let hash_for = |bits| step_hash(hash, self.step, bits);
        let is_adaptive = input < model.first_learned_input();
        let hash = hash_for(block.plan.bucket_bits(model, input));
        let (place, own) = match is_adaptive {
            true => find(&team.table, model.paired, hash),
            false => find(&block.learned, false, hash),
        };
        let held = || find(primer.buckets, false, hash_for(primer.bits())).1;
        let bucket = match (primer.usage, is_adaptive) {
            _ if !model.is_held(input) => own,
            (PriorUse::Seed, true) => own.or_else(|| held().map(Bucket::to_logs)),
            (PriorUse::Predict, false) => own.or_else(held),
            _ => own,
        };
        Reading { hash, place, bucket, is_own: own.is_some() }
    }

    /// Predicts the nibble, codes it and learns from it. A decoder ignores `known`.
    fn code_nibble(&mut self, block: &mut SharedState, team: &mut Team, known: usize) -> usize {
        let (plan, model) = (block.plan, block.plan.model);
        let contexts: Vec<_> =
            (0..model.contexts()).map(|input| self.read(block, team, input)).collect();
        let (adaptive, learned) = contexts.split_at(model.first_learned_input());

        let mut inputs: Vec<Input> = Vec::with_capacity(model.inputs());
        inputs.extend(adaptive.iter().map(|read| Input::adaptive(read.bucket.unwrap_or_default())));
        inputs.extend(learned.iter().map(|read| Input::learned(read.bucket.unwrap_or_default())));
        let expected = self.matchers.iter().map(|it| it.expected(block.alphabets, self.step));
        inputs.extend(expected.map(Input::matched));
        inputs.push(Input { values: [BIAS_INPUT; 16], confidence: 0 });
        let matches = &inputs[model.contexts()..][..model.matches.len()];
        let now = Situation {
            step: self.step,
            hits: contexts.iter().filter(|read| read.bucket.is_some()).count(),
            match_grade: grade(matches[0].confidence),
            match_grades: matches.iter().fold(0, |all, input| all * 4 + grade(input.confidence)),
        };

        let mut sums = [0i16; 16];
        for (number, input) in inputs.iter().enumerate() {
            let shared = input
                .places(model, model.shared_sets, number, &now)
                .map(|place| block.weights[place]);
            let own =
                input.places(model, model.own_sets, number, &now).map(|place| team.weights[place]);
            let mut weights = [0i16; 16];
            for set in shared.chain(own) {
                weights = std::array::from_fn(|node| weights[node].saturating_add(set.0[node]));
            }
            sums = std::array::from_fn(|node| {
                sums[node].wrapping_add(scale(input.values[node], weights[node]))
            });
        }
        let mut chances = sums.map(squash);
        let (nibble, share) = if are_stages_asked(&block.primer, self.prediction) {
            let (nibble, share, blended) = self.blend(block, team, &now, sums, known);
            chances =
                std::array::from_fn(|node| blend::taught_chance(chances[node], blended[node]));
            (nibble, share)
        } else {
            self.code(&chances, known)
        };
        if share >= model.skip_share {
            return nibble;
        }

        let rate = team.rate.take(model);
        for (node, side) in (0..4).map(|depth| step(nibble, depth)) {
            let error = error(chances[node], side);
            for (number, input) in inputs.iter().enumerate() {
                for place in input.places(model, model.own_sets, number, &now) {
                    let weight = &mut team.weights[place].0[node];
                    *weight = weight.saturating_add(scale(input.values[node], scale(error, rate)));
                }
                if plan.sends_gradients(self.number, block.wave) {
                    for place in input.places(model, model.shared_sets, number, &now) {
                        let sum = &mut block.gradients[place][node];
                        *sum = sum.wrapping_add(i32::from(scale(input.values[node], error)));
                    }
                }
            }
        }
        // Where two contexts have one place, the later one's bucket stays.
        for (&Reading { hash, place, bucket, .. }, (_, rule)) in adaptive.iter().zip(model.adaptive)
        {
            let mut bucket = bucket.unwrap_or(Bucket::empty(check(hash)));
            bucket.adapt(nibble, rule);
            team.table[place] = bucket;
        }
        if plan.absorbs && share < model.count_share {
            block.counts.extend(learned.iter().map(|read| (read.hash, nibble as u8, read.is_own)));
        }
        nibble
    }

    /// Codes a nibble from the mixer's `sums` and the stages' logits, and teaches the blend.
    /// Gives the nibble, its share and the blend's chances.
    fn blend(
        &mut self,
        block: &SharedState,
        team: &mut Team,
        now: &Situation,
        sums: [i16; 16],
        known: usize,
    ) -> (usize, u32, [u16; 16]) {
        let model = block.plan.model;
        let mut inputs = vec![PerNode(sums.map(blend::first_input))];
        inputs.extend(block.ensemble.predict(self.number, self.step.high_nibble()));
        let weights = blend::choose(&mut team.blend, inputs.len() - 1, now);
        let chances = std::array::from_fn(|node| {
            let terms = inputs.iter().zip(&*weights);
            let terms = terms.map(|(input, weight)| scale(input.0[node], weight.0[node]));
            squash(terms.fold(0, i16::saturating_add))
        });
        let (nibble, share) = self.code(&chances, known);
        for depth in (0..4).filter(|_| share < model.skip_share) {
            let (node, side) = step(nibble, depth);
            let error = error(chances[node], side);
            self.errors[4 * usize::from(!self.step.is_first()) + depth] = error;
            let size = scale(error, blend::rate(model, team.rate));
            for (input, weight) in inputs.iter().zip(&mut *weights) {
                weight.0[node] = weight.0[node].saturating_add(scale(input.0[node], size));
            }
        }
        (nibble, share, chances)
    }

    /// Codes a nibble by its nodes' chances. Gives the nibble and its share.
    fn code(&mut self, chances: &[u16; 16], known: usize) -> (usize, u32) {
        let nibble = if S::DECODES { nibble_at(chances, self.stream.peek()) } else { known };
        let (start, share) = shares(chances, nibble);
        self.stream.narrow(start, share);
        (nibble, share)
    }
}

fn error(chance: u16, side: usize) -> i16 {
    i16::MAX * side as i16 - (chance >> 1) as i16
}

/// A context's bucket for one nibble.
struct Reading {
    hash: u64,
    place: usize,
    bucket: Option<Bucket>,
    /// Whether the team's or the block's table had it, and no prior had to stand in.
    is_own: bool,
}

/// One of the mixer's inputs: its evidence for a one at each node, and how far to trust it.
struct Input {
    values: [i16; 16],
    confidence: usize,
}

impl Input {
    fn from_logs(logs: [[u8; 2]; 16], confidence: usize) -> Input {
        let values = logs.map(|[zero, one]| (i16::from(one) - i16::from(zero)) * EVIDENCE_SCALE);
        Input { values, confidence }
    }

    fn adaptive(bucket: Bucket) -> Input {
        Input::from_logs(bucket.0, bucket.confidence(node::adaptive_strength(bucket.0[ROOT])))
    }

    fn learned(bucket: Bucket) -> Input {
        let confidence = bucket.confidence(node::learned_strength(bucket.0[ROOT]));
        Input::from_logs(bucket.to_logs().0, confidence)
    }

    fn matched(expected: Option<(usize, usize)>) -> Input {
        let Some((nibble, confidence)) = expected else {
            return Input { values: [0; 16], confidence: 0 };
        };
        let mut values = [0; 16];
        for (node, side) in (0..4).map(|depth| step(nibble, depth)) {
            values[node] = if side == 1 { MATCH_INPUT } else { -MATCH_INPUT };
        }
        Input { values, confidence }
    }

    /// Where the weights of this input, the mixer's `number`th, are in each of `sets`.
    fn places(
        &self,
        model: &Model,
        sets: &[Selector],
        number: usize,
        now: &Situation,
    ) -> impl Iterator<Item = usize> {
        sets.iter().enumerate().map(move |(index, set)| {
            weights_len(model, &sets[..index])
                + set.choose(now, self.confidence) * model.inputs()
                + number
        })
    }
}

/// A nibble's first share, and how many it has. Each node splits its shares by its chance of a one,
/// and each nibble then gets one more, so that none has zero.
fn shares(chances: &[u16; 16], nibble: usize) -> (u32, u32) {
    let (mut start, mut width) = (nibble as u32, TOTAL - 16);
    for (node, side) in (0..4).map(|depth| step(nibble, depth)) {
        let ones = (width * u32::from(chances[node])) >> 16;
        if side == 1 {
            (start, width) = (start + width - ones, ones);
        } else {
            width -= ones;
        }
    }
    (start, width + 1)
}

fn nibble_at(chances: &[u16; 16], share: u16) -> usize {
    (1..16).take_while(|&nibble| shares(chances, nibble).0 <= u32::from(share)).count()
}

impl<'a> SharedState<'a> {
    fn new(
        isa: Isa,
        plan: &Plan,
        primer: &Primer<'a>,
        alphabets: &'a Alphabets,
        text: Text<'a>,
    ) -> Result<SharedState<'a>> {
        let mut weights = zeroed(weights_len(plan.model, plan.model.shared_sets))?;
        seed_weights(plan.model, &mut weights);
        Ok(SharedState {
            plan: *plan,
            primer: *primer,
            alphabets,
            ensemble: Ensemble::start(primer.stages, plan, isa)?,
            wave: Wave { number: 0, start: 0, end: 0 },
            slice_end: 0,
            text,
            done: vec![0; plan.lanes],
            learned: zeroed(1 << plan.learned_bits)?,
            match_tables: match_tables(plan, Home::Block)?,
            energies: zeroed(weights.len())?,
            gradients: zeroed(weights.len())?,
            weights,
            counts: Vec::new(),
            inserts: Default::default(),
        })
    }

    fn lane(&self, lane: usize) -> &[u8] {
        let text: &[u8] = match &self.text {
            Text::Known(text) => text,
            Text::Unknown(text) => text,
        };
        &text[self.plan.lane(lane)]
    }

    fn byte(&self, lane: usize, offset: usize) -> u8 {
        self.lane(lane)[offset]
    }

    fn has_work(&self, lane: usize) -> bool {
        self.done[lane] < self.slice_end.min(self.plan.lane(lane).len())
    }

    /// The text up to and with `place`, if `lane` sees it. A lane sees the prior's text, all that
    /// its team has coded, and what other teams coded in earlier waves.
    fn seen_up_to(&self, lane: usize, home: Home, place: Place) -> Option<&[u8]> {
        let (other, offset) = (place.lane as usize, place.offset as usize);
        if let Home::Prior(_) = home {
            return self.primer.text.get(..=offset);
        }
        let teammate = other / self.plan.team_size() == lane / self.plan.team_size();
        let is_seen = offset < self.done[other] && (teammate || offset < self.wave.start);
        is_seen.then(|| &self.lane(other)[..=offset])
    }

    /// Learns from a wave. The order of the lanes makes no difference to any step.
    fn absorb(&mut self) {
        if !self.plan.absorbs {
            return;
        }
        let bits = self.plan.learned_bits;
        let hashes = |was_found: bool| {
            self.counts.iter().filter(move |count| count.2 == was_found).map(|count| count.0)
        };
        for hash in hashes(true) {
            self.learned[slot(hash, bits)].age();
        }
        // A context that was not found empties its slot. Among several, the highest check takes it.
        for hash in hashes(false) {
            self.learned[slot(hash, bits)] = Bucket::empty(0);
        }
        for hash in hashes(false) {
            let bucket = &mut self.learned[slot(hash, bits)];
            *bucket = Bucket::empty(check(hash).max(bucket.check()));
        }
        for (hash, nibble, _) in self.counts.drain(..) {
            let bucket = &mut self.learned[slot(hash, bits)];
            if bucket.check() == check(hash) {
                bucket.count(usize::from(nibble));
            }
        }

        // Places arrive a wave late, so that a match into another lane has a chunk ahead of it.
        for (table, slot, entry) in self.inserts[1].drain(..) {
            let latest = &mut self.match_tables[usize::from(table)][slot as usize];
            *latest = entry.max(*latest);
        }
        self.inserts.swap(0, 1);

        for (place, gradients) in self.gradients.iter_mut().enumerate() {
            for (node, gradient) in std::mem::take(gradients).into_iter().enumerate() {
                step_shared(
                    &mut self.weights[place].0[node],
                    &mut self.energies[place][node],
                    gradient,
                );
            }
        }
    }
}
