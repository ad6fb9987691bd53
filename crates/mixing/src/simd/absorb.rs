//! What a wide block shares, and how it absorbs a wave.
//!
//! Threads log their updates by shard, a shard being one stretch of every table. Each shard is then
//! applied by one thread, so nothing is atomic. The updates commute, so their order does not matter.

use rayon::prelude::*;
use trex_base::{Result, Table, prefetch};

use super::nibble::PATHS;
use crate::model::matches::Home;
use crate::model::mixer::{PerNode, seed_weights, step_shared, weights_len};
use crate::model::node::{Bucket, COUNT_CAP};
use crate::model::{MAX_MATCHES, Plan};

/// How many updates ahead their entries are fetched.
const LOOKAHEAD: usize = 24;
/// In node 1 of a bucket that a context has claimed in this wave. No count gets this high.
const CLAIMED: [u8; 2] = [255; 2];

/// A nibble to count in the learned table.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Update {
    pub slot: u32,
    pub check: u16,
    pub nibble: u8,
    /// Whether the context had the slot during the wave.
    pub found: bool,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Gradients(pub [i32; 16]);

/// One thread's updates to one shard.
#[derive(Default)]
#[repr(align(128))]
struct Shard {
    counts: Vec<Update>,
    /// Those of `counts` whose bucket must first be claimed or aged.
    repairs: Vec<Update>,
    /// Slots and places for each match table: this wave's, and the last one's, which are now due.
    inserts: [[Vec<(u32, u32)>; MAX_MATCHES]; 2],
}

/// What one thread has seen in a wave.
#[repr(align(128))]
pub(super) struct Log {
    shards: Vec<Shard>,
    /// The bits of a slot within a shard: the learned table's, and each match table's.
    learned_bits: u32,
    match_bits: [u32; MAX_MATCHES],
    pub gradients: Vec<Gradients>,
}

impl Log {
    /// A log for one of `threads` threads.
    pub fn new(plan: &Plan, threads: usize) -> Log {
        let shard_bits = threads.next_power_of_two().ilog2();
        let within = |len: usize| len.max(1).ilog2().saturating_sub(shard_bits);
        let weights =
            if plan.absorbs { weights_len(plan.model, plan.model.shared_sets) } else { 0 };
        Log {
            shards: (0..1 << shard_bits).map(|_| Shard::default()).collect(),
            learned_bits: within(1 << plan.learned_bits),
            match_bits: plan.match_table_lens(Home::Block).map(within),
            gradients: vec![Gradients::default(); weights],
        }
    }

    #[inline(always)]
    pub fn count(&mut self, update: Update, is_old: bool) {
        let shard = &mut self.shards[(update.slot >> self.learned_bits) as usize];
        shard.counts.push(update);
        // Pushed and taken back, since a branch here would be hard to predict.
        shard.repairs.push(update);
        shard.repairs.truncate(shard.repairs.len() - usize::from(update.found & !is_old));
    }

    #[inline(always)]
    pub fn insert(&mut self, table: usize, slot: u32, place: u32) {
        self.shards[(slot >> self.match_bits[table]) as usize].inserts[0][table]
            .push((slot, place));
    }
}

/// The tables that are frozen during a wave.
pub(super) struct Shared {
    pub learned: Table<Bucket>,
    pub match_tables: [Table<u32>; MAX_MATCHES],
    pub weights: Vec<PerNode>,
    energies: Vec<[u32; 16]>,
}

impl Shared {
    pub fn new(plan: &Plan) -> Result<Shared> {
        let mut weights = vec![PerNode::default(); weights_len(plan.model, plan.model.shared_sets)];
        seed_weights(plan.model, &mut weights);
        let [first, second, third, fourth] = plan.match_table_lens(Home::Block).map(Table::new);
        Ok(Shared {
            learned: Table::new(1 << plan.learned_bits)?,
            match_tables: [first?, second?, third?, fourth?],
            energies: vec![[0; 16]; weights.len()],
            weights,
        })
    }

    /// Applies the logs of a wave, and empties them for the next.
    pub fn absorb(&mut self, logs: &mut [Log]) {
        let shape = &logs[0];
        let shards = |shard: usize| logs.iter().map(move |log| &log.shards[shard]);
        let counts = self.learned.par_chunks_mut(1 << shape.learned_bits).enumerate();
        let inserts = self.match_tables.par_iter_mut().enumerate().flat_map(|(index, table)| {
            table
                .par_chunks_mut(1 << shape.match_bits[index])
                .enumerate()
                .map(move |part| (index, part))
        });
        let weights =
            self.weights.par_iter_mut().zip(&mut self.energies).enumerate().with_min_len(512);
        rayon::scope(|scope| {
            scope.spawn(|_| {
                weights
                    .for_each(|(place, (weights, energies))| step(weights, energies, logs, place));
            });
            scope.spawn(|_| {
                inserts.for_each(|(index, (shard, table))| {
                    for log in shards(shard) {
                        let due = &log.inserts[1][index];
                        apply(
                            table,
                            due,
                            |insert| insert.0,
                            |entry, insert| *entry = insert.1.max(*entry),
                        );
                    }
                });
            });
            counts.for_each(|(shard, table)| {
                shards(shard)
                    .for_each(|log| apply(table, &log.repairs, |update| update.slot, repair));
                shards(shard)
                    .for_each(|log| apply(table, &log.counts, |update| update.slot, count));
            });
        });
        for shard in logs.iter_mut().flat_map(|log| &mut log.shards) {
            empty(&mut shard.counts);
            empty(&mut shard.repairs);
            shard.inserts.swap(0, 1);
            shard.inserts[0].iter_mut().for_each(empty);
        }
    }
}

/// Threads take uneven parts of a wave, so lists that each kept their peak would outgrow the budget.
fn empty<T>(list: &mut Vec<T>) {
    let used = list.len();
    list.clear();
    if list.capacity() > 3 * used {
        list.shrink_to(2 * used);
    }
}

/// Runs `change` on each update's entry in a shard of a table.
fn apply<T, U: Copy>(
    shard: &mut [T],
    updates: &[U],
    slot: impl Fn(U) -> u32,
    change: impl Fn(&mut T, U),
) {
    let mask = shard.len() - 1;
    for (index, &update) in updates.iter().enumerate() {
        if let Some(&later) = updates.get(index + LOOKAHEAD) {
            prefetch(&shard[slot(later) as usize & mask]);
        }
        change(&mut shard[slot(update) as usize & mask], update);
    }
}

/// A context that was not found takes the slot, the highest check winning. A found one ages it.
#[inline(always)]
fn repair(bucket: &mut Bucket, update: Update) {
    let claimed = bucket.0[1] == CLAIMED;
    if !update.found {
        *bucket = Bucket::empty(update.check.max(if claimed { bucket.check() } else { 0 }));
        bucket.0[1] = CLAIMED;
    } else if !claimed {
        bucket.age();
    }
}

/// [`Bucket::count`] in a form that compilers turn into vectors. It also clears a claim's mark.
#[inline(always)]
fn count(bucket: &mut Bucket, update: Update) {
    if bucket.check() == update.check {
        let taken = PATHS[usize::from(update.nibble % 16)].taken.0.as_flattened();
        for (count, taken) in bucket.0.as_flattened_mut().iter_mut().zip(taken) {
            let old = if *count == CLAIMED[0] { 0 } else { *count };
            *count = (old + (taken & 1)).min(COUNT_CAP);
        }
        bucket.0[0] = update.check.to_le_bytes();
    }
}

fn step(weights: &mut PerNode, energies: &mut [u32; 16], logs: &[Log], place: usize) {
    let mut sums = [0i32; 16];
    for log in logs {
        sums = std::array::from_fn(|node| sums[node].wrapping_add(log.gradients[place].0[node]));
    }
    if sums != [0; 16] {
        for node in 1..16 {
            step_shared(&mut weights.0[node], &mut energies[node], sums[node]);
        }
    }
}
