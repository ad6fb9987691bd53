//! The LSTM stage with its recurrence on a device, which may fail.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use trex_base::Result;
use trex_mixing::model::stage::{Predictor, Stage, StageBlock};

use super::host::{Fault, Host};
use super::predictor::LstmPredictor;
use super::weights::Lstm;

/// The LSTM stage on a host, for one attempt at one block.
pub(crate) struct Hosted {
    lstm: Lstm,
    host: Arc<dyn Host>,
    fault: Fault,
    /// Set once there is a fault, for the coder to stop at.
    pub has_failed: Arc<AtomicBool>,
}

impl Hosted {
    pub fn new(lstm: &Lstm, host: Arc<dyn Host>) -> Arc<Hosted> {
        let has_failed = Arc::<AtomicBool>::default();
        let fault = Fault::new(has_failed.clone());
        Arc::new(Hosted { lstm: lstm.clone(), host, fault, has_failed })
    }

    /// `stages`, with this in place of the LSTM.
    pub fn among(self: &Arc<Self>, stages: &[Arc<dyn Stage>]) -> Vec<Arc<dyn Stage>> {
        let is_lstm = |stage: &dyn Stage| (stage as &dyn Any).is::<Lstm>();
        stages.iter().map(|it| if is_lstm(&**it) { self.clone() } else { it.clone() }).collect()
    }

    /// What the coder gave, unless the host failed under it.
    pub fn vouch_for<T>(&self, coded: Result<T>) -> Result<T> {
        self.fault.take().map_or(coded, Err)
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
        Ok(Box::new(LstmPredictor::new(
            self.lstm.network(),
            block,
            &*self.host,
            Some(&self.fault),
        )?))
    }
}
