//! The commands, one in each file or folder, and the choice among them.

mod bench;
mod compress;
mod decompress;
mod devices;
mod generate;
mod list;
mod selftest;
mod test;
mod train;
mod tune;

use std::hint::black_box;

use anyhow::{Result, ensure};
use trex::Isa;

use crate::args::common::CommonArgs;
use crate::args::names::Mode;
use crate::args::parse::Invocation;
use crate::ui::{phases, status};

/// Enough for the small buffers and thread stacks, whose allocation aborts if it fails.
const HEADROOM: usize = 8 << 20;

pub fn run(invocation: Invocation) -> Result<()> {
    let has_headroom = black_box(&mut Vec::<u8>::new()).try_reserve_exact(HEADROOM).is_ok();
    ensure!(has_headroom, "too little memory to start; raise the process's limit (ulimit -v)");
    // Checked for every command, so that a mistake in TREX_ISA never goes unnoticed.
    let isa = Isa::detect()?;
    match invocation {
        Invocation::Common(mode, args) => run_common(mode, &args, isa),
        Invocation::Train(args) => train::run(&args),
        Invocation::Bench(args) => bench::run(&args),
        Invocation::Tune(args) => tune::run(&args),
        Invocation::Generate(args) => generate::run(&args),
    }
}

fn run_common(mode: Mode, args: &CommonArgs, isa: Isa) -> Result<()> {
    status::set_quiet(args.quiet > 0);
    match mode {
        Mode::Compress => compress::run(args),
        Mode::Decompress => decompress::run(args),
        Mode::Test => test::run(args),
        Mode::List => list::run(args),
        Mode::Devices => devices::run(args, isa),
        Mode::Selftest => selftest::run(args),
    }?;
    if args.phases {
        phases::print();
    }
    Ok(())
}
