//! Shares a product among thread blocks, cutting a tall K into parts if C has few tiles.
//!
//! Only the shapes and the type decide this, so a float's bits do not depend on a device's size.

use super::abi::{STAGE_BYTES, TILE};
use crate::gemm::problem::Problem;

/// Enough to keep a large device busy. It also bounds the partial sums, at 4 MiB.
const WANTED_THREAD_BLOCKS: usize = 256;
/// A shorter part would not pay for writing its sums and reading them back.
const LEAST_STAGES_IN_PART: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub struct Split {
    /// In all batches together.
    pub tiles: usize,
    pub parts: usize,
    pub part_depth: usize,
}

impl Split {
    /// For a product whose C is not empty.
    pub fn new(problem: &Problem, element_bytes: usize) -> Split {
        let tiles = problem.m.div_ceil(TILE) * problem.n.div_ceil(TILE) * problem.batches;
        let stage_depth = STAGE_BYTES / element_bytes;
        let stages = problem.k.div_ceil(stage_depth).max(1);
        let most_parts = (WANTED_THREAD_BLOCKS / tiles).min(stages / LEAST_STAGES_IN_PART).max(1);
        let part_stages = stages.div_ceil(most_parts);
        Split { tiles, parts: stages.div_ceil(part_stages), part_depth: part_stages * stage_depth }
    }
}
