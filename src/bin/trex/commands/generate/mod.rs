//! `trex generate`. `cargo install` copies only programs, so the program carries these files.

mod completions;
mod man;

use std::io::{self, Write};

use anyhow::{Context, Result};

use crate::args::generate::{GenerateArgs, What};

pub fn run(args: &GenerateArgs) -> Result<()> {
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
