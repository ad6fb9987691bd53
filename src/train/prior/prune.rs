//! Pruning: keeping the contexts that save the most bits for the room that they take.
//!
//! A context is scored against the next shorter one, each count being left out of its own
//! prediction, so that one seen once is worth nothing. The counts of a context that is dropped go
//! to the shorter one. The arithmetic is the basic IEEE operations, which are the same everywhere.

use rayon::prelude::*;

use super::count::Count;
use crate::prior::rows::{Family, Follower, Rows, prefix};

/// A kept context passes on the followers that are rarer than both of these.
const RARE_COUNT: u32 = 4;
const RARE_SHARE: u32 = 16;

/// The rows of `counts` that fit in `budget` bytes.
pub(super) fn prune(counts: &[Count], family: Family, budget: usize) -> Rows {
    let mut kept = keep(counts, family, f32::MIN_POSITIVE);
    let mut worths: Vec<_> = kept.iter().map(|row| (row.worth, row.cost)).collect();
    worths.sort_unstable_by(|one, other| other.0.total_cmp(&one.0));
    let all = worths.iter().map(|&(_, cost)| cost as u64).sum::<u64>();
    // Costs are estimates, since a row shrinks when longer ones take its counts. So the aim is
    // corrected until the rows fit, and once also if they leave much room. At worst it falls to 0.
    let (mut aim, mut attempts) = (all, 0);
    loop {
        let rows = to_rows(kept);
        let len = rows.to_bytes().len();
        if len <= budget && (attempts != 1 || len > budget - budget / 50) {
            return rows;
        }
        attempts += 1;
        aim = all.min(aim * (budget - budget / 200) as u64 / len.max(1) as u64);
        let mut spent = 0;
        let first_dropped = worths.iter().find(|(_, cost)| {
            spent += *cost as u64;
            spent > aim
        });
        kept = keep(counts, family, first_dropped.map_or(0.0, |&(worth, _)| worth).next_up());
    }
}

/// Every count, under its full key.
#[cfg(test)]
pub(super) fn unpruned(counts: &[Count], family: Family) -> Rows {
    let mut rows = Rows::default();
    for counts in counts.chunk_by(|one, next| one.key ^ next.key == 0) {
        let followers: Vec<_> =
            counts.iter().map(|it| Follower::new(it.byte(), it.count())).collect();
        rows.push(counts[0].key, *family.lens().last().unwrap(), &followers);
    }
    rows
}

struct Kept {
    key: u64,
    len: u8,
    followers: Vec<Follower>,
    /// Bits saved for each byte, by it or by a longer context that needs it.
    worth: f32,
    cost: usize,
}

fn to_rows(mut kept: Vec<Kept>) -> Rows {
    kept.par_sort_unstable_by_key(|row| (row.key, row.len));
    let mut rows = Rows::default();
    kept.iter().for_each(|row| rows.push(row.key, row.len, &row.followers));
    rows
}

/// The contexts that are worth at least `threshold`.
fn keep(counts: &[Count], family: Family, threshold: f32) -> Vec<Kept> {
    let mut all = Histogram::new();
    counts.iter().for_each(|count| all.add(count.byte(), count.count()));
    let first_bytes = counts.par_chunk_by(|one, next| (one.key ^ next.key) >> 56 == 0);
    let kept = first_bytes.flat_map_iter(|counts| {
        let mut walk = Walk { family, threshold, kept: Vec::new() };
        let mut levels = vec![[Histogram::new(), Histogram::new()]; family.lens().len()];
        walk.children(counts, &all, &mut Histogram::new(), &mut levels);
        walk.kept
    });
    kept.collect()
}

struct Walk {
    family: Family,
    threshold: f32,
    kept: Vec<Kept>,
}

impl Walk {
    /// Visits the contexts one level longer than `parent`, and adds what they pass on to `left`.
    /// `levels` has room for this level and each longer one. Gives the highest worth.
    fn children(
        &mut self,
        counts: &[Count],
        parent: &Histogram,
        left: &mut Histogram,
        levels: &mut [[Histogram; 2]],
    ) -> f32 {
        let lens = self.family.lens();
        let level = lens.len() - levels.len();
        let Some(([own, own_left], longer)) = levels.split_first_mut() else {
            counts.iter().for_each(|count| left.add(count.byte(), count.count()));
            return 0.0;
        };
        let (len, mut best) = (lens[level], 0.0f32);
        // A length that nothing reads only serves to score the longer ones.
        let is_stored = self.family.is_read_at(len);
        for counts in counts.chunk_by(|one, next| prefix(one.key ^ next.key, len) == 0) {
            if let [only] = counts
                && only.count() == 1
            {
                left.add(only.byte(), 1);
                continue;
            }
            own.clear();
            own_left.clear();
            counts.iter().for_each(|count| own.add(count.byte(), count.count()));
            let is_common = |count: u32| count >= RARE_COUNT || count * RARE_SHARE >= own.total;
            let new_key = usize::from(len - level.checked_sub(1).map_or(0, |it| lens[it]));
            let cost = 1 + new_key + 2 * own.iter().filter(|&(_, count)| is_common(count)).count();
            let worth = if is_stored { own.bits_saved(parent) / cost as f32 } else { 0.0 };
            let worth = worth.max(self.children(counts, own, own_left, longer));
            best = best.max(worth);

            let is_kept = is_stored && worth >= self.threshold;
            let mut followers = Vec::new();
            for (byte, count) in own_left.iter() {
                if is_kept && is_common(count) {
                    followers.push(Follower::new(byte, count));
                } else {
                    left.add(byte, count);
                }
            }
            if is_kept {
                self.kept.push(Kept {
                    key: prefix(counts[0].key, len),
                    len,
                    followers,
                    worth,
                    cost,
                });
            }
        }
        best
    }
}

/// How often each byte came. It clears in the time that it took to fill.
#[derive(Clone)]
struct Histogram {
    counts: [u32; 256],
    seen: Vec<u8>,
    total: u32,
}

impl Histogram {
    fn new() -> Histogram {
        Histogram { counts: [0; 256], seen: Vec::new(), total: 0 }
    }

    fn add(&mut self, byte: u8, count: u32) {
        if self.counts[usize::from(byte)] == 0 {
            self.seen.push(byte);
        }
        self.counts[usize::from(byte)] += count;
        self.total += count;
    }

    fn clear(&mut self) {
        self.seen.drain(..).for_each(|byte| self.counts[usize::from(byte)] = 0);
        self.total = 0;
    }

    fn iter(&self) -> impl Iterator<Item = (u8, u32)> {
        self.seen.iter().map(|&byte| (byte, self.counts[usize::from(byte)]))
    }

    fn bits_saved(&self, parent: &Histogram) -> f32 {
        const ESCAPE: f32 = 1.0;
        let saved = self.iter().map(|(byte, count)| {
            let shorter = (parent.counts[usize::from(byte)] as f32 - 0.95) / parent.total as f32;
            let own = ((count - 1) as f32 + ESCAPE * shorter) / ((self.total - 1) as f32 + ESCAPE);
            count as f32 * log2(own / shorter)
        });
        saved.sum()
    }
}

/// Within 0.01 of the logarithm, and exact at powers of two. `f32::log2` differs between systems.
fn log2(number: f32) -> f32 {
    let (exponent, mantissa) = (number.to_bits() >> 23, number.to_bits() & 0x7F_FFFF);
    let fraction = mantissa as f32 / 8_388_608.0;
    exponent as f32 - 127.0 + fraction + 0.3466 * fraction * (1.0 - fraction)
}
