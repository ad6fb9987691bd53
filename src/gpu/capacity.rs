//! What a device answers when it is asked how to batch blocks.

/// How much work a device should have at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capacity {
    /// The blocks that share a call, to fill the multiprocessors. At least 1.
    pub batch: usize,
    /// 2 if a second batch fits beside it, so that one's copies overlap the other's kernels.
    pub streams: usize,
}
