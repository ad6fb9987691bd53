//! Products on a Vulkan device, with the kernels of `kernels/vulkan`.

mod abi;
mod kernels;
mod memory;
mod product;
mod q4k;
mod suite;
#[cfg(test)]
mod tests;
mod tiles;

pub use kernels::INT8_MODULES;
pub use memory::DeviceMatrix;
pub use product::{Product, Vulkan};
pub use suite::check_vulkan;
pub use tiles::Tiles;
