//! The jobs that wait for a thread, and who gets which when the CPU helps a device.
//!
//! Workers take batches of the oldest jobs. The helper takes the newest, one at a time, if by the
//! paces measured so far it will be done before the device would be. It works on a copy, so a
//! worker with nothing else to do can take the job back: a slow CPU never holds up the end.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// How often an idle worker asks whether the helper's job would be done sooner on the device.
const PATIENCE: Duration = Duration::from_millis(10);
/// The helper is credited with this part of a job at once, since it sets up before it codes.
const HEAD_START: f64 = 1.0 / 64.0;

pub(super) struct WorkQueue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
    /// The most jobs that a worker takes at once.
    batch: usize,
    /// How many bytes of its job the helper has done.
    pub helper_done: Arc<AtomicU64>,
    /// Set when the helper's job is no longer its own.
    pub helper_stop: Arc<AtomicBool>,
}

struct State<T> {
    /// Each with the length of its block.
    waiting: VecDeque<(T, usize)>,
    lent: Option<Lent<T>>,
    workers: usize,
    busy_workers: usize,
    /// Seconds for a batch, for each byte of its longest block: a device codes them side by side.
    worker_pace: Option<f64>,
    /// Seconds for each byte.
    helper_pace: Option<f64>,
    is_closed: bool,
}

struct Lent<T> {
    job: T,
    len: usize,
    since: Instant,
}

impl<T> WorkQueue<T> {
    pub fn new(batch: usize) -> WorkQueue<T> {
        let state = State {
            waiting: VecDeque::new(),
            lent: None,
            workers: 0,
            busy_workers: 0,
            worker_pace: None,
            helper_pace: None,
            is_closed: false,
        };
        let (changed, helper_done, helper_stop) = Default::default();
        WorkQueue { state: Mutex::new(state), changed, batch, helper_done, helper_stop }
    }

    pub fn count_worker(&self) {
        self.state.lock().workers += 1;
    }

    pub fn push(&self, jobs: impl IntoIterator<Item = (T, usize)>) {
        let mut state = self.state.lock();
        if !state.is_closed {
            state.waiting.extend(jobs);
        }
        self.changed.notify_all();
    }

    /// Drops the jobs that no worker has, and lets every thread end.
    pub fn close(&self) {
        let mut state = self.state.lock();
        (state.is_closed, state.lent) = (true, None);
        state.waiting.clear();
        self.helper_stop.store(true, Relaxed);
        self.changed.notify_all();
    }

    /// Waits for a batch and has `work` do it. Gives false once the queue is closed.
    pub fn work(&self, work: impl FnOnce(Vec<T>)) -> bool {
        let mut state = self.state.lock();
        while state.waiting.is_empty() {
            if state.is_closed {
                return false;
            }
            if state.lent.is_none() {
                self.changed.wait(&mut state);
            } else if !self.take_back_if_sooner(&mut state) {
                self.changed.wait_for(&mut state, PATIENCE);
            }
        }
        let count = state.waiting.len().min(self.batch);
        let (jobs, lens): (Vec<_>, Vec<_>) = state.waiting.drain(..count).unzip();
        state.busy_workers += 1;
        drop(state);

        let since = Instant::now();
        work(jobs);
        let mut state = self.state.lock();
        state.busy_workers -= 1;
        let longest = lens.into_iter().fold(1, usize::max);
        state.worker_pace = Some(since.elapsed().as_secs_f64() / longest as f64);
        true
    }

    /// Waits for a job that is worth the helper's while, and gives what `copy` makes of it.
    pub fn lend<C>(&self, copy: impl Fn(&T) -> Option<C>) -> Option<C> {
        let mut state = self.state.lock();
        while !state.is_closed {
            if state.is_worth_helping(self.batch) {
                let copy = copy(&state.waiting.back()?.0)?;
                let (job, len) = state.waiting.pop_back()?;
                self.helper_done.store(0, Relaxed);
                self.helper_stop.store(false, Relaxed);
                state.lent = Some(Lent { job, len, since: Instant::now() });
                self.changed.notify_all();
                return Some(copy);
            }
            self.changed.wait(&mut state);
        }
        None
    }

    /// The job that the helper has finished, unless a worker took it back.
    pub fn settle(&self) -> Option<T> {
        let mut state = self.state.lock();
        let Lent { job, len, since } = state.lent.take()?;
        state.helper_pace = Some(since.elapsed().as_secs_f64() / len as f64);
        Some(job)
    }

    /// Leaves the helper's job to the workers. Gives false if one had taken it already.
    pub fn give_back(&self) -> bool {
        let Some(Lent { job, len, .. }) = self.state.lock().lent.take() else {
            return false;
        };
        self.push([(job, len)]);
        true
    }

    fn take_back_if_sooner(&self, state: &mut State<T>) -> bool {
        let Some(Lent { len, since, .. }) = state.lent else {
            return false;
        };
        let len = len as f64;
        let done = (self.helper_done.load(Relaxed) as f64)
            .clamp(len * HEAD_START, len * (1.0 - HEAD_START));
        let helper_pace = since.elapsed().as_secs_f64() / done;
        if helper_pace * (len - done) <= state.worker_pace.unwrap_or(0.0) * len {
            return false;
        }
        self.helper_stop.store(true, Relaxed);
        state.helper_pace = Some(helper_pace);
        state.waiting.extend(state.lent.take().map(|lent| (lent.job, lent.len)));
        true
    }
}

impl<T> State<T> {
    fn is_worth_helping(&self, batch: usize) -> bool {
        // What idle workers are about to take costs them no more time than a part of it would.
        let taken_soon = self.workers.saturating_sub(self.busy_workers) * batch;
        let left = self.waiting.len().saturating_sub(taken_soon);
        let (Some(helper_pace), Some(worker_pace)) = (self.helper_pace, self.worker_pace) else {
            return left > 0;
        };
        // The batches under way are half done, on average.
        let rounds = left.div_ceil(batch * self.workers.max(1)) as f64 + 0.5;
        left > 0 && helper_pace <= rounds * worker_pace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(jobs: usize, paces: Option<(f64, f64)>) -> WorkQueue<usize> {
        let queue = WorkQueue::new(2);
        queue.count_worker();
        queue.push((0..jobs).map(|job| (job, 1000)));
        let mut state = queue.state.lock();
        (state.worker_pace, state.helper_pace) = paces.unzip();
        drop(state);
        queue
    }

    #[test]
    fn the_helper_takes_only_what_it_finishes_before_the_device_would() {
        for (jobs, paces, expected) in [
            (2, None, false),
            (3, None, true),
            (2, Some((1.0, 0.1)), false),
            (3, Some((1.0, 1.4)), true),
            (3, Some((1.0, 3.0)), false),
            (7, Some((1.0, 3.0)), true),
        ] {
            assert_eq!(
                queue(jobs, paces).state.lock().is_worth_helping(2),
                expected,
                "{jobs} {paces:?}"
            );
        }
    }

    #[test]
    fn the_helper_has_the_newest_job_and_workers_the_oldest() {
        let queue = queue(4, None);
        assert_eq!(queue.lend(|&job| Some(job)), Some(3));
        assert!(queue.work(|jobs| assert_eq!(jobs, [0, 1])));
        assert_eq!(queue.settle(), Some(3));
        assert!(queue.work(|jobs| assert_eq!(jobs, [2])));
        queue.close();
        assert!(!queue.work(|_| panic!("nothing is left")));
    }

    #[test]
    fn an_idle_worker_takes_back_the_job_of_a_helper_that_is_stuck() {
        let queue = queue(3, None);
        assert_eq!(queue.lend(|&job| Some(job)), Some(2));
        assert!(queue.work(|jobs| assert_eq!(jobs, [0, 1])));
        assert!(!queue.helper_stop.load(Relaxed));
        assert!(queue.work(|jobs| assert_eq!(jobs, [2])));
        assert!(queue.helper_stop.load(Relaxed));
        assert_eq!(queue.settle(), None);
    }

    #[test]
    fn a_job_that_the_helper_gives_up_goes_to_a_worker() {
        let queue = queue(3, None);
        assert_eq!(queue.lend(|&job| Some(job)), Some(2));
        assert!(queue.give_back() && !queue.give_back());
        assert!(queue.work(|_| ()) && queue.work(|jobs| assert_eq!(jobs, [2])));
    }

    #[test]
    fn a_helper_keeps_its_job_from_a_slower_device() {
        let queue = queue(3, Some((1e6, 1.0)));
        assert_eq!(queue.lend(|&job| Some(job)), Some(2));
        assert!(!queue.take_back_if_sooner(&mut queue.state.lock()));
        assert_eq!(queue.settle(), Some(2));
    }
}
