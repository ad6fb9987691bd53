//! The driver itself: whether it is there and new enough, and what its errors mean.

use std::ffi::c_void;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};
use trex_base::{Error, Result};

pub(super) const SYMBOLS: &[&str] = &[
    "cuInit",
    "cuDriverGetVersion",
    "cuGetErrorString",
    "cuDeviceGetCount",
    "cuDeviceGet",
    "cuDeviceGetName",
    "cuDeviceGetAttribute",
    "cuDevicePrimaryCtxRetain",
    "cuDevicePrimaryCtxRelease_v2",
    "cuCtxSetCurrent",
    "cuStreamCreate",
    "cuStreamSynchronize",
    "cuStreamDestroy_v2",
    "cuMemGetInfo_v2",
    "cuMemAlloc_v2",
    "cuMemFree_v2",
    "cuMemsetD8Async",
    "cuMemcpyHtoDAsync_v2",
    "cuMemcpyDtoHAsync_v2",
    "cuModuleLoadData",
    "cuModuleUnload",
    "cuModuleGetFunction",
    "cuLaunchKernel",
    "cuLaunchCooperativeKernel",
    "cuOccupancyMaxActiveBlocksPerMultiprocessor",
];

/// CUDA 11.0, the first to read PTX 7.0.
const OLDEST_DRIVER: i32 = 11_000;

/// Not a `From`, which would make cudarc's type a part of trex's API.
pub(super) fn failed(error: DriverError) -> Error {
    Error::Device(describe(error))
}

/// Gives the code as a number, since a newer driver has codes that cudarc cannot name.
fn describe(error: DriverError) -> String {
    let code = error.0 as u32;
    match probe().ok().and_then(|()| error.error_string().ok()) {
        Some(text) => format!("{} (CUDA error {code})", text.to_string_lossy()),
        None => format!("CUDA error {code}"),
    }
}

pub(super) fn no_device(reason: impl Into<String>) -> Error {
    Error::NoDevice(reason.into())
}

/// Checks that the driver's library loads and has every symbol.
pub(super) fn probe() -> Result<()> {
    static PROBLEM: OnceLock<Option<String>> = OnceLock::new();
    let problem = PROBLEM.get_or_init(|| {
        // SAFETY: this runs the initialisers of the system's driver, which are trusted.
        let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
        let Some(library) = library else {
            return Some("no NVIDIA driver is installed".into());
        };
        // SAFETY: the symbol's address is never used.
        let lacks = |name: &str| unsafe { library.get::<*const c_void>(name.as_bytes()) }.is_err();
        let missing = SYMBOLS.iter().find(|name| lacks(name))?;
        Some(format!("the CUDA library lacks {missing}; update the NVIDIA driver"))
    });
    problem.as_ref().map_or(Ok(()), |reason| Err(no_device(reason)))
}

/// How many devices there are. With none, or no usable driver, the error says why.
pub fn device_count() -> Result<usize> {
    probe()?;
    let count = match result::init().and_then(|()| result::device::get_count()) {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            return Err(no_device("the NVIDIA driver finds no GPU"));
        }
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => {
            return Err(no_device("the CUDA library is a stub for linking, not a driver"));
        }
        Err(error) => {
            let reason = describe(error);
            return Err(no_device(format!("the NVIDIA driver does not start: {reason}")));
        }
        Ok(count) => count,
    };
    if driver_version()? < OLDEST_DRIVER {
        return Err(driver_too_old());
    }
    Ok(count as usize)
}

/// The latest CUDA that the driver supports, as 12040 is 12.4.
pub fn driver_version() -> Result<i32> {
    probe()?;
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(failed)?;
    Ok(version)
}

pub(super) fn driver_too_old() -> Error {
    no_device("the NVIDIA driver is too old for trex's kernels; update it")
}
