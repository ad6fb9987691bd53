//! Where an LSTM's recurrence runs, while the CPU codes. Every host gives the same numbers.

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use trex_base::{Error, Result};
use trex_mixing::model::stage::{Predictor, Stage, StageBlock};

use super::Lstm;
use super::network::Network;
use super::running::Running;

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

/// The LSTM stage on a host, for one attempt at one block.
pub(crate) struct Hosted {
    lstm: Lstm,
    host: Arc<dyn Host>,
    /// A predictor cannot fail, so the host's failure waits here.
    fault: Mutex<Option<Error>>,
    /// Set once there is a fault, for the coder to stop at.
    pub has_failed: Arc<AtomicBool>,
}

impl Hosted {
    pub fn new(lstm: &Lstm, host: Arc<dyn Host>) -> Arc<Hosted> {
        let (fault, has_failed) = Default::default();
        Arc::new(Hosted { lstm: lstm.clone(), host, fault, has_failed })
    }

    /// `stages`, with this in place of the LSTM.
    pub fn among(self: &Arc<Self>, stages: &[Arc<dyn Stage>]) -> Vec<Arc<dyn Stage>> {
        let is_lstm = |stage: &dyn Stage| (stage as &dyn Any).is::<Lstm>();
        stages.iter().map(|it| if is_lstm(&**it) { self.clone() } else { it.clone() }).collect()
    }

    /// What the coder gave, unless the host failed under it.
    pub fn vouch_for<T>(&self, coded: Result<T>) -> Result<T> {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(coded, Err)
    }

    pub(super) fn fail(&self, error: Error) {
        self.fault.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.has_failed.store(true, Relaxed);
    }
}

impl Stage for Hosted {
    fn name(&self) -> &str {
        self.lstm.name()
    }

    fn memory(&self, block: &StageBlock) -> u64 {
        self.lstm.memory(block)
    }

    fn start(&self, block: &StageBlock) -> Result<Box<dyn Predictor + '_>> {
        Ok(Box::new(Running::new(self.lstm.network(), block, &*self.host, Some(self))?))
    }
}
