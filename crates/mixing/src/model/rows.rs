//! The table of models. A released row never changes: a better model is a new row.

use super::context::Context::*;
use super::held::HELD_MATCHES;
use super::matches::{Home, MatchModel};
use super::node::Rule;
use super::row::{Model, PlanKind};
use super::selector::Selector::*;

// A mixer gains more from contexts that forget at different speeds than from any one best speed.
/// Forgets slowly: for long contexts, which are seen seldom.
const STEADY: Rule = Rule {
    rise: [80, 54, 36, 24, 16, 11, 8, 5, 4, 2, 2, 1, 1, 1, 1, 0],
    fall: [1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12],
};
/// Forgets within a few bytes: for short contexts, which tell what is common nearby.
const QUICK: Rule = Rule {
    rise: [65, 44, 29, 20, 14, 9, 7, 5, 3, 2, 2, 1, 1, 1, 1, 1],
    fall: [1, 1, 3, 6, 9, 14, 20, 27, 35, 45, 55, 66, 79, 92, 107, 123],
};
/// As quick, but surer at first: for the one short context of a model that has few.
const BRISK: Rule = Rule {
    rise: [104, 73, 52, 36, 26, 18, 13, 9, 6, 4, 3, 2, 2, 1, 1, 1],
    fall: [1, 1, 2, 5, 9, 15, 23, 33, 45, 59, 75, 94, 114, 137, 162, 190],
};
/// Keeps little but the latest run.
const LATEST: Rule = Rule {
    rise: [43, 29, 20, 13, 9, 6, 4, 3, 2, 1, 1, 1, 1, 1, 0, 0],
    fall: [1, 3, 10, 21, 37, 58, 83, 113, 148, 187, 231, 255, 255, 255, 255, 255],
};
/// Sure at once: for a wide lane, which is short, and has the learned table for the long view.
const EAGER: Rule = Rule {
    rise: [155, 132, 113, 96, 82, 70, 60, 51, 44, 37, 32, 27, 24, 20, 17, 15],
    fall: [1, 1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 24, 28, 33, 38, 43],
};

const fn own(hashed: u32, bits: u32) -> MatchModel {
    MatchModel { hashed, bits, home: Home::Team }
}

const fn shared(hashed: u32, bits: u32) -> MatchModel {
    MatchModel { hashed, bits, home: Home::Block }
}

/// Its tables are small enough to stay near the core. Even a match that will probably fail gets a
/// flag, which costs little size and saves the steps whenever it holds.
const FASTEST: Model = Model {
    id: 1,
    kind: PlanKind::Narrow,
    level: 1,
    primed: false,
    alphabets: true,
    block_len: 32 << 20,
    adaptive: &[(Order(2), BRISK), (Order(4), STEADY)],
    learned: &[],
    matches: &[own(5, 16)],
    own_sets: &[Confidence],
    shared_sets: &[],
    table_bits: 16,
    paired: true,
    first_weight: 9000,
    rates: (32000, 4500),
    skip_share: 62000,
    count_share: 0,
    flag_share: Some(20000),
};

const FAST: Model = Model {
    id: 2,
    level: 2,
    adaptive: &[(Order(2), BRISK), (Order(4), STEADY), (Word, STEADY)],
    matches: &[own(8, 20)],
    table_bits: 20,
    flag_share: Some(44000),
    ..FASTEST
};

const DEFAULT: Model = Model {
    id: 3,
    level: 4,
    adaptive: &[(Order(2), BRISK), (Order(4), STEADY), (Word, STEADY), (Field, STEADY)],
    matches: &[own(8, 20)],
    own_sets: &[Confidence, Hits],
    table_bits: 20,
    first_weight: 7000,
    rates: (32000, 3000),
    skip_share: 62000,
    flag_share: Some(44000),
    ..FASTEST
};

const STRONG: Model = Model {
    id: 4,
    level: 6,
    adaptive: &[
        (Order(1), QUICK),
        (Shape(3), QUICK),
        (Predicted(2), STEADY),
        (Order(3), QUICK),
        (Folded, STEADY),
        (Order(6), STEADY),
        (Word, STEADY),
        (WordPair, STEADY),
        (Field, STEADY),
    ],
    matches: &[own(16, 22), own(5, 22)],
    table_bits: 22,
    first_weight: 5000,
    rates: (16000, 2500),
    skip_share: 64900,
    flag_share: Some(64500),
    ..DEFAULT
};

const STRONGEST: Model = Model {
    id: 5,
    level: 8,
    alphabets: false,
    adaptive: &[
        (Order(0), QUICK),
        (Order(1), QUICK),
        (Order(2), LATEST),
        (Order(3), LATEST),
        (Sparse(0xFFFF_0000), LATEST),
        (Shape(6), LATEST),
        (Order(4), STEADY),
        (Order(6), STEADY),
        (Order(8), STEADY),
        (Word, STEADY),
        (Stem, STEADY),
        (Field, STEADY),
        (Predicted(2), STEADY),
    ],
    own_sets: &[Confidence, Hits, PreviousByte],
    table_bits: 23,
    first_weight: 4500,
    rates: (16000, 2000),
    skip_share: 65236,
    flag_share: Some(65500),
    ..STRONG
};

const WIDE_FAST: Model = Model {
    id: 6,
    kind: PlanKind::Wide,
    level: 1,
    primed: false,
    alphabets: true,
    block_len: 64 << 20,
    adaptive: &[(Order(1), EAGER)],
    learned: &[Predicted(2), Order(4), Word, Field],
    matches: &[shared(12, 23), own(4, 11)],
    own_sets: &[Match],
    shared_sets: &[Confidence, Hits, PreviousByte],
    table_bits: 9,
    paired: false,
    first_weight: 7000,
    rates: (2000, 1500),
    skip_share: 64500,
    count_share: 61500,
    flag_share: None,
};

const WIDE_STRONG: Model = Model {
    id: 7,
    level: 6,
    adaptive: &[(Order(1), EAGER), (Order(3), EAGER)],
    learned: &[Predicted(2), Order(1), Order(2), Order(4), Order(6), Word, Field],
    matches: &[shared(16, 22), shared(6, 23), own(4, 11)],
    first_weight: 4000,
    skip_share: 65200,
    count_share: 64500,
    ..WIDE_FAST
};

/// It has no flagged bytes, since a flag model takes longer to learn than a small input lasts.
const PRIMED: Model = Model {
    id: 8,
    level: 1,
    primed: true,
    alphabets: false,
    adaptive: &[
        (Order(0), QUICK),
        (Order(2), QUICK),
        (Order(4), STEADY),
        (Word, STEADY),
        (Field, STEADY),
    ],
    learned: &[Shape(3), Order(2), Order(3), Order(4), Word, Field],
    matches: &[own(5, 22), HELD_MATCHES[1]],
    own_sets: &[Confidence, Hits, PreviousByte],
    table_bits: 21,
    paired: false,
    first_weight: 3500,
    rates: (5000, 2500),
    skip_share: 65236,
    flag_share: None,
    ..DEFAULT
};

const PRIMED_STRONG: Model = Model {
    id: 9,
    level: 6,
    adaptive: &[
        (Order(0), QUICK),
        (Order(1), QUICK),
        (Order(2), LATEST),
        (Order(3), LATEST),
        (Order(6), STEADY),
        (Word, STEADY),
        (Field, STEADY),
    ],
    learned: &[Order(2), Order(3), Folded, Word, WordPair, Field],
    matches: &[own(4, 22), HELD_MATCHES[1]],
    own_sets: &[Confidence, Hits, Matches, PreviousByte],
    table_bits: 22,
    rates: (6000, 2000),
    ..PRIMED
};

/// Each lane copies the weights, so it does without the previous byte's set, which is the largest.
const WIDE_PRIMED: Model = Model {
    id: 10,
    level: 1,
    primed: true,
    alphabets: false,
    block_len: 32_000_000,
    adaptive: PRIMED.adaptive,
    learned: &[Order(2), Order(3), Order(4), Order(6), Word, Field],
    matches: &[own(4, 13), HELD_MATCHES[0], HELD_MATCHES[1], shared(12, 23)],
    own_sets: &[Confidence, Hits],
    shared_sets: &[],
    table_bits: 16,
    first_weight: 3500,
    rates: PRIMED.rates,
    ..WIDE_STRONG
};

pub const MODELS: [Model; 10] = [
    FASTEST,
    FAST,
    DEFAULT,
    STRONG,
    STRONGEST,
    WIDE_FAST,
    WIDE_STRONG,
    PRIMED,
    PRIMED_STRONG,
    WIDE_PRIMED,
];

impl Model {
    /// The model of a level from 1 to 8, with no prior. Neighbouring levels may share one.
    pub fn for_level(level: u8, kind: PlanKind) -> &'static Model {
        Model::find(level, kind, false)
    }

    /// The model of a level that starts from a prior.
    pub fn primed_for_level(level: u8, kind: PlanKind) -> &'static Model {
        Model::find(level, kind, true)
    }

    fn find(level: u8, kind: PlanKind, primed: bool) -> &'static Model {
        let mut rows = MODELS.iter().filter(|model| model.kind == kind && model.primed == primed);
        rows.rfind(|model| model.level <= level.max(1)).expect("each has a row for level 1")
    }

    pub fn by_id(id: u8) -> Option<&'static Model> {
        MODELS.iter().find(|model| model.id == id)
    }
}
