//! Finding and opening CUDA devices, and the few operations that trex needs from one.
//!
//! cudarc panics when the driver or one of its symbols is missing. So every driver call in trex is
//! made here, through cudarc's thin layer, and `SYMBOLS` lists them all to be probed first.
//!
//! Each `Device` has one stream, on which its operations run in the order they were asked for. A
//! kernel's fault is reported by a later call, at the latest by `download` or `synchronize`.
#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result};
use trex_base::{Error, Result};

const SYMBOLS: &[&str] = &[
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
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

/// Not a `From`, which would make cudarc's type a part of trex's API.
fn failed(error: DriverError) -> Error {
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

fn no_device(reason: impl Into<String>) -> Error {
    Error::NoDevice(reason.into())
}

/// Checks that the driver's library loads and has every symbol.
fn probe() -> Result<()> {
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

fn driver_too_old() -> Error {
    no_device("the NVIDIA driver is too old for trex's kernels; update it")
}

/// A retained primary context, and a stream in it.
struct Context {
    device: sys::CUdevice,
    handle: sys::CUcontext,
    stream: sys::CUstream,
}

// SAFETY: the driver's handles may be used from any thread that has made their context current.
unsafe impl Send for Context {}
// SAFETY: as above, and the driver does its own locking.
unsafe impl Sync for Context {}

impl Context {
    fn new(device: sys::CUdevice) -> Result<Context> {
        // SAFETY: the driver gave out `device`.
        let handle = unsafe { result::primary_ctx::retain(device) }.map_err(failed)?;
        let stream = null_mut();
        let mut context = Context { device, handle, stream };
        context.bind().map_err(failed)?;
        context.stream =
            result::stream::create(result::stream::StreamKind::NonBlocking).map_err(failed)?;
        Ok(context)
    }

    /// Makes the context current on this thread, as every other call needs.
    fn bind(&self) -> Result<(), DriverError> {
        // SAFETY: the context stays retained until `self` is dropped.
        unsafe { result::ctx::set_current(self.handle) }
    }

    fn wait(&self) -> Result<(), DriverError> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::synchronize(self.stream) }
    }

    /// Releases something once the work that may use it is over. A failure here can only leak.
    fn release(&self, release: impl FnOnce() -> Result<(), DriverError>) {
        if self.bind().is_ok() {
            let _ = self.wait();
            let _ = release();
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.stream.is_null() {
            // SAFETY: all that used the stream kept this context alive, and so is gone.
            self.release(|| unsafe { result::stream::destroy(self.stream) });
        }
        // SAFETY: this pairs with the retain in `new`.
        let _ = unsafe { result::primary_ctx::release(self.device) };
    }
}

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
        let text = c_string(ptx)?;
        self.context.bind().map_err(failed)?;
        // SAFETY: the image is text that ends in a zero byte.
        let handle = match unsafe { result::module::load_data(text.as_ptr().cast()) } {
            Err(DriverError(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) => {
                return Err(driver_too_old());
            }
            outcome => outcome.map_err(failed)?,
        };
        let context = self.context.clone();
        Ok(Module(Arc::new(LoadedModule { context, handle })))
    }

    /// Allocates `len` bytes, and leaves them as they are found.
    pub fn allocate(&self, len: usize) -> Result<Buffer> {
        self.context.bind().map_err(failed)?;
        // SAFETY: the memory is only ever read as plain data. The driver refuses a length of 0.
        let address = unsafe { result::malloc_sync(len.max(1)) }.map_err(failed)?;
        Ok(Buffer { context: self.context.clone(), address, len })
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

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Device("PTX or a kernel's name has a zero byte".into()))
}

/// Bytes of device memory. Its methods panic on a range out of bounds, as a slice's do.
pub struct Buffer {
    context: Arc<Context>,
    address: u64,
    len: usize,
}

impl Buffer {
    pub fn len(&self) -> usize {
        self.len
    }

    /// The device address of the first byte, to pass to a kernel.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The address of `len` bytes from `start`, with the context made current.
    fn locate(&self, start: usize, len: usize) -> Result<u64> {
        assert!(start <= self.len && len <= self.len - start, "range outside a device buffer");
        self.context.bind().map_err(failed)?;
        Ok(self.address + start as u64)
    }

    /// Zeroes the first `len` bytes.
    pub fn zero(&self, len: usize) -> Result<()> {
        let address = self.locate(0, len)?;
        // SAFETY: the range lies inside the allocation.
        unsafe { result::memset_d8_async(address, 0, len, self.context.stream) }.map_err(failed)
    }

    /// Copies `data` to the bytes from `start`.
    pub fn upload<T: Pod>(&self, start: usize, data: &[T]) -> Result<()> {
        let address = self.locate(start, size_of_val(data))?;
        // SAFETY: the range lies inside the allocation, and the wait ends the use of `data`.
        unsafe { result::memcpy_htod_async(address, data, self.context.stream) }.map_err(failed)?;
        self.context.wait().map_err(failed)
    }

    /// Fills `data` with the bytes from `start`, once earlier work has finished.
    pub fn download<T: Pod>(&self, start: usize, data: &mut [T]) -> Result<()> {
        let address = self.locate(start, size_of_val(data))?;
        // SAFETY: the range lies inside the allocation, any bytes are a valid `T`, and the wait
        // ends the use of `data`.
        unsafe { result::memcpy_dtoh_async(data, address, self.context.stream) }.map_err(failed)?;
        self.context.wait().map_err(failed)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this buffer owns the allocation.
        self.context.release(|| unsafe { result::free_sync(self.address) });
    }
}

struct LoadedModule {
    context: Arc<Context>,
    handle: sys::CUmodule,
}

// SAFETY: as for `Context`.
unsafe impl Send for LoadedModule {}
// SAFETY: as for `Context`.
unsafe impl Sync for LoadedModule {}

impl Drop for LoadedModule {
    fn drop(&mut self) {
        // SAFETY: each kernel kept the module alive, and so is gone.
        self.context.release(|| unsafe { result::module::unload(self.handle) });
    }
}

/// Compiled PTX. Its kernels keep it loaded.
pub struct Module(Arc<LoadedModule>);

impl Module {
    /// Looks up an `extern "C"` kernel.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (module, name) = (self.0.clone(), c_string(name)?);
        module.context.bind().map_err(failed)?;
        // SAFETY: the module is loaded.
        let handle =
            unsafe { result::module::get_function(module.handle, name) }.map_err(failed)?;
        Ok(Kernel { module, handle })
    }
}

/// The size of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Thread blocks along x, at least one.
    pub columns: u32,
    /// Thread blocks along y, from 1 to 65535.
    pub rows: u32,
    /// Threads in each block.
    pub threads: u32,
}

/// A kernel of a loaded module.
pub struct Kernel {
    module: Arc<LoadedModule>,
    handle: sys::CUfunction,
}

// SAFETY: as for `Context`.
unsafe impl Send for Kernel {}
// SAFETY: as for `Context`.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Queues a launch. `arguments` is a `repr(C)` struct laid out as the kernel's parameters are,
    /// and of exactly their size, with `Buffer::address` for each pointer.
    pub fn launch<A: Pod>(&self, grid: Grid, arguments: &A) -> Result<()> {
        // The keys of `cuLaunchKernel`'s list of options.
        const BUFFER_POINTER: usize = 1;
        const BUFFER_SIZE: usize = 2;
        let (mut arguments, mut size) = (*arguments, size_of::<A>());
        let mut options: [*mut c_void; 5] = [
            std::ptr::without_provenance_mut(BUFFER_POINTER),
            (&raw mut arguments).cast(),
            std::ptr::without_provenance_mut(BUFFER_SIZE),
            (&raw mut size).cast(),
            null_mut(),
        ];
        let context = &self.module.context;
        context.bind().map_err(failed)?;
        // SAFETY: the driver copies at most `size` bytes before it returns. No host memory is ever
        // mapped to the device, so a wrong argument can spoil only device memory.
        let status = unsafe {
            sys::cuLaunchKernel(
                self.handle,
                grid.columns,
                grid.rows,
                1,
                grid.threads,
                1,
                1,
                0,
                context.stream,
                null_mut(),
                options.as_mut_ptr(),
            )
        };
        status.result().map_err(failed)
    }

    /// The most thread blocks of this size that `launch_cooperative` takes. It is 0 on a device
    /// that has no such launches.
    pub fn resident_blocks(&self, threads: u32) -> Result<u32> {
        use CUdevice_attribute::*;
        let context = &self.module.context;
        context.bind().map_err(failed)?;
        // SAFETY: the driver gave out `device`.
        let attribute = |which| unsafe { result::device::get_attribute(context.device, which) };
        if attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH).map_err(failed)? == 0 {
            return Ok(0);
        }
        let (mut each, threads) = (0, threads.try_into().unwrap_or(i32::MAX));
        // SAFETY: the pointer is to a live integer, and the kernel's module is loaded.
        unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut each, self.handle, threads, 0)
        }
        .result()
        .map_err(failed)?;
        Ok(each as u32
            * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).map_err(failed)? as u32)
    }

    /// As `launch`, but all thread blocks run together, and so may wait for each other. The driver
    /// refuses more than `resident_blocks`. The kernel must take `arguments` as its one parameter.
    pub fn launch_cooperative<A: Pod>(&self, grid: Grid, arguments: &A) -> Result<()> {
        // This call takes a pointer for each parameter, and no sizes. So that no kernel can make
        // the driver read past them, both lists are as long as PTX 7.0 lets parameters be.
        const MOST_BYTES: usize = 4096;
        const { assert!(size_of::<A>() <= MOST_BYTES) };
        let mut bytes = [0u8; MOST_BYTES];
        bytes[..size_of::<A>()].copy_from_slice(bytemuck::bytes_of(arguments));
        let mut parameters = vec![bytes.as_mut_ptr().cast::<c_void>(); MOST_BYTES];
        let context = &self.module.context;
        context.bind().map_err(failed)?;
        // SAFETY: as in `launch`, with the driver's reads bounded as above.
        let status = unsafe {
            sys::cuLaunchCooperativeKernel(
                self.handle,
                grid.columns,
                grid.rows,
                1,
                grid.threads,
                1,
                1,
                0,
                context.stream,
                parameters.as_mut_ptr(),
            )
        };
        status.result().map_err(failed)
    }
}

#[cfg(test)]
mod tests;
