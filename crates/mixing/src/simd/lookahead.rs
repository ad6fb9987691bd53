//! Fetching what later bytes will need, since a lone lane's turn is shorter than a miss in a large
//! table. Nothing here changes what is coded.

use trex_base::prefetch;

use super::lane_coder::{LaneCoder, unroll};
use super::state::Key;
use crate::model::alphabet::Step;
use crate::model::context::{Context, History, flips, slot};
use crate::model::{MAX_MATCHES, PlanKind};
use crate::range_coder::RangeCoder;

/// How many bytes an encoder's lookahead runs ahead.
const LEAD: u32 = 5;
/// How many bytes ahead it reads a match table, to fetch the text that the entry names.
const MATCH_LEAD: u32 = 2;

impl<S: RangeCoder, const ROW: usize> LaneCoder<'_, '_, S, ROW> {
    #[inline(always)]
    pub fn look_ahead(&mut self) {
        if const { !matches!(Self::MODEL.kind, PlanKind::Narrow) || Self::MODEL.primed } {
            return;
        }
        let first = &self.lane.matchers[0];
        if !S::DECODES {
            self.run_ahead();
        } else if first.confidence != 0 {
            // A decoder can only take the match's word for the byte.
            let mut history = self.lane.history;
            history.push(first.predicted, const { Self::MODEL.traits() });
            self.fetch_for(&history, 0);
        }
    }

    #[inline(always)]
    fn run_ahead(&mut self) {
        let (plan, offset) = (&self.block.plan, self.lane.offset);
        if self.position() + LEAD as usize >= plan.len {
            return;
        }
        if self.lane.lookahead.offset <= offset {
            (self.lane.lookahead.history, self.lane.lookahead.offset) = (self.lane.history, offset);
        }
        // Flagged bytes leave it behind. It catches up slowly, since more of them are likely.
        let goal = (offset + LEAD).min(self.lane.lookahead.offset + 2);
        while self.lane.lookahead.offset < goal {
            let lookahead = &mut self.lane.lookahead;
            // SAFETY: nothing writes the text while encoding.
            let [byte, next] =
                unsafe { self.block.text.read(self.lane.base + lookahead.offset as usize) };
            lookahead.history.push(byte, const { Self::MODEL.traits() });
            lookahead.offset += 1;
            let (history, step) = (lookahead.history, Step::after(byte));
            let second = self.alphabets().next(step, self.alphabets().symbol(step, next));
            let keys = self.fetch_for(&history, flips(second));
            unroll!(matches: index < Self::MODEL.matches.len() => {
                self.lane.lookahead.keys[index][self.lane.lookahead.offset as usize % 8] = keys[index];
            });
        }
        unroll!(matches: index < Self::MODEL.matches.len() => {
            let key = self.lane.lookahead.keys[index][(offset + MATCH_LEAD) as usize % 8];
            let entry = self.team.match_tables[index][key.slot(self.block, index)];
            self.fetch_candidate(index, key.candidate(self.block, entry));
        });
    }

    /// Fetches a byte's buckets, for its first step and one with `flips`. Gives its match keys.
    #[inline(always)]
    fn fetch_for(&self, history: &History, flips: u8) -> [Key; MAX_MATCHES] {
        unroll!(input < Self::MODEL.contexts() => {
            let context = Self::MODEL.context(input);
            // The shortest contexts stay in the cache.
            if !matches!(context, Context::Order(0 | 1) | Context::Predicted(_)) {
                let hash = history.hash(context, Self::SALTS_AND_HELD[input].0, None);
                let slot = slot(hash, self.block.plan.bucket_bits(Self::MODEL, input));
                self.fetch(input, slot);
                if !S::DECODES {
                    self.fetch(input, slot ^ usize::from(flips));
                }
            }
        });
        let mut keys = [Key::default(); MAX_MATCHES];
        unroll!(matches: index < Self::MODEL.matches.len() => {
            keys[index] = Key::of(&Self::MODEL.matches[index], history);
            prefetch(self.team.match_tables[index].as_ptr().wrapping_add(keys[index].slot(self.block, index)));
        });
        keys
    }
}
