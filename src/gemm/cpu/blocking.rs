//! The sizes that fit a product to the caches and the threads.

/// How a product is cut up. A step is one word along K: one float, or two or four int8s.
///
/// `steps` and `split_steps` set the order of float additions. The rest change only the speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Blocking {
    /// Rows of A that are packed at a time.
    pub rows: usize,
    /// Columns of B that are packed at a time. `cols` × `steps` words should fit in L2.
    pub cols: usize,
    /// The most steps that are summed in registers.
    pub steps: usize,
    /// Up to this many rows, a packed B is read in its smallest form, not its fastest to multiply.
    pub few_rows: usize,
    /// The fewest steps in a part, when a small C has a tall K that is split.
    pub split_steps: usize,
    /// The fewest products of words that are worth a task on another thread.
    pub task_work: usize,
}

impl Blocking {
    pub const DEFAULT: Blocking = Blocking {
        rows: 64,
        cols: 384,
        steps: 384,
        few_rows: 1,
        split_steps: 2048,
        task_work: 1 << 20,
    };

    /// Within the ranges that keep every loop moving and every thread's scratch small.
    pub(super) fn clamped(self) -> Blocking {
        Blocking {
            rows: self.rows.clamp(1, 1024),
            cols: self.cols.clamp(1, 4096),
            steps: self.steps.clamp(1, 2048),
            few_rows: self.few_rows,
            split_steps: self.split_steps.max(1),
            task_work: self.task_work.max(1),
        }
    }
}
