//! A stacked byte-level LSTM in int8, whose output layer adapts to the block.

mod batching;
pub(crate) mod cell;
mod cpu;
mod float;
pub(crate) mod head;
mod host;
mod hosted;
pub(crate) mod network;
mod predictor;
mod quantise;
mod recurrence;
pub(crate) mod shape;
pub(crate) mod suite;
mod tensors;
mod weights;
mod workload;

pub(crate) use batching::Batching;
pub(crate) use float::Floats;
pub(crate) use host::Host;
#[cfg(any(test, feature = "vulkan"))]
pub(crate) use host::Lanes;
pub(crate) use hosted::Hosted;
pub(crate) use network::Network;
pub(crate) use quantise::quantise;
pub(crate) use recurrence::{Recurrence, State};
pub(crate) use shape::{Part, Shape};
pub(crate) use tensors::{Reader, Writer};
pub(crate) use weights::CHECKPOINT_STEP;
pub use weights::Lstm;
pub(crate) use workload::{CpuSubject, Workload};
