//! Trains a prior on the first half of a log, and codes the second half as separate records,
//! beside zstd with a dictionary from the same half.
//!
//! `cargo bench --bench records -- [LOG] [OPTIONS]`

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use support::table::{grouped, print_headings, print_row};
use support::{data, output_of};
use trex::{CpuPrior, Options, ProjectedPrior, Trainer, project_device_prior};

/// The fastest of this many runs counts.
const RUNS: usize = 3;

/// Measures a trained prior on small records
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench records --")]
struct Args {
    /// A file of lines [default: the manifests of the crates that cargo has fetched]
    log: Option<PathBuf>,
    /// The lines of a record
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    lines: u16,
    /// The level of trex
    #[arg(long, default_value_t = 5)]
    level: u8,
    /// cargo bench passes this
    #[arg(long, hide = true)]
    bench: bool,
}

type Records = Vec<Vec<u8>>;

fn main() -> Result<()> {
    let args = Args::parse();
    if !support::is_timed(args.bench) {
        return Ok(());
    }
    let log = data::content(args.log.as_deref(), "toml")?;
    let lines: Vec<_> = log.split_inclusive(|&byte| byte == b'\n').collect();
    let (first, second) = lines.split_at(lines.len() / 2);
    let [samples, records]: [Records; 2] =
        [first, second].map(|half| half.chunks(args.lines.into()).map(<[_]>::concat).collect());

    let mut trainer = Trainer::new();
    trainer.add(&samples.concat()[..])?;
    let prior = trainer.finish()?.prior;
    let projected = project_device_prior(&prior, prior.default_bits(), prior.default_cap())?;
    let options = Options::new().level(args.level);
    println!(
        "{} records of {} lines, {} bytes in all, after training a prior of {} bytes.\n",
        grouped(records.len() as u64),
        args.lines,
        grouped(total_len(&records)),
        grouped(prior.as_bytes().len() as u64),
    );
    print_sizes(&samples, &records, &projected, &options)?;
    println!();
    print_speeds(&[log], &records, &projected, &options)
}

fn print_sizes(
    samples: &Records,
    records: &Records,
    prior: &ProjectedPrior,
    options: &Options,
) -> Result<()> {
    let with_zstd = zstd_size(samples, records)?;
    print_headings(["each record alone", "total bytes", "vs zstd"]);
    let print = |name: &str, size: u64| {
        print_row(&[name.into(), grouped(size), format!("{:.3}", size as f64 / with_zstd as f64)]);
    };
    print("zstd -19, with the dictionary of zstd --train", with_zstd);
    for (name, coder) in [
        ("trex, with no prior", CpuPrior::with_options(&options.clone().no_prior())?),
        ("trex, with the baked prior", CpuPrior::with_options(options)?),
        ("trex, with the trained prior", CpuPrior::upload(prior, options)?),
    ] {
        let archives = coder.compress_batch(records)?;
        ensure!(coder.decompress_batch(&archives)? == *records, "the round trip changed the data");
        print(name, total_len(&archives));
    }
    Ok(())
}

fn print_speeds(
    whole: &[Vec<u8>],
    records: &Records,
    prior: &ProjectedPrior,
    options: &Options,
) -> Result<()> {
    print_headings(["CpuPrior", "threads", "compress MB/s", "decompress MB/s", "vs whole file"]);
    let all_threads = std::thread::available_parallelism()?.get();
    for threads in std::iter::once(1).chain((all_threads > 1).then_some(all_threads)) {
        let coder = CpuPrior::upload(prior, &options.clone().threads(threads))?;
        let singly = |inputs| {
            speeds(
                inputs,
                |inputs| inputs.iter().map(|input| coder.compress(input)).collect(),
                |archives| archives.iter().map(|archive| coder.decompress(archive)).collect(),
            )
        };
        let base = singly(whole)?;
        let batched =
            speeds(records, |it| coder.compress_batch(it), |it| coder.decompress_batch(it));
        for (name, [there, back]) in [
            ("the whole file", base),
            ("records, one call each", singly(records)?),
            ("records, in one batch", batched?),
        ] {
            print_row(&[
                name.into(),
                threads.to_string(),
                format!("{there:.2}"),
                format!("{back:.2}"),
                format!("{:.2}× / {:.2}×", there / base[0], back / base[1]),
            ]);
        }
    }
    Ok(())
}

/// In MB/s, compressing and then decompressing.
fn speeds(
    inputs: &[Vec<u8>],
    compress: impl Fn(&[Vec<u8>]) -> trex::Result<Records>,
    decompress: impl Fn(&[Vec<u8>]) -> trex::Result<Records>,
) -> Result<[f64; 2]> {
    let mut least = [f64::MAX; 2];
    for _ in 0..RUNS {
        let start = Instant::now();
        let archives = compress(inputs)?;
        let turn = Instant::now();
        let restored = decompress(&archives)?;
        let times = [turn - start, turn.elapsed()];
        ensure!(restored == inputs, "the round trip changed the data");
        least = [0, 1].map(|way| least[way].min(times[way].as_secs_f64()));
    }
    Ok(least.map(|seconds| total_len(inputs) as f64 / seconds / 1e6))
}

/// The bytes that `records` take, each in a frame of its own, with a dictionary from `samples`.
fn zstd_size(samples: &Records, records: &Records) -> Result<u64> {
    let scratch = tempfile::tempdir()?;
    write_each(&scratch.path().join("samples"), samples)?;
    write_each(&scratch.path().join("records"), records)?;
    let zstd = |flags: &str| {
        output_of(Command::new("zstd").current_dir(&scratch).arg("-q").args(flags.split(' ')))
    };
    zstd("--train --filelist samples/names -o dictionary")?;
    let frames = zstd("-19 -D dictionary -c --filelist records/names")?;
    fs::write(scratch.path().join("frames.zst"), &frames)?;
    let restored = zstd("-dc -D dictionary frames.zst")?;
    ensure!(restored == records.concat(), "zstd's round trip changed the data");
    Ok(frames.len() as u64)
}

/// Writes a file for each record, and lists them in order in the file `names`.
fn write_each(folder: &Path, records: &Records) -> Result<()> {
    fs::create_dir(folder)?;
    let mut names = String::new();
    for (number, record) in records.iter().enumerate() {
        let path = folder.join(number.to_string());
        fs::write(&path, record)?;
        names += &format!("{}\n", path.display());
    }
    Ok(fs::write(folder.join("names"), names)?)
}

fn total_len(records: &[Vec<u8>]) -> u64 {
    records.iter().map(|record| record.len() as u64).sum()
}
