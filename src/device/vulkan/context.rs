//! The logical device, which everything that was made on it keeps alive.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ash::khr::{cooperative_matrix, pipeline_executable_properties};
use ash::vk;
use trex_base::Result;

use super::adapter::Adapter;
use super::error::failed;

pub(super) struct Context {
    pub device: ash::Device,
    pub memory_types: Vec<vk::MemoryType>,
    /// Set if work was given up on while it may still be running.
    pub is_stuck: AtomicBool,
}

impl Context {
    pub fn new(adapter: &Adapter) -> Result<Context> {
        let (has_int8, has_f16) = (adapter.int8_matrices.is_some(), adapter.f16_matrices.is_some());
        let mut features_12 = vk::PhysicalDeviceVulkan12Features::default()
            .shader_int8(has_int8)
            .shader_float16(has_f16)
            .vulkan_memory_model(has_int8 || has_f16)
            // With the memory model on, the other kernels' atomics need this too.
            .vulkan_memory_model_device_scope(has_int8 || has_f16);
        // Every device of this version has these.
        let mut features_13 = vk::PhysicalDeviceVulkan13Features::default()
            .shader_integer_dot_product(true)
            .subgroup_size_control(true)
            .compute_full_subgroups(true)
            .maintenance4(true);
        let mut matrices =
            vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
        let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
            .pipeline_executable_info(true);
        let mut info =
            vk::DeviceCreateInfo::default().push_next(&mut features_12).push_next(&mut features_13);
        let mut extensions = Vec::new();
        if has_int8 || has_f16 {
            extensions.push(cooperative_matrix::NAME.as_ptr());
            info = info.push_next(&mut matrices);
        }
        if adapter.reports_statistics {
            extensions.push(pipeline_executable_properties::NAME.as_ptr());
            info = info.push_next(&mut statistics);
        }
        let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family);
        let queues = [queue.queue_priorities(&[0.5])];
        let info = info.queue_create_infos(&queues).enabled_extension_names(&extensions);
        let instance = &adapter.loader.instance;
        // SAFETY: the instance gave out the handle, and `info` asks only for what the device has.
        let (memory, device) = unsafe {
            (
                instance.get_physical_device_memory_properties(adapter.handle),
                instance.create_device(adapter.handle, &info, None).map_err(failed)?,
            )
        };
        let memory_types = memory.memory_types_as_slice().to_vec();
        Ok(Context { device, memory_types, is_stuck: AtomicBool::new(false) })
    }

    /// Destroys something, unless the device may still be using it. Then it leaks.
    pub fn release(&self, destroy: impl FnOnce(&ash::Device)) {
        if !self.is_stuck.load(Relaxed) {
            destroy(&self.device);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: all that was made on the device kept this alive, and so is gone.
        self.release(|device| unsafe { device.destroy_device(None) });
    }
}
