//! `trex generate`. `cargo install` copies only programs, so the program carries these files.

mod completions;
mod man;

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, ValueEnum};

use crate::commands::Name;
use crate::{args, bench, train, tune};

/// Prints the man page, or completions for a shell
#[derive(Parser)]
#[command(name = "trex generate")]
pub struct Args {
    /// What to print
    what: Option<What>,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    Man,
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: &Args) -> Result<()> {
    // Made in memory, since clap's generators panic if a write fails.
    let text = match args.what.context("name what to print: man, bash, zsh or fish")? {
        What::Man => man::page()?,
        What::Bash => completions::bash(),
        What::Zsh => completions::zsh(),
        What::Fish => completions::fish(),
    };
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.context("cannot write standard output")
}

/// The flags that a command parses.
fn definition(name: Name) -> clap::Command {
    match name {
        Name::Common(_) => args::Args::command(),
        Name::Train => train::Args::command(),
        Name::Bench => bench::Args::command(),
        Name::Tune => tune::Args::command(),
        Name::Generate => Args::command(),
    }
}
