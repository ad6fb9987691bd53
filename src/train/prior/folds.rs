//! Holding samples out: which pieces a draft sees, which train its weights, and which test it.

use xxhash_rust::xxh3::xxh3_64;

use crate::train::samples::parts;

/// Each draft holds out one in this many of the pieces.
const FOLDS: usize = 8;
/// Neighbours are held out about this many bytes together, since a log's next lines say too much
/// about its last.
const RUN_LEN: usize = 64 << 10;
/// Drafts are made until the weights have had about this much text.
const TRAINING_LEN: usize = 2 << 20;
const TEST_LEN: usize = 512 << 10;
const TEXT_LEN: usize = 4 << 10;
/// A text passes over every weight, however short it is, so a fold gives only this many.
const MAX_TEXTS: usize = 2000;

pub(super) struct Folds<'a> {
    pub pieces: Vec<&'a [u8]>,
    /// How many folds get a draft. Fold 0 has the test set.
    pub drafts: usize,
    /// How many neighbouring pieces share a fold.
    run: usize,
    /// One in this many of fold 0's pieces is in the test set.
    stride: usize,
}

impl<'a> Folds<'a> {
    /// `pieces` have `len` bytes in all, which is at least two for each fold.
    pub fn new(pieces: Vec<&'a [u8]>, len: usize) -> Folds<'a> {
        let longest = len / (2 * FOLDS);
        let pieces: Vec<_> = pieces.into_iter().flat_map(|piece| parts(piece, longest)).collect();
        let run = (RUN_LEN / (len / pieces.len())).min(pieces.len() / (2 * FOLDS)).max(1);
        let drafts = (TRAINING_LEN * FOLDS / len).clamp(1, FOLDS);
        // Where fold 0 is one of few, the weights need most of it.
        let stride = (len / FOLDS / TEST_LEN).max(if drafts == FOLDS { 1 } else { 4 });
        Folds { pieces, drafts, run, stride }
    }

    /// What the draft of a fold is made from.
    pub fn outside(&self, fold: usize) -> Vec<&'a [u8]> {
        self.of_folds(|other| other != fold).collect()
    }

    /// What trains the weights with that draft.
    pub fn training_texts(&self, fold: usize) -> Vec<&'a [u8]> {
        let held_out = self.of_folds(|other| other == fold).enumerate();
        let training = held_out.filter(|(index, _)| fold != 0 || index % self.stride != 0);
        short_texts(training.map(|(_, piece)| piece))
    }

    /// What neither the draft of fold 0 nor any training text has.
    pub fn test_texts(&self) -> Vec<&'a [u8]> {
        short_texts(self.of_folds(|fold| fold == 0).step_by(self.stride))
    }

    /// The last piece is in fold 0, since the latest samples are most like the inputs to come.
    fn of_folds(&self, is_wanted: impl Fn(usize) -> bool) -> impl Iterator<Item = &'a [u8]> {
        let folds = (0..self.pieces.len()).rev().map(|from_end| from_end / self.run % FOLDS);
        self.pieces.iter().zip(folds).filter(move |(_, fold)| is_wanted(*fold)).map(|it| *it.0)
    }
}

/// Parts of `pieces`, in an order that mixes their kinds.
fn short_texts<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<&'a [u8]> {
    let mut texts: Vec<_> = pieces.flat_map(|piece| parts(piece, TEXT_LEN)).collect();
    texts.sort_by_cached_key(|text| xxh3_64(text));
    texts.truncate(MAX_TEXTS);
    texts
}
