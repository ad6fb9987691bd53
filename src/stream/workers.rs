//! The threads that take jobs from a backlog.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Sender, unbounded};
use trex_base::Result;

use super::backlog::Backlog;
use super::budget::Budget;
use super::engine::Engine;
use super::job::Job;
use super::options::Resources;

/// A job, and the way back for its result.
pub(super) struct Order<J: Job> {
    pub job: J,
    pub reply: Sender<Result<J::Output>>,
}

pub(super) fn run_batch<J: Job>(batch: Vec<Order<J>>, engine: &mut Engine) {
    let (jobs, replies): (Vec<_>, Vec<_>) = batch.into_iter().map(|it| (it.job, it.reply)).unzip();
    for (reply, result) in replies.into_iter().zip(J::run(jobs, engine)) {
        // Nobody listens once the stream has been dropped.
        let _ = reply.send(result);
    }
}

pub(super) struct Workers<J: Job> {
    budget: Budget,
    backlog: Arc<Backlog<Order<J>>>,
    threads: Vec<JoinHandle<()>>,
    helper: Option<JoinHandle<()>>,
    is_abandoned: Arc<AtomicBool>,
}

/// Closes the backlog when a worker ends, so that after a panic no job waits for ever.
struct Closer<T>(Arc<Backlog<T>>);

impl<T> Drop for Closer<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<J: Job> Workers<J> {
    pub fn new(budget: Budget) -> Workers<J> {
        let backlog = Arc::new(Backlog::new(budget.batch));
        Workers { budget, backlog, threads: Vec::new(), helper: None, is_abandoned: Arc::default() }
    }

    /// Adds a worker if the budget and the system allow one. Says whether there is any.
    pub fn staff(&mut self, resources: &Resources) -> Result<bool> {
        if self.threads.len() < self.budget.workers {
            let (mut engine, backlog) = (Engine::new(resources.clone())?, self.backlog.clone());
            engine.stop_on(self.is_abandoned.clone());
            let worker = spawn(move || {
                let backlog = Closer(backlog);
                while backlog.0.work(|batch| run_batch(batch, &mut engine)) {}
            });
            // Fewer threads only take longer.
            self.threads.extend(worker.inspect(|_| self.backlog.count_worker()));
        }
        if self.budget.helper && self.helper.is_none() {
            self.helper = self.hire_helper(resources)?;
        }
        Ok(!self.threads.is_empty())
    }

    /// What the helper does counts only once it has finished, since a worker may start afresh.
    fn hire_helper(&self, resources: &Resources) -> Result<Option<JoinHandle<()>>> {
        let (backlog, done) = (self.backlog.clone(), self.backlog.helper_done.clone());
        let (phases_sender, phases) = unbounded();
        let mut engine = Engine::new(Resources {
            gpu: None,
            progress: Some(Arc::new(move |bytes| _ = done.fetch_add(bytes, Relaxed))),
            phases: Some(Arc::new(move |phases| _ = phases_sender.send(*phases))),
            ..resources.clone()
        })?;
        engine.stop_on(backlog.helper_stop.clone());
        let resources = resources.clone();
        Ok(spawn(move || {
            while let Some(copy) = backlog.lend(|order| order.job.try_clone().ok()) {
                let output = J::run(vec![copy], &mut engine).pop().and_then(Result::ok);
                let phases = phases.try_recv().unwrap_or_default();
                // The device may well manage, and if the block is at fault it will say so.
                if output.is_none() && backlog.give_back() {
                    break;
                }
                if let Some((order, output)) = backlog.settle().zip(output) {
                    resources.progress.iter().for_each(|tell| tell(order.job.len() as u64));
                    resources.report(phases);
                    let _ = order.reply.send(Ok(output));
                }
            }
        }))
    }

    pub fn send(&self, batch: Vec<Order<J>>) {
        self.backlog.push(batch.into_iter().map(|order| {
            let len = order.job.len();
            (order, len)
        }));
    }

    /// Drops the jobs that wait, and leaves busy threads to give theirs up.
    pub fn abandon(self) {
        self.is_abandoned.store(true, Relaxed);
        self.backlog.close();
    }

    pub fn join(self) {
        self.backlog.close();
        for thread in self.threads.into_iter().chain(self.helper) {
            // A panic has already come out of the queue, as a missing result.
            let _ = thread.join();
        }
    }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
    thread::Builder::new().name("trex-worker".into()).spawn(work).ok()
}
