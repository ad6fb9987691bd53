//! Finding and opening GPUs, through their drivers.

#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(all(test, feature = "cuda"))]
#[path = "../../tests/standin_support/mod.rs"]
pub mod standin_support;
#[cfg(feature = "vulkan")]
pub mod vulkan;
