//! Vulkan's error codes as trex's errors.

use ash::vk;
use trex_base::Error;

/// Not a `From`, which would make ash's type a part of trex's API.
pub(super) fn failed(error: vk::Result) -> Error {
    Error::Device(describe(error))
}

pub(super) fn describe(error: vk::Result) -> String {
    let what = match error {
        vk::Result::ERROR_DEVICE_LOST => "the device was lost",
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => "the device is out of memory",
        vk::Result::ERROR_OUT_OF_HOST_MEMORY => "the driver is out of memory",
        vk::Result::TIMEOUT => "the device does not answer",
        _ => "the driver refused a call",
    };
    format!("{what} (Vulkan error {})", error.as_raw())
}
