//! What a transform has to do.

use std::borrow::Cow;

use trex_base::Result;

/// A rewriting of a block that never lengthens it. It sees only the bytes, and uses only integers.
///
/// It need not be right for all bytes: the encoder undoes it and compares, and goes on without it
/// if anything differs.
pub(super) trait Transform: Sync {
    /// The most bytes that it makes of `input`, or `None` if it would not pay.
    ///
    /// It has to be quick, since it also runs on the thread that reads, to plan the block's memory.
    /// A block whose transform then fails its check takes more than was planned.
    fn estimate(&self, input: &[u8]) -> Option<usize>;

    /// Rewrites an input that has an estimate.
    fn forward(&self, input: &[u8]) -> Result<Vec<u8>>;

    /// The `len` bytes that gave `output`, or `None` if there are none. `output` may be anything.
    ///
    /// There is room for `len` more bytes only if they are more than `output`. So a transform that
    /// keeps the length works in place, on [`owned`](trex_base::owned) bytes.
    fn inverse(&self, output: Cow<[u8]>, len: usize) -> Result<Option<Vec<u8>>>;
}
