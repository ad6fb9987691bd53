//! Codes wide blocks on a CUDA device.

mod abi;
mod arena;
mod cache;
mod coder;
mod direction;
mod gather;
#[cfg(test)]
mod header;
mod layout;
mod lookups;
mod network;
mod primer;
mod ptx;
mod recurrence;
mod rule;
mod scratch;
mod stage_layout;
mod stages;
mod subject;
mod suite;
#[cfg(test)]
mod tests;
mod transfer;
mod waves;

pub(crate) use coder::{CoderFactory, CudaCoder};
pub(crate) use subject::cuda_subject;
pub(crate) use suite::check_lstm;
