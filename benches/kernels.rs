//! Counts the work of the CUDA kernels on a file, by running the program on the stand-in driver.
//!
//! `cargo bench --bench kernels -- FILE [FLAGS FOR TREX]`
//!
//! A count is printed only after the kernels have given the CPU's bytes.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use trex_standin::{Sectors, StandIn, Statistics};

/// The interpreter takes about two minutes for each run on this much.
const SAMPLE_LEN: u64 = 2_000_000;

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(file) = arguments.next() else {
        println!("usage: cargo bench --bench kernels -- FILE [FLAGS FOR TREX]");
        return Ok(());
    };
    let flags: Vec<String> = arguments.collect();
    let mut sample = Vec::new();
    let opened = File::open(&file).with_context(|| format!("cannot open {file}"))?;
    opened.take(SAMPLE_LEN).read_to_end(&mut sample)?;
    let folder = tempfile::tempdir()?;
    let (plain, packed) = (folder.path().join("sample"), folder.path().join("sample.trex"));
    fs::write(&plain, &sample)?;

    println!("For each of {} bytes:", sample.len());
    println!("level  kernel      instructions  table sectors  (raw)  all sectors  atomics");
    for level in ["-5", "-8"] {
        let trex = |step: &str, device: &str| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_trex"));
            command.args([step, level, "--plan", "wide", "--device", device]).args(&flags);
            command
        };
        let archive = output_of(&mut trex("compress", "cpu"), &plain)?;
        ensure!(archive.len() < sample.len(), "{file} does not shrink, so nothing would decode it");
        fs::write(&packed, &archive)?;
        let steps = [("compress", &plain, &archive), ("decompress", &packed, &sample)];
        for (step, input, expected) in steps {
            let driver = StandIn::new();
            let output = output_of(driver.configure(&mut trex(step, "cuda")), input)?;
            ensure!(output == *expected, "{step} {level}: the kernels' bytes are not the CPU's");
            report(level, step, &driver.statistics(), sample.len())?;
        }
    }
    Ok(())
}

fn output_of(command: &mut Command, input: &Path) -> Result<Vec<u8>> {
    let output = command.stdin(File::open(input)?).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(output.stdout)
}

/// Prints a line for each kernel, and one for the whole step.
fn report(level: &str, step: &str, statistics: &Statistics, len: usize) -> Result<()> {
    ensure!(!statistics.kernels.is_empty(), "the device was given no work");
    // The hash tables are the only memory that gets neither a copy from the host nor first weights.
    let tables = statistics.allocations.iter().filter(|allocation| {
        let is_seeded = allocation.sectors_by_kernel.keys().any(|name| name.starts_with("seed"));
        !allocation.is_transferred && !is_seeded
    });
    let print = |name: &str, counts: [u64; 5]| {
        let [instructions, counted, raw, all, atomics] =
            counts.map(|count| count as f64 / len as f64);
        println!(
            "{level:7}{name:12}{instructions:12.1}{counted:15.1}{raw:7.1}{all:13.1}{atomics:9.1}"
        );
    };
    let mut total = [0; 5];
    for (name, kernel) in &statistics.kernels {
        let mut in_tables = Sectors::default();
        for sectors in tables.clone().filter_map(|table| table.sectors_by_kernel.get(name)) {
            in_tables += *sectors;
        }
        let counts = [
            kernel.warp_instructions,
            in_tables.counted,
            in_tables.raw,
            kernel.sectors.counted,
            kernel.global_atomics,
        ];
        print(&format!("  {name}"), counts);
        total = std::array::from_fn(|column| total[column] + counts[column]);
    }
    print(step, total);
    Ok(())
}
