//! Training priors and LSTMs from samples.

mod limits;
pub(crate) mod lstm;
mod prior;
mod samples;

pub use lstm::{LstmTrainer, TrainedLstm};
pub use prior::{Trained, Trainer};
