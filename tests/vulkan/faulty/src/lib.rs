//! Stands where the Vulkan loader would, and passes each call to the one in `FAULTY_VULKAN_LOADER`.
//!
//! `FAULTY_VULKAN` names what goes wrong:
//!
//! | value | fault |
//! | --- | --- |
//! | `lost:N` | from the Nth wait on, the device is lost |
//! | `silent:N` | the Nth wait times out |
//! | `full:N` | from the Nth allocation on, there is no memory |
//! | `idle:N` | from the Nth dispatch on, kernels do nothing, and nothing says so |
//! | `stale:N` | from the Nth copy of over a kilobyte on, the first 64 bytes of each are left out |
//! | `idle_matrices` | the same for all kernels that use cooperative matrices |
//! | `spilling_matrices` | the driver has statistics, by which those kernels spill |
//! | `no_matrices` | the device lacks cooperative matrices |
//! | `no_barriers` | barriers are dropped, which the validation layer must notice |
//!
//! It serves one instance, whose devices all have the same functions.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::mem::{transmute, transmute_copy};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use ash::khr::{cooperative_matrix, pipeline_executable_properties};
use ash::vk::{self, Handle};

static FAULT: LazyLock<(String, u64)> = LazyLock::new(|| {
    let setting = std::env::var("FAULTY_VULKAN").unwrap_or_default();
    let (name, number) = setting.split_once(':').unwrap_or((&setting, "1"));
    (name.to_owned(), number.parse().expect("a whole number follows the colon"))
});
/// The real function behind each of this library's.
static REAL: Mutex<BTreeMap<Vec<u8>, unsafe extern "system" fn()>> = Mutex::new(BTreeMap::new());
/// For each pipeline, whether it asks for full subgroups, as only those with matrices do.
static HAS_MATRICES: Mutex<BTreeMap<u64, bool>> = Mutex::new(BTreeMap::new());
static HAS_BOUND_MATRICES: AtomicBool = AtomicBool::new(false);

/// Counts a chance for a fault, and says whether it strikes.
fn strikes(fault: &str) -> bool {
    static CHANCES: AtomicU64 = AtomicU64::new(0);
    FAULT.0 == fault && CHANCES.fetch_add(1, Relaxed) + 1 >= FAULT.1
}

fn has_matrices(pipeline: vk::Pipeline) -> bool {
    HAS_MATRICES.lock().unwrap()[&pipeline.as_raw()]
}

/// Defines functions in whose bodies `real` is the one that they replace, and `replacement`.
macro_rules! replace {
    ($real:ident; $(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {
        $(
            #[allow(non_snake_case, unused_unsafe, unused_variables)]
            unsafe extern "system" fn $name($($argument: $type),*) $(-> $result)? {
                let found = REAL.lock().unwrap().get(stringify!($name).as_bytes()).copied();
                // SAFETY: the loader gave it out under this name, and the caller follows Vulkan's
                // rules, which say what each pointer leads to.
                unsafe {
                    type Real = unsafe extern "system" fn($($type),*) $(-> $result)?;
                    let $real = move || transmute_copy::<_, Real>(&found.unwrap())($($argument),*);
                    $body
                }
            }
        )*

        fn replacement(name: &[u8]) -> vk::PFN_vkVoidFunction {
            let all = [$((stringify!($name), $name as *const ())),*];
            let (_, function) = all.into_iter().find(|(own, _)| own.as_bytes() == name)?;
            // SAFETY: whoever asks for a name casts its function back to the right type.
            Some(unsafe { transmute::<*const (), unsafe extern "system" fn()>(function) })
        }
    };
}

type Any = *const std::ffi::c_void;

replace! { real;
    fn vkGetDeviceProcAddr(device: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
        choose(CStr::from_ptr(name), real())
    }
    fn vkWaitForFences(device: vk::Device, count: u32, fences: Any, all: u32, time: u64) -> vk::Result {
        match real() {
            _ if strikes("lost") => vk::Result::ERROR_DEVICE_LOST,
            _ if strikes("silent") => vk::Result::TIMEOUT,
            result => result,
        }
    }
    fn vkAllocateMemory(device: vk::Device, info: Any, allocator: Any, memory: Any) -> vk::Result {
        if strikes("full") { vk::Result::ERROR_OUT_OF_DEVICE_MEMORY } else { real() }
    }
    fn vkCmdDispatch(commands: vk::CommandBuffer, x: u32, y: u32, z: u32) {
        if !(strikes("idle") || HAS_BOUND_MATRICES.load(Relaxed) && strikes("idle_matrices")) {
            real();
        }
    }
    fn vkCmdCopyBuffer(commands: vk::CommandBuffer, from: u64, to: u64, count: u32, region: *mut vk::BufferCopy) {
        let vk::BufferCopy { src_offset, dst_offset, size } = *region;
        if size > 1024 && strikes("stale") {
            *region = vk::BufferCopy { src_offset: src_offset + 64, dst_offset: dst_offset + 64, size: size - 64 };
        }
        real();
    }
    fn vkCmdBindPipeline(commands: vk::CommandBuffer, point: i32, pipeline: vk::Pipeline) {
        HAS_BOUND_MATRICES.store(has_matrices(pipeline), Relaxed);
        real();
    }
    fn vkCmdPipelineBarrier(
        commands: vk::CommandBuffer, before: u32, after: u32, flags: u32,
        memories: u32, memory: Any, buffers: u32, buffer: Any, images: u32, image: Any,
    ) {
        if !strikes("no_barriers") {
            real();
        }
    }
    fn vkCreateComputePipelines(
        device: vk::Device, cache: u64, count: u32,
        info: *const vk::ComputePipelineCreateInfo, allocator: Any, made: *mut vk::Pipeline,
    ) -> vk::Result {
        let (result, flags) = (real(), (*info).stage.flags);
        let is_full = flags.contains(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        HAS_MATRICES.lock().unwrap().insert((*made).as_raw(), is_full);
        result
    }
    fn vkEnumerateDeviceExtensionProperties(
        device: vk::PhysicalDevice, layer: Any, count: *mut u32, list: *mut vk::ExtensionProperties,
    ) -> vk::Result {
        let result = real();
        // An extension that trex does not use gives up its place.
        let (old, new) = match &*FAULT.0 {
            "no_matrices" => (cooperative_matrix::NAME, c"VK_nothing"),
            "spilling_matrices" => (c"VK_KHR_8bit_storage", pipeline_executable_properties::NAME),
            _ => return result,
        };
        for at in 0..if list.is_null() { 0 } else { *count as usize } {
            let entry = &mut *list.add(at);
            if entry.extension_name_as_c_str() == Ok(old) {
                *entry = entry.extension_name(new).unwrap();
            }
        }
        result
    }
    fn vkGetPhysicalDeviceFeatures2(device: vk::PhysicalDevice, features: *mut vk::BaseOutStructure) {
        real();
        if let Some(statistics) = statistics_feature(features).as_mut() {
            statistics.pipeline_executable_info = vk::TRUE;
        }
    }
    fn vkCreateDevice(
        device: vk::PhysicalDevice, info: *mut vk::DeviceCreateInfo, allocator: Any, made: Any,
    ) -> vk::Result {
        // The real device must not be asked for the statistics, whose extension trex names last.
        if FAULT.0 == "spilling_matrices" {
            (*statistics_feature(info.cast())).pipeline_executable_info = vk::FALSE;
            (*info).enabled_extension_count -= 1;
        }
        real()
    }
    fn vkGetPipelineExecutablePropertiesKHR(device: vk::Device, info: Any, count: *mut u32, list: Any) -> vk::Result {
        *count = 1;
        vk::Result::SUCCESS
    }
    fn vkGetPipelineExecutableStatisticsKHR(
        device: vk::Device, info: *const vk::PipelineExecutableInfoKHR,
        count: *mut u32, list: *mut vk::PipelineExecutableStatisticKHR,
    ) -> vk::Result {
        let figures = [(c"VGPRs", 64), (c"Spilled VGPRs", has_matrices((*info).pipeline).into())];
        *count = figures.len() as u32;
        for (at, (name, u64)) in figures.into_iter().enumerate().filter(|_| !list.is_null()) {
            let entry = (*list.add(at)).format(vk::PipelineExecutableStatisticFormatKHR::UINT64);
            *list.add(at) = entry.value(vk::PipelineExecutableStatisticValueKHR { u64 }).name(name).unwrap();
        }
        vk::Result::SUCCESS
    }
}

/// The statistics' entry in a chain, or null.
///
/// # Safety
/// `chain` must be null or lead to a valid chain.
unsafe fn statistics_feature(
    mut chain: *mut vk::BaseOutStructure,
) -> *mut vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR {
    let wanted = vk::StructureType::PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR;
    // SAFETY: the caller vouches for it.
    while let Some(link) = unsafe { chain.as_ref() }.filter(|link| link.s_type != wanted) {
        chain = link.p_next;
    }
    chain.cast()
}

fn choose(name: &CStr, real: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    REAL.lock().unwrap().extend(real.map(|real| (name.to_bytes().to_vec(), real)));
    replacement(name.to_bytes()).or(real)
}

/// The one symbol that trex looks up.
///
/// # Safety
/// As Vulkan says.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vkGetInstanceProcAddr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| {
        let path = std::env::var_os("FAULTY_VULKAN_LOADER").expect("the real loader is named");
        // SAFETY: the tests name a real loader.
        unsafe { ash::Entry::load_from(path) }.expect("the real loader loads")
    });
    // SAFETY: the caller gives a string, and an instance of the real loader's or none.
    unsafe { choose(CStr::from_ptr(name), LOADER.get_instance_proc_addr(instance, name)) }
}
