//! The progress bar, which appears on a terminal once a file has taken a second.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use trex::Options;

use super::status;

const DELAY: Duration = Duration::from_secs(1);
const WITH_LENGTH: &str = "{wide_bar} {percent:>3}%  {bytes}  {decimal_bytes_per_sec}  {eta} left";
const WITHOUT_LENGTH: &str = "{bytes}  {decimal_bytes_per_sec}  {elapsed}";
const STEPS: &str = "{wide_bar} {percent:>3}%  {elapsed}";

/// The bar of the file in hand, which messages must not be written over.
static CURRENT: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Clears the bar when dropped.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// Gives `options` that move a new bar. `len` is only asked if the bar could appear.
    pub fn start(
        options: &Options,
        is_wanted: bool,
        len: &dyn Fn() -> Option<u64>,
    ) -> (Progress, Options) {
        let progress = if is_wanted { Progress::of_bytes(len) } else { Progress(None) };
        let options = match progress.0 {
            Some(_) => options.clone().on_progress(progress.mover()),
            None => options.clone(),
        };
        (progress, options)
    }

    /// A bar that counts bytes. `len` is only asked if the bar could appear.
    pub fn of_bytes(len: &dyn Fn() -> Option<u64>) -> Progress {
        Progress::new(&|| {
            let len = len();
            (len, len.map_or(WITHOUT_LENGTH, |_| WITH_LENGTH).into())
        })
    }

    /// A bar for work of `len` slow steps. It appears at once, and its clock runs between them.
    pub fn of_steps(label: &str, len: u64) -> Progress {
        let progress = Progress::new(&|| (Some(len), format!("{label} {STEPS}")));
        if let Some(bar) = &progress.0 {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(DELAY);
        }
        progress
    }

    fn new(len_and_template: &dyn Fn() -> (Option<u64>, String)) -> Progress {
        if status::is_quiet() || !io::stderr().is_terminal() {
            return Progress(None);
        }
        let (len, template) = len_and_template();
        let bar = ProgressBar::with_draw_target(len, ProgressDrawTarget::hidden());
        if let Ok(style) = ProgressStyle::with_template(&template) {
            bar.set_style(style);
        }
        *CURRENT.lock() = Some(bar.clone());
        Progress(Some(bar))
    }

    /// A function that moves the bar on, from any thread.
    pub fn mover(&self) -> impl Fn(u64) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |count| {
            // The workers of a failed file may run on for a while.
            let Some(bar) = bar.as_ref().filter(|bar| !bar.is_finished()) else {
                return;
            };
            if bar.is_hidden() && bar.elapsed() >= DELAY {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(count);
        }
    }

    /// A function that puts the bar at a share of its length, from 0 to 1.
    pub fn placer(&self) -> impl Fn(f64) + Send + Sync + use<> {
        let bar = self.0.clone();
        move |share| {
            if let Some(bar) = &bar {
                bar.set_position((share * bar.length().unwrap_or(0) as f64) as u64);
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = CURRENT.lock().take() {
            bar.finish_and_clear();
        }
    }
}

/// Runs `print` with the bar off the screen.
pub fn suspend(print: impl FnOnce()) {
    match &*CURRENT.lock() {
        Some(bar) => bar.suspend(print),
        None => print(),
    }
}
