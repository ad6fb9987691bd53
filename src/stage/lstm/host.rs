//! Where an LSTM's recurrence runs, while the CPU codes. Every host gives the same numbers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use trex_base::{Error, Result};
use trex_mixing::model::stage::StageBlock;

use super::network::Network;

pub(crate) trait Host: Send + Sync {
    /// The lanes of a block, which have seen nothing yet.
    fn start<'a>(&'a self, network: &'a Network, block: &StageBlock)
    -> Result<Box<dyn Lanes + 'a>>;
}

/// What the lanes of a block remember.
pub(crate) trait Lanes: Send + Sync {
    /// Feeds a byte to each lane from `first_lane` on. `outputs` holds their last outputs, and
    /// takes the new ones.
    fn feed(&mut self, first_lane: usize, bytes: &[u8], outputs: &mut [i8]) -> Result<()>;
}

/// A predictor cannot fail, so its host's first failure waits here.
pub(super) struct Fault {
    error: Mutex<Option<Error>>,
    is_set: Arc<AtomicBool>,
}

impl Fault {
    /// No failure yet. One will raise `is_set`.
    pub fn new(is_set: Arc<AtomicBool>) -> Fault {
        Fault { error: Mutex::new(None), is_set }
    }

    pub fn set(&self, error: Error) {
        self.error.lock().get_or_insert(error);
        self.is_set.store(true, Relaxed);
    }

    pub fn take(&self) -> Option<Error> {
        self.error.lock().take()
    }
}
