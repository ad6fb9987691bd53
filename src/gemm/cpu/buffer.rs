//! Words that start on a cache line, so that no vector load straddles two.

use bytemuck::{Pod, Zeroable};
use trex_base::{Result, reserve};

pub(super) const LINE_WORDS: usize = 16;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; LINE_WORDS]);

#[derive(Clone, Debug, Default)]
pub(super) struct Buffer(Vec<Line>);

impl Buffer {
    pub const EMPTY: Buffer = Buffer(Vec::new());

    /// Room for a number of words that the caller chose.
    pub fn try_with_room(len: usize) -> Result<Buffer> {
        let mut lines = Vec::new();
        reserve(&mut lines, len.div_ceil(LINE_WORDS))?;
        Ok(Buffer(lines))
    }

    /// The first `len` words, which hold whatever they last held. Grows if it must.
    #[inline]
    pub fn first(&mut self, len: usize) -> &mut [u32] {
        let lines = len.div_ceil(LINE_WORDS);
        if self.0.len() < lines {
            self.0.resize(lines, Line::zeroed());
        }
        &mut bytemuck::must_cast_slice_mut(&mut self.0)[..len]
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        bytemuck::must_cast_slice(&self.0)
    }
}
