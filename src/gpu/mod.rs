//! Codes wide blocks on a CUDA device, or steps their LSTM on a Vulkan one, with `kernels/`.

#[cfg(not(feature = "cuda"))]
mod absent_cuda;
#[cfg(not(feature = "vulkan"))]
mod absent_vulkan;
#[cfg(feature = "cuda")]
mod cuda;
pub(crate) mod phases;
mod staging;
#[cfg(feature = "vulkan")]
mod vulkan;

#[cfg(not(feature = "cuda"))]
pub(crate) use absent_cuda::{GpuCoder, Sibling, check_lstm, cuda_subject};
#[cfg(not(feature = "vulkan"))]
pub(crate) use absent_vulkan::{VulkanGpu, check_vulkan_lstm, vulkan_subject};
#[cfg(feature = "cuda")]
pub(crate) use cuda::{GpuCoder, Sibling, check_lstm, cuda_subject};
pub(crate) use staging::Staging;
#[cfg(feature = "vulkan")]
pub(crate) use vulkan::{VulkanGpu, check_vulkan_lstm, vulkan_subject};

/// How much work a device should have at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capacity {
    /// The blocks that share a call, to fill the multiprocessors. At least 1.
    pub batch: usize,
    /// 2 if a second batch fits beside it, so that one's copies overlap the other's kernels.
    pub streams: usize,
}

/// The kernels that can step an LSTM. They give the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LstmKernel {
    /// A thread block takes some lanes through the whole network.
    Batched,
    /// The hidden units are split across thread blocks, with a launch for each step.
    Tiled,
    /// They are split too, and their weights stay on chip for many steps.
    Resident,
}

impl LstmKernel {
    pub const ALL: [LstmKernel; 3] = [LstmKernel::Batched, LstmKernel::Tiled, LstmKernel::Resident];
}
