//! Decides whether one way of doing some work is really faster than another.

use std::time::Duration;

use trex_base::Result;

/// Two equals lose so few of so many rounds once in 270 races, before the margin is asked for.
const ROUNDS: usize = 15;
const LOSSES_ALLOWED: usize = 2;
/// The least gain worth having, in the median round and between the best times alike.
const MARGIN: f64 = 1.02;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Race {
    /// The challenger's speed over the holder's, in the median round.
    pub ratio: f64,
    pub is_gain: bool,
}

/// `run` times the challenger when given `true`, and the holder otherwise. Both should be warm.
///
/// After each round it asks `has_time`. A race that is cut short shows no gain.
pub(crate) fn race(
    mut run: impl FnMut(bool) -> Result<Duration>,
    has_time: impl Fn() -> bool,
) -> Result<Race> {
    let (mut ratios, mut best, mut losses) = (Vec::new(), [f64::MAX; 2], 0);
    while ratios.len() < ROUNDS && losses <= LOSSES_ALLOWED && (ratios.is_empty() || has_time()) {
        // Going first or second may be an advantage, so they swap.
        let (first, mut times) = (ratios.len() % 2, [0.0; 2]);
        for side in [first, 1 - first] {
            times[side] = run(side == 1)?.as_secs_f64().max(1e-9);
            best[side] = best[side].min(times[side]);
        }
        losses += usize::from(times[1] >= times[0]);
        ratios.push(times[0] / times[1]);
    }
    ratios.sort_by(f64::total_cmp);
    let ratio = ratios[ratios.len() / 2];
    let has_won = ratios.len() == ROUNDS && losses <= LOSSES_ALLOWED;
    Ok(Race { ratio, is_gain: has_won && ratio.min(best[0] / best[1]) >= MARGIN })
}
