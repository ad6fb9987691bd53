//! Compiled PTX, and launching its kernels.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result};
use trex_base::{Error, Result};

use super::context::Context;
use super::driver::{driver_too_old, failed};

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
    pub(super) fn new(context: &Arc<Context>, ptx: &str) -> Result<Module> {
        let text = c_string(ptx)?;
        context.bind().map_err(failed)?;
        // SAFETY: the image is text that ends in a zero byte.
        let handle = match unsafe { result::module::load_data(text.as_ptr().cast()) } {
            Err(DriverError(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) => {
                return Err(driver_too_old());
            }
            outcome => outcome.map_err(failed)?,
        };
        Ok(Module(Arc::new(LoadedModule { context: context.clone(), handle })))
    }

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

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Device("PTX or a kernel's name has a zero byte".into()))
}
