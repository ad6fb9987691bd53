//! What the search asks of a kernel, and how one timing is taken.

use std::time::{Duration, Instant};

use trex_base::Result;

use super::space::{Config, Space};

/// A shorter run would measure the clock and the scheduler.
const SHORTEST_RUN: Duration = Duration::from_millis(5);

/// A kernel on a device, with work to time it on. An error means that the device has failed.
pub(crate) trait Subject {
    fn space(&self) -> &Space;

    /// The static tier. It makes `config` the one that the other methods use, or says why it cannot.
    fn build(&mut self, config: &Config) -> Result<Result<(), String>>;

    /// Whether it gives exactly the right results.
    fn is_exact(&mut self) -> Result<bool>;

    /// One timing of the work.
    fn time(&mut self) -> Result<Duration>;
}

/// The time of one call of `work`, which is repeated until that can be measured.
pub(crate) fn time_of(mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let (began, mut calls) = (Instant::now(), 0);
    loop {
        work()?;
        calls += 1;
        if began.elapsed() >= SHORTEST_RUN {
            return Ok(began.elapsed() / calls);
        }
    }
}
