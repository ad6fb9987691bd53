//! Memory: the device's own, and the host's through which copies pass.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk::{self, MemoryPropertyFlags as Memory};
use trex_base::{Error, Result};

use super::context::Context;
use super::error::failed;

/// Bytes that a device owns.
pub struct Buffer {
    pub(super) context: Arc<Context>,
    pub(super) handle: vk::Buffer,
    memory: vk::DeviceMemory,
    len: usize,
}

impl Buffer {
    pub(super) fn on_device(context: &Arc<Context>, len: usize) -> Result<Buffer> {
        Buffer::new(context, len, [Memory::DEVICE_LOCAL, Memory::empty()])
    }

    /// Takes the first kind of memory that has the first of `wishes`, or else the second.
    fn new(context: &Arc<Context>, len: usize, wishes: [Memory; 2]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let device = &context.device;
        // Kernels read whole words, and no buffer may be empty.
        let info = vk::BufferCreateInfo::default()
            .size(len.max(1).next_multiple_of(4) as u64)
            .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: `info` is complete.
        let handle = unsafe { device.create_buffer(&info, None) }.map_err(failed)?;
        let mut buffer =
            Buffer { context: context.clone(), handle, memory: vk::DeviceMemory::null(), len };
        // SAFETY: this device has just made the buffer.
        let needs = unsafe { device.get_buffer_memory_requirements(handle) };
        let kind = wishes.into_iter().find_map(|wish| {
            (0..).zip(&context.memory_types).find_map(|(number, kind)| {
                let is_allowed = needs.memory_type_bits >> number & 1 == 1;
                (is_allowed && kind.property_flags.contains(wish)).then_some(number)
            })
        });
        let kind = kind.ok_or_else(|| Error::Device("it has no memory for buffers".into()))?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
        // SAFETY: the memory is of a size and a kind that the buffer asked for.
        unsafe {
            buffer.memory = device.allocate_memory(&info, None).map_err(failed)?;
            device.bind_buffer_memory(handle, buffer.memory, 0).map_err(failed)?;
        }
        Ok(buffer)
    }

    /// Its length in bytes.
    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: a round borrows its buffers until the device is done with them.
        self.context.release(|device| unsafe {
            device.destroy_buffer(self.handle, None);
            device.free_memory(self.memory, None);
        });
    }
}

/// A buffer that the host can read and write.
pub(super) struct Staging {
    pub buffer: Buffer,
    start: NonNull<u8>,
}

// SAFETY: the mapping belongs to the buffer, and to no thread.
unsafe impl Send for Staging {}

impl Staging {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Staging> {
        // Reading memory that is not cached is many times slower.
        let visible = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let buffer = Buffer::new(context, len, [visible | Memory::HOST_CACHED, visible])?;
        // SAFETY: the memory is visible to the host, and not yet mapped. Freeing it unmaps it.
        let start = unsafe {
            context.device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default())
        };
        let start = NonNull::new(start.map_err(failed)?.cast::<u8>())
            .ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)
            .map_err(failed)?;
        // SAFETY: the mapping is at least this long.
        unsafe { start.write_bytes(0, len) };
        Ok(Staging { buffer, start })
    }

    /// # Safety
    /// The device must not be working on the buffer.
    pub unsafe fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is this long and initialised, and the caller vouches for the device.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.buffer.len) }
    }
}
