//! Matrix products: `C = epilogue(A × B)`, row-major, in floats or exact integers.
//!
//! [`Layout`], [`Epilogue`] and [`Problem`] describe and check a product without touching memory,
//! so every back end shares them.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod element;
mod epilogue;
mod layout;
mod matrix;
mod problem;
pub(crate) mod suite;
#[cfg(feature = "vulkan")]
pub(crate) mod vulkan;

pub(crate) use cpu::{Blocking, Cpu, Encode, Finish, Instructions, MAX_PAIR_SUM, Packed};
#[cfg(feature = "cuda")]
pub(crate) use cuda::check_cuda;
pub(crate) use element::{Element, Format, Output, Sum};
pub(crate) use epilogue::{Activation, Epilogue, Requantize};
pub(crate) use layout::Layout;
pub(crate) use matrix::{Matrix, MatrixMut};
pub(crate) use problem::{Operand, Problem};
#[cfg(feature = "vulkan")]
pub(crate) use vulkan::check_vulkan;

#[cfg(not(feature = "cuda"))]
pub(crate) fn check_cuda(_: usize, _: suite::Settings) -> trex_base::Result<suite::Report> {
    Err(trex_base::Error::NoDevice("this build has no CUDA support".into()))
}

#[cfg(not(feature = "vulkan"))]
pub(crate) fn check_vulkan(_: usize, _: suite::Settings) -> trex_base::Result<suite::Report> {
    Err(trex_base::Error::NoDevice("this build has no Vulkan support".into()))
}
