//! Answers `-h` and `--help`.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Command;

use super::long;
use super::pages::Page;

/// Prints the help that `words` ask for, and ends the process.
pub fn and_exit(page: &Page, definition: Command, words: &[OsString]) -> ! {
    let is_long = words.iter().take_while(|word| *word != "--").any(|word| word == "--help");
    // A reader may well close the pipe before the end, as `head` does.
    let _ = match is_long {
        true => long::help(page, definition).print_long_help(),
        false => io::stdout().write_all(page.short_help().as_bytes()),
    };
    std::process::exit(0)
}
