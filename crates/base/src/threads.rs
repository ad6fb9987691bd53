//! Starting threads, on a system that may refuse some.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

/// How many threads the process may use. It is read once, because the look-up takes longer than
/// coding a small record.
pub fn available_threads() -> usize {
    static THREADS: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *THREADS
}

/// Starts that many threads, or fewer if the system refuses some. 0 is all that the process may use.
pub fn start_pool(threads: usize) -> Result<ThreadPool> {
    // Given 0, rayon would read a variable of its own.
    let threads = if threads == 0 { available_threads() } else { threads };
    match ThreadPoolBuilder::new().num_threads(threads).build() {
        Ok(pool) => Ok(pool),
        Err(_) if threads != 1 => start_pool((threads / 2).max(1)),
        Err(error) => Err(Error::OverLimit(format!("cannot start a thread: {error}"))),
    }
}
