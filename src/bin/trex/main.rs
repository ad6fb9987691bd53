//! The `trex` command: it parses flags, opens files, calls the library and words errors.
//!
//! Each of `commands`, `args`, `io` and `ui` uses only those after it.

mod args;
mod commands;
mod io;
mod ui;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words = std::env::args_os().skip(1).collect();
    if let Err(error) = args::parse::parse(words).and_then(commands::run) {
        ui::messages::failure(&error);
    }
    ui::status::exit_code()
}
