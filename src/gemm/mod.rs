//! Matrix products: `C = epilogue(A × B)`, row-major, in floats or exact integers.
//!
//! [`Layout`], [`Epilogue`] and [`Problem`] describe and check a product without touching memory,
//! so every back end shares them.

// Only the tests and the benchmark reach these from outside, through a hidden module.
#![allow(missing_docs)]

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod element;
mod epilogue;
mod layout;
mod matrix;
mod problem;
pub mod suite;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use cpu::{Blocking, Cpu, Encode, Finish, Instructions, MAX_PAIR_SUM, Packed};
#[cfg(feature = "cuda")]
pub use cuda::check_cuda;
pub use element::Format;
pub use epilogue::{Activation, Epilogue};
pub use layout::Layout;
pub use matrix::{Matrix, MatrixMut};
pub use problem::{Operand, Problem};
#[cfg(feature = "vulkan")]
pub use vulkan::check_vulkan;

#[cfg(not(feature = "cuda"))]
pub fn check_cuda(_: usize, _: suite::Settings) -> trex_base::Result<suite::Report> {
    Err(trex_base::Error::NoDevice("this build has no CUDA support".into()))
}

#[cfg(not(feature = "vulkan"))]
pub fn check_vulkan(_: usize, _: suite::Settings) -> trex_base::Result<suite::Report> {
    Err(trex_base::Error::NoDevice("this build has no Vulkan support".into()))
}
