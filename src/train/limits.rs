//! The limits that both trainers keep to.

use rayon::ThreadPool;
use trex_base::{Error, Result, start_pool};

pub(super) const MIN_SAMPLES_LEN: usize = 1 << 10;
const MAX_THREADS: usize = 256;

/// Refuses samples that are too short, in all, to hold any out.
pub(super) fn check_samples_len(len: usize) -> Result<()> {
    if len < MIN_SAMPLES_LEN {
        return Err(Error::InvalidOption("training needs at least 1 KiB of samples".into()));
    }
    Ok(())
}

/// A pool of `threads`, or with 0 of all that the process may use.
pub(super) fn training_pool(threads: usize) -> Result<ThreadPool> {
    start_pool(threads.min(MAX_THREADS))
}
