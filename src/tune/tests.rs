//! The search and the race, on made-up kernels whose times are known.

use std::cell::RefCell;
use std::fs;
use std::time::Duration;

use fastrand::Rng;
use trex_base::{Error, Result};

use super::*;

const VALUES: &[u32] = &[0, 1, 2, 3, 4, 5];
const KNOBS: &[Knob] = &[
    Knob { name: "a", values: VALUES },
    Knob { name: "b", values: VALUES },
    Knob { name: "c", values: VALUES },
    Knob { name: "d", values: VALUES },
    Knob { name: "e", values: VALUES },
];
const OPTIMUM: [u32; 5] = [4, 1, 3, 5, 2];

fn space() -> Space {
    Space { knobs: KNOBS, default: vec![0; 5], constraint: Box::new(|it| it[0] + it[3] < 10) }
}

/// A bowl, in which two knobs gain only together, and one has a false bottom at the default.
fn cost(config: &Config) -> f64 {
    let off: Vec<_> =
        config.iter().zip(OPTIMUM).map(|(&it, best)| it as f64 - best as f64).collect();
    let false_bottom = if config[3] == 0 { 3.0 } else { 0.0 };
    10.0 + off.iter().map(|it| it.abs()).sum::<f64>() + 0.4 * (off[0] - off[2]).abs() - false_bottom
}

/// A kernel that is refused if `b` is 5, and that is wrong and ten times faster if `is_wrong`.
struct Model {
    space: Space,
    is_wrong: fn(&Config) -> bool,
    built: Config,
    timed: Vec<Config>,
}

impl Model {
    fn new(is_wrong: fn(&Config) -> bool) -> Model {
        Model { space: space(), is_wrong, built: Config::new(), timed: Vec::new() }
    }

    fn search(
        &mut self,
        denied: &[Pattern],
        seed: u64,
    ) -> (Vec<(Config, Verdict)>, Option<Config>) {
        let mut search = Search::new(self, &[space().default], denied, seed);
        let mut trials = Vec::new();
        while let Some(config) = search.propose() {
            trials.push((config.clone(), search.evaluate(&config).unwrap()));
        }
        (trials, search.finish().unwrap())
    }
}

impl Subject for Model {
    fn space(&self) -> &Space {
        &self.space
    }

    fn build(&mut self, config: &Config) -> Result<Result<(), String>> {
        self.built = config.clone();
        Ok(if config[1] == 5 { Err("too large".into()) } else { Ok(()) })
    }

    fn is_exact(&mut self) -> Result<bool> {
        assert_ne!(self.built[1], 5, "it ran what the static tier refused");
        Ok(!(self.is_wrong)(&self.built))
    }

    fn time(&mut self) -> Result<Duration> {
        self.timed.push(self.built.clone());
        let speed = if (self.is_wrong)(&self.built) { 10.0 } else { 1.0 };
        Ok(Duration::from_secs_f64(cost(&self.built) / speed))
    }
}

#[test]
fn the_search_finds_the_optimum_in_far_fewer_trials_than_there_are_points() {
    let points = space().configs();
    let best = points.iter().min_by(|one, other| cost(one).total_cmp(&cost(other))).unwrap();
    assert_eq!((points.len(), &best[..]), (7560, &OPTIMUM[..]));
    let mut found = 0;
    for seed in 0..40 {
        let (trials, winner) = Model::new(|_| false).search(&[], seed);
        assert!(trials.len() < points.len() / 25, "seed {seed}: {} trials", trials.len());
        assert_eq!(trials[0].0, space().default);
        found += usize::from(winner.as_ref() == Some(best));
    }
    assert!(found >= 36, "{found} of 40");
}

#[test]
fn a_seed_decides_the_trials_and_none_is_repeated() {
    let trials = |seed| Model::new(|_| false).search(&[], seed).0;
    assert!(trials(1) == trials(1) && trials(1) != trials(2));
    let configs: std::collections::HashSet<_> = trials(1).into_iter().map(|it| it.0).collect();
    assert_eq!(configs.len(), trials(1).len());
}

#[test]
fn a_fast_but_wrong_kernel_is_never_timed_and_never_wins() {
    for seed in 0..10 {
        let mut model = Model::new(|config| config[4] == 2 || config[0] == 1);
        let (trials, winner) = model.search(&[], seed);
        assert!(trials.iter().any(|(_, verdict)| *verdict == Verdict::Wrong));
        assert!(!(model.is_wrong)(&winner.unwrap()) && !model.timed.iter().any(model.is_wrong));
    }
    let mut hopeless = Model::new(|_| true);
    hopeless.space.knobs = &KNOBS[..4];
    assert_eq!(hopeless.search(&[], 1).1, None);
}

#[test]
fn what_is_denied_or_breaks_a_constraint_is_never_tried() {
    let denied = ["a=0", "c=3,e=2"].map(|text| space().pattern(text).unwrap());
    for seed in 0..10 {
        let (trials, winner) = Model::new(|_| false).search(&denied, seed);
        assert!(winner.is_some());
        for (it, verdict) in trials {
            assert!(it[0] != 0 && (it[2], it[4]) != (3, 2) && it[0] + it[3] < 10, "{it:?}");
            assert_eq!(matches!(verdict, Verdict::Refused(_)), it[1] == 5);
        }
    }
}

/// Races on a machine that drifts, favours whoever goes second, and stalls now and then.
fn noisy_race(speed: f64, noise: f64, seed: u64) -> Race {
    let (mut rng, mut runs, mut drift) = (Rng::with_seed(seed), 0, 1.0);
    let run = |is_challenger| {
        runs += 1;
        drift *= 1.0 + noise * (rng.f64() - 0.6) / 5.0;
        let order = if runs % 2 == 0 { 0.97 } else { 1.0 };
        let stall = if rng.u8(..40) == 0 { 3.0 } else { 1.0 };
        let time = drift * order * stall * (1.0 + noise * rng.f64());
        Ok(Duration::from_secs_f64(if is_challenger { time / speed } else { time }))
    };
    race(run, || true).unwrap()
}

#[test]
fn the_default_raced_against_itself_is_no_gain_and_a_real_gain_is_seen() {
    let gains =
        |speed, noise| (0..200).filter(|&seed| noisy_race(speed, noise, seed).is_gain).count();
    assert_eq!([0.0, 0.02, 0.1].map(|noise| gains(1.0, noise)), [0; 3]);
    assert!(gains(1.0, 0.5) <= 1 && gains(1.01, 0.0) == 0 && gains(0.9, 0.1) == 0);
    assert!(gains(1.15, 0.1) > 190);
    assert!((noisy_race(1.5, 0.02, 1).ratio - 1.5).abs() < 0.1);
    let cut_short =
        race(|is_challenger| Ok(Duration::from_secs(2 - u64::from(is_challenger))), || false);
    assert!(cut_short.is_ok_and(|race| race.ratio == 2.0 && !race.is_gain));
}

#[test]
fn knobs_are_read_as_they_are_spelled_and_mistakes_are_named() {
    let space = space();
    assert_eq!(space.config(&space.spell(&OPTIMUM.to_vec())).unwrap(), OPTIMUM);
    assert_eq!(space.config("c=2").unwrap(), [0, 0, 2, 0, 0]);
    for (text, words) in
        [("z=1", "use a, b"), ("a=6", "[0, 1"), ("a", "[0, 1"), ("a=5,d=5", "cannot")]
    {
        let refusal = space.config(text);
        assert!(
            matches!(&refusal, Err(Error::InvalidOption(why)) if why.contains(words)),
            "{text}"
        );
    }
}

#[test]
fn a_damaged_or_stale_file_gives_the_default_and_one_note() {
    let (folder, space, tuned) = (tempfile::tempdir().unwrap(), space(), OPTIMUM.to_vec());
    let own = Identity { kind: "cpu", device: "one".into(), driver: "1.0".into(), kernels: 7 };
    let consult = |identity: &Identity| {
        let (tuning, notes) =
            (Tuning::Folder(folder.path().into(), <_>::default()), RefCell::new(Vec::new()));
        let ask = || {
            tuning
                .clone()
                .config(identity, &space, &|line| notes.borrow_mut().push(line.to_owned()))
        };
        assert_eq!(ask(), ask());
        (ask(), notes.take())
    };
    let assert_ignored = |identity: &Identity, why| {
        let (config, notes) = consult(identity);
        assert!(config == space.default && notes.len() == 1 && notes[0].contains(why), "{notes:?}");
    };
    let (path, record) = (own.path(folder.path()), own.record(&space, &tuned).into_bytes());
    fs::write(&path, &record).unwrap();
    assert_eq!(consult(&own), (tuned, vec![]));
    assert_eq!(consult(&Identity { device: "two".into(), ..own.clone() }), (vec![0; 5], vec![]));
    assert_ignored(&Identity { driver: "1.1".into(), ..own.clone() }, "another driver");
    assert_ignored(&Identity { kernels: 8, ..own.clone() }, "another driver");
    for at in 0..record.len() {
        let mut flipped = record.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &record[..at]] {
            fs::write(&path, damaged).unwrap();
            assert_ignored(&own, "damaged");
        }
    }
    fs::write(&path, own.record(&space, &vec![5; 5])).unwrap();
    assert_ignored(&own, "another driver");
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    assert_ignored(&own, "damaged");
}
