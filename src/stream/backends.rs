//! Finds the back ends of this machine.

use serde::Serialize;

use super::{Device, Options};
use crate::gpu::GpuCoder;
use crate::{Error, Isa};

/// A way to code blocks, which this machine may or may not have.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Backend {
    /// The name of an [`Isa`], or `cuda:N`. Plain `cuda` stands for the lack of any device.
    pub name: String,
    /// Whether it can be used.
    pub available: bool,
    /// What it is, or why it cannot be used.
    pub detail: String,
    /// Select this back end.
    #[serde(skip)]
    pub(super) options: Options,
    #[serde(skip)]
    pub(super) unit: Unit,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Unit {
    Cpu(Isa),
    Cuda(usize),
}

/// Lists every back end: the CPU's, slowest first, then the CUDA devices.
pub fn backends() -> Vec<Backend> {
    let mut backends: Vec<_> = Isa::ALL.iter().copied().map(cpu_backend).collect();
    match GpuCoder::count() {
        Ok(count) => backends.extend((0..count).map(cuda_backend)),
        Err(error) => backends.push(Backend {
            name: "cuda".into(),
            available: false,
            detail: reason(error),
            options: Options::new().device(Device::Cuda(0)),
            unit: Unit::Cuda(0),
        }),
    }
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
        options: Options::new().isa(isa),
        unit: Unit::Cpu(isa),
    }
}

fn cuda_backend(ordinal: usize) -> Backend {
    let name = GpuCoder::open(ordinal).map(|coder| coder.name().to_owned());
    Backend {
        name: format!("cuda:{ordinal}"),
        available: name.is_ok(),
        detail: name.unwrap_or_else(reason),
        options: Options::new().device(Device::Cuda(ordinal)),
        unit: Unit::Cuda(ordinal),
    }
}

fn reason(error: Error) -> String {
    match error {
        Error::NoDevice(reason) => reason,
        other => other.to_string(),
    }
}
