//! Codes wide blocks on a CUDA device, or steps their LSTM on a Vulkan one, with `kernels/`.

#[cfg(not(feature = "cuda"))]
mod absent_cuda;
#[cfg(not(feature = "vulkan"))]
mod absent_vulkan;
mod capacity;
#[cfg(feature = "cuda")]
mod cuda;
mod lstm_kernel;
pub(crate) mod phases;
mod stage_set;
#[cfg(feature = "vulkan")]
mod vulkan;

#[cfg(not(feature = "cuda"))]
pub(crate) use absent_cuda::{CoderFactory, CudaCoder, check_lstm, cuda_subject};
#[cfg(not(feature = "vulkan"))]
pub(crate) use absent_vulkan::{VulkanGpu, check_vulkan_lstm, vulkan_subject};
pub(crate) use capacity::Capacity;
#[cfg(feature = "cuda")]
pub(crate) use cuda::{CoderFactory, CudaCoder, check_lstm, cuda_subject};
pub(crate) use lstm_kernel::LstmKernel;
pub(crate) use stage_set::StageSet;
#[cfg(feature = "vulkan")]
pub(crate) use vulkan::{VulkanGpu, check_vulkan_lstm, vulkan_subject};
