//! The argument of `trex generate`.

use clap::{Parser, ValueEnum};

/// Prints the man page, or completions for a shell
#[derive(Parser)]
#[command(name = "trex generate")]
pub struct GenerateArgs {
    /// What to print
    pub what: Option<What>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum What {
    Man,
    Bash,
    Zsh,
    Fish,
}
