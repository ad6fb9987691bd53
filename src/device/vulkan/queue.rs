//! Records a round of work, submits it and waits.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use trex_base::Result;

use super::buffer::{Buffer, Staging};
use super::context::Context;
use super::error::failed;
use super::pipeline::{ARGUMENT_BYTES, Pipeline};

/// A round takes a GPU milliseconds. This leaves room for a software device on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_DISPATCHES: u32 = 16;
const MOST_BUFFERS: u32 = 8;

/// Copies to the device, then kernels, each of which sees all before it, then a copy back.
pub struct Round<'a> {
    /// Each goes to the start of its buffer.
    pub uploads: &'a [(&'a Buffer, &'a [u8])],
    pub dispatches: &'a [Dispatch<'a>],
    /// Filled from the start of the buffer.
    pub download: Option<(&'a Buffer, &'a mut [u8])>,
}

/// One run of a kernel.
pub struct Dispatch<'a> {
    pub pipeline: &'a Pipeline,
    pub buffers: Vec<&'a Buffer>,
    pub arguments: Vec<u32>,
    /// The grid of workgroups.
    pub groups: [u32; 2],
}

pub(super) struct Queue {
    context: Arc<Context>,
    handle: vk::Queue,
    commands_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    sets_pool: vk::DescriptorPool,
    fence: vk::Fence,
    staging: Option<Staging>,
    /// Why a round failed. The state of everything is unknown from then on.
    failure: Option<vk::Result>,
}

impl Queue {
    pub fn new(context: &Arc<Context>, family: u32) -> Result<Queue> {
        let device = &context.device;
        let mut queue = Queue {
            context: context.clone(),
            // SAFETY: the device was made with one queue of this family.
            handle: unsafe { device.get_device_queue(family, 0) },
            commands_pool: Default::default(),
            commands: Default::default(),
            sets_pool: Default::default(),
            fence: Default::default(),
            staging: None,
            failure: None,
        };
        let (ty, descriptor_count) =
            (vk::DescriptorType::STORAGE_BUFFER, MOST_DISPATCHES * MOST_BUFFERS);
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count }];
        // SAFETY: each description points only at live values.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            queue.commands_pool = device.create_command_pool(&info, None).map_err(failed)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(queue.commands_pool);
            queue.commands =
                device.allocate_command_buffers(&info.command_buffer_count(1)).map_err(failed)?[0];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(MOST_DISPATCHES);
            queue.sets_pool =
                device.create_descriptor_pool(&info.pool_sizes(&sizes), None).map_err(failed)?;
            queue.fence = device.create_fence(&Default::default(), None).map_err(failed)?;
        }
        Ok(queue)
    }

    pub fn run(&mut self, round: Round) -> Result<()> {
        if let Some(failure) = self.failure {
            return Err(failed(failure));
        }
        self.assert_sound(&round);
        let sent: usize = round.uploads.iter().map(|(_, bytes)| bytes.len()).sum();
        let needed = sent + round.download.as_ref().map_or(0, |(_, bytes)| bytes.len());
        let mut staging = match self.staging.take().filter(|it| it.buffer.len() >= needed) {
            Some(staging) => staging,
            None => Staging::new(&self.context, needed)?,
        };
        // SAFETY: every earlier round has ended.
        let mut room = unsafe { staging.bytes() };
        for (_, bytes) in round.uploads {
            let (filled, rest) = room.split_at_mut(bytes.len());
            filled.copy_from_slice(bytes);
            room = rest;
        }
        // SAFETY: `assert_sound` has checked the round, and the staging buffer is long enough.
        let outcome = unsafe { self.record(&round, &staging.buffer).and_then(|()| self.submit()) };
        self.failure = outcome.err();
        outcome.map_err(failed)?;
        if let Some((_, bytes)) = round.download {
            // SAFETY: this round has ended too.
            bytes.copy_from_slice(&unsafe { staging.bytes() }[sent..needed]);
        }
        self.staging = Some(staging);
        Ok(())
    }

    /// A driver checks nothing, so a mistake of trex's stops here.
    fn assert_sound(&self, round: &Round) {
        let is_own = |context| Arc::ptr_eq(&self.context, context);
        let uploads = round.uploads.iter().map(|(buffer, bytes)| (buffer, bytes.len()));
        let download = round.download.iter().map(|(buffer, bytes)| (buffer, bytes.len()));
        for (buffer, len) in uploads.chain(download) {
            assert!(is_own(&buffer.context) && len <= buffer.len());
        }
        assert!(round.dispatches.len() <= MOST_DISPATCHES as usize);
        for Dispatch { pipeline, buffers, arguments, .. } in round.dispatches {
            assert!(is_own(&pipeline.context) && buffers.iter().all(|it| is_own(&it.context)));
            assert!(buffers.len() == pipeline.buffers as usize && pipeline.buffers <= MOST_BUFFERS);
            assert!(size_of_val(&arguments[..]) <= ARGUMENT_BYTES as usize);
        }
    }

    /// # Safety
    /// No round may be running, and this one must be sound and fit in `staging`.
    unsafe fn record(&self, round: &Round, staging: &Buffer) -> Result<(), vk::Result> {
        let (device, commands) = (&self.context.device, self.commands);
        let (stages, writes) = (
            Stage::TRANSFER | Stage::COMPUTE_SHADER,
            Access::TRANSFER_WRITE | Access::SHADER_WRITE,
        );
        let barrier = |next_stages, next_access| {
            let barrier = vk::MemoryBarrier::default().src_access_mask(writes);
            let (barriers, flags) = ([barrier.dst_access_mask(next_access)], Default::default());
            // SAFETY: the commands are being recorded.
            unsafe {
                device.cmd_pipeline_barrier(
                    commands,
                    stages,
                    next_stages,
                    flags,
                    &barriers,
                    &[],
                    &[],
                )
            };
        };
        let await_all = || barrier(stages, writes | Access::TRANSFER_READ | Access::SHADER_READ);
        let copy = |from: &Buffer, to: &Buffer, [src_offset, dst_offset, size]: [u64; 3]| {
            let regions = [vk::BufferCopy { src_offset, dst_offset, size }];
            if size > 0 {
                // SAFETY: the commands are being recorded, and the caller vouches for the sizes.
                unsafe { device.cmd_copy_buffer(commands, from.handle, to.handle, &regions) };
            }
        };
        // SAFETY: the caller vouches that the pools are idle, and for the round.
        unsafe {
            device.reset_command_pool(self.commands_pool, Default::default())?;
            device.reset_descriptor_pool(self.sets_pool, Default::default())?;
            let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
            device.begin_command_buffer(
                commands,
                &vk::CommandBufferBeginInfo::default().flags(once),
            )?;
            await_all();
            let mut staged = 0;
            for (buffer, bytes) in round.uploads {
                copy(staging, buffer, [staged, 0, bytes.len() as u64]);
                staged += bytes.len() as u64;
            }
            for dispatch in round.dispatches {
                await_all();
                self.record_dispatch(dispatch)?;
            }
            if let Some((buffer, bytes)) = &round.download {
                await_all();
                copy(buffer, staging, [0, staged, bytes.len() as u64]);
                barrier(Stage::HOST, Access::HOST_READ);
            }
            device.end_command_buffer(commands)
        }
    }

    /// # Safety
    /// The commands must be being recorded, and the dispatch sound.
    unsafe fn record_dispatch(&self, dispatch: &Dispatch) -> Result<(), vk::Result> {
        let (device, commands) = (&self.context.device, self.commands);
        let (Pipeline { handle, layout, set_layout, .. }, [columns, rows]) =
            (dispatch.pipeline, dispatch.groups);
        let (set_layouts, compute) = ([*set_layout], vk::PipelineBindPoint::COMPUTE);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.sets_pool);
        let whole = vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE);
        let buffers: Vec<_> = dispatch.buffers.iter().map(|it| whole.buffer(it.handle)).collect();
        // SAFETY: the caller vouches for both, and the pool has room for a sound round.
        unsafe {
            let sets = device.allocate_descriptor_sets(&info.set_layouts(&set_layouts))?;
            // One write runs on through the bindings.
            let write = vk::WriteDescriptorSet::default().dst_set(sets[0]).buffer_info(&buffers);
            let write = write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
            device.update_descriptor_sets(&[write], &[]);
            device.cmd_bind_pipeline(commands, compute, *handle);
            device.cmd_bind_descriptor_sets(commands, compute, *layout, 0, &sets, &[]);
            let arguments = bytemuck::cast_slice(&dispatch.arguments);
            device.cmd_push_constants(
                commands,
                *layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                arguments,
            );
            device.cmd_dispatch(commands, columns, rows, 1);
        }
        Ok(())
    }

    /// # Safety
    /// A round must have been recorded, and all that it uses must outlive this call.
    unsafe fn submit(&self) -> Result<(), vk::Result> {
        let (device, commands) = (&self.context.device, [self.commands]);
        let work = [vk::SubmitInfo::default().command_buffers(&commands)];
        // SAFETY: the caller vouches for the commands, and `run` has the queue to itself.
        unsafe {
            device.reset_fences(&[self.fence])?;
            device.queue_submit(self.handle, &work, self.fence)?;
            let waited = device.wait_for_fences(&[self.fence], true, PATIENCE.as_nanos() as u64);
            waited.inspect_err(|_| self.context.is_stuck.store(true, Relaxed))
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: no round is running, and a pool frees what was taken from it.
        self.context.release(|device| unsafe {
            device.destroy_fence(self.fence, None);
            device.destroy_descriptor_pool(self.sets_pool, None);
            device.destroy_command_pool(self.commands_pool, None);
        });
    }
}
