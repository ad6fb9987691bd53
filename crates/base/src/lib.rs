//! What every layer of trex stands on: its errors, and the CPU's vectors, threads and memory.
//!
//! This crate is a part of `trex-compress`. It has no API of its own, and changes in any release.

pub mod error;
mod isa;
mod limit;
mod machine;
mod memory;
mod prefetch;
mod processor;
mod threads;
pub mod varint;
mod vectorise;

pub use error::{Error, Remedy, Result};
pub use isa::Isa;
pub use limit::Limit;
pub use machine::available_memory;
pub use memory::{Table, copied, filled, owned, reserve, zeroed};
pub use prefetch::prefetch;
pub use processor::{last_cache_bytes, processor_name};
pub use threads::{available_threads, start_pool};
pub use vectorise::{array_of, vectorised};

/// A fuzzer cannot guess checksums, and would never reach the coder. Only `fuzz/` sets this flag:
/// plain `cfg(fuzzing)` would also switch them off in other people's fuzz targets.
pub const SKIPS_CHECKSUMS: bool = cfg!(trex_skip_checksums);
