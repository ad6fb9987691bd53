//! The `trex` command: it parses flags, opens files, calls the library and words errors.

mod args;
mod bench;
mod commands;
mod compress;
mod convert;
mod decompress;
mod devices;
mod generate;
mod input;
mod list;
mod live;
mod needed;
mod options;
mod output;
mod phases;
mod prior;
mod progress;
mod report;
mod salvage;
mod selftest;
mod signals;
mod sources;
mod staged;
mod stages;
mod train;
mod tune;
mod values;
mod walk;

use std::hint::black_box;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use args::{Args, Invocation};
use commands::Command;

/// Enough for the small buffers and thread stacks, whose allocation aborts if it fails.
const HEADROOM: usize = 8 << 20;

fn main() -> ExitCode {
    if let Err(error) = run() {
        report::failure(&error);
    }
    report::exit_code()
}

fn run() -> Result<()> {
    let invocation = args::parse(std::env::args_os().skip(1).collect())?;
    let has_headroom = black_box(&mut Vec::<u8>::new()).try_reserve_exact(HEADROOM).is_ok();
    ensure!(has_headroom, "too little memory to start; raise the process's limit (ulimit -v)");
    // Checked for every command, so that a mistake in TREX_ISA never goes unnoticed.
    let isa = trex::Isa::detect()?;
    match invocation {
        Invocation::Common(command, args) => run_common(command, &args, isa),
        Invocation::Train(args) => train::run(&args),
        Invocation::Bench(args) => bench::run(&args),
        Invocation::Tune(args) => tune::run(&args),
        Invocation::Generate(args) => generate::run(&args),
    }
}

fn run_common(command: Command, args: &Args, isa: trex::Isa) -> Result<()> {
    report::set_quiet(args.quiet > 0);
    match command {
        Command::Compress => compress::run(args),
        Command::Decompress => decompress::run(args),
        Command::Test => decompress::test(args),
        Command::List => list::run(args),
        Command::Devices => devices::run(args, isa),
        Command::Selftest => selftest::run(args),
    }?;
    if args.phases {
        phases::print();
    }
    Ok(())
}
