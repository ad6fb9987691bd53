//! The context-mixing coder of trex: its model, its scalar reference and its vector loop.
//!
//! This crate is a part of `trex-compress`. It has no API of its own, and changes in any release.
//! It stands apart because the loop is slow to compile, and most changes leave it alone.

pub mod alphabets;
mod coder;
pub mod model;
pub mod payload;
pub mod range_coder;
mod reference;
pub mod sample;
mod simd;
pub mod specimens;
#[cfg(test)]
mod tests;
mod text;

pub use coder::CpuCoder;
pub use text::Progress;
