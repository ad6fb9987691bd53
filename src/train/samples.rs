//! The text that training keeps: an even spread of all that it was shown, within a bound.

use std::io::Read;

use trex_base::Result;

use crate::transform::TRANSFORMS;

/// A long sample is cut into pieces of at most this.
const PIECE_LEN: usize = 16 << 10;
/// Pieces are kept or dropped this many at a time, so that those kept have their neighbours.
const RUN: u64 = 4;
/// What a piece takes beside its bytes, so that tiny ones are bounded too.
const PIECE_COST: usize = 64;

pub(super) struct Samples {
    max_kept: usize,
    /// Each with the number of its run.
    pieces: Vec<(u64, Vec<u8>)>,
    seen: u64,
    /// One run in this power of two is kept.
    thinning: u32,
    kept: usize,
}

impl Samples {
    pub fn new(max_kept: usize) -> Samples {
        Samples { max_kept, pieces: Vec::new(), seen: 0, thinning: 0, kept: 0 }
    }

    pub fn read(&mut self, mut sample: impl Read) -> Result<()> {
        let mut buffer = Vec::with_capacity(PIECE_LEN);
        loop {
            sample.by_ref().take((PIECE_LEN - buffer.len()) as u64).read_to_end(&mut buffer)?;
            if buffer.is_empty() {
                return Ok(());
            }
            let len = if buffer.len() < PIECE_LEN { buffer.len() } else { cut(&buffer) };
            self.offer(&buffer[..len])?;
            buffer.drain(..len);
        }
    }

    fn offer(&mut self, piece: &[u8]) -> Result<()> {
        let run = self.seen / RUN;
        self.seen += 1;
        if run.trailing_zeros() < self.thinning {
            return Ok(());
        }
        let piece = TRANSFORMS.for_training(piece)?;
        self.kept += piece.len() + PIECE_COST;
        self.pieces.push((run, piece));
        while self.kept > self.max_kept {
            self.thinning += 1;
            self.pieces.retain(|(run, _)| run.trailing_zeros() >= self.thinning);
            self.kept = self.pieces.iter().map(|(_, piece)| piece.len() + PIECE_COST).sum();
        }
        Ok(())
    }

    pub fn pieces(&self) -> Vec<&[u8]> {
        self.pieces.iter().map(|(_, piece)| &piece[..]).collect()
    }
}

/// Where to end a piece of `text`: after the last line that ends in its second half, if one does.
fn cut(text: &[u8]) -> usize {
    let half = text.len() / 2;
    memchr::memrchr(b'\n', &text[half..]).map_or(text.len(), |end| half + end + 1)
}

/// `text` in parts of at most `len` bytes, which end with lines where they can.
pub(super) fn parts(mut text: &[u8], len: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = if text.len() > len { cut(&text[..len]) } else { text.len() };
        text.split_off(..len).filter(|part| !part.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::train::prior::MAX_KEPT;

    #[test]
    fn far_more_than_fits_is_thinned_evenly() {
        let mut samples = Samples::new(MAX_KEPT);
        for number in 0..10u8 {
            samples.read(std::io::repeat(b'0' + number).take(MAX_KEPT as u64 / 2)).unwrap();
        }
        let pieces = samples.pieces();
        assert!((MAX_KEPT / 2..=MAX_KEPT).contains(&pieces.concat().len()));
        for number in 0..10 {
            let share = pieces.iter().filter(|piece| piece[0] == b'0' + number).count();
            assert_eq!(share * 10, pieces.len());
        }
    }
}
