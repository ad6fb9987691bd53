//! A prior that stays ready from one call to the next, on a device or in host memory.

use std::sync::Arc;

use parking_lot::Mutex;
use trex_base::Result;
use trex_mixing::model::PlanKind;

use super::batch::{compress_batch, decompress_batch};
use super::oneshot::{compress, decompress_with};
use super::options::Options;
use crate::backend::Device;
use crate::gpu::phases::CompressPhases;
use crate::prior::ProjectedPrior;

/// An open CUDA device that holds a prior, so that a call sends only its input.
///
/// It writes ordinary frames of the wide plan, and no call learns from another. Threads may share
/// it. Opening one fails with [`NoDevice`](crate::Error::NoDevice) where there is no usable GPU.
///
/// ```no_run
/// let gpu = trex::GpuPrior::default_prior()?;
/// let archive = gpu.compress(b"some text")?;
/// assert_eq!(trex::decompress(&archive)?, b"some text");
/// # Ok::<(), trex::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GpuPrior {
    options: Options,
}

/// The twin of [`GpuPrior`] for the CPU, with the same methods and the same bytes.
///
/// ```
/// let cpu = trex::CpuPrior::default_prior()?;
/// let archives = cpu.compress_batch(&["one record", "and another"])?;
/// assert_eq!(trex::decompress(&archives[1])?, b"and another");
/// # Ok::<(), trex::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CpuPrior {
    options: Options,
}

impl GpuPrior {
    /// Codes with `options` and their prior, on the device that they name.
    ///
    /// [`Device::Cpu`] counts as the first CUDA device. With [`Device::PreferGpu`] the CPU may do
    /// the work.
    pub fn with_options(options: &Options) -> Result<GpuPrior> {
        hold(on_device(options)).map(|options| GpuPrior { options })
    }
}

impl CpuPrior {
    /// Codes with `options` and their prior, in the wide plan unless they name the narrow one.
    pub fn with_options(options: &Options) -> Result<CpuPrior> {
        let plan = options.plan.unwrap_or(PlanKind::Wide);
        hold(options.clone().plan(plan).device(Device::Cpu)).map(|options| CpuPrior { options })
    }
}

macro_rules! held_methods {
    ($held:ident) => {
        impl $held {
            /// Holds the baked prior, and writes what `trex compress --gpu` does.
            pub fn default_prior() -> Result<$held> {
                $held::with_options(&Options::new())
            }

            /// Holds `prior`, and starts every block from it.
            pub fn upload(prior: &ProjectedPrior, options: &Options) -> Result<$held> {
                $held::with_options(&options.clone().projected_prior(prior))
            }

            /// Compresses `data` into one frame.
            pub fn compress(&self, data: &[u8]) -> Result<Vec<u8>> {
                compress(data, &self.options)
            }

            /// Decompresses any archive that needs no other trained prior.
            pub fn decompress(&self, archive: &[u8]) -> Result<Vec<u8>> {
                decompress_with(archive, &self.options)
            }

            /// What [`compress`](Self::compress) gives for each record, with many coded at once.
            pub fn compress_batch(&self, records: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>> {
                compress_batch(&slices(records), &self.options)
            }

            /// What [`decompress`](Self::decompress) gives for each archive, or the error of one.
            pub fn decompress_batch(&self, archives: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>> {
                decompress_batch(&slices(archives), &self.options)
            }
        }
    };
}

held_methods!(GpuPrior);
held_methods!(CpuPrior);

/// Compresses `data` on the device that `options` names, or else the first CUDA one.
///
/// For more than one input, a [`GpuPrior`] saves opening the device and sending the prior again.
pub fn compress_gpu(data: &[u8], options: &Options) -> Result<Vec<u8>> {
    compress(data, &on_device(options))
}

/// As [`compress_gpu`], starting every block from `prior`.
pub fn compress_gpu_with_prior(
    data: &[u8],
    prior: &ProjectedPrior,
    options: &Options,
) -> Result<Vec<u8>> {
    compress_gpu(data, &options.clone().projected_prior(prior))
}

/// As [`compress_gpu`], and gives the sum of what [`Options::on_phases`] would have been told.
pub fn compress_gpu_phases(data: &[u8], options: &Options) -> Result<(Vec<u8>, CompressPhases)> {
    let total = Arc::new(Mutex::new(CompressPhases::default()));
    let sum = total.clone();
    let options = options.clone().on_phases(move |more| *sum.lock() += *more);
    let archive = compress_gpu(data, &options)?;
    Ok((archive, *total.lock()))
}

fn on_device(options: &Options) -> Options {
    let options = options.clone();
    if options.gpu.is_some() { options } else { options.device(Device::Cuda(0)) }
}

/// Projects and uploads the prior that a small record would start from. The options keep both.
fn hold(options: Options) -> Result<Options> {
    let (job, mut pipeline) = (options.encoder_params()?.preload_job()?, options.pipeline()?);
    if let Some(job) = job {
        pipeline.submit(&job, (), || Ok(Vec::new()))?;
    }
    pipeline.pop().map_or(Ok(()), |((), result)| result)?;
    Ok(options)
}

fn slices(records: &[impl AsRef<[u8]>]) -> Vec<&[u8]> {
    records.iter().map(AsRef::as_ref).collect()
}
