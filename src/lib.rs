//! Lossless context-mixing compression on SIMD CPUs and CUDA GPUs.
//!
//! ```
//! let text = "so it goes, ".repeat(100);
//! let archive = trex::compress(text.as_bytes(), &trex::Options::new().level(3))?;
//! assert!(archive.len() < text.len());
//! assert_eq!(trex::decompress(&archive)?, text.as_bytes());
//! # Ok::<(), trex::Error>(())
//! ```
//!
//! [`Encoder`] and [`Decoder`] stream in bounded memory. A [`Trainer`] makes a [`Prior`] from your
//! own data, and [`GpuPrior`] and [`CpuPrior`] hold one between calls. An archive's bytes never
//! depend on the threads, instructions or device that wrote it, and any CPU reads it.

#![warn(missing_docs)]

mod api;
mod backend;
mod block;
mod codec;
mod device;
mod format;
mod gemm;
mod gpu;
#[doc(hidden)]
pub mod internal;
mod pipeline;
mod prior;
mod stage;
mod train;
mod transform;
mod tune;

pub use api::{
    ArchiveInfo, Backend, CpuPrior, Decoder, Encoder, Gap, GpuPrior, Options, backends, compress,
    compress_gpu, compress_gpu_phases, compress_gpu_with_prior, decompress, decompress_range,
    decompress_with, list, salvage,
};
pub use backend::Device;
pub use codec::PriorId;
pub use codec::mixing::StageId;
pub use format::is_archive;
pub use gpu::phases::CompressPhases;
pub use prior::{Prior, ProjectedPrior, ProjectionStats, project_device_prior};
pub use stage::{Embeddings, Lstm};
pub use train::{LstmTrainer, Trained, TrainedLstm, Trainer};
pub use trex_base::{Error, Isa, Remedy, Result};
pub use trex_mixing::model::stage::{CodedByte, Predictor, Stage, StageBlock};
pub use trex_mixing::model::{Overlap, PlanKind, PriorUse};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct ManualExamples;
