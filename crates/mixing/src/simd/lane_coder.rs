//! One lane's turn: what comes before and after a step, and the hashing of contexts.

use trex_base::prefetch;

use super::absorb::Log;
use super::nibble::{PATHS, adapt};
use super::state::{Lane, Team, WaveState};
use super::vector::Vector;
use crate::model::alphabet::{Alphabets, PLAIN_ALPHABETS};
use crate::model::context::{Context, History, check, flips, slot, step_hash};
use crate::model::node::Bucket;
use crate::model::{MAX_INPUTS, MODELS, Model, PlanKind, PriorUse};
use crate::range_coder::RangeCoder;

/// A loop of a constant number of steps: up to 16, or up to 4 over the match models. It is written
/// out, so that each step sees its part of the model as a constant.
macro_rules! unroll {
    (matches: $index:ident < $len:expr => $body:block) => {
        const { assert!($len <= 4) };
        unroll!(@ $index, $len, $body, 0 1 2 3)
    };
    ($index:ident < $len:expr => $body:block) => {
        unroll!(@ $index, $len, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@ $index:ident, $len:expr, $body:block, $($step:literal)*) => {$(
        if const { $len > $step } {
            // The call hides the number from a lint that would check the steps not taken.
            let $index: usize = std::convert::identity($step);
            $body
        }
    )*};
}
pub(super) use unroll;

/// `ROW` is the model's place in the table of models.
pub(super) struct LaneCoder<'a, 't, S, const ROW: usize> {
    pub block: &'a WaveState<'a>,
    pub team: &'a mut Team<'t>,
    pub lane: &'a mut Lane<S>,
    pub log: &'a mut Log,
}

impl<'a, S: RangeCoder, const ROW: usize> LaneCoder<'a, '_, S, ROW> {
    pub const MODEL: &'static Model = &MODELS[ROW];
    /// For each input: [`Model::salt`] and [`Model::is_held`], worked out while compiling.
    pub const SALTS_AND_HELD: [(usize, bool); MAX_INPUTS] = {
        let (mut inputs, mut input) = ([(0, false); MAX_INPUTS], 0);
        while input < Self::MODEL.contexts() {
            inputs[input] = (Self::MODEL.salt(input), Self::MODEL.is_held(input));
            input += 1;
        }
        inputs
    };

    /// Whether the prior's table stands in where an input's own has no bucket.
    #[inline(always)]
    pub fn reads_prior(&self, input: usize) -> bool {
        let is_adaptive = input < Self::MODEL.first_learned_input();
        Self::SALTS_AND_HELD[input].1 && is_adaptive == (self.block.primer.usage == PriorUse::Seed)
    }

    #[inline(always)]
    pub fn alphabets(&self) -> &'a Alphabets {
        if const { Self::MODEL.alphabets } { self.block.alphabets } else { &PLAIN_ALPHABETS }
    }

    /// Codes one step, and after a byte's last any flagged bytes that follow.
    ///
    /// The next step's buckets are fetched as soon as this one's symbol is known, and the rest of
    /// the turn runs while they are on their way. An encoder knows it from the start.
    #[inline(always)]
    pub fn code_step<V: Vector>(&mut self) {
        let step = self.lane.step;
        if step.is_first() {
            self.look_ahead();
        }
        let inputs = self.gather::<V>();
        if step.is_first() {
            self.look_up_candidates();
        }
        let known = self.alphabets().symbol(step, self.known_at(self.position()));
        let coded = self.mix(&inputs, known);
        let symbol = if S::DECODES { coded.nibble } else { known };
        let next = self.alphabets().next(step, symbol);
        self.lane.step = next;
        match next.byte() {
            Some(byte) => self.aim_past(byte),
            None => self.aim_step(flips(step) ^ flips(next), symbol),
        }
        self.learn(&inputs, &coded);
        let Some(byte) = next.byte() else { return };
        if const { Self::MODEL.flag_share.is_some() }
            && let Some(prediction) = self.lane.prediction
        {
            self.team.flag_model[0].learn(prediction, byte == self.lane.matchers[0].predicted);
        }
        self.write(self.position(), byte);
        self.move_to(self.lane.offset + 1);
        unroll!(matches: index < Self::MODEL.matches.len() => {
            self.lane.matchers[index].advance(byte);
        });
        self.verify_candidates::<V>();
        self.begin_byte();
    }

    #[inline(always)]
    fn aim_step(&mut self, flips: u8, symbol: usize) {
        unroll!(input < Self::MODEL.contexts() => {
            self.lane.checks[input] ^= u16::from(flips);
            self.aim_slot(input, self.lane.slots[input] ^ u32::from(flips));
            if self.reads_prior(input) {
                self.aim_held(input, self.lane.held_slots[input] ^ u32::from(flips));
            }
        });
        self.expect_next(symbol);
    }

    #[inline(always)]
    fn aim_past(&mut self, byte: u8) {
        self.lane.history.push(byte, const { Self::MODEL.traits() });
        self.aim_first();
        if const { Self::MODEL.flag_share.is_some() } {
            prefetch(self.team.flag_model[0].records_near(&self.lane.history));
        }
    }

    /// Aims the match tables, and every context that does not wait for a match's prediction.
    #[inline(always)]
    pub fn aim_first(&mut self) {
        let history = self.lane.history;
        self.aim_matches();
        unroll!(input < Self::MODEL.contexts() => {
            let context = Self::MODEL.context(input);
            if !matches!(context, Context::Predicted(_)) {
                let hash = history.hash(context, Self::SALTS_AND_HELD[input].0, None);
                self.aim(input, hash);
                if self.reads_prior(input) {
                    self.aim_held(input, slot(hash, self.block.primer.bits()) as u32);
                }
            }
        });
    }

    /// The byte to encode at `position`.
    #[inline(always)]
    pub fn known_at(&self, position: usize) -> u8 {
        // SAFETY: nothing writes the text while encoding.
        if S::DECODES { 0 } else { unsafe { self.block.text.read::<1>(position)[0] } }
    }

    /// Keeps the lane's next byte, which is at `position`.
    #[inline(always)]
    pub fn write(&self, position: usize, byte: u8) {
        if S::DECODES {
            // SAFETY: only this lane writes here, and no lane of another thread sees it in this wave.
            unsafe { self.block.text.write(position, byte) };
        }
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.lane.base + self.lane.offset as usize
    }

    #[inline(always)]
    pub fn move_to(&mut self, offset: u32) {
        self.lane.offset = offset;
        if Self::MODEL.kind == PlanKind::Narrow {
            self.team.done[self.lane.number as usize % 8] = offset;
        }
    }

    /// Codes any flagged bytes, and readies the lane for the next byte that is not one.
    ///
    /// The lane must have been aimed at its next byte, unless the chunk has ended.
    #[inline(always)]
    pub fn begin_byte(&mut self) {
        if self.lane.offset >= self.lane.end {
            return;
        }
        self.code_flagged_bytes();
        self.expect_first();
        let first = self.lane.matchers[0];
        unroll!(input < Self::MODEL.contexts() => {
            if let context @ Context::Predicted(_) = Self::MODEL.context(input) {
                let predicted = (first.confidence != 0).then_some(first.predicted);
                self.aim(input, self.lane.history.hash(context, Self::SALTS_AND_HELD[input].0, predicted));
            }
        });
    }

    /// Sets the hash for an input's next nibble, and starts fetching its bucket.
    #[inline(always)]
    fn aim(&mut self, input: usize, hash: u64) {
        self.lane.checks[input] = check(hash);
        self.aim_slot(input, slot(hash, self.block.plan.bucket_bits(Self::MODEL, input)) as u32);
    }

    #[inline(always)]
    fn aim_slot(&mut self, input: usize, slot: u32) {
        self.lane.slots[input] = slot;
        self.fetch(input, slot as usize);
    }

    #[inline(always)]
    pub fn fetch(&self, input: usize, slot: usize) {
        prefetch(match input < Self::MODEL.first_learned_input() {
            true => self.team.table.as_ptr().wrapping_add(slot << u32::from(Self::MODEL.paired)),
            false => self.block.learned.as_ptr().wrapping_add(slot),
        });
    }

    #[inline(always)]
    fn aim_held(&mut self, input: usize, slot: u32) {
        self.lane.held_slots[input] = slot;
        prefetch(self.block.primer.buckets.as_ptr().wrapping_add(slot as usize));
    }

    /// Teaches the team's cleared table the lane's last `overlap` bytes.
    #[inline(always)]
    pub fn replay<V: Vector>(&mut self, overlap: u32) {
        let mut history = History::default();
        for position in self.position() - overlap.min(self.lane.offset) as usize..self.position() {
            // SAFETY: this is the lane's own past.
            let [byte] = unsafe { self.block.text.read(position) };
            for (input, (context, rule)) in Self::MODEL.adaptive.iter().enumerate() {
                let hash = history.hash(*context, Self::SALTS_AND_HELD[input].0, None);
                for (step, nibble) in self.alphabets().spell(history.bytes as u8, byte) {
                    let bits = self.block.plan.bucket_bits(Self::MODEL, input);
                    let (table, hash) = (&mut *self.team.table, step_hash(hash, step, bits));
                    let place =
                        Bucket::place(table, Self::MODEL.paired, slot(hash, bits), check(hash));
                    let bucket = &mut table[place];
                    let found = if bucket.check() == check(hash) {
                        V::load(bucket)
                    } else {
                        V::first(check(hash))
                    };
                    *bucket = adapt(found, &PATHS[nibble], rule).get();
                }
            }
            history.push(byte, Self::MODEL.traits());
        }
    }
}
