//! Finding and opening Vulkan devices, and the few operations that trex needs from one.
//!
//! A [`Device`] does one [`Round`] at a time, and waits for it. So nothing is in use on the device
//! between calls, and the host never sees its memory.
#![allow(unsafe_code)]

mod adapter;
mod buffer;
mod context;
mod error;
mod pipeline;
mod queue;

use parking_lot::Mutex;
use std::sync::Arc;

use bytemuck::Pod;
use trex_base::{Error, Result};

pub use adapter::{Adapter, MatrixShape, adapters};
pub use buffer::Buffer;
use context::Context;
pub use pipeline::Pipeline;
use queue::Queue;
pub use queue::{Dispatch, Round};

/// An open device. Threads may share it, and take turns.
pub struct Device {
    /// What it is, and what it can do.
    pub adapter: Adapter,
    context: Arc<Context>,
    queue: Mutex<Queue>,
}

impl Device {
    /// Opens one of [`adapters`], or gives [`Error::NoDevice`] with the reason.
    pub fn open(ordinal: usize) -> Result<Device> {
        let adapter = Adapter::find(ordinal)?;
        let open = || {
            let context = Arc::new(Context::new(&adapter)?);
            Ok((Queue::new(&context, adapter.queue_family)?, context))
        };
        let (queue, context) = open().map_err(|error| match error {
            Error::Device(reason) => Error::NoDevice(format!("{}: {reason}", adapter.name)),
            other => other,
        })?;
        Ok(Device { adapter, context, queue: Mutex::new(queue) })
    }

    /// A new buffer in the device's own memory, with nothing defined in it.
    pub fn allocate(&self, bytes: usize) -> Result<Buffer> {
        if bytes > self.adapter.largest_buffer {
            let most = self.adapter.largest_buffer;
            return Err(Error::Device(format!("{bytes} bytes are over its limit of {most}")));
        }
        Buffer::on_device(&self.context, bytes)
    }

    /// A new buffer that holds `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer> {
        let buffer = self.allocate(size_of_val(values))?;
        let uploads = &[(&buffer, bytemuck::cast_slice(values))];
        self.run(Round { uploads, dispatches: &[], download: None })?;
        Ok(buffer)
    }

    /// A new buffer of zeros.
    pub fn zeroed(&self, bytes: usize) -> Result<Buffer> {
        self.upload(&trex_base::zeroed::<u8>(bytes)?)
    }

    /// Compiles a kernel that uses this many buffers. `constants` go by their ids, from 0.
    ///
    /// With `whole_subgroups`, its subgroups are full and have the adapter's size.
    pub fn compile(
        &self,
        spirv: &[u8],
        buffers: u32,
        constants: &[u32],
        whole_subgroups: bool,
    ) -> Result<Pipeline> {
        Pipeline::new(&self.context, &self.adapter, spirv, buffers, constants, whole_subgroups)
    }

    /// Does a round and waits for it. After one has failed, every other does.
    pub fn run(&self, round: Round) -> Result<()> {
        self.queue.lock().run(round)
    }

    /// Whether this device allocated `buffer`.
    pub fn owns(&self, buffer: &Buffer) -> bool {
        Arc::ptr_eq(&self.context, &buffer.context)
    }
}
