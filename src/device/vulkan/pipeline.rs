//! A kernel, compiled for a device.

use std::sync::Arc;

use ash::khr::pipeline_executable_properties;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Figure};
use trex_base::Result;

use super::adapter::{Adapter, text};
use super::context::Context;
use super::error::failed;

/// The most bytes of arguments, which every device allows.
pub(super) const ARGUMENT_BYTES: u32 = 128;
/// Drivers name their statistics as they please. One with these words counts what left registers.
const SPILL_WORDS: [&str; 3] = ["spill", "scratch", "local memory size"];

pub struct Pipeline {
    pub(super) context: Arc<Context>,
    pub(super) handle: vk::Pipeline,
    pub(super) layout: vk::PipelineLayout,
    pub(super) set_layout: vk::DescriptorSetLayout,
    pub(super) buffers: u32,
    module: vk::ShaderModule,
    /// The statistic by which the driver says that it spills registers, if it does.
    pub spill: Option<String>,
}

impl Pipeline {
    pub(super) fn new(
        context: &Arc<Context>,
        adapter: &Adapter,
        spirv: &[u8],
        buffers: u32,
        constants: &[u32],
        whole_subgroups: bool,
    ) -> Result<Pipeline> {
        let (device, compute) = (&context.device, vk::ShaderStageFlags::COMPUTE);
        // Null handles may be destroyed, so a failure at any step frees what came before it.
        let mut pipeline = Pipeline {
            context: context.clone(),
            handle: Default::default(),
            layout: Default::default(),
            set_layout: Default::default(),
            buffers,
            module: Default::default(),
            spill: None,
        };
        let words = ash::util::read_spv(&mut std::io::Cursor::new(spirv))?;
        let binding = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(compute);
        let bindings: Vec<_> = (0..buffers).map(|number| binding.binding(number)).collect();
        let arguments =
            [vk::PushConstantRange { stage_flags: compute, offset: 0, size: ARGUMENT_BYTES }];
        // SAFETY: the SPIR-V is trex's own, and each description points only at live values.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(&words);
            pipeline.module = device.create_shader_module(&info, None).map_err(failed)?;
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipeline.set_layout =
                device.create_descriptor_set_layout(&info, None).map_err(failed)?;
            let sets = [pipeline.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            pipeline.layout = device
                .create_pipeline_layout(&info.push_constant_ranges(&arguments), None)
                .map_err(failed)?;
        }

        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..constants.len() as u32).map(entry).collect();
        let values = vk::SpecializationInfo::default().map_entries(&entries);
        let values = values.data(bytemuck::cast_slice(constants));
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(adapter.subgroup_size);
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(compute)
            .module(pipeline.module)
            .name(c"main")
            .specialization_info(&values);
        if whole_subgroups {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            if adapter.can_pin_subgroups {
                stage = stage.push_next(&mut size);
            }
        }
        let mut info =
            vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout);
        if adapter.reports_statistics {
            info = info.flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
        }
        // SAFETY: as above.
        let made = unsafe { device.create_compute_pipelines(Default::default(), &[info], None) };
        pipeline.handle = made.map_err(|(_, error)| error).map_err(failed)?[0];
        if adapter.reports_statistics {
            pipeline.spill = pipeline.find_spill(adapter);
        }
        Ok(pipeline)
    }

    fn find_spill(&self, adapter: &Adapter) -> Option<String> {
        let instance = &adapter.loader.instance;
        let extension = pipeline_executable_properties::Device::new(instance, &self.context.device);
        let pipeline = vk::PipelineInfoKHR::default().pipeline(self.handle);
        // SAFETY: the extension is enabled, and the pipeline was made to keep statistics.
        let parts = unsafe { extension.get_pipeline_executable_properties(&pipeline) }.ok()?;
        (0..parts.len() as u32).find_map(|part| {
            let part = vk::PipelineExecutableInfoKHR::default().executable_index(part);
            let part = part.pipeline(self.handle);
            // SAFETY: as above, and the driver has named this many parts.
            let statistics = unsafe { extension.get_pipeline_executable_statistics(&part) }.ok()?;
            let mut counts = statistics.iter().filter(|it| {
                // SAFETY: both of these formats fill all 64 bits. No true count needs the high half.
                [Figure::UINT64, Figure::INT64].contains(&it.format)
                    && unsafe { it.value.u64 } as u32 != 0
            });
            counts.find_map(|it| {
                let name = text(it.name_as_c_str());
                SPILL_WORDS.iter().any(|word| name.to_lowercase().contains(word)).then_some(name)
            })
        })
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: a round borrows its pipelines until the device is done with them.
        self.context.release(|device| unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_shader_module(self.module, None);
        });
    }
}
