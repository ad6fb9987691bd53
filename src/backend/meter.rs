//! Progress, as the caller hears of it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::environment::ProgressFn;

/// Reports each byte of a batch once, however often it is verified or coded again.
pub(super) struct Meter {
    callback: Option<ProgressFn>,
    len: u64,
    passes: u64,
    coded: AtomicU64,
    reported: AtomicU64,
}

impl Meter {
    pub fn new(callback: Option<ProgressFn>, len: u64, passes: u64) -> Meter {
        Meter { callback, len, passes, coded: AtomicU64::new(0), reported: AtomicU64::new(0) }
    }

    pub fn advance(&self, bytes: u64) {
        let Some(callback) = &self.callback else {
            return;
        };
        let coded = self.coded.fetch_add(bytes, Relaxed) + bytes;
        let done = (coded / self.passes).min(self.len);
        let before = self.reported.fetch_max(done, Relaxed);
        if done > before {
            callback(done - before);
        }
    }

    pub fn finish(&self) {
        self.advance(self.len * self.passes);
    }
}
