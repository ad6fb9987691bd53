//! An evolutionary search. The same seed and the same times give the same trials.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use trex_base::Result;

use super::space::{Config, Pattern, Space};
use super::subject::Subject;

/// This many of the fastest meet in the final, and the first few of them have children.
const SURVIVORS: usize = 16;
const PARENTS: usize = 4;
const TIMINGS: usize = 3;
/// Each heat of the final shares this many among its field.
const HEAT_TIMINGS: usize = 48;
/// The search ends after this many trials for each knob have gained less than [`NO_GAIN`].
const PATIENCE_PER_KNOB: usize = 10;
const NO_GAIN: f64 = 0.99;
/// How often breeding may give what is known or not allowed, before any other is taken.
const BREEDINGS: usize = 100;

/// How far a configuration got.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// By the static tier, for this reason.
    Refused(String),
    Wrong,
    /// The best of three.
    Timed(Duration),
}

pub(crate) struct Search<'a> {
    subject: &'a mut dyn Subject,
    rng: Rng,
    /// To be tried first, from the end.
    starts: Vec<Config>,
    /// What is allowed and has not been tried, in order and for lookup.
    allowed: Vec<Config>,
    untried: HashSet<Config>,
    /// Fastest first.
    survivors: Vec<(Duration, Config)>,
    fruitless_trials: usize,
}

impl<'a> Search<'a> {
    /// A search that tries `starts` first, and never what matches one of `denied`.
    pub fn new(
        subject: &'a mut dyn Subject,
        starts: &[Config],
        denied: &[Pattern],
        seed: u64,
    ) -> Search<'a> {
        let mut allowed = subject.space().configs();
        allowed.retain(|config| !denied.iter().any(|pattern| pattern.matches(config)));
        Search {
            subject,
            rng: Rng::with_seed(seed),
            starts: starts.iter().rev().cloned().collect(),
            untried: allowed.iter().cloned().collect(),
            allowed,
            survivors: Vec::new(),
            fruitless_trials: 0,
        }
    }

    pub fn space(&self) -> &Space {
        self.subject.space()
    }

    /// How many configurations it may try.
    pub fn points(&self) -> usize {
        self.allowed.len()
    }

    /// The next configuration to [`evaluate`](Search::evaluate), unless the search is over.
    pub fn propose(&mut self) -> Option<Config> {
        while let Some(start) = self.starts.pop() {
            if self.untried.contains(&start) {
                return Some(start);
            }
        }
        if self.fruitless_trials >= PATIENCE_PER_KNOB * self.subject.space().knobs.len() {
            return None;
        }
        for _ in 0..if self.survivors.is_empty() { 0 } else { BREEDINGS } {
            let child = self.breed();
            if self.untried.contains(&child) {
                return Some(child);
            }
        }
        let left: Vec<_> = self.allowed.iter().filter(|it| self.untried.contains(*it)).collect();
        self.rng.choice(left).cloned()
    }

    /// Takes a configuration through the tiers, cheapest first.
    pub fn evaluate(&mut self, config: &Config) -> Result<Verdict> {
        self.untried.remove(config);
        // Nothing can be said to gain nothing until something works.
        self.fruitless_trials += usize::from(!self.survivors.is_empty());
        if let Err(reason) = self.subject.build(config)? {
            return Ok(Verdict::Refused(reason));
        }
        if !self.subject.is_exact()? {
            return Ok(Verdict::Wrong);
        }
        let mut time = Duration::MAX;
        for _ in 0..TIMINGS {
            time = time.min(self.subject.time()?);
        }
        if self.survivors.first().is_some_and(|(best, _)| time < best.mul_f64(NO_GAIN)) {
            self.fruitless_trials = 0;
        }
        let place = self.survivors.partition_point(|(other, _)| *other <= time);
        self.survivors.insert(place, (time, config.clone()));
        self.survivors.truncate(SURVIVORS);
        Ok(Verdict::Timed(time))
    }

    /// The winner, if anything worked.
    ///
    /// A machine's speed drifts between trials, so the survivors are timed afresh, in turns. Each
    /// heat drops the slower half, and the next has more rounds.
    pub fn finish(self) -> Result<Option<Config>> {
        let mut field: Vec<_> = self.survivors.into_iter().map(|(_, config)| config).collect();
        while field.len() > 1 {
            let times = Search::time_in_turns(self.subject, &field, HEAT_TIMINGS / field.len())?;
            let mut ranked: Vec<_> = times.into_iter().zip(field).collect();
            ranked.sort_by_key(|(time, _)| *time);
            ranked.truncate(ranked.len() / 2);
            field = ranked.into_iter().map(|(_, config)| config).collect();
        }
        Ok(field.pop())
    }

    /// The median time of each of `configs`. They take turns, so a busy machine slows them alike.
    pub fn time_in_turns(
        subject: &mut dyn Subject,
        configs: &[Config],
        rounds: usize,
    ) -> Result<Vec<Duration>> {
        let mut times = vec![Vec::new(); configs.len()];
        for _ in 0..rounds {
            for (times, config) in times.iter_mut().zip(configs) {
                if subject.build(config)?.is_ok() {
                    times.push(subject.time()?);
                }
            }
        }
        times.iter_mut().for_each(|times| times.sort());
        Ok(times
            .iter()
            .map(|times| *times.get(times.len() / 2).unwrap_or(&Duration::MAX))
            .collect())
    }

    /// A survivor, or a cross of two, with at least one knob turned.
    fn breed(&mut self) -> Config {
        let (rng, knobs, count) =
            (&mut self.rng, self.subject.space().knobs, self.survivors.len().min(PARENTS));
        let mut parent = || &self.survivors[rng.usize(..count).min(rng.usize(..count))].1;
        let (mut child, other) = (parent().clone(), parent());
        if rng.u8(..3) == 0 {
            for (value, theirs) in child.iter_mut().zip(other) {
                *value = if rng.bool() { *theirs } else { *value };
            }
        }
        loop {
            let knob = rng.usize(..knobs.len());
            let values = knobs[knob].values;
            let place = values.iter().position(|value| *value == child[knob]).unwrap_or(0);
            // Mostly a neighbour. A leap crosses a plateau or a ridge.
            let place = match rng.u8(..3) {
                0 => place.saturating_sub(1),
                1 => (place + 1).min(values.len() - 1),
                _ => rng.usize(..values.len()),
            };
            child[knob] = values[place];
            if rng.u8(..3) != 0 {
                return child;
            }
        }
    }
}
