//! The match models in the vector loop, and the flagged bytes that the first of them names.

use std::hint::select_unpredictable as select;
use std::mem::replace;

use trex_base::prefetch;

use super::lane_coder::{LaneCoder, unroll};
use super::state::{Key, Matcher, NO_SYMBOL};
use super::text::SharedText;
use super::vector::Vector;
use crate::model::PlanKind;
use crate::model::alphabet::Step;
use crate::model::match_flag::REFUTED;
use crate::model::matches::{Home, Match, Place, VERIFY_LEN};
use crate::range_coder::RangeCoder;
use crate::text::Text;

/// How many of the latest bytes are compared from the history. A vector load of bytes that a
/// decoder has only just stored would stall.
const RECENT: usize = 8;

impl<'a, S: RangeCoder, const ROW: usize> LaneCoder<'a, '_, S, ROW> {
    /// The text that a match model points into.
    #[inline(always)]
    fn text_of(&self, index: usize) -> SharedText<'a> {
        match Self::MODEL.matches[index].home {
            Home::Prior(_) => SharedText::new(Text::Known(self.block.primer.text)),
            _ => self.block.text,
        }
    }

    /// How many bytes of a lane a decoder has by now. No thread is writing those.
    #[inline(always)]
    fn seen_of(&self, index: usize, lane: u32) -> u32 {
        match (Self::MODEL.matches[index].home, Self::MODEL.kind) {
            (Home::Prior(_), _) => self.block.primer.text.len() as u32,
            // A lane's own places all lie behind it.
            _ if lane == self.lane.number => u32::MAX,
            (_, PlanKind::Narrow) => self.team.done[lane as usize % 8],
            (_, PlanKind::Wide) => {
                self.block.wave.start.min(self.block.plan.lane(lane as usize).len()) as u32
            }
        }
    }

    /// Starts fetching each match table's entry for the next byte.
    #[inline(always)]
    pub fn aim_matches(&mut self) {
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let model = &Self::MODEL.matches[index];
            let key = Key::of(model, &self.lane.history);
            let slot = key.slot(self.block, index);
            let table = match model.home {
                Home::Team => &*self.team.match_tables[index],
                Home::Block => self.block.match_tables[index],
                Home::Prior(number) => self.block.primer.places[number],
            };
            // A long match will not use its table, and a fetch that misses the TLB stalls.
            let wanted = if self.lane.matchers[index].found.is_long() { 0 } else { slot };
            prefetch(table.as_ptr().wrapping_add(wanted));
            self.lane.matchers[index].key = key;
        });
    }

    #[inline(always)]
    pub fn look_up_candidates(&mut self) {
        let (block, here) =
            (self.block, Place { lane: self.lane.number, offset: self.lane.offset });
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let Matcher { key, found, .. } = self.lane.matchers[index];
            let (slot, entry) = (key.slot(block, index), key.entry(block, here));
            let candidate = match Self::MODEL.matches[index].home {
                _ if found.is_long() => Place::default(),
                Home::Team => key.candidate(block, replace(&mut self.team.match_tables[index][slot], entry)),
                Home::Block => {
                    if block.plan.absorbs {
                        self.log.insert(index, slot as u32, entry);
                    }
                    key.candidate(block, block.match_tables[index][slot])
                }
                Home::Prior(number) => Place { lane: 0, offset: block.primer.places[number][slot] },
            };
            self.fetch_candidate(index, candidate);
            self.lane.matchers[index].candidate = candidate;
        });
    }

    #[inline(always)]
    pub fn fetch_candidate(&self, index: usize, candidate: Place) {
        self.text_of(index).prefetch(self.position_of(candidate).wrapping_sub(RECENT - 1));
        self.text_of(index).prefetch(self.position_of(candidate) + 1);
    }

    #[inline(always)]
    fn position_of(&self, place: Place) -> usize {
        place.lane as usize * self.block.plan.lane_len + place.offset as usize
    }

    #[inline(always)]
    pub fn verify_candidates<V: Vector>(&mut self) {
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let candidate = self.lane.matchers[index].candidate;
            let source = Place { offset: candidate.offset + 1, ..candidate };
            let seen = self.seen_of(index, source.lane);
            if candidate.offset != 0 && source.offset < seen {
                let (len, base) = (self.agreement::<V>(index, source), self.position_of(Place { offset: 0, ..source }));
                let matcher = &mut self.lane.matchers[index];
                if matcher.found.offer(&Self::MODEL.matches[index], source, len) {
                    (matcher.base, matcher.seen) = (base as u32, seen);
                }
            }
        });
    }

    /// How many bytes before `source`, which can be seen, equal the lane's latest.
    #[inline(always)]
    fn agreement<V: Vector>(&self, index: usize, source: Place) -> u32 {
        let (text, theirs) = (self.block.text, self.text_of(index));
        let (here, there) = (self.position(), self.position_of(source));
        let room = source.offset.min(self.lane.offset) as usize;
        // SAFETY: both stretches end where this lane can see, and stay within their lanes.
        unsafe {
            if room < RECENT + VERIFY_LEN {
                return (1..=room.min(VERIFY_LEN))
                    .take_while(|back| text.read::<1>(here - back) == theirs.read(there - back))
                    .count() as u32;
            }
            let differences =
                u64::from_be_bytes(theirs.read(there - RECENT)) ^ self.lane.history.bytes;
            if differences != 0 {
                return differences.trailing_zeros() / 8;
            }
            let ours = V::load(&text.read::<VERIFY_LEN>(here - RECENT - VERIFY_LEN));
            let theirs = V::load(&theirs.read::<VERIFY_LEN>(there - RECENT - VERIFY_LEN));
            (RECENT as u32 + ours.equal_bytes(theirs).leading_ones()).min(VERIFY_LEN as u32)
        }
    }

    /// Has a match name the next byte.
    #[inline(always)]
    fn predict(&self, index: usize, matcher: &mut Matcher) {
        let source = matcher.found.source;
        if matcher.found.exists() && source.offset >= matcher.seen {
            matcher.seen = self.seen_of(index, source.lane);
            if source.offset >= matcher.seen {
                matcher.found = Match::default();
            }
        }
        if matcher.found.exists() {
            // SAFETY: see `seen_of`.
            [matcher.predicted] =
                unsafe { self.text_of(index).read(matcher.base as usize + source.offset as usize) };
            matcher.confidence = matcher.found.confidence() as u8;
        } else {
            matcher.confidence = 0;
        }
    }

    /// Has each match name the next byte, and codes flags for as long as the first is likely and right.
    #[inline(always)]
    pub fn code_flagged_bytes(&mut self) {
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let mut matcher = self.lane.matchers[index];
            self.predict(index, &mut matcher);
            self.lane.matchers[index] = matcher;
        });
        let Some(flag_share) = Self::MODEL.flag_share else { return };
        self.lane.prediction = None;
        let Matcher { confidence: confidence @ 1.., predicted, .. } = self.lane.matchers[0] else {
            return;
        };
        let mut prediction =
            self.team.flag_model[0].predict(&self.lane.history, usize::from(confidence), predicted);
        if prediction.share >= flag_share {
            // Copies, which can stay in registers although the loop stores bytes.
            let (mut history, mut offset) = (self.lane.history, self.lane.offset);
            let (mut first, base, end) = (self.lane.matchers[0], self.lane.base, self.lane.end);
            let flag_models = std::mem::take(&mut self.team.flag_model);
            let flag_model = &mut flag_models[0];
            let is_unflagged = loop {
                let held = self.lane.stream.flag(
                    prediction.share,
                    self.known_at(base + offset as usize) == first.predicted,
                );
                if !held {
                    flag_model.learn(prediction, false);
                    first.confidence = REFUTED as u8;
                    break false;
                }
                flag_model.learn(prediction, true);
                let byte = first.predicted;
                self.write(base + offset as usize, byte);
                history.push(byte, const { Self::MODEL.traits() });
                offset += 1;
                first.found.advance(true);
                unroll!(matches: index < Self::MODEL.matches.len() - 1 => {
                    let mut matcher = self.lane.matchers[index + 1];
                    matcher.advance(byte);
                    if offset < end {
                        self.predict(index + 1, &mut matcher);
                    }
                    self.lane.matchers[index + 1] = matcher;
                });
                if offset == end {
                    break false;
                }
                self.predict(0, &mut first);
                if first.confidence == 0 {
                    break false;
                }
                prediction =
                    flag_model.predict(&history, usize::from(first.confidence), first.predicted);
                if prediction.share < flag_share {
                    break true;
                }
            };
            (self.lane.history, self.lane.matchers[0], self.team.flag_model) =
                (history, first, flag_models);
            self.lane.step = Step::after(history.bytes as u8);
            self.move_to(offset);
            self.aim_first();
            if !is_unflagged {
                return;
            }
        }
        self.lane.prediction = Some(prediction);
        self.lane.matchers[0].confidence = prediction.confidence() as u8;
    }

    /// Turns each match's byte into its symbol for the first step.
    #[inline(always)]
    pub fn expect_first(&mut self) {
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let Matcher { predicted, confidence, .. } = self.lane.matchers[index];
            let symbol = self.alphabets().symbol(self.lane.step, predicted);
            self.lane.matchers[index].symbol = select(confidence != 0, symbol as u8, NO_SYMBOL);
        });
    }

    /// The same for the step that follows `symbol`.
    #[inline(always)]
    pub fn expect_next(&mut self, symbol: usize) {
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let next = self.alphabets().symbol(self.lane.step, self.lane.matchers[index].predicted);
            let matcher = &mut self.lane.matchers[index];
            matcher.symbol = select(usize::from(matcher.symbol) == symbol, next as u8, NO_SYMBOL);
        });
    }
}
