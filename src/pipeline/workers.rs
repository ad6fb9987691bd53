//! The threads that take jobs from the work queue.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use oneshot::Sender;
use parking_lot::Mutex;
use trex_base::Result;

use super::budget::Budget;
use super::work_queue::WorkQueue;
use crate::backend::{Dispatcher, Environment, Hardware};
use crate::block::{Job, Loaded};

/// A job, and the way back for its result.
pub(super) struct Request<J: Job> {
    pub work: Loaded<J>,
    pub reply: Sender<Result<J::Output>>,
}

/// An error of the whole batch goes to its first job, and the others get no result.
pub(super) fn run_batch<J: Job>(batch: Vec<Request<J>>, dispatcher: &mut Dispatcher) {
    let (jobs, replies): (Vec<_>, Vec<_>) = batch.into_iter().map(|it| (it.work, it.reply)).unzip();
    let results = J::run(jobs, dispatcher).unwrap_or_else(|error| vec![Err(error)]);
    for (reply, result) in replies.into_iter().zip(results) {
        // Nobody listens once the stream has been dropped.
        let _ = reply.send(result);
    }
}

pub(super) struct Workers<J: Job> {
    budget: Budget,
    queue: Arc<WorkQueue<Request<J>>>,
    threads: Vec<JoinHandle<()>>,
    helper: Option<JoinHandle<()>>,
    is_abandoned: Arc<AtomicBool>,
}

/// Closes the queue when a worker ends, so that after a panic no job waits for ever.
struct Closer<T>(Arc<WorkQueue<T>>);

impl<T> Drop for Closer<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<J: Job> Workers<J> {
    pub fn new(budget: Budget) -> Workers<J> {
        let queue = Arc::new(WorkQueue::new(budget.batch));
        Workers { budget, queue, threads: Vec::new(), helper: None, is_abandoned: Arc::default() }
    }

    /// Adds a worker if the budget and the system allow one. Says whether there is any.
    pub fn grow(&mut self, hardware: &Hardware) -> bool {
        if self.threads.len() < self.budget.workers {
            let mut dispatcher = Dispatcher::new(hardware.clone(), Some(self.is_abandoned.clone()));
            let queue = self.queue.clone();
            let worker = spawn(move || {
                let queue = Closer(queue);
                while queue.0.work(|batch| run_batch(batch, &mut dispatcher)) {}
            });
            // Fewer threads only take longer.
            self.threads.extend(worker.inspect(|_| self.queue.count_worker()));
        }
        if self.budget.helper && self.helper.is_none() {
            self.helper = self.spawn_helper(hardware.environment.clone());
        }
        !self.threads.is_empty()
    }

    /// What the helper does counts only once it has finished, since a worker may start afresh.
    fn spawn_helper(&self, environment: Environment) -> Option<JoinHandle<()>> {
        let (queue, done) = (self.queue.clone(), self.queue.helper_done.clone());
        let phases = Arc::new(Mutex::default());
        let latest = phases.clone();
        let quiet = Environment {
            progress: Some(Arc::new(move |bytes| _ = done.fetch_add(bytes, Relaxed))),
            phases: Some(Arc::new(move |phases| *latest.lock() = *phases)),
            ..environment.clone()
        };
        let cpu = Hardware { environment: quiet, gpu: None };
        let mut dispatcher = Dispatcher::new(cpu, Some(queue.helper_stop.clone()));
        spawn(move || {
            while let Some(copy) = queue.lend(|request| request.work.try_clone().ok()) {
                let output =
                    J::run(vec![copy], &mut dispatcher).ok().and_then(|mut it| it.pop()?.ok());
                let phases = std::mem::take(&mut *phases.lock());
                // The device may well manage, and if the block is at fault it will say so.
                if output.is_none() && queue.give_back() {
                    break;
                }
                if let Some((request, output)) = queue.settle().zip(output) {
                    environment.progress.iter().for_each(|tell| tell(request.work.len as u64));
                    environment.report(phases);
                    let _ = request.reply.send(Ok(output));
                }
            }
        })
    }

    pub fn send(&self, batch: Vec<Request<J>>) {
        self.queue.push(batch.into_iter().map(|request| {
            let len = request.work.len;
            (request, len)
        }));
    }

    /// Drops the jobs that wait, and leaves busy threads to give theirs up.
    pub fn abandon(self) {
        self.is_abandoned.store(true, Relaxed);
        self.queue.close();
    }

    pub fn join(self) {
        self.queue.close();
        for thread in self.threads.into_iter().chain(self.helper) {
            // A panic has already come out of the pipeline, as a missing result.
            let _ = thread.join();
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
    thread::Builder::new().name("trex-worker".into()).spawn(work).ok()
}
