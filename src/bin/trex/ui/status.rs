//! The state of the run: whether it is quiet, whether it has failed, and how it ends.

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static QUIET: AtomicBool = AtomicBool::new(false);
static FAILED: AtomicBool = AtomicBool::new(false);

pub fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Relaxed);
}

pub fn is_quiet() -> bool {
    QUIET.load(Relaxed)
}

pub fn set_failed() {
    FAILED.store(true, Relaxed);
}

pub fn has_failed() -> bool {
    FAILED.load(Relaxed)
}

pub fn exit_code() -> ExitCode {
    ExitCode::from(u8::from(has_failed()))
}

/// Ends silently, as a process that did not ignore SIGPIPE would. tar counts on that status.
pub fn end_on_closed_pipe() -> ! {
    #[cfg(unix)]
    let _ = signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGPIPE);
    std::process::exit(1)
}
