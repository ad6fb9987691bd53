//! Measures how near `trex tune` comes, from the slowest configuration, to an exhaustive search.
//!
//! `cargo bench --bench tune -- [--vulkan N] [--seeds N] [--seconds N]`
//!
//! The two winners are then timed in turns, so a busy machine slows them alike.

mod support;

use std::collections::{BTreeSet, HashMap};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::Value;
use trex::internal::tuning::{SearchSettings, Tuner};
use trex::{Device, Lstm};

use support::table::{print_headings, print_row};

const ROUNDS: usize = 60;
/// This many of the exhaustive search's fastest are timed again, since any may be the best.
const CONTENDERS: usize = 12;

#[derive(Parser)]
struct Args {
    /// This Vulkan device, in place of the CPU
    #[arg(long)]
    vulkan: Option<usize>,
    /// How many searches to run
    #[arg(long, default_value = "5")]
    seeds: u64,
    /// The time that each has
    #[arg(long, default_value = "60")]
    seconds: String,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let device = args.vulkan.map_or(Device::Cpu, Device::Vulkan);
    let mut tuner = Tuner::open(device, Lstm::baked(), None, false)?;
    let everything = SearchSettings {
        starts: &[],
        denied: &[],
        seed: 0,
        time: Duration::MAX,
        is_exhaustive: true,
    };
    let mut timed = Vec::new();
    let (_, points) = tuner.search(&everything, |it| timed.extend(it.mb_s.zip(Some(it.config))))?;
    timed.sort_by(|one, other| other.0.total_cmp(&one.0));
    let (_, slowest) = timed.last().context("nothing works")?.clone();
    println!("{}: {} of {points} configurations work", tuner.name(), timed.len());

    let runs =
        (1..=args.seeds).map(|seed| tune(&args, &slowest, seed)).collect::<Result<Vec<_>>>()?;
    let mut configs = vec![slowest, tuner.default_config()];
    configs.extend(runs.iter().map(|run| run["winner"].as_str().unwrap_or_default().to_owned()));
    configs.extend(timed.into_iter().take(CONTENDERS).map(|(_, config)| config));
    // Each is timed once, however often it is named, and any of them may turn out to be the best.
    let distinct: Vec<_> = configs.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect();
    let speeds: HashMap<_, _> = distinct.iter().zip(tuner.speeds(&distinct, ROUNDS)?).collect();
    let speeds: Vec<_> = configs.iter().map(|config| speeds[config]).collect();
    let best =
        (0..speeds.len()).max_by(|&one, &other| speeds[one].total_cmp(&speeds[other])).unwrap_or(0);

    print_headings([
        "what",
        "configuration",
        "trials",
        "share of the best",
        "level 9 over the default",
    ]);
    let row = |what: &str, at: usize, trials: String, level_9: String| {
        let share = format!("{:.2}", speeds[at] / speeds[best]);
        print_row(&[what.into(), configs[at].clone(), trials, share, level_9]);
    };
    row("best", best, points.to_string(), String::new());
    row("slowest", 0, String::new(), String::new());
    row("default", 1, String::new(), String::new());
    for (at, run) in runs.iter().enumerate() {
        let trials = run["trials"].as_array().map_or(0, Vec::len).to_string();
        let verdict = if run["gain"] == true { "kept" } else { "not kept" };
        let level_9 = format!("{:.2}, {verdict}", run["ratio"].as_f64().unwrap_or(f64::NAN));
        row(&format!("seed {}", at + 1), 2 + at, trials, level_9);
    }
    Ok(())
}

fn tune(args: &Args, start: &str, seed: u64) -> Result<Value> {
    let device = args.vulkan.map_or("cpu".into(), |ordinal| format!("vulkan:{ordinal}"));
    let (cache, mut command) = (tempfile::tempdir()?, Command::new(env!("CARGO_BIN_EXE_trex")));
    command.args(["tune", "--json", "--device", &device, "--start", start]);
    command.args(["--seconds", &args.seconds, "--seed", &seed.to_string()]);
    let output = command.env("TREX_CACHE", cache.path()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}
