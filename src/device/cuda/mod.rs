//! Finding and opening CUDA devices, and the few operations that trex needs from one.
//!
//! cudarc panics when the driver or one of its symbols is missing. So every driver call in trex is
//! made here, through cudarc's thin layer, and `driver` probes for them all first.
//!
//! Each `Device` has one stream, on which its operations run in the order they were asked for. A
//! kernel's fault is reported by a later call, at the latest by `download` or `synchronize`.
#![allow(unsafe_code)]

mod buffer;
mod context;
mod driver;
mod kernel;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::CUdevice_attribute;
use trex_base::Result;

pub use buffer::Buffer;
use context::Context;
pub use driver::{device_count, driver_version};
use driver::{failed, no_device};
pub use kernel::{Grid, Kernel, Module};

const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

/// An open device.
pub struct Device {
    context: Arc<Context>,
    /// The name that the driver gives it.
    pub name: String,
    /// How many multiprocessors it has.
    pub multiprocessors: u32,
    /// Its compute capability, major and minor.
    pub capability: (u32, u32),
}

impl Device {
    /// Opens a device with a stream of its own. One ordinal may be opened many times.
    pub fn open(ordinal: usize) -> Result<Device> {
        use CUdevice_attribute::*;
        let count = device_count()?;
        if ordinal >= count {
            let last = count - 1;
            return Err(no_device(format!(
                "there is no CUDA device {ordinal}; the last is {last}"
            )));
        }
        let device = result::device::get(ordinal as i32).map_err(failed)?;
        // SAFETY: the driver gave out `device`.
        let attribute = |which| unsafe { result::device::get_attribute(device, which) };
        let name = result::device::get_name(device).map_err(failed)?;
        let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR).map_err(failed)? as u32;
        let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR).map_err(failed)? as u32;
        if (major, minor) < OLDEST_CAPABILITY {
            let needed = format!("{}.{}", OLDEST_CAPABILITY.0, OLDEST_CAPABILITY.1);
            return Err(no_device(format!(
                "{name} has compute capability {major}.{minor}, and trex needs {needed}"
            )));
        }
        Ok(Device {
            name,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).map_err(failed)?
                as u32,
            capability: (major, minor),
            context: Arc::new(Context::new(device)?),
        })
    }

    /// The size of its L2 cache.
    pub fn last_cache_bytes(&self) -> Result<usize> {
        let size = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
        // SAFETY: the driver gave out the device.
        Ok(unsafe { result::device::get_attribute(self.context.device, size) }.map_err(failed)?
            as usize)
    }

    /// How many bytes can still be allocated.
    pub fn free_memory(&self) -> Result<usize> {
        self.context.bind().map_err(failed)?;
        Ok(result::mem_get_info().map_err(failed)?.0)
    }

    /// Has the driver compile PTX text for this device.
    pub fn load(&self, ptx: &str) -> Result<Module> {
        Module::new(&self.context, ptx)
    }

    /// Allocates `len` bytes, and leaves them as they are found.
    pub fn allocate(&self, len: usize) -> Result<Buffer> {
        Buffer::new(&self.context, len)
    }

    /// Whether `buffer` came from this very `Device`, so that its copies are on this stream.
    pub fn owns(&self, buffer: &Buffer) -> bool {
        Arc::ptr_eq(&self.context, &buffer.context)
    }

    /// Waits for everything asked of the device so far.
    pub fn synchronize(&self) -> Result<()> {
        self.context.bind().map_err(failed)?;
        self.context.wait().map_err(failed)
    }
}
