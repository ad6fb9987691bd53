//! Rows: how often each byte followed each context.
//!
//! A row's key is up to eight bytes, highest first, and a shorter context is a prefix of a longer
//! one. A count stands once, in the longest row that pruning left it, and also belongs to every
//! prefix of that row. In sorted order, all the counts of a context are therefore side by side.

use std::ops::Range;

use trex_base::{Result, reserve, varint};
use trex_mixing::model::HELD_CONTEXTS;
use trex_mixing::model::context::{Context, History, Traits, low_bytes};

use super::encoding::{MAX_NUMBER_LEN, malformed};

pub(crate) const ALL_TRAITS: Traits = Traits { words: true, spelling: true };

/// What the keys of some rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    /// The last six bytes, the latest first.
    Ngrams,
    /// The hash of the word so far, and of the word before.
    Words,
    /// The hash of the word so far, and of the line's punctuation.
    Fields,
}

impl Family {
    pub const ALL: [Family; 3] = [Family::Ngrams, Family::Words, Family::Fields];

    /// The full key of the row that the next byte counts in.
    pub fn key(self, history: &History) -> u64 {
        match self {
            Family::Ngrams => history.key(Context::Order(6), None).swap_bytes(),
            Family::Words => history.key(Context::WordPair, None),
            Family::Fields => history.key(Context::Field, None),
        }
    }

    /// The lengths that a key may be shortened to, and last its full one.
    pub fn lens(self) -> &'static [u8] {
        match self {
            Family::Ngrams => &[1, 2, 3, 4, 6],
            Family::Words | Family::Fields => &[4, 8],
        }
    }

    /// Whether a held context reads keys of just this length. Other lengths need no rows.
    pub fn is_read_at(self, len: u8) -> bool {
        HELD_CONTEXTS.iter().any(|&context| Family::of(context) == (self, len))
    }

    /// The rows that a held context is projected from, and how much of their keys it reads.
    pub fn of(context: Context) -> (Family, u8) {
        match context {
            Context::Order(len) | Context::Shape(len) => (Family::Ngrams, len as u8),
            Context::Folded => (Family::Ngrams, 4),
            Context::Word => (Family::Words, 4),
            Context::WordPair => (Family::Words, 8),
            Context::Field => (Family::Fields, 8),
            _ => unreachable!("no prior holds {context:?}"),
        }
    }
}

/// What [`History::key`] gives for a held context, where a row has this key.
pub(super) fn context_key(context: Context, key: u64) -> u64 {
    match context {
        Context::Order(len) => key.swap_bytes() & low_bytes(len),
        Context::Word => key >> 32,
        Context::WordPair | Context::Field => key,
        _ => {
            let mut history = History::default();
            let bytes = &key.to_be_bytes()[..usize::from(Family::of(context).1)];
            bytes.iter().rev().for_each(|&byte| history.push(byte, ALL_TRAITS));
            history.key(context, None)
        }
    }
}

/// The first `len` bytes of a key, from 1 to 8.
pub(crate) fn prefix(key: u64, len: u8) -> u64 {
    key & u64::MAX << (64 - 8 * u32::from(len))
}

/// A byte, and how often it came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Follower(u32);

impl Follower {
    const MAX_COUNT: u32 = (1 << 24) - 1;

    /// `count` is at least 1.
    pub fn new(byte: u8, count: u32) -> Follower {
        Follower(count.min(Follower::MAX_COUNT) << 8 | u32::from(byte))
    }

    pub fn byte(self) -> u8 {
        self.0 as u8
    }

    pub fn count(self) -> u32 {
        self.0 >> 8
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Row {
    key: u64,
    len: u8,
    /// Where its followers end.
    end: u32,
}

/// Rows in order of key and then of length. Each has at least one follower.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rows {
    rows: Vec<Row>,
    pub followers: Vec<Follower>,
}

impl Rows {
    /// Adds a row after all the others, unless it has no followers.
    pub fn push(&mut self, key: u64, len: u8, followers: &[Follower]) {
        if !followers.is_empty() {
            self.followers.extend(followers);
            self.rows.push(Row { key, len, end: self.followers.len() as u32 });
        }
    }

    /// Each key of `len` bytes, and where the followers of its rows are.
    pub fn contexts(&self, len: u8) -> impl Iterator<Item = (u64, Range<u32>)> {
        let together =
            move |one: &Row, next: &Row| one.len >= len && prefix(one.key ^ next.key, len) == 0;
        let mut end = 0;
        self.rows.chunk_by(together).filter_map(move |rows| {
            let start = std::mem::replace(&mut end, rows[rows.len() - 1].end);
            (rows[0].len >= len).then(|| (prefix(rows[0].key, len), start..end))
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut bytes, mut last) = (Vec::new(), Row { key: 0, len: 0, end: 0 });
        for &row in &self.rows {
            let kept = row.len.min(((row.key ^ last.key).leading_zeros() / 8) as u8);
            bytes.push(kept << 4 | row.len);
            bytes.extend(&row.key.to_be_bytes()[kept.into()..row.len.into()]);
            for index in last.end..row.end {
                let follower = self.followers[index as usize];
                bytes.push(follower.byte());
                varint::put(
                    &mut bytes,
                    (follower.count() - 1) << 1 | u32::from(index + 1 < row.end),
                );
            }
            last = row;
        }
        bytes
    }

    pub fn parse(bytes: &[u8]) -> Result<Rows> {
        // A row takes at least three bytes, and a follower two. Untouched room costs no memory.
        let mut rows =
            Rows { rows: with_room(bytes.len() / 3)?, followers: with_room(bytes.len() / 2)? };
        rows.fill(bytes).ok_or_else(|| malformed("rows"))?;
        Ok(rows)
    }

    fn fill(&mut self, mut bytes: &[u8]) -> Option<()> {
        let mut last = (0, 0);
        while let Some(&lens) = bytes.split_off_first() {
            let (kept, len) = (lens >> 4, lens & 15);
            if !(1..=8).contains(&len) || kept > len {
                return None;
            }
            let mut key = if kept == 0 { 0 } else { prefix(last.0, kept) };
            for place in kept..len {
                key |= u64::from(*bytes.split_off_first()?) << (56 - 8 * place);
            }
            if (key, len) <= last {
                return None;
            }
            last = (key, len);
            loop {
                let (&byte, number) =
                    (bytes.split_off_first()?, varint::take(&mut bytes, MAX_NUMBER_LEN)?);
                self.followers.push(Follower::new(byte, number / 2 + 1));
                if number % 2 == 0 {
                    break;
                }
            }
            self.rows.push(Row { key, len, end: self.followers.len() as u32 });
        }
        Some(())
    }
}

fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve(&mut values, len).map(|()| values)
}
