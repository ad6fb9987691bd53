//! One GPU, shared by every stream that was given the same options.
//!
//! It is opened once, and given up once, so a run over many files has a single notice.

use std::sync::Arc;

use parking_lot::Mutex;
use trex_base::{Error, Result};

use super::cuda::Cuda;
use super::device::Device;
use super::environment::Environment;
use super::interface::{CodingBackend, TaskShape};
use super::vulkan::Vulkan;
use crate::gpu::Capacity;

/// All that a stream may code on.
#[derive(Clone)]
pub(crate) struct Hardware {
    pub environment: Environment,
    pub gpu: Option<Arc<SharedGpu>>,
}

impl Hardware {
    /// How many such tasks the GPU should have at once, if it gains from batches.
    pub fn capacity(&self, shape: &TaskShape) -> Option<Capacity> {
        self.gpu.as_ref()?.backend()?.capacity(shape)
    }
}

pub(crate) struct SharedGpu {
    device: Device,
    state: Mutex<State>,
}

enum State {
    Unopened,
    Open(Arc<dyn CodingBackend>),
    GivenUp,
}

impl SharedGpu {
    pub fn new(device: Device) -> Option<SharedGpu> {
        (device != Device::Cpu).then(|| SharedGpu { device, state: Mutex::new(State::Unopened) })
    }

    /// What was asked for.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Opens the device, unless that has been done.
    pub fn open(&self) -> Result<()> {
        let mut state = self.state.lock();
        if let State::Unopened = *state {
            *state = State::Open(match self.device {
                Device::Cuda(ordinal) => Arc::new(Cuda::open(ordinal)?),
                Device::Vulkan(ordinal) => Arc::new(Vulkan::demand(ordinal)?),
                Device::PreferGpu | Device::Cpu => match Cuda::open(0) {
                    Ok(cuda) => Arc::new(cuda),
                    Err(error) => Arc::new(Vulkan::in_place_of_cuda(&error)),
                },
            });
        }
        Ok(())
    }

    /// What has done the work since the last call, which may not be what was asked for.
    pub fn take_device_used(&self) -> Device {
        self.backend().map_or(Device::Cpu, |backend| backend.take_device_used())
    }

    /// `None` unless it is open and has not been given up.
    pub(super) fn backend(&self) -> Option<Arc<dyn CodingBackend>> {
        match &*self.state.lock() {
            State::Open(backend) => Some(backend.clone()),
            State::Unopened | State::GivenUp => None,
        }
    }

    /// Returns `error` if the device was demanded. Otherwise the CPU takes over for good.
    pub(super) fn fail(&self, error: Error, environment: &Environment) -> Result<()> {
        if self.device != Device::PreferGpu {
            return Err(error);
        }
        let before = std::mem::replace(&mut *self.state.lock(), State::GivenUp);
        if !matches!(before, State::GivenUp) {
            environment.note(&format!("{error}; using the CPU"));
        }
        Ok(())
    }

    #[cfg(test)]
    pub(super) fn replace_with(&self, backend: impl CodingBackend + 'static) {
        *self.state.lock() = State::Open(Arc::new(backend));
    }
}
