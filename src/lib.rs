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

mod device;
mod format;
mod gemm;
mod gpu;
mod prior;
mod stage;
mod stream;
mod train;
mod transform;
mod tune;

pub use format::is_archive;
pub use gpu::phases::CompressPhases;
pub use prior::{Prior, ProjectedPrior, ProjectionStats, project_device_prior};
pub use stage::{Embeddings, Lstm};
pub use stream::{
    ArchiveInfo, Backend, CpuPrior, Decoder, Device, Encoder, Gap, GpuPrior, Options, PriorId,
    StageId, backends, compress, compress_gpu, compress_gpu_phases, compress_gpu_with_prior,
    decompress, decompress_range, decompress_with, list, salvage,
};
pub use train::{LstmTrainer, Trained, TrainedLstm, Trainer};
pub use trex_base::{Error, Isa, Remedy, Result};
pub use trex_mixing::model::stage::{CodedByte, Predictor, Stage, StageBlock};
pub use trex_mixing::model::{Overlap, PlanKind, PriorUse};

/// What the `trex` command and the Python package need beyond the API. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::stream::{
        Check, Confirmation, Joiner, Location, STAGED_LEVEL, SearchSettings, Shape, Trial, Tuner,
        block_len, check_appendable, decode_block, encode_piece, interruptible, locate_blocks,
        selftest, shape, take_device_used,
    };

    /// Matrix products on the CPU and their suite, for `tests/gemm` and `benches/gemm.rs`.
    pub mod gemm {
        pub use crate::gemm::{
            Activation, Blocking, Cpu, Encode, Epilogue, Finish, Format, Instructions, Layout,
            Matrix, MatrixMut, Operand, Problem, suite,
        };
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/library.md")]
struct ManualExamples;
