//! Finding and opening the hardware: the CPU's vectors, memory and threads, and CUDA devices.

#[cfg(feature = "cuda")]
pub mod cuda;
mod isa;
mod prefetch;
#[cfg(all(test, feature = "cuda"))]
#[path = "../../tests/standin_support/mod.rs"]
pub mod standin_support;
mod table;
mod threads;
mod vectorise;

pub use isa::Isa;
pub(crate) use prefetch::prefetch;
pub(crate) use table::Table;
pub(crate) use threads::start_pool;
pub(crate) use vectorise::vectorised;
