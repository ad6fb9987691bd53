//! What coding a block costs in memory.

use crate::backend::TaskShape;
use crate::codec::{Codec, TableKey};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Footprint {
    /// The length of the content. No payload is longer.
    pub len: usize,
    /// Held by each thread that codes such a block.
    pub per_coder: u64,
    /// `None` if the block needs no back end.
    pub task: Option<TaskShape>,
    /// The projected prior that such blocks share, and its memory.
    pub(super) table: Option<(TableKey, u64)>,
}

impl Footprint {
    /// With `has_copy`, a transform holds a copy of the content, while the codec holds nothing.
    pub(super) fn new(codec: &dyn Codec, len: usize, has_copy: bool) -> Footprint {
        Footprint {
            len,
            per_coder: codec.memory().max(if has_copy { len as u64 } else { 0 }),
            task: codec.task_shape(),
            table: codec.priming().map(|priming| (priming.key(), priming.memory())),
        }
    }

    /// Held once, however many such blocks are coded.
    pub fn shared(&self) -> u64 {
        self.table.map_or(0, |(_, bytes)| bytes)
    }

    /// Whether a budget for this also holds for `other`.
    pub fn covers(&self, other: &Footprint) -> bool {
        other.len <= self.len
            && other.per_coder <= self.per_coder
            && other.task.is_none_or(|task| self.task.is_some_and(|own| own.is_like(&task)))
            && (other.table.is_none() || other.table == self.table)
    }
}
