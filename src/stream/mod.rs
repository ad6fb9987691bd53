//! The public API: whole archives, written and read in bounded memory.
//!
//! [`Encoder`] and [`Decoder`] turn a stream into jobs of one block each. The queue hands jobs to
//! engines, which drive the CPU and GPU coders, and returns the results in order.

mod backends;
mod backlog;
mod batch;
mod budget;
mod decoder;
mod encoder;
mod engine;
mod held;
mod job;
mod known_answer;
mod list;
mod meter;
mod method;
mod noise;
mod oneshot;
mod options;
mod pieces;
mod priming;
mod priors;
mod queue;
mod range;
mod salvage;
mod selftest;
mod shared_gpu;
mod shared_vulkan;
mod stages;
mod tuner;
mod workers;

pub use backends::{Backend, backends};
pub use decoder::Decoder;
pub use encoder::Encoder;
pub use held::{CpuPrior, GpuPrior, compress_gpu, compress_gpu_phases, compress_gpu_with_prior};
pub use list::{ArchiveInfo, check_appendable, list};
pub use method::Shape;
pub use oneshot::{compress, decompress, decompress_with};
pub use options::{Device, Options, interruptible, shape, take_device_used};
pub use pieces::{Joiner, Location, block_len, decode_block, encode_piece, locate_blocks};
pub use priming::PriorId;
pub use range::decompress_range;
pub use salvage::{Gap, salvage};
pub use selftest::{Check, selftest};
pub use stages::{STAGED_LEVEL, StageId};
pub use tuner::{Confirmation, SearchSettings, Trial, Tuner};
