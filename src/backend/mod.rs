//! What runs the mixing coder: the CPU, or a GPU that the CPU checks and stands in for.
//!
//! A back end changes speed and never bytes.

mod cpu;
mod cuda;
mod device;
mod dispatcher;
mod environment;
mod interface;
mod meter;
mod session;
mod shared_gpu;
mod vulkan;

pub use device::Device;
pub(crate) use dispatcher::Dispatcher;
pub(crate) use environment::{Environment, NoticeFn, PhasesFn, ProgressFn};
pub(crate) use interface::{Task, TaskShape};
pub(crate) use shared_gpu::{Hardware, SharedGpu};

pub(crate) use crate::gpu::Capacity;
