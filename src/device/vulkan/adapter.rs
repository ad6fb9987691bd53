//! Loads Vulkan, and asks each device what it can do.

use std::ffi::CStr;
use std::sync::OnceLock;

use ash::khr::{cooperative_matrix, pipeline_executable_properties};
use ash::vk::{self, ComponentTypeKHR as Component, PhysicalDeviceType as Kind};
use trex_base::{Error, Result};

use super::error::describe;

/// The first to promise packed dot products and subgroups of a chosen size.
const VERSION: u32 = vk::API_VERSION_1_3;
/// Devices are numbered in this order, so that the first is the likeliest to be fast.
const KINDS: [Kind; 5] =
    [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU, Kind::OTHER, Kind::CPU];

/// A device that has not been opened.
#[derive(Clone)]
pub struct Adapter {
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// Whether it is the CPU, under another name.
    pub is_software: bool,
    pub subgroup_size: u32,
    /// The largest cooperative matrices that multiply int8 into int32, and f16 into f32.
    pub int8_matrices: Option<MatrixShape>,
    pub f16_matrices: Option<MatrixShape>,
    /// The limits of a workgroup.
    pub shared_bytes: u32,
    pub most_threads: u32,
    pub largest_buffer: usize,
    pub(super) reports_statistics: bool,
    pub(super) can_pin_subgroups: bool,
    pub(super) queue_family: u32,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) loader: &'static Loader,
}

/// A cooperative product is `m` × `k` by `k` × `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixShape {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

/// It lasts as long as the process, since drivers are not all safe to unload.
pub(super) struct Loader {
    entry: ash::Entry,
    pub instance: ash::Instance,
}

fn no_device(reason: impl Into<String>) -> Error {
    Error::NoDevice(reason.into())
}

fn load() -> Result<Loader, String> {
    // SAFETY: this runs the initialisers of the system's loader, which are trusted.
    let entry = unsafe { ash::Entry::load() }.map_err(|_| "no Vulkan loader is installed")?;
    // SAFETY: it takes nothing.
    let version = unsafe { entry.try_enumerate_instance_version() }.map_err(describe)?;
    if version.is_none_or(|version| version < VERSION) {
        return Err("the Vulkan loader is older than 1.3; update it".into());
    }
    let application = vk::ApplicationInfo::default().application_name(c"trex").api_version(VERSION);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: `info` points only at live values, and `entry` is kept beside the instance.
    match unsafe { entry.create_instance(&info, None) } {
        Ok(instance) => Ok(Loader { entry, instance }),
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err("no Vulkan driver is installed".into()),
        Err(error) => Err(format!("Vulkan does not start: {}", describe(error))),
    }
}

/// Each device, or why it cannot be used. With none at all, the error says why.
pub fn adapters() -> Result<Vec<Result<Adapter>>> {
    static LOADER: OnceLock<Result<Loader, String>> = OnceLock::new();
    let loader = LOADER.get_or_init(load).as_ref().map_err(no_device)?;
    // SAFETY: the instance is live. Drivers that find no hardware may answer with an error.
    let mut handles = unsafe { loader.instance.enumerate_physical_devices() }.unwrap_or_default();
    if handles.is_empty() {
        return Err(no_device("the Vulkan drivers find no device"));
    }
    handles.sort_by_key(|&handle| {
        // SAFETY: the instance gave out `handle`.
        let kind = unsafe { loader.instance.get_physical_device_properties(handle) }.device_type;
        KINDS.iter().position(|&it| it == kind).unwrap_or(KINDS.len())
    });
    Ok(handles.into_iter().map(|handle| Adapter::examine(loader, handle)).collect())
}

/// A driver's string, as one line that is safe to print.
pub(super) fn text<E>(string: Result<&CStr, E>) -> String {
    string.unwrap_or(c"").to_string_lossy().replace(char::is_control, " ")
}

impl Adapter {
    /// One of [`adapters`], by its place.
    pub fn find(ordinal: usize) -> Result<Adapter> {
        let adapters = adapters()?;
        let last = adapters.len() - 1;
        adapters.into_iter().nth(ordinal).unwrap_or_else(|| {
            Err(no_device(format!("there is no Vulkan device {ordinal}; the last is {last}")))
        })
    }

    fn examine(loader: &'static Loader, handle: vk::PhysicalDevice) -> Result<Adapter> {
        let instance = &loader.instance;
        // SAFETY: the instance gave out `handle`.
        let (basics, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(handle),
                instance.get_physical_device_queue_family_properties(handle),
                instance.enumerate_device_extension_properties(handle),
            )
        };
        let (name, limits) = (text(basics.device_name_as_c_str()), basics.limits);
        if basics.api_version < VERSION {
            return Err(no_device(format!("{name} lacks Vulkan 1.3; update its driver")));
        }
        let computes = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.contains(vk::QueueFlags::COMPUTE)
        };
        let Some(queue_family) = families.iter().position(computes) else {
            return Err(no_device(format!("{name} cannot compute")));
        };
        let extensions = extensions.map_err(|error| no_device(describe(error)))?;
        let has = |name| extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(name));

        let mut properties_11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut properties_12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut properties_13 = vk::PhysicalDeviceVulkan13Properties::default();
        let mut matrix_properties = vk::PhysicalDeviceCooperativeMatrixPropertiesKHR::default();
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut properties_11)
            .push_next(&mut properties_12)
            .push_next(&mut properties_13);
        let mut features_12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut matrix_features = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
        let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut features_12);
        if has(cooperative_matrix::NAME) {
            properties = properties.push_next(&mut matrix_properties);
            features = features.push_next(&mut matrix_features);
        }
        if has(pipeline_executable_properties::NAME) {
            features = features.push_next(&mut statistics);
        }
        // SAFETY: as above, and the chains hold only what the device's version and extensions have.
        unsafe {
            instance.get_physical_device_properties2(handle, &mut properties);
            instance.get_physical_device_features2(handle, &mut features);
        }

        let compute = vk::ShaderStageFlags::COMPUTE;
        let can_pin_subgroups = properties_13.required_subgroup_size_stages.contains(compute);
        let has_one_size = properties_13.min_subgroup_size == properties_13.max_subgroup_size;
        let has_matrices = matrix_features.cooperative_matrix == vk::TRUE
            && matrix_properties.cooperative_matrix_supported_stages.contains(compute)
            && features_12.vulkan_memory_model == vk::TRUE
            && (can_pin_subgroups || has_one_size);
        let shapes = if has_matrices { matrix_shapes(loader, handle) } else { Vec::new() };
        let subgroup_size = properties_11.subgroup_size.max(1);
        let most_subgroups = properties_13.max_compute_workgroup_subgroups;
        Ok(Adapter {
            name,
            driver: format!(
                "{} {} ({})",
                text(properties_12.driver_name_as_c_str()),
                text(properties_12.driver_info_as_c_str()),
                basics.driver_version
            ),
            is_software: basics.device_type == Kind::CPU,
            subgroup_size,
            int8_matrices: largest(&shapes, Component::SINT8, Component::SINT32)
                .filter(|_| features_12.shader_int8 == vk::TRUE),
            f16_matrices: largest(&shapes, Component::FLOAT16, Component::FLOAT32)
                .filter(|_| features_12.shader_float16 == vk::TRUE),
            shared_bytes: limits.max_compute_shared_memory_size,
            most_threads: (limits.max_compute_work_group_invocations)
                .min(limits.max_compute_work_group_size[0])
                .min(most_subgroups.saturating_mul(subgroup_size)),
            largest_buffer: limits.max_storage_buffer_range as usize / 4 * 4,
            reports_statistics: statistics.pipeline_executable_info == vk::TRUE,
            can_pin_subgroups,
            queue_family: queue_family as u32,
            handle,
            loader,
        })
    }
}

type Offer = vk::CooperativeMatrixPropertiesKHR<'static>;

fn matrix_shapes(loader: &Loader, handle: vk::PhysicalDevice) -> Vec<Offer> {
    let extension = cooperative_matrix::Instance::new(&loader.entry, &loader.instance);
    let ask = extension.fp().get_physical_device_cooperative_matrix_properties_khr;
    let mut count = 0;
    // SAFETY: the device has the extension, and without an array the call only counts.
    let counted = unsafe { ask(handle, &mut count, std::ptr::null_mut()) };
    let mut offers = vec![Offer::default(); count as usize];
    // SAFETY: the array has `count` entries.
    let filled = unsafe { ask(handle, &mut count, offers.as_mut_ptr()) };
    offers.truncate(if [counted, filled] == [vk::Result::SUCCESS; 2] { count as usize } else { 0 });
    offers
}

fn largest(offers: &[Offer], inputs: Component, sums: Component) -> Option<MatrixShape> {
    let fitting = offers.iter().filter(|it| {
        [it.a_type, it.b_type, it.c_type, it.result_type] == [inputs, inputs, sums, sums]
            && it.scope == vk::ScopeKHR::SUBGROUP
            && it.saturating_accumulation == vk::FALSE
            // The kernels step through whole words, and a step is a power of two.
            && it.k_size.is_power_of_two()
            && (4..=64).contains(&it.k_size)
            && [it.m_size, it.n_size].iter().all(|size| (1..=64).contains(size))
    });
    let shapes = fitting.map(|it| MatrixShape { m: it.m_size, n: it.n_size, k: it.k_size });
    shapes.max_by_key(|shape| (shape.m * shape.n, shape.k))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_exact_shape_of_the_right_types_is_chosen() {
        let offer = |[m, n, k]: [u32; 3], inputs, sums| {
            let offer =
                Offer::default().m_size(m).n_size(n).k_size(k).scope(vk::ScopeKHR::SUBGROUP);
            offer.a_type(inputs).b_type(inputs).c_type(sums).result_type(sums)
        };
        let int8 = |shape| offer(shape, Component::SINT8, Component::SINT32);
        let offers = [
            int8([16, 8, 32]),
            int8([16, 16, 32]),
            int8([16, 16, 16]),
            int8([32, 32, 32]).saturating_accumulation(true),
            int8([32, 32, 32]).scope(vk::ScopeKHR::WORKGROUP),
            offer([32, 32, 32], Component::UINT8, Component::UINT32),
            offer([16, 16, 16], Component::FLOAT16, Component::FLOAT16),
        ];
        let chosen = largest(&offers, Component::SINT8, Component::SINT32);
        assert_eq!(chosen, Some(MatrixShape { m: 16, n: 16, k: 32 }));
        assert_eq!(largest(&offers, Component::FLOAT16, Component::FLOAT32), None);
    }
}
