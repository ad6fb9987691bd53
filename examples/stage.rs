//! A stage from outside trex, which predicts a byte from the one above it, on the line before.
//!
//! `cargo run --release --example stage -- FILE` prints the file's size without it and with it.

use std::error::Error;

use trex::{CodedByte, Options, Predictor, Stage, StageBlock};

/// Columns beyond this have nothing above them.
const WIDTH: usize = 256;
/// A logit for each byte above and each node of a byte's binary tree, whose root is 1.
const LOGITS: usize = 256 * 256;

/// The stage. It has no settings, and so no weights.
pub struct Above;

#[derive(Clone)]
struct Lane {
    /// This line up to the column, and earlier lines from there on.
    line: [u8; WIDTH],
    column: usize,
}

struct Running {
    logits: Vec<i16>,
    lanes: Vec<Lane>,
}

impl Stage for Above {
    fn name(&self) -> &str {
        "example.above"
    }

    fn memory(&self, block: &StageBlock) -> u64 {
        (LOGITS * size_of::<i16>() + block.lanes * size_of::<Lane>()) as u64
    }

    fn start(&self, block: &StageBlock) -> trex::Result<Box<dyn Predictor + '_>> {
        let lanes = vec![Lane { line: [0; WIDTH], column: 0 }; block.lanes];
        Ok(Box::new(Running { logits: vec![0; LOGITS], lanes }))
    }
}

impl Lane {
    /// Where the logits for its next byte start.
    fn tree(&self) -> usize {
        256 * usize::from(self.line.get(self.column).copied().unwrap_or(0))
    }
}

impl Predictor for Running {
    fn predict(&self, lane: usize, high_nibble: Option<u8>) -> [i16; 16] {
        let tree = &self.logits[self.lanes[lane].tree()..];
        let root = high_nibble.map_or(1, |high| 16 + usize::from(high));
        std::array::from_fn(|entry| match entry.checked_ilog2() {
            Some(depth) => tree[((root - 1) << depth) + entry],
            None => 0,
        })
    }

    fn advance(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        for (lane, coded) in self.lanes[first_lane..].iter_mut().zip(bytes) {
            for (depth, error) in coded.errors.into_iter().enumerate() {
                let node = (256 + usize::from(coded.byte)) >> (8 - depth);
                let logit = &mut self.logits[lane.tree() + node];
                *logit = (*logit + error / 256).clamp(-4000, 4000);
            }
            if let Some(place) = lane.line.get_mut(lane.column) {
                *place = coded.byte;
            }
            lane.column = if coded.byte == b'\n' { 0 } else { lane.column + 1 };
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let content = std::fs::read(std::env::args_os().nth(1).ok_or("name a file")?)?;
    let plain = Options::new().level(1);
    let staged = plain.clone().stage(Above);
    let archive = trex::compress(&content, &staged)?;
    assert!(trex::decompress_with(&archive, &staged)? == content);
    let without = trex::compress(&content, &plain)?.len();
    println!("{without} bytes without the stage, and {} with it", archive.len());
    Ok(())
}
