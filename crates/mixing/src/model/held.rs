//! The contexts and match models that a prior holds.

use super::context::Context::{self, *};
use super::matches::{Home, MatchModel};

/// The contexts that a prior's table holds. Every primed model hashes them alike, so one table
/// serves them all.
pub const HELD_CONTEXTS: [Context; 9] =
    [Order(2), Order(3), Order(4), Order(6), Folded, Shape(3), Word, WordPair, Field];

/// The match models that point into a prior's text.
pub const HELD_MATCHES: [MatchModel; 2] = [
    MatchModel { hashed: 12, bits: 22, home: Home::Prior(0) },
    MatchModel { hashed: 6, bits: 22, home: Home::Prior(1) },
];

impl Context {
    /// What the manual calls it.
    pub fn name(self) -> String {
        match self {
            Order(order) => format!("order {order}"),
            Shape(order) => format!("shape {order}"),
            Folded => "folded 4".into(),
            WordPair => "word pair".into(),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    /// Its place in [`HELD_CONTEXTS`].
    pub const fn held_number(self) -> Option<usize> {
        let mut number = 0;
        while number < HELD_CONTEXTS.len() {
            match (self, HELD_CONTEXTS[number]) {
                (Order(own), Order(held)) | (Shape(own), Shape(held)) if own == held => break,
                (Folded, Folded) | (Word, Word) | (WordPair, WordPair) | (Field, Field) => break,
                _ => number += 1,
            }
        }
        if number < HELD_CONTEXTS.len() { Some(number) } else { None }
    }
}
