//! Memory on the device, and copies to and from it.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::result;
use trex_base::Result;

use super::context::Context;
use super::driver::failed;

/// Bytes of device memory. Its methods panic on a range out of bounds, as a slice's do.
pub struct Buffer {
    pub(super) context: Arc<Context>,
    address: u64,
    len: usize,
}

impl Buffer {
    pub(super) fn new(context: &Arc<Context>, len: usize) -> Result<Buffer> {
        context.bind().map_err(failed)?;
        // SAFETY: the memory is only ever read as plain data. The driver refuses a length of 0.
        let address = unsafe { result::malloc_sync(len.max(1)) }.map_err(failed)?;
        Ok(Buffer { context: context.clone(), address, len })
    }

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
