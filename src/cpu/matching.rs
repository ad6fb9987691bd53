//! The match models in the vector loop, and the sure bytes that the first of them names.

use std::hint::select_unpredictable as select;
use std::mem::replace;

use super::state::{Block, Matcher, NO_SYMBOL};
use super::text::SharedText;
use super::turn::{Turn, unroll};
use super::vector::Vector;
use crate::coder::Text;
use crate::coder::range::Stream;
use crate::device::prefetch;
use crate::model::context::{History, slot};
use crate::model::matches::{Home, Match, MatchModel, Place, VERIFY_LEN};
use crate::model::menu::Step;
use crate::model::sure::REFUTED;
use crate::model::{Plan, PlanKind};

/// How many of the latest bytes are compared from the history. A vector load of bytes that a
/// decoder has only just stored would stall.
const RECENT: usize = 8;

/// The high half of a match model's hash. Its top bits are the slot.
///
/// An entry keeps the lowest ones below its place. A place with other bits would fail its
/// comparison, so its text need not be fetched. That changes nothing that is coded.
#[derive(Clone, Copy, Default)]
pub(super) struct Key(u32);

impl Key {
    #[inline(always)]
    pub fn of(model: &MatchModel, history: &History) -> Key {
        Key((model.hash(history) >> 32) as u32)
    }

    /// How many bits an entry has to spare.
    pub fn tag_bits(plan: &Plan) -> u32 {
        let last = Place { lane: plan.lanes as u32 - 1, offset: plan.lane_len as u32 };
        plan.pack(last).leading_zeros().min(8)
    }

    #[inline(always)]
    pub fn slot(self, block: &Block, index: usize) -> usize {
        slot(u64::from(self.0) << 32, block.match_bits[index])
    }

    #[inline(always)]
    fn entry(self, block: &Block, place: Place) -> u32 {
        block.plan.pack(place) << block.tag_bits | self.0 & ((1 << block.tag_bits) - 1)
    }

    /// The place in an entry, or the one that stands for none if it cannot match.
    #[inline(always)]
    pub fn candidate(self, block: &Block, entry: u32) -> Place {
        let may_match = (entry ^ self.0) & ((1 << block.tag_bits) - 1) == 0;
        block.plan.unpack(select(may_match, entry >> block.tag_bits, 0))
    }
}

impl<'a, S: Stream, const ROW: usize> Turn<'a, '_, S, ROW> {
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
        unroll!(index < Self::MODEL.matches.len() => {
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
        unroll!(index < Self::MODEL.matches.len() => {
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
        unroll!(index < Self::MODEL.matches.len() => {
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

    /// Has each match name the next byte, and codes flags for as long as the first is sure and right.
    #[inline(always)]
    pub fn code_sure_bytes(&mut self) {
        unroll!(index < Self::MODEL.matches.len() => {
            let mut matcher = self.lane.matchers[index];
            self.predict(index, &mut matcher);
            self.lane.matchers[index] = matcher;
        });
        let Some(sure_share) = Self::MODEL.sure_share else { return };
        self.lane.forecast = None;
        let Matcher { confidence: confidence @ 1.., predicted, .. } = self.lane.matchers[0] else {
            return;
        };
        let mut forecast =
            self.team.gate[0].forecast(&self.lane.history, usize::from(confidence), predicted);
        if forecast.share >= sure_share {
            // Copies, which can stay in registers although the loop stores bytes.
            let (mut history, mut offset) = (self.lane.history, self.lane.offset);
            let (mut first, base, end) = (self.lane.matchers[0], self.lane.base, self.lane.end);
            let gates = std::mem::take(&mut self.team.gate);
            let gate = &mut gates[0];
            let is_unsure = loop {
                let held = self
                    .lane
                    .stream
                    .flag(forecast.share, self.known_at(base + offset as usize) == first.predicted);
                if !held {
                    gate.learn(forecast, false);
                    first.confidence = REFUTED as u8;
                    break false;
                }
                gate.learn(forecast, true);
                let byte = first.predicted;
                self.write(base + offset as usize, byte);
                history.push(byte, const { Self::MODEL.traits() });
                offset += 1;
                first.found.advance(true);
                unroll!(index < Self::MODEL.matches.len() - 1 => {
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
                forecast = gate.forecast(&history, usize::from(first.confidence), first.predicted);
                if forecast.share < sure_share {
                    break true;
                }
            };
            (self.lane.history, self.lane.matchers[0], self.team.gate) = (history, first, gates);
            self.lane.step = Step::after(history.bytes as u8);
            self.move_to(offset);
            self.aim_first();
            if !is_unsure {
                return;
            }
        }
        self.lane.forecast = Some(forecast);
        self.lane.matchers[0].confidence = forecast.confidence() as u8;
    }

    /// Turns each match's byte into its symbol for the first step.
    #[inline(always)]
    pub fn expect_first(&mut self) {
        unroll!(index < Self::MODEL.matches.len() => {
            let Matcher { predicted, confidence, .. } = self.lane.matchers[index];
            let symbol = self.menus().symbol(self.lane.step, predicted);
            self.lane.matchers[index].symbol = select(confidence != 0, symbol as u8, NO_SYMBOL);
        });
    }

    /// The same for the step that follows `symbol`.
    #[inline(always)]
    pub fn expect_next(&mut self, symbol: usize) {
        unroll!(index < Self::MODEL.matches.len() => {
            let next = self.menus().symbol(self.lane.step, self.lane.matchers[index].predicted);
            let matcher = &mut self.lane.matchers[index];
            matcher.symbol = select(usize::from(matcher.symbol) == symbol, next as u8, NO_SYMBOL);
        });
    }
}
