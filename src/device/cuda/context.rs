//! The context and stream of an open device, which everything that was made on it keeps alive.

use std::ptr::null_mut;

use cudarc::driver::{DriverError, result, sys};
use trex_base::Result;

use super::driver::failed;

/// A retained primary context, and a stream in it.
pub(super) struct Context {
    pub device: sys::CUdevice,
    handle: sys::CUcontext,
    pub stream: sys::CUstream,
}

// SAFETY: the driver's handles may be used from any thread that has made their context current.
unsafe impl Send for Context {}
// SAFETY: as above, and the driver does its own locking.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(device: sys::CUdevice) -> Result<Context> {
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
    pub fn bind(&self) -> Result<(), DriverError> {
        // SAFETY: the context stays retained until `self` is dropped.
        unsafe { result::ctx::set_current(self.handle) }
    }

    pub fn wait(&self) -> Result<(), DriverError> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::synchronize(self.stream) }
    }

    /// Releases something once the work that may use it is over. A failure here can only leak.
    pub fn release(&self, release: impl FnOnce() -> Result<(), DriverError>) {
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
