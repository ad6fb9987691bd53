//! The lines that trex prints on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use super::escape::printable;
use super::{errors, progress, status};

/// Prints a line that `-q` silences.
pub fn notice(message: impl Display) {
    if !status::is_quiet() {
        print(message);
    }
}

/// Prints an error, and makes the exit status 1. A closed pipe ends the process instead.
pub fn failure(error: &anyhow::Error) {
    if errors::is_closed_pipe(error) {
        status::end_on_closed_pipe();
    }
    status::set_failed();
    print(errors::describe(error));
}

/// Prints a line that was asked for, which `-q` does not silence.
pub fn print(message: impl Display) {
    let line = format!("trex: {}\n", printable(&message.to_string()));
    // There is nowhere left to report a failure of standard error.
    progress::suspend(|| drop(io::stderr().write_all(line.as_bytes())));
}
