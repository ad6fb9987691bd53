//! Fits the work into the memory limit: how many threads run, and how many blocks are held.

use trex_base::{Error, Limit, Result};

use crate::backend::Capacity;
use crate::block::Footprint;

/// How much runs at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Budget {
    /// Threads that take blocks from the queue. With none, the caller's thread codes.
    pub workers: usize,
    /// Whether one more thread takes blocks for the CPU, beside workers that feed a device.
    pub helper: bool,
    /// Blocks coded in one call.
    pub batch: usize,
    /// Blocks in memory, counting the one that the caller is filling or emptying.
    pub window: usize,
}

impl Budget {
    pub const SERIAL: Budget = Budget { workers: 0, helper: false, batch: 1, window: 1 };

    /// The most parallel budget within `limit`. `device` is what would fill a GPU in use.
    pub fn fit(
        footprint: &Footprint,
        threads: usize,
        device: Option<Capacity>,
        hybrid: bool,
        limit: u64,
    ) -> Result<Budget> {
        let mut choices = Vec::new();
        if let Some(Capacity { batch, streams }) = device {
            for batch in (1..=batch).rev() {
                let staffs = [(streams, hybrid), (1, hybrid), (1, false)];
                // One batch is read or written while the device codes the others.
                choices.extend(staffs.map(|(workers, helper)| Budget {
                    workers,
                    helper,
                    batch,
                    window: (workers + 1) * batch + usize::from(helper),
                }));
            }
        } else if threads > 1 {
            // A wide block spreads its own lanes over the threads.
            let most = (threads / footprint.task.map_or(1, |task| task.threads())).max(1);
            // The spare blocks keep the other workers busy while a slow one holds up the output.
            choices.extend((1..=most).rev().map(|workers| Budget {
                workers,
                window: workers + workers.div_ceil(2),
                ..Budget::SERIAL
            }));
        }
        choices.push(Budget::SERIAL);
        let mut choices = choices.into_iter();
        choices
            .find(|budget| budget.memory(footprint) <= limit)
            .ok_or_else(|| over_limit(footprint, limit))
    }

    pub fn memory(&self, footprint: &Footprint) -> u64 {
        // A block in the window is its content and a payload that is no longer. The helper has a copy.
        let helper = u64::from(self.helper);
        // A coder's memory covers the first block of its batch.
        let batched = footprint.task.map_or(0, |task| task.batched_memory());
        (self.workers.max(1) as u64 + helper) * footprint.per_coder
            + (self.workers * (self.batch - 1)) as u64 * batched
            + (self.window as u64 * 2 + helper) * footprint.len as u64
            + footprint.shared()
    }
}

/// The memory for one block at a time on one thread.
pub(crate) fn least_memory(footprint: &Footprint) -> u64 {
    Budget::SERIAL.memory(footprint)
}

pub(crate) fn over_limit(footprint: &Footprint, limit: u64) -> Error {
    Limit::Block { need: least_memory(footprint), limit }.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block::Job;
    use crate::{Options, PlanKind};

    fn default_footprint(kind: PlanKind) -> Footprint {
        let params = Options::new().plan(kind).encoder_params().unwrap();
        params.growing_footprint(params.block_len).unwrap()
    }

    #[test]
    fn a_lower_limit_takes_threads_away_and_then_refuses() {
        let footprint = default_footprint(PlanKind::Narrow);
        let mut limit = u64::MAX;
        for workers in (0..=8).rev() {
            let budget = Budget::fit(&footprint, 8, None, false, limit).unwrap();
            assert_eq!(budget.workers, workers);
            limit = budget.memory(&footprint) - 1;
        }
        let refusal = Budget::fit(&footprint, 8, None, false, limit);
        assert!(matches!(refusal, Err(Error::OverLimit(_))));
    }

    #[test]
    fn the_default_level_holds_at_most_200_mb_a_thread() {
        let footprint = default_footprint(PlanKind::Narrow);
        for threads in 1..=64 {
            let budget = Budget::fit(&footprint, threads, None, false, u64::MAX).unwrap();
            assert!(budget.memory(&footprint) <= threads as u64 * 200_000_000);
        }
    }

    #[test]
    fn a_block_in_two_lanes_fits_where_one_was_planned() {
        let mut random = fastrand::Rng::with_seed(1);
        let prose: Vec<u8> = (0..(1 << 20) + 1).map(|_| random.lowercase() as u8).collect();
        for (overlap, lanes) in [(crate::Overlap::All, 2), (crate::Overlap::Bytes(0), 1)] {
            let params = Options::new().overlap(overlap).encoder_params().unwrap();
            let job = params.job(&prose, false).unwrap();
            assert_eq!(job.mixing.plan.lanes, lanes);
            let planned = params.growing_footprint(prose.len()).unwrap();
            assert!(planned.covers(&job.footprint()));
        }
    }

    #[test]
    fn wide_blocks_share_a_call_only_on_a_device_and_within_the_limit() {
        let footprint = default_footprint(PlanKind::Wide);
        let on_cpu = Budget::fit(&footprint, 8, None, false, u64::MAX).unwrap();
        assert_eq!((on_cpu.workers, on_cpu.batch), (1, 1));
        let device = Some(Capacity { batch: 6, streams: 2 });
        let mut limit = u64::MAX;
        for expected in [(2, true, 6), (1, true, 6), (1, false, 6), (1, false, 5)] {
            let budget = Budget::fit(&footprint, 8, device, true, limit).unwrap();
            assert_eq!((budget.workers, budget.helper, budget.batch), expected);
            limit = budget.memory(&footprint) - 1;
        }
    }
}
