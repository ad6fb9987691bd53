//! The argument of `trex generate`.

use clap::{Parser, ValueEnum};

#[derive(Parser)]
#[command(name = "trex generate")]
pub struct GenerateArgs {
    /// Choose what to print: man, bash, zsh or fish.
    #[arg(hide_possible_values = true)]
    pub what: Option<What>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum What {
    Man,
    Bash,
    Zsh,
    Fish,
}
