//! Finding and opening the hardware: the CPU's vectors, memory and threads, and GPUs.

#[cfg(feature = "cuda")]
pub mod cuda;
mod isa;
mod prefetch;
mod processor;
#[cfg(all(test, feature = "cuda"))]
#[path = "../../tests/standin_support/mod.rs"]
pub mod standin_support;
mod table;
mod threads;
mod vectorise;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use isa::Isa;
pub(crate) use prefetch::prefetch;
pub(crate) use processor::{last_cache_bytes, processor_name};
pub(crate) use table::{Table, zeroed};
pub(crate) use threads::{available_threads, start_pool};
pub(crate) use vectorise::vectorised;
