//! The block queue: jobs go in, run on as many threads as the budget allows, and leave in order.
//!
//! The caller's thread does all reading and writing, between `push` and `pop`, while workers code.
//! A worker takes the next job as soon as it is free, so none waits for the others.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, bounded};
use trex_base::{Error, Result};

use super::budget::{Budget, Load, reserve};
use super::engine::Engine;
use super::job::{DecodeJob, Job};
use super::method::Method;
use super::options::Resources;
use super::priming::Start;
use super::workers::{Order, Workers, run_batch};
use crate::format::{BlockInfo, Checksum};
use crate::gpu::phases::CompressPhases;

/// A stream starts no worker until it is longer than this.
const TINY_STREAM: u64 = 32 << 10;
/// A new budget empties the queue, which a few short blocks are not worth.
const LEAST_SHORT_STREAK: usize = 16;
/// A stream may project this many bytes of tables, and [`TABLE_BYTES_PER_BYTE`] for its content.
/// Otherwise a few tiny blocks, each with a projection of its own, could take hours.
const FREE_TABLE_BYTES: u64 = 4 << 30;
const TABLE_BYTES_PER_BYTE: u64 = 1 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Queue<J: Job> {
    resources: Resources,
    /// What the budget was made for.
    load: Load,
    budget: Budget,
    /// How many jobs in a row were far shorter than that, and could have run more at once.
    short_streak: usize,
    pushed_bytes: u64,
    projected_bytes: u64,
    /// One for each job that was pushed and not popped, oldest first.
    results: VecDeque<Receiver<Result<J::Output>>>,
    /// The newest jobs, while they are too few for a batch.
    gathering: Vec<Order<J>>,
    /// Codes on the caller's thread, while there are no workers.
    engine: Option<Engine>,
    workers: Option<Workers<J>>,
    next_poll: Instant,
}

impl<J: Job> Queue<J> {
    pub fn new(resources: Resources) -> Queue<J> {
        Queue {
            resources,
            load: Load::new(None, 0),
            budget: Budget::SERIAL,
            short_streak: 0,
            pushed_bytes: 0,
            projected_bytes: 0,
            results: VecDeque::new(),
            gathering: Vec::new(),
            engine: None,
            workers: None,
            next_poll: Instant::now() + POLL_INTERVAL,
        }
    }

    pub fn memory_limit(&self) -> u64 {
        self.resources.memory_limit
    }

    /// How a block was coded, or `None` if it needs no coder.
    pub fn method(&self, info: &BlockInfo) -> Result<Option<Method>> {
        Method::from_header(info, &self.resources.priors, &self.resources.stages)
    }

    /// Whether a result must be popped before another block is brought into memory.
    pub fn is_full(&self) -> bool {
        self.results.len() >= self.budget.window
    }

    /// Whether `pop` would return a result without waiting.
    pub fn has_result(&self) -> bool {
        self.results.front().is_some_and(|first| !first.is_empty())
    }

    /// Prepares for a job, or refuses it as too large. If this gives false, pop and ask again.
    pub fn admit(&mut self, load: &Load) -> Result<bool> {
        let is_oversized = self.short_streak > self.budget.window.max(LEAST_SHORT_STREAK);
        if self.load.covers(load) && !is_oversized {
            return Ok(!self.is_full());
        }
        if !self.results.is_empty() {
            return Ok(false);
        }
        // Coders may keep their tables, which the new budget does not count.
        self.engine = None;
        if let Some(workers) = self.workers.take() {
            workers.join();
        }
        let resources = &self.resources;
        let capacity = match (&resources.gpu, &load.plan, load.staging) {
            (Some(gpu), Some(plan), Some(staging)) => gpu.capacity(plan, staging),
            _ => None,
        };
        let Resources { threads, hybrid, memory_limit, .. } = *resources;
        self.budget = Budget::fit(load, threads, capacity, hybrid, memory_limit)?;
        if resources.poll.is_some() {
            // A caller that codes cannot poll. One worker in its place needs no more memory.
            self.budget.workers = self.budget.workers.max(1);
        }
        resources.priors.trim(load.table_key(), memory_limit - self.budget.memory(load));
        (self.load, self.short_streak) = (*load, 0);
        Ok(true)
    }

    /// What the job that has been admitted starts from. Its prior is projected if need be.
    pub fn start(&mut self, method: Option<&Method>) -> Result<Start> {
        let stages = method.map(|method| method.stages.clone()).unwrap_or_default();
        let Some(priming) = method.and_then(|method| method.priming.as_ref()) else {
            return Ok(Start { prior: None, stages });
        };
        let earned = self.pushed_bytes.saturating_mul(TABLE_BYTES_PER_BYTE);
        if self.projected_bytes.saturating_sub(earned) > FREE_TABLE_BYTES {
            let advice = "decode its frames separately, or raise the memory limit (-M)";
            let message = format!("the archive passes the limit on changes of prior; {advice}");
            return Err(Error::OverLimit(message));
        }
        let (resources, began) = (&self.resources, Instant::now());
        let (table, is_new) = resources.priors.project(priming, resources.threads)?;
        if is_new {
            self.projected_bytes += priming.memory();
            resources
                .report(CompressPhases { host_preparation: began.elapsed(), ..Default::default() });
        }
        Ok(Start { prior: Some((table, priming.usage)), stages })
    }

    /// Adds a job that has been admitted.
    pub fn push(&mut self, job: J) -> Result<()> {
        let (reply, result) = bounded(1);
        self.results.push_back(result);
        self.short_streak = if job.len() * 2 <= self.load.len { self.short_streak + 1 } else { 0 };
        self.pushed_bytes += job.len() as u64;
        self.gathering.push(Order { job, reply });
        if self.gathering.len() >= self.budget.batch {
            self.dispatch()?;
        }
        Ok(())
    }

    /// Waits for the oldest job. Gives `None` if there is none.
    pub fn pop(&mut self) -> Result<Option<J::Output>> {
        if !self.gathering.is_empty() && self.gathering.len() == self.results.len() {
            self.dispatch()?;
        }
        let Some(result) = self.results.pop_front() else {
            return Ok(None);
        };
        if let Err(error) = self.poll_until_ready(&result) {
            self.workers.take().into_iter().for_each(Workers::abandon);
            self.results.clear();
            self.gathering.clear();
            return Err(error.into());
        }
        let lost = |_| io::Error::other("a coding thread stopped unexpectedly");
        result.recv().map_err(lost)?.map(Some)
    }

    fn poll_until_ready<T>(&mut self, result: &Receiver<T>) -> io::Result<()> {
        let Some(poll) = self.resources.poll else { return Ok(()) };
        let mut arrival = Select::new();
        arrival.recv(result);
        loop {
            if Instant::now() >= self.next_poll {
                poll()?;
                self.next_poll = Instant::now() + POLL_INTERVAL;
            }
            if arrival.ready_deadline(self.next_poll).is_ok() {
                return Ok(());
            }
        }
    }

    fn dispatch(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.gathering);
        if self.budget.workers > 0 && self.pushed_bytes > TINY_STREAM {
            self.engine = None;
            let workers = self.workers.get_or_insert_with(|| Workers::new(self.budget));
            if workers.staff(&self.resources)? {
                workers.send(batch);
                return Ok(());
            }
        }
        let engine = match &mut self.engine {
            Some(engine) => engine,
            None => self.engine.insert(Engine::new(self.resources.clone())?),
        };
        run_batch(batch, engine);
        Ok(())
    }
}

impl Queue<DecodeJob> {
    /// The job for a block that has been admitted, with room for its payload.
    pub fn job(
        &mut self,
        method: Option<&Method>,
        info: &BlockInfo,
        checksum: Checksum,
    ) -> Result<DecodeJob> {
        let (plan, start) = (method.map(|method| method.plan), self.start(method)?);
        let mut payload = Vec::new();
        reserve(&mut payload, info.payload_len)?;
        Ok(DecodeJob { plan, start, header: *info, payload, checksum })
    }
}

impl<J: Job> Drop for Queue<J> {
    fn drop(&mut self) {
        let Some(workers) = self.workers.take() else {
            return;
        };
        if self.results.is_empty() {
            workers.join();
        } else {
            // A block takes seconds, and a device cannot be stopped, so nothing waits for the workers.
            workers.abandon();
        }
    }
}
