//! Device memory that is kept from one batch to the next, and grows only when it must.

use bytemuck::Pod;
use trex_base::{Error, Result};

use crate::device::cuda::{Buffer, Device};

/// One allocation, reached by device addresses.
#[derive(Default)]
pub struct Scratch(Option<Buffer>);

impl Scratch {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, Buffer::len)
    }

    /// Makes room for `len` bytes, whose content is then unknown, and gives their address.
    pub fn reserve(&mut self, device: &Device, len: u64) -> Result<u64> {
        let len = usize::try_from(len)
            .map_err(|_| Error::Device("a batch is too large for this host's addresses".into()))?;
        // One that is too small is freed here, before its successor needs the room.
        let buffer = match self.0.take().filter(|buffer| buffer.len() >= len) {
            Some(buffer) => buffer,
            None => device.allocate(len)?,
        };
        Ok(self.0.insert(buffer).address())
    }

    fn buffer(&self) -> &Buffer {
        self.0.as_ref().expect("scratch is reserved before it is used")
    }

    fn offset(&self, address: u64) -> usize {
        (address - self.buffer().address()) as usize
    }

    /// Zeroes the first `len` bytes.
    pub fn zero(&self, len: u64) -> Result<()> {
        self.buffer().zero(len as usize)
    }

    pub fn upload<T: Pod>(&self, address: u64, data: &[T]) -> Result<()> {
        if data.is_empty() { Ok(()) } else { self.buffer().upload(self.offset(address), data) }
    }

    pub fn download<T: Pod>(&self, address: u64, data: &mut [T]) -> Result<()> {
        self.buffer().download(self.offset(address), data)
    }
}
