//! Removes the temporary file when a signal ends the process.

use std::io;
use std::path::PathBuf;

use parking_lot::{Mutex, MutexGuard};

static TEMPORARY: Mutex<Option<PathBuf>> = Mutex::new(None);

/// The file that a signal removes. While the guard is held, signals wait.
pub fn temporary_file() -> MutexGuard<'static, Option<PathBuf>> {
    TEMPORARY.lock()
}

/// Starts watching for signals, unless that has been done.
#[cfg(unix)]
pub fn watch() -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static WATCHING: AtomicBool = AtomicBool::new(false);
    if WATCHING.load(Relaxed) {
        return Ok(());
    }
    let mut watched = vec![SIGINT, SIGTERM, SIGXFSZ];
    // Under nohup a hangup must stay ignored.
    if is_ignored(SIGHUP) == Some(false) {
        watched.push(SIGHUP);
    }
    let mut signals = signal_hook::iterator::Signals::new(watched)?;
    std::thread::Builder::new().spawn(move || {
        // Once SIGXFSZ is caught, passing the file size limit is an ordinary failed write.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let temporary = temporary_file();
            if let Some(path) = &*temporary {
                let _ = std::fs::remove_file(path);
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    WATCHING.store(true, Relaxed);
    Ok(())
}

#[cfg(not(unix))]
pub fn watch() -> io::Result<()> {
    Ok(())
}

/// `None` where the system does not say.
#[cfg(unix)]
fn is_ignored(signal: i32) -> Option<bool> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let mask = u128::from_str_radix(mask.trim(), 16).ok()?;
    Some(mask >> (signal - 1) & 1 == 1)
}
