//! Finds the back ends of this machine.

use trex_base::error::reason;
use trex_base::{Isa, Result};

use super::options::Options;
use crate::backend::Device;
use crate::gpu::{CudaCoder, VulkanGpu};

/// A way to code blocks, which this machine may or may not have.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Backend {
    /// The name of an [`Isa`], `cuda:N` or `vulkan:N`. With no number, there is no such device.
    pub name: String,
    /// Whether it can be used.
    pub available: bool,
    /// What it is, or why it cannot be used.
    pub detail: String,
    /// What selects it in [`Options::device`].
    pub device: Device,
    /// For one of the CPU's, what selects it in [`Options::isa`].
    pub isa: Option<Isa>,
}

impl Backend {
    pub(crate) fn options(&self) -> Options {
        self.isa.into_iter().fold(Options::new().device(self.device), Options::isa)
    }
}

/// Lists every back end: the CPU's, slowest first, then the CUDA devices and the Vulkan ones.
pub fn backends() -> Vec<Backend> {
    let name = |ordinal| CudaCoder::open(ordinal).map(|coder| coder.name().to_owned());
    let cuda = CudaCoder::count().map(|count| (0..count).map(name).collect());
    let mut backends: Vec<_> = Isa::ALL.iter().copied().map(cpu_backend).collect();
    backends.extend(gpu_backends("cuda", cuda, Device::Cuda));
    backends.extend(gpu_backends("vulkan", VulkanGpu::describe_all(), Device::Vulkan));
    backends
}

fn cpu_backend(isa: Isa) -> Backend {
    let detail = match isa {
        Isa::Scalar => "the reference coder, for any CPU",
        _ if isa.is_available() => "this CPU's vector instructions",
        _ => "this CPU lacks the instructions",
    };
    Backend {
        name: isa.name().into(),
        available: isa.is_available(),
        detail: detail.into(),
        device: Device::Cpu,
        isa: Some(isa),
    }
}

/// `found` has what each device is or why it cannot be used, or else why there is none.
fn gpu_backends(
    kind: &str,
    found: Result<Vec<Result<String>>>,
    select: fn(usize) -> Device,
) -> Vec<Backend> {
    let backend = |name, ordinal, detail: Result<String>| {
        let (available, detail) = (detail.is_ok(), detail.unwrap_or_else(reason));
        Backend { name, available, detail, device: select(ordinal), isa: None }
    };
    match found {
        Ok(found) => {
            (0..).zip(found).map(|(at, it)| backend(format!("{kind}:{at}"), at, it)).collect()
        }
        Err(error) => vec![backend(kind.into(), 0, Err(error))],
    }
}
