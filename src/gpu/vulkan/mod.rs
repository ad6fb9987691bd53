//! Steps an LSTM on a Vulkan device, while the CPU codes.
//!
//! The weights and the cells stay on the device. A step sends a byte for each lane, runs each
//! layer's product and cells, and fetches the lanes' outputs, all in one round.

mod checked;
mod device;
mod host;
mod kernels;
mod lanes;
mod network;
mod product_check;
mod subject;
mod suite;
#[cfg(test)]
mod tests;

pub(crate) use device::VulkanGpu;
pub(crate) use subject::vulkan_subject;
pub(crate) use suite::check_vulkan_lstm;
