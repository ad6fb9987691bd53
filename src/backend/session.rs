//! What one thread keeps from batch to batch, whichever back end it calls.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::ThreadPool;
use trex_base::{Result, start_pool};
use trex_mixing::model::Plan;

use super::environment::Environment;
use super::meter::Meter;
use crate::gpu::phases::Stopwatch;

/// The least part of a wide block that is worth a thread.
const THREAD_SHARE: usize = 4 << 10;

pub(super) struct Session {
    pub environment: Environment,
    /// That of the batch in hand.
    pub meter: Meter,
    pub watch: Stopwatch,
    /// Soon after this is set, the CPU gives its task up with an error.
    pub stop: Option<Arc<AtomicBool>>,
    /// The threads that share the lanes of a wide block.
    pool: Option<ThreadPool>,
}

impl Session {
    pub fn new(environment: Environment, stop: Option<Arc<AtomicBool>>) -> Session {
        let (meter, watch) = (Meter::new(None, 0, 1), Stopwatch::start());
        Session { environment, meter, watch, stop, pool: None }
    }

    /// Runs `work` where it can share out the lanes of `plan`, and counts its time as a kernel's.
    pub fn on_threads<T: Send>(
        &mut self,
        plan: &Plan,
        work: impl FnOnce(&Session) -> Result<T> + Send,
    ) -> Result<T> {
        self.watch.lap(|phases| &mut phases.host_preparation);
        let result = if plan.teams() == 1 {
            work(self)
        } else {
            let useful = plan.lanes.min(plan.len.div_ceil(THREAD_SHARE));
            let threads = self.environment.threads.min(useful);
            let pool = match self.pool.take() {
                Some(pool) if pool.current_num_threads() >= threads => pool,
                _ => start_pool(threads)?,
            };
            let result = pool.install(|| work(self));
            self.pool = Some(pool);
            result
        };
        self.watch.lap(|phases| &mut phases.kernel);
        result
    }
}
