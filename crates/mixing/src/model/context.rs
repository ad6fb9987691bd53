//! Contexts: what a lane remembers of its past, and how that picks a bucket.

use super::alphabet::Step;

/// The odd multiplier of every hash: 2^64 over the golden ratio.
pub const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
/// Added to a key as often as its salt says, so that contexts can share a table.
pub const INPUT_SALT: u64 = 0xD1B5_4A32_D192_ED03;
/// For a low nibble's step after each high nibble, and for the escape: see [`flips`].
const LATER_FLIPS: [u8; 17] = [5, 8, 3, 4, 6, 7, 1, 2, 9, 10, 11, 12, 13, 14, 15, 16, 17];
/// A table of buckets has at least this power of two of slots, so that those bits exist.
pub const MIN_TABLE_BITS: u32 = 5;
pub const CHECK_SHIFT: u32 = 24;
pub const WORD_MULTIPLIER: u32 = 0x2F0B_4C47;
/// How many letters of a word make its stem.
pub const STEM_LEN: u32 = 3;

/// What a bucket is chosen by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// The last 0 to 8 bytes.
    Order(u32),
    /// Those of the last 8 bytes that a mask keeps. The latest is the lowest.
    Sparse(u64),
    /// The last 4 bytes, with capitals made small.
    Folded,
    /// The shapes of the last so many bytes, and the last byte itself.
    Shape(u32),
    /// The word so far, and the last byte.
    Word,
    /// The word so far, and the stem of the one before.
    Stem,
    /// The word so far, and the one before.
    WordPair,
    /// The word so far, and the punctuation since the line began, which tells columns apart.
    Field,
    /// The byte that the first match predicts, and the last so many bytes.
    Predicted(u32),
}

/// Which parts of a [`History`] a model's contexts read, beside its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Words and punctuation.
    pub words: bool,
    /// Stems, shapes and folded bytes.
    pub spelling: bool,
}

const DIGIT: u8 = 1;
const VOWEL: u8 = 2;
const CONSONANT: u8 = 3;

/// Each byte's shape: 0 other, 1 digit, 2 vowel, 3 consonant. Bytes above ASCII are consonants.
pub static SHAPES: [u8; 256] = {
    let mut shapes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        shapes[byte] = match (byte as u8).to_ascii_lowercase() {
            b'0'..=b'9' => DIGIT,
            b'a' | b'e' | b'i' | b'o' | b'u' => VOWEL,
            b'a'..=b'z' | 128.. => CONSONANT,
            _ => 0,
        };
        byte += 1;
    }
    shapes
};

/// What a lane remembers of the bytes that it has coded.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// The last 8 bytes, the latest lowest.
    pub bytes: u64,
    /// The 8 bytes before those.
    pub older: u64,
    folded: u32,
    shapes: u32,
    /// A hash of the letters and digits since the last other byte, or 0 outside a word.
    word: u32,
    last_word: u32,
    /// The first letters of the word, the latest lowest.
    stem: u32,
    last_stem: u32,
    punctuation: u32,
}

/// Keeps the low `count` bytes, from 0 to 8.
#[inline(always)]
pub const fn low_bytes(count: u32) -> u64 {
    if count >= 8 { u64::MAX } else { (1 << (8 * count)) - 1 }
}

#[inline(always)]
fn extend(hash: u32, byte: u8) -> u32 {
    hash.wrapping_add(u32::from(byte) + 1).wrapping_mul(WORD_MULTIPLIER)
}

impl History {
    /// Takes in a byte. Only what is `kept` stays right, which saves a fast model most of the work.
    #[inline(always)]
    pub fn push(&mut self, byte: u8, kept: Traits) {
        use std::hint::select_unpredictable as select;
        let shape = SHAPES[usize::from(byte)];
        let small = byte.to_ascii_lowercase();
        let in_word = shape != 0;
        let word_ended = !in_word & (self.word != 0);
        self.older = self.older << 8 | self.bytes >> 56;
        self.bytes = self.bytes << 8 | u64::from(byte);
        if kept.spelling {
            let stem_is_full = self.stem >> (8 * (STEM_LEN - 1)) != 0;
            let stem = select(stem_is_full, self.stem, self.stem << 8 | u32::from(small));
            self.last_stem = select(word_ended, self.stem, self.last_stem);
            self.stem = select(in_word, stem, 0);
            self.folded = self.folded << 8 | u32::from(small);
            self.shapes = self.shapes << 2 | u32::from(shape);
        }
        if kept.words {
            let punctuation = select(in_word, self.punctuation, extend(self.punctuation, byte));
            self.punctuation = select(byte == b'\n', 0, punctuation);
            self.last_word = select(word_ended, self.word, self.last_word);
            self.word = select(in_word, extend(self.word, small), 0);
        }
    }

    /// The hash for a byte's first step.
    #[inline(always)]
    pub fn hash(&self, context: Context, salt: usize, predicted: Option<u8>) -> u64 {
        hash_key(self.key(context, predicted), salt)
    }

    /// All that a context knows.
    #[inline(always)]
    pub fn key(&self, context: Context, predicted: Option<u8>) -> u64 {
        let last = self.bytes as u8;
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let word = self.word.wrapping_add(u32::from(last));
        match context {
            Context::Order(order) => self.bytes & low_bytes(order),
            Context::Sparse(mask) => self.bytes & mask,
            Context::Folded => u64::from(self.folded),
            Context::Shape(order) => {
                u64::from((self.shapes & ((1 << (2 * order)) - 1)) << 8 | u32::from(last))
            }
            Context::Word => u64::from(word),
            Context::Stem => pair(word, self.last_stem),
            Context::WordPair => pair(word, self.last_word),
            Context::Field => pair(word, self.punctuation),
            Context::Predicted(order) => {
                (self.bytes & low_bytes(order)) << 9
                    | predicted.map_or(0, |byte| 256 + u64::from(byte))
            }
        }
    }
}

/// The hash of a [`History::key`].
#[inline(always)]
pub fn hash_key(key: u64, salt: usize) -> u64 {
    key.wrapping_add(INPUT_SALT.wrapping_mul(salt as u64)).wrapping_mul(HASH_MULTIPLIER)
}

/// The bits that a step flips in the slot and the check of a context.
///
/// A byte's later buckets are thus on the page of its first, and for most letters beside it.
#[inline(always)]
pub fn flips(step: Step) -> u8 {
    static FLIPS: [u8; 512] = {
        let mut flips = [0; 512];
        flips.split_at_mut(256).1.split_at_mut(17).0.copy_from_slice(&LATER_FLIPS);
        flips
    };
    FLIPS[usize::from(step.0) % 512]
}

/// The hash for `step`, in a table of 2^`bits` buckets or pairs, from the first step's.
#[inline(always)]
pub fn step_hash(hash: u64, step: Step, bits: u32) -> u64 {
    let flips = u64::from(flips(step));
    hash ^ (flips << (64 - bits) | flips << CHECK_SHIFT)
}

/// The place of a hash in a table of 2^`bits` entries, for `bits` from 1 to 32.
#[inline(always)]
pub fn slot(hash: u64, bits: u32) -> usize {
    (hash >> (64 - bits)) as usize
}

/// What a bucket holds to tell its context from the others of its slot.
#[inline(always)]
pub fn check(hash: u64) -> u16 {
    (hash >> CHECK_SHIFT) as u16
}
