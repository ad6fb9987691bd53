//! The shape of a row in the table of models.

use super::context::{Context, Traits};
use super::held::HELD_CONTEXTS;
use super::matches::MatchModel;
use super::node::Rule;
use super::selector::Selector;

/// The most inputs that a mixer has, its bias included: on a GPU each takes a thread of half a warp.
pub const MAX_INPUTS: usize = 16;
pub const MAX_MATCHES: usize = 4;

/// The shapes that a block's work can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanKind {
    /// A few lanes share one large table. Threads work on separate blocks.
    Narrow,
    /// Thousands of lanes learn from each other between waves. It suits GPUs.
    Wide,
}

impl PlanKind {
    /// Its name: `narrow` or `wide`.
    pub fn name(self) -> &'static str {
        match self {
            PlanKind::Narrow => "narrow",
            PlanKind::Wide => "wide",
        }
    }
}

/// A model. The mixer's inputs are `adaptive`, `learned`, `matches` and a bias, in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    /// What a block header records. Never 0, and below 64.
    pub id: u8,
    /// The plan that this model codes.
    pub kind: PlanKind,
    /// The lowest level that uses it. It serves every level up to the next row's.
    pub level: u8,
    /// Whether it starts from a prior.
    pub primed: bool,
    /// Whether its blocks have alphabets, unless they have stages. Without them a byte is two nibbles.
    pub alphabets: bool,
    /// The default length of a block.
    pub block_len: usize,
    /// Contexts in the team's table, which learns at once.
    pub adaptive: &'static [(Context, Rule)],
    /// Contexts in the block's learned table, which learns between waves. Where that has none, a
    /// prior's table stands in, so these are the contexts through which a prior predicts.
    pub learned: &'static [Context],
    /// The first one's state also selects weights, and names the flagged byte.
    pub matches: &'static [MatchModel],
    /// Weight sets of the team, which learn at once.
    pub own_sets: &'static [Selector],
    /// Weight sets of the block, which learn between waves.
    pub shared_sets: &'static [Selector],
    /// The team's table has at most this power of two of buckets.
    pub table_bits: u32,
    /// Whether a slot of that table is a pair of buckets, so that a new context spares a strong one.
    pub paired: bool,
    /// Every weight but the bias's starts at this, in the first set.
    pub first_weight: i16,
    /// The own sets' learning rate falls from the first of these towards the second.
    pub rates: (i16, i16),
    /// A nibble given at least this share of 65536 teaches nothing.
    pub skip_share: u32,
    /// A nibble given at least this share is not counted in the learned table.
    pub count_share: u32,
    /// A byte whose match is at least this likely to hold, out of 65536, costs one flag.
    pub flag_share: Option<u32>,
}

impl Model {
    pub const fn first_learned_input(&self) -> usize {
        self.adaptive.len()
    }

    /// How many inputs come from buckets. It is also the number of the first match's input.
    pub const fn contexts(&self) -> usize {
        self.adaptive.len() + self.learned.len()
    }

    pub const fn inputs(&self) -> usize {
        self.contexts() + self.matches.len() + 1
    }

    /// The most steps that a byte takes.
    pub const fn most_steps(&self) -> usize {
        if self.alphabets { 3 } else { 2 }
    }

    pub const fn traits(&self) -> Traits {
        let (mut traits, mut input) = (Traits { words: false, spelling: false }, 0);
        while input < self.contexts() {
            use Context::*;
            traits.words |= matches!(self.context(input), Word | Stem | WordPair | Field);
            traits.spelling |= matches!(self.context(input), Folded | Shape(_) | Stem);
            input += 1;
        }
        traits
    }

    /// Whether a prior's table may have the context of an input below [`Model::contexts`].
    pub const fn is_held(&self, input: usize) -> bool {
        self.primed && self.context(input).held_number().is_some()
    }

    /// What tells that context's hashes from the others' in a table.
    pub const fn salt(&self, input: usize) -> usize {
        match self.context(input).held_number() {
            _ if !self.primed => input,
            Some(number) => number,
            None => HELD_CONTEXTS.len() + input,
        }
    }

    /// The context behind an input below [`Model::contexts`].
    #[inline(always)]
    pub const fn context(&self, input: usize) -> Context {
        match input.checked_sub(self.first_learned_input()) {
            Some(learned) => self.learned[learned],
            None => self.adaptive[input].0,
        }
    }
}
