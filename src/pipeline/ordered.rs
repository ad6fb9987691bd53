//! The pipeline's two ends, where the caller submits jobs and takes their results in order.
//!
//! The caller's thread does all reading and writing, between those calls, while workers code. A
//! worker takes the next job as soon as it is free, so none waits for the others.

use std::collections::VecDeque;
use std::io;
use std::time::{Duration, Instant};

use oneshot::{Receiver, RecvTimeoutError};
use parking_lot::Mutex;
use trex_base::Result;

use super::budget::Budget;
use super::workers::{Request, Workers, run_batch};
use crate::backend::{Dispatcher, Hardware};
use crate::block::{Footprint, Job, Loader};

/// A stream starts no worker until it is longer than this.
const TINY_STREAM: u64 = 32 << 10;
/// A new budget empties the pipeline, which a few short blocks are not worth.
const LEAST_SHORT_STREAK: usize = 16;
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Called now and then while the caller waits. An error from it ends all the jobs.
pub(crate) type PollFn = fn() -> io::Result<()>;

/// What a pipeline may use. None of it changes the bytes.
pub(crate) struct Resources {
    pub hardware: Hardware,
    pub memory_limit: u64,
    /// Whether the CPU takes blocks beside a GPU.
    pub hybrid: bool,
    pub poll: Option<PollFn>,
}

/// The mutex only keeps encoders and decoders `Sync`.
type Pending<T> = Mutex<Receiver<Result<T>>>;

/// Each job has a label, which is whatever the caller wants back with its result.
pub(crate) struct Pipeline<J: Job, Label = ()> {
    resources: Resources,
    loader: Loader,
    /// What the budget was made for.
    planned: Footprint,
    budget: Budget,
    /// How many jobs in a row were far shorter than that, and could have run more at once.
    short_streak: usize,
    /// One for each job that was submitted and not popped, oldest first.
    results: VecDeque<(Label, Pending<J::Output>)>,
    /// The newest jobs, while they are too few for a batch.
    gathering: Vec<Request<J>>,
    /// Codes on the caller's thread, while there are no workers.
    dispatcher: Option<Dispatcher>,
    workers: Option<Workers<J>>,
    next_poll: Instant,
}

impl<J: Job, Label> Pipeline<J, Label> {
    pub fn new(resources: Resources, loader: Loader) -> Self {
        Pipeline {
            resources,
            loader,
            planned: Footprint::default(),
            budget: Budget::SERIAL,
            short_streak: 0,
            results: VecDeque::new(),
            gathering: Vec::new(),
            dispatcher: None,
            workers: None,
            next_poll: Instant::now() + POLL_INTERVAL,
        }
    }

    pub fn memory_limit(&self) -> u64 {
        self.resources.memory_limit
    }

    /// How many jobs have been submitted and not popped.
    pub fn pending(&self) -> usize {
        self.results.len()
    }

    /// The label of the job that `pop` would give.
    pub fn oldest(&self) -> Option<&Label> {
        self.results.front().map(|(label, _)| label)
    }

    /// Whether a result must be popped before another block is brought into memory.
    pub fn is_full(&self) -> bool {
        self.pending() >= self.budget.window
    }

    /// Whether `pop` would return a result without waiting.
    pub fn has_result(&self) -> bool {
        self.results.front().is_some_and(|(_, result)| result.lock().has_message())
    }

    /// The one way in. `input` is asked for the job's bytes once there is room for them.
    ///
    /// Gives false if there is none yet: pop a result, and submit the job again. That never happens
    /// while the pipeline is empty. A job that could not fit even then is an error.
    pub fn submit(
        &mut self,
        job: &J,
        label: Label,
        input: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<bool> {
        let footprint = job.footprint();
        if !self.admit(&footprint)? {
            return Ok(false);
        }
        let environment = &self.resources.hardware.environment;
        let work = self.loader.load(job.clone(), footprint.len, input, environment)?;
        let is_short = footprint.len * 2 <= self.planned.len;
        self.short_streak = if is_short { self.short_streak + 1 } else { 0 };
        let (reply, result) = oneshot::channel();
        self.results.push_back((label, Mutex::new(result)));
        self.gathering.push(Request { work, reply });
        if self.gathering.len() >= self.budget.batch {
            self.dispatch();
        }
        Ok(true)
    }

    /// Waits for the oldest job, if there is one. After an error from polling, no job is left.
    pub fn pop(&mut self) -> Option<(Label, Result<J::Output>)> {
        if !self.gathering.is_empty() && self.gathering.len() == self.results.len() {
            self.dispatch();
        }
        let (label, result) = self.results.pop_front()?;
        let result = self.wait(result.into_inner()).unwrap_or_else(|error| {
            self.workers.take().into_iter().for_each(Workers::abandon);
            self.results.clear();
            self.gathering.clear();
            Some(Err(error.into()))
        });
        let lost = || Err(io::Error::other("a coding thread stopped unexpectedly").into());
        Some((label, result.unwrap_or_else(lost)))
    }

    /// Whether there is room for a job. The budget is made anew if it does not suit the job.
    fn admit(&mut self, footprint: &Footprint) -> Result<bool> {
        let is_oversized = self.short_streak > self.budget.window.max(LEAST_SHORT_STREAK);
        if self.planned.covers(footprint) && !is_oversized {
            return Ok(!self.is_full());
        }
        if !self.results.is_empty() {
            return Ok(false);
        }
        // Their threads would hold memory that the new budget does not count.
        self.dispatcher = None;
        self.workers.take().into_iter().for_each(Workers::join);
        let Resources { ref hardware, memory_limit, hybrid, poll } = self.resources;
        let capacity = footprint.task.and_then(|task| hardware.capacity(&task));
        let threads = hardware.environment.threads;
        self.budget = Budget::fit(footprint, threads, capacity, hybrid, memory_limit)?;
        if poll.is_some() {
            // A caller that codes cannot poll. One worker in its place needs no more memory.
            self.budget.workers = self.budget.workers.max(1);
        }
        self.loader.make_room(footprint, memory_limit - self.budget.memory(footprint));
        (self.planned, self.short_streak) = (*footprint, 0);
        Ok(true)
    }

    /// Gives `None` if the result will never come, and any error from polling.
    fn wait<T>(&mut self, result: Receiver<T>) -> io::Result<Option<T>> {
        let Some(poll) = self.resources.poll else { return Ok(result.recv().ok()) };
        loop {
            if Instant::now() >= self.next_poll {
                poll()?;
                self.next_poll = Instant::now() + POLL_INTERVAL;
            }
            match result.recv_deadline(self.next_poll) {
                Err(RecvTimeoutError::Timeout) => {}
                outcome => return Ok(outcome.ok()),
            }
        }
    }

    fn dispatch(&mut self) {
        let (batch, hardware) = (std::mem::take(&mut self.gathering), &self.resources.hardware);
        if self.budget.workers > 0 && self.loader.content_bytes() > TINY_STREAM {
            self.dispatcher = None;
            let workers = self.workers.get_or_insert_with(|| Workers::new(self.budget));
            if workers.grow(hardware) {
                return workers.send(batch);
            }
        }
        let start = || Dispatcher::new(hardware.clone(), None);
        run_batch(batch, self.dispatcher.get_or_insert_with(start));
    }
}

impl<J: Job, Label> Drop for Pipeline<J, Label> {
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
