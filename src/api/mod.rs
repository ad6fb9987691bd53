//! What programs call: whole archives, written and read in bounded memory.

mod backends;
mod batch;
mod decoder;
mod encoder;
mod held;
mod list;
mod oneshot;
mod options;
mod range;
mod resolve;
mod salvage;

pub use backends::{Backend, backends};
pub use decoder::Decoder;
pub use encoder::Encoder;
pub use held::{CpuPrior, GpuPrior, compress_gpu, compress_gpu_phases, compress_gpu_with_prior};
pub(crate) use list::header_reader;
pub use list::{ArchiveInfo, list};
pub use oneshot::{compress, decompress, decompress_with};
pub use options::Options;
pub use range::decompress_range;
pub use salvage::{Gap, salvage};
