//! Placing the contexts of a prior's rows in a table of buckets, where the heaviest has each slot.

use std::ops::Range;

use rayon::prelude::*;
use trex_base::{Result, Table, prefetch};
use trex_mixing::model::HELD_CONTEXTS;
use trex_mixing::model::alphabet::Step;
use trex_mixing::model::context::{Context, MIN_TABLE_BITS, check, hash_key, slot, step_hash};
use trex_mixing::model::node::Bucket;

use super::rows::{Family, Follower, Rows, context_key};
use super::tree::{Tree, set_bits};

/// Who has a slot: from the top, its mass, then four bits each for its context and its nodes.
pub(super) type Claim = u32;
const MAX_MASS: u64 = (1 << 24) - 1;
/// How many runs ahead their slots are fetched.
const LOOKAHEAD: usize = 8;

/// How much of one context's counts found room in a [`ProjectedPrior`](crate::ProjectedPrior).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ProjectionStats {
    /// The context's name, such as `order 4`.
    pub model: String,
    /// How many tree nodes its rows became.
    pub nodes: u64,
    /// How many of those are in the table. The rest lost their slots to heavier ones.
    pub placed: u64,
    /// The share of its counts, before capping, that the placed nodes had. From 0 to 1.
    pub mass_kept: f64,
}

/// A context's hash, and some of the followers that count in it.
type Run = (u64, Range<u32>);

/// All the runs of one held context. Those with one hash are side by side.
#[derive(Default)]
struct Runs<'a> {
    number: usize,
    runs: Vec<Run>,
    followers: &'a [Follower],
}

impl<'a> Runs<'a> {
    /// Turns to the held context of this number, in the memory that the last one had.
    fn find(&mut self, rows: &'a [Rows], number: usize) {
        let context = HELD_CONTEXTS[number];
        let (family, len) = Family::of(context);
        let rows = &rows[family as usize];
        let hashed = |(key, followers)| (hash_key(context_key(context, key), number), followers);
        (self.number, self.followers) = (number, &rows.followers);
        self.runs.clear();
        self.runs.extend(rows.contexts(len).map(hashed));
        if matches!(context, Context::Folded | Context::Shape(_)) {
            self.runs.sort_unstable_by_key(|run| run.0);
        }
    }

    fn by_hash(&self) -> impl Iterator<Item = &[Run]> {
        self.runs.chunk_by(|one, next| one.0 == next.0)
    }

    fn followers(&self, run: &Run) -> &[Follower] {
        &self.followers[run.1.start as usize..run.1.end as usize]
    }
}

/// How many buckets these rows would fill if none shared a slot.
pub(crate) fn buckets_wanted(rows: &[Rows]) -> usize {
    let (mut all, mut wanted) = (Runs::default(), 0);
    for number in 0..HELD_CONTEXTS.len() {
        all.find(rows, number);
        for runs in all.by_hash() {
            let followers = runs.iter().flat_map(|run| all.followers(run));
            let highs = followers.fold(0u16, |highs, follower| highs | 1 << (follower.byte() >> 4));
            wanted += 1 + highs.count_ones() as usize;
        }
    }
    wanted
}

/// Fills an empty table, on the threads of the current pool.
pub(super) fn fill(table: &mut [Bucket], rows: &[Rows], cap: u32) -> Result<Vec<ProjectionStats>> {
    let bits = table.len().ilog2();
    let mut claims = Table::new(table.len())?;
    // The buckets of a context lie within one aligned stretch of the smallest table's length.
    let len = 1 << (bits - rayon::current_num_threads().ilog2()).max(MIN_TABLE_BITS);
    let parts = table.chunks_mut(len).zip(claims.chunks_mut(len)).zip((0..).step_by(len));
    let shards = parts.map(|((buckets, claims), first)| Shard {
        buckets,
        claims,
        first,
        bits,
        cap,
        tallies: Default::default(),
    });
    let (mut shards, mut runs): (Vec<_>, _) = (shards.collect(), Runs::default());
    for number in 0..HELD_CONTEXTS.len() {
        runs.find(rows, number);
        shards.par_iter_mut().for_each(|shard| shard.place_all(&runs));
    }
    let stats = HELD_CONTEXTS.iter().enumerate().map(|(number, context)| {
        let sum = |part: fn(&Tally) -> u64| -> u64 {
            shards.iter().map(|shard| part(&shard.tallies[number])).sum()
        };
        let lost = sum(|tally| tally.lost_mass) as f64 / sum(|tally| tally.mass).max(1) as f64;
        ProjectionStats {
            model: context.name(),
            nodes: sum(|tally| tally.nodes),
            placed: sum(|tally| tally.nodes - tally.lost_nodes),
            mass_kept: 1.0 - lost,
        }
    });
    Ok(stats.collect())
}

#[derive(Clone, Copy, Default)]
struct Tally {
    nodes: u64,
    mass: u64,
    lost_nodes: u64,
    lost_mass: u64,
}

/// One thread's stretch of the table.
#[repr(align(128))]
struct Shard<'a> {
    buckets: &'a mut [Bucket],
    claims: &'a mut [Claim],
    /// Where it begins in the table.
    first: usize,
    bits: u32,
    cap: u32,
    tallies: [Tally; HELD_CONTEXTS.len()],
}

impl Shard<'_> {
    /// The place of a hash in this shard, if it has one.
    #[inline]
    fn slot(&self, hash: u64) -> Option<usize> {
        Some(slot(hash, self.bits).wrapping_sub(self.first)).filter(|&at| at < self.buckets.len())
    }

    fn place_all(&mut self, all: &Runs) {
        let (mut lows, mut ahead) = ([Tree::EMPTY; 16], all.runs.iter().skip(LOOKAHEAD));
        for runs in all.by_hash() {
            if let Some(run) = ahead.nth(runs.len() - 1) {
                self.fetch(run.0, all.followers[run.1.start as usize]);
            }
            let (hash, mut highs) = (runs[0].0, Tree::EMPTY);
            if self.slot(hash).is_none() {
                continue;
            }
            for run in runs {
                for follower in all.followers(run) {
                    let byte = usize::from(follower.byte());
                    highs.add(byte >> 4, follower.count());
                    lows[byte >> 4].add(byte & 15, follower.count());
                }
            }
            self.place(all.number, hash, &highs);
            for high in set_bits(highs.nibbles) {
                self.place(all.number, step_hash(hash, Step::low(high), self.bits), &lows[high]);
                lows[high] = Tree::EMPTY;
            }
        }
    }

    /// Starts fetching the two slots that a follower counts in.
    #[inline]
    fn fetch(&self, hash: u64, follower: Follower) {
        let low = step_hash(hash, Step::low(usize::from(follower.byte() >> 4)), self.bits);
        for slot in [hash, low].into_iter().filter_map(|hash| self.slot(hash)) {
            prefetch(&self.claims[slot]);
            prefetch(&self.buckets[slot]);
        }
    }

    /// The heavier bucket has the slot, or of equals the earlier one.
    #[inline]
    fn place(&mut self, number: usize, hash: u64, tree: &Tree) {
        let slot = slot(hash, self.bits) - self.first;
        let (mass, nodes) = (tree.total.min(MAX_MASS), tree.nodes.count_ones());
        self.tallies[number].nodes += u64::from(nodes);
        self.tallies[number].mass += mass;
        let mut loser = (mass as u32) << 8 | (number as u32) << 4 | nodes;
        if loser >> 8 > self.claims[slot] >> 8 {
            std::mem::swap(&mut loser, &mut self.claims[slot]);
            self.buckets[slot] = tree.bucket(check(hash), self.cap);
        }
        let tally = &mut self.tallies[(loser >> 4 & 15) as usize];
        tally.lost_nodes += u64::from(loser & 15);
        tally.lost_mass += u64::from(loser >> 8);
    }
}
