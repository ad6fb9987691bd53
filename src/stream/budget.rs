//! Fits the work into the memory limit: how many threads run, and how many blocks are held.

use trex_base::{Error, Result};
use trex_mixing::model::alphabet::Alphabets;
use trex_mixing::model::{Plan, PlanKind};

use super::method::Method;
use super::priming::TableKey;
use crate::gpu::{Capacity, Staging};

/// What coding a block costs in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    /// `None` if the block needs no coder.
    pub plan: Option<Plan>,
    pub len: usize,
    /// Held by each coder that runs.
    pub per_coder: u64,
    /// Its stages, if a device could code it.
    pub staging: Option<Staging>,
    /// The projected prior that they all share, and its memory.
    table: Option<(TableKey, u64)>,
}

impl Load {
    pub fn new(method: Option<&Method>, len: usize) -> Load {
        let plan = method.map(|method| method.plan);
        let priming = method.and_then(|method| method.priming.as_ref());
        let stages = method.map_or(0, |method| method.stages.memory(&method.plan));
        // Swapped text is held beside the content, but only while the coder's tables are not.
        let swapped = |plan: &Plan| if plan.len < len { len as u64 } else { 0 };
        Load {
            plan,
            len,
            per_coder: plan.map_or(0, |plan| (plan.memory() + stages).max(swapped(&plan))),
            staging: method
                .filter(|method| method.plan.model.kind == PlanKind::Wide)
                .and_then(|method| Staging::of(&method.stages.0)),
            table: priming.map(|priming| (priming.key(), priming.memory())),
        }
    }

    pub fn kind(&self) -> Option<PlanKind> {
        self.plan.map(|plan| plan.model.kind)
    }

    pub fn table_key(&self) -> Option<TableKey> {
        self.table.map(|(key, _)| key)
    }

    /// Whether a budget for this load also holds for `other`.
    pub fn covers(&self, other: &Load) -> bool {
        other.len <= self.len
            && other.per_coder <= self.per_coder
            && (other.kind().is_none()
                || (other.kind(), other.staging) == (self.kind(), self.staging))
            && (other.table.is_none() || other.table == self.table)
    }

    /// The memory for one block at a time on one thread.
    pub fn least_memory(&self) -> u64 {
        Budget::SERIAL.memory(self)
    }

    pub fn over_limit(&self, limit: u64) -> Error {
        Error::OverLimit(format!(
            "a block needs {} MiB of memory but the limit is {} MiB; raise the memory limit (-M)",
            self.least_memory().div_ceil(1 << 20),
            limit >> 20
        ))
    }
}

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
        load: &Load,
        threads: usize,
        device: Option<Capacity>,
        hybrid: bool,
        limit: u64,
    ) -> Result<Budget> {
        let mut choices = Vec::new();
        if let Some(Capacity { batch, streams }) = device {
            for batch in (1..=batch).rev() {
                let crews = [(streams, hybrid), (1, hybrid), (1, false)];
                // One batch is read or written while the device codes the others.
                choices.extend(crews.map(|(workers, helper)| Budget {
                    workers,
                    helper,
                    batch,
                    window: (workers + 1) * batch + usize::from(helper),
                }));
            }
        } else if threads > 1 {
            // A wide block spreads its own lanes over the threads.
            let most = (threads / load.plan.map_or(1, |plan| plan.teams())).max(1);
            // The spare blocks keep the other workers busy while a slow one holds up the output.
            choices.extend((1..=most).rev().map(|workers| Budget {
                workers,
                window: workers + workers.div_ceil(2),
                ..Budget::SERIAL
            }));
        }
        choices.push(Budget::SERIAL);
        let mut choices = choices.into_iter();
        choices.find(|budget| budget.memory(load) <= limit).ok_or_else(|| load.over_limit(limit))
    }

    pub fn memory(&self, load: &Load) -> u64 {
        // A block in the window is its content and a payload that is no longer. The helper has a copy.
        let (helper, table) = (u64::from(self.helper), load.table.map_or(0, |(_, bytes)| bytes));
        // A coder's memory covers one block's alphabets, and a batch holds those of all its blocks.
        let has_alphabets = load.plan.is_some_and(|plan| plan.model.alphabets);
        let alphabets =
            usize::from(has_alphabets) * self.workers * (self.batch - 1) * size_of::<Alphabets>();
        (self.workers.max(1) as u64 + helper) * load.per_coder
            + alphabets as u64
            + (self.window as u64 * 2 + helper) * load.len as u64
            + table
    }
}

/// Makes room for exactly `capacity` bytes, or fails where a plain allocation would abort.
pub(super) fn reserve(buffer: &mut Vec<u8>, capacity: usize) -> Result<()> {
    let more = capacity.saturating_sub(buffer.len());
    buffer.try_reserve_exact(more).map_err(|_| {
        let mib = capacity.div_ceil(1 << 20);
        Error::OverLimit(format!("out of memory for a buffer of {mib} MiB"))
    })
}

/// A fallible `vec![byte; len]`.
pub(super) fn filled(byte: u8, len: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, len)?;
    buffer.resize(len, byte);
    Ok(buffer)
}

/// A fallible `bytes.to_vec()`.
pub(super) fn copied(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, bytes.len())?;
    buffer.extend_from_slice(bytes);
    Ok(buffer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    fn default_load(kind: PlanKind) -> Load {
        let recipe = Options::new().plan(kind).recipe().unwrap();
        recipe.growing_load(recipe.block_len).unwrap()
    }

    #[test]
    fn a_lower_limit_takes_threads_away_and_then_refuses() {
        let load = default_load(PlanKind::Narrow);
        let mut limit = u64::MAX;
        for workers in (0..=8).rev() {
            let budget = Budget::fit(&load, 8, None, false, limit).unwrap();
            assert_eq!(budget.workers, workers);
            limit = budget.memory(&load) - 1;
        }
        let refusal = Budget::fit(&load, 8, None, false, limit);
        assert!(matches!(refusal, Err(Error::OverLimit(_))));
    }

    #[test]
    fn the_default_level_holds_at_most_200_mb_a_thread() {
        let load = default_load(PlanKind::Narrow);
        for threads in 1..=64 {
            let budget = Budget::fit(&load, threads, None, false, u64::MAX).unwrap();
            assert!(budget.memory(&load) <= threads as u64 * 200_000_000);
        }
    }

    #[test]
    fn a_block_in_two_lanes_fits_where_one_was_planned() {
        let mut random = fastrand::Rng::with_seed(1);
        let prose: Vec<u8> = (0..(1 << 20) + 1).map(|_| random.lowercase() as u8).collect();
        for (overlap, lanes) in [(crate::Overlap::All, 2), (crate::Overlap::Bytes(0), 1)] {
            let recipe = Options::new().overlap(overlap).recipe().unwrap();
            let method = recipe.method_for(&prose).unwrap();
            assert_eq!(method.plan.lanes, lanes);
            let planned = recipe.growing_load(prose.len()).unwrap();
            assert!(planned.covers(&recipe.load(&method, prose.len())));
        }
    }

    #[test]
    fn wide_blocks_share_a_call_only_on_a_device_and_within_the_limit() {
        let load = default_load(PlanKind::Wide);
        let on_cpu = Budget::fit(&load, 8, None, false, u64::MAX).unwrap();
        assert_eq!((on_cpu.workers, on_cpu.batch), (1, 1));
        let device = Some(Capacity { batch: 6, streams: 2 });
        let mut limit = u64::MAX;
        for expected in [(2, true, 6), (1, true, 6), (1, false, 6), (1, false, 5)] {
            let budget = Budget::fit(&load, 8, device, true, limit).unwrap();
            assert_eq!((budget.workers, budget.helper, budget.batch), expected);
            limit = budget.memory(&load) - 1;
        }
    }
}
