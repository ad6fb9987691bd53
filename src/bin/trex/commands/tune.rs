//! `trex tune`: searches for the fastest kernels on each device, and keeps the winners.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use trex::internal::tuning::{Confirmation, SearchSettings, Trial, Tuner};
use trex::{Device, Lstm};

use crate::args::tune::TuneArgs;
use crate::args::{environment, values};
use crate::io::output::Output;
use crate::io::weights;
use crate::ui::escape::{self, escaped};
use crate::ui::progress::Progress;
use crate::ui::{messages, status};

/// The share of the time that the search has. The rest is for its final, and for the race.
const SEARCH_SHARE: f64 = 0.75;
/// The race usually fits in the rest. It is given up after the whole time again, or after this.
const LEAST_RACE_LIMIT: Duration = Duration::from_secs(30);
const BAR_STEPS: u64 = 1000;

pub fn run(args: &TuneArgs) -> Result<()> {
    status::set_quiet(args.quiet > 0);
    let folder = environment::cache_folder().context("there is no home folder; set TREX_CACHE")?;
    let lstm = args.weights.as_deref().map_or_else(|| Ok(Lstm::baked()), weights::read)?;
    for device in args.device.map_or_else(Tuner::devices, |device| vec![device]) {
        let name = values::device_name(device);
        if let Err(error) = tune(args, device, lstm.clone(), &folder).context(name) {
            messages::failure(&error);
        }
    }
    Ok(())
}

fn tune(args: &TuneArgs, device: Device, lstm: Lstm, folder: &Path) -> Result<()> {
    let (name, began) = (values::device_name(device), Instant::now());
    let mut tuner = Tuner::open(device, lstm, args.lanes, args.cold)?;
    let (default, earlier) = (tuner.default_config(), tuner.kept(folder));
    // Opened first, so that a folder that cannot be written costs no search.
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", escaped(folder)))?;
    let (path, _) = tuner.record(folder, &default)?;
    let mut output = Output::file(&path, &Vec::new(), true)?;

    let starts: Vec<_> = match &args.start {
        Some(start) => vec![start.clone()],
        None => [default.clone()].into_iter().chain(earlier.clone()).collect(),
    };
    let budget = Duration::from_secs(args.seconds.into());
    let (denied, time) = (&args.deny, budget.mul_f64(SEARCH_SHARE));
    let settings =
        SearchSettings { starts: &starts, denied, seed: args.seed, time, is_exhaustive: false };
    let bar = Progress::of_steps(&format!("tuning {name}"), BAR_STEPS);
    let (place, mut trials) = (bar.placer(), Vec::new());
    let (winner, points) = tuner.search(&settings, |trial| {
        place(began.elapsed().div_duration_f64(budget).min(SEARCH_SHARE));
        if args.verbose > 0 {
            messages::print(format_args!("{name}: {}", describe(&trial)));
        }
        trials.push(trial);
    })?;
    place(SEARCH_SHARE);
    let Confirmation { ratio, is_gain } =
        tuner.confirm(&winner, denied, budget.max(LEAST_RACE_LIMIT))?;
    drop(bar);

    // A short or unlucky search must not undo an earlier one.
    let kept = match &earlier {
        _ if is_gain => &winner,
        Some(earlier) if tuner.is_usable(earlier, denied)? => earlier,
        _ => &default,
    };
    output.write_all(tuner.record(folder, kept)?.1.as_bytes())?;
    output.commit(None, false)?;

    let mut stdout = io::stdout().lock();
    if args.json {
        let line = json!({
            "device": name, "name": tuner.name(), "points": points, "trials": trials, "default": default,
            "winner": winner, "ratio": ratio, "gain": is_gain, "kept": kept, "file": escaped(&path),
        });
        return Ok(writeln!(stdout, "{}", escape::json_line(&line))?);
    }
    writeln!(
        stdout,
        "{name}: {}; tried {} of {points} configurations",
        tuner.name(),
        trials.len()
    )?;
    let verdict = match ratio {
        None => "the default cannot be used".into(),
        Some(_) if winner == default => "none beats the default".into(),
        Some(ratio) if is_gain => format!("level 9 runs at {ratio:.2} times the default's speed"),
        Some(ratio) => format!("{winner} is no clear gain at level 9 ({ratio:.2} times)"),
    };
    Ok(writeln!(stdout, "{name}: {verdict}; keeping {kept}")?)
}

fn describe(trial: &Trial) -> String {
    let outcome = trial.mb_s.map(|speed| format!("{speed:.4} MB/s")).or(trial.fault.clone());
    format!("{}: {}", trial.config, outcome.unwrap_or_default())
}
