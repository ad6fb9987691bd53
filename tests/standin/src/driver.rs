//! The state behind the driver's calls: memory, modules, handles and counts.
//!
//! All work is done before its call returns, so streams and events are only checked for
//! existence. Devices share one memory.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::fault::{Result, fail};
use crate::machine::{Launch, Memory, Shape, Stepper};
use crate::ptx::{self, Kernel, Space};
use crate::{AllocationStatistics, Config, Fault, Statistics};

pub const DEVICE_NAME: &str = "trex stand-in (PTX interpreter, not a GPU)";

const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// What compute capability 7.5, the oldest that trex runs on, lets a kernel opt in to.
const MOST_SHARED_BYTES: u32 = 64 << 10;
/// What else a multiprocessor of that capability holds, and how it hands out shared memory.
const MOST_THREADS: u32 = 1024;
const MOST_BLOCKS: u32 = 16;
const SHARED_GRANULE: u32 = 256;

struct Function {
    module: usize,
    kernel: Kernel,
    dynamic_shared_limit: u32,
}

pub struct Driver {
    pub config: Config,
    pub statistics: Statistics,
    stepper: Stepper,
    initialised: bool,
    /// How often each device's context is retained.
    retained: HashMap<i32, u32>,
    /// A kernel's fault, which fails all later work until the contexts are released.
    sticky: Option<Fault>,
    memory: Memory,
    random: fastrand::Rng,
    last_handle: usize,
    /// The addresses of each module's variables.
    modules: HashMap<usize, HashMap<String, u64>>,
    functions: HashMap<usize, Function>,
    streams_and_events: HashSet<usize>,
}

impl Driver {
    pub fn new(config: Config) -> Driver {
        Driver {
            random: fastrand::Rng::with_seed(config.seed),
            config,
            statistics: Statistics::default(),
            stepper: crate::entry::fastest_stepper(),
            initialised: false,
            retained: HashMap::new(),
            sticky: None,
            memory: Memory::default(),
            // Smaller handles name the default streams.
            last_handle: 0x1000,
            modules: HashMap::new(),
            functions: HashMap::new(),
            streams_and_events: HashSet::new(),
        }
    }

    /// Counts a call, and fails it if the configuration says so.
    pub(crate) fn begin_call(&mut self, name: &str) -> Result<()> {
        self.statistics.functions_called.insert(name.to_owned());
        self.statistics.calls += 1;
        let call = self.statistics.calls;
        if is_chosen(call, self.config.fail_call, self.config.fail_from) {
            fail!(Unknown, "call {call} fails on request");
        }
        Ok(())
    }

    pub(crate) fn report(&mut self, fault: &Fault) {
        if fault.status.is_misuse() && !self.statistics.faults.contains(&fault.message) {
            eprintln!("stand-in driver: {}", fault.message);
            self.statistics.faults.push(fault.message.clone());
        }
    }

    pub(crate) fn write_statistics(&self) {
        if let Some(path) = &self.config.statistics_file
            && let Err(error) = self.statistics.write(path)
        {
            eprintln!("stand-in driver: cannot write {}: {error}", path.display());
        }
    }

    pub(crate) fn initialise(&mut self) -> Result<()> {
        if self.config.stub {
            fail!(StubLibrary, "the driver is a stub");
        }
        if self.config.devices <= 0 {
            fail!(NoDevice, "there is no device");
        }
        self.initialised = true;
        Ok(())
    }

    pub(crate) fn device_count(&self) -> Result<i32> {
        if !self.initialised {
            fail!(NotInitialized, "cuInit has not succeeded");
        }
        Ok(self.config.devices)
    }

    pub(crate) fn device(&self, ordinal: i32) -> Result<i32> {
        if !(0..self.device_count()?).contains(&ordinal) {
            fail!(InvalidDevice, "there is no device {ordinal}");
        }
        Ok(ordinal)
    }

    /// The value of a `CUdevice_attribute`.
    pub(crate) fn device_attribute(&self, attribute: u32) -> Result<i32> {
        const THREADS_PER_BLOCK: u32 = 1;
        const GRID_WIDTH: u32 = 5;
        const SHARED_PER_BLOCK: u32 = 8;
        const WARP_SIZE: u32 = 10;
        const MULTIPROCESSORS: u32 = 16;
        const HAS_WATCHDOG: u32 = 17;
        const L2_BYTES: u32 = 38;
        const THREADS_PER_MULTIPROCESSOR: u32 = 39;
        const CAPABILITY_MAJOR: u32 = 75;
        const CAPABILITY_MINOR: u32 = 76;
        const SHARED_PER_MULTIPROCESSOR: u32 = 81;
        const HAS_COOPERATIVE_LAUNCH: u32 = 95;
        const SHARED_PER_BLOCK_OPT_IN: u32 = 97;
        const HAS_MEMORY_POOLS: u32 = 115;
        Ok(match attribute {
            THREADS_PER_BLOCK | THREADS_PER_MULTIPROCESSOR => MOST_THREADS as i32,
            GRID_WIDTH => i32::MAX,
            SHARED_PER_BLOCK => DEFAULT_SHARED_BYTES as i32,
            SHARED_PER_MULTIPROCESSOR | SHARED_PER_BLOCK_OPT_IN => MOST_SHARED_BYTES as i32,
            WARP_SIZE => 32,
            L2_BYTES => 1 << 20,
            MULTIPROCESSORS => self.config.multiprocessors.into(),
            HAS_COOPERATIVE_LAUNCH => self.config.cooperative.into(),
            HAS_WATCHDOG | HAS_MEMORY_POOLS => 1,
            CAPABILITY_MAJOR => self.config.capability / 10,
            CAPABILITY_MINOR => self.config.capability % 10,
            _ => fail!(InvalidValue, "unsupported device attribute {attribute}"),
        })
    }

    /// A context's handle is its device's ordinal plus one.
    pub(crate) fn retain_context(&mut self, device: i32) -> Result<usize> {
        *self.retained.entry(self.device(device)?).or_default() += 1;
        Ok(device as usize + 1)
    }

    pub(crate) fn release_context(&mut self, device: i32) -> Result<()> {
        self.check_context(device as usize + 1)?;
        self.retained.entry(device).and_modify(|count| *count -= 1);
        self.retained.retain(|_, count| *count > 0);
        if self.retained.is_empty() {
            self.sticky = None;
            self.write_statistics();
        }
        Ok(())
    }

    pub(crate) fn check_context(&self, context: usize) -> Result<()> {
        if !self.retained.contains_key(&(context as i32 - 1)) {
            fail!(InvalidContext, "the thread has no live context");
        }
        Ok(())
    }

    fn new_handle(&mut self) -> usize {
        self.last_handle += 1;
        self.last_handle
    }

    pub(crate) fn create_stream_or_event(&mut self) -> usize {
        let handle = self.new_handle();
        self.streams_and_events.insert(handle);
        handle
    }

    pub(crate) fn check_stream_or_event(&self, handle: usize) -> Result<()> {
        if handle > 2 && !self.streams_and_events.contains(&handle) {
            fail!(InvalidHandle, "no such stream or event");
        }
        Ok(())
    }

    pub(crate) fn destroy_stream_or_event(&mut self, handle: usize) -> Result<()> {
        self.check_stream_or_event(handle)?;
        self.streams_and_events.remove(&handle);
        Ok(())
    }

    pub(crate) fn free_bytes(&self) -> u64 {
        self.config.memory_bytes - self.statistics.live_bytes
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<u64> {
        self.allocate_in(Space::Global, bytes, None)
    }

    fn allocate_in(&mut self, space: Space, bytes: usize, symbol: Option<&str>) -> Result<u64> {
        let bytes = bytes as u64;
        if bytes == 0 {
            fail!(InvalidValue, "an allocation of no bytes");
        }
        if bytes > self.free_bytes() || bytes >= u32::MAX.into() {
            fail!(OutOfMemory, "out of memory");
        }
        let statistics = &mut self.statistics;
        statistics.live_bytes += bytes;
        statistics.peak_bytes = statistics.peak_bytes.max(statistics.live_bytes);
        statistics.allocations.push(AllocationStatistics {
            bytes,
            symbol: symbol.map(str::to_owned),
            ..AllocationStatistics::default()
        });
        Ok(self.memory.allocate(bytes as u32, space))
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        self.statistics.live_bytes -= u64::from(self.memory.free(address)?);
        Ok(())
    }

    fn overwrite(&mut self, address: u64, bytes: usize) -> Result<&mut [u8]> {
        let (region, range) = self.memory.range(address, bytes)?;
        Ok(region.overwrite(range))
    }

    fn read(&mut self, address: u64, bytes: usize) -> Result<&[u8]> {
        let (region, range) = self.memory.range(address, bytes)?;
        region.read(range)
    }

    pub fn fill(&mut self, address: u64, value: u8, bytes: usize) -> Result<()> {
        self.overwrite(address, bytes)?.fill(value);
        Ok(())
    }

    pub fn upload(&mut self, address: u64, data: &[u8]) -> Result<()> {
        self.overwrite(address, data.len())?.copy_from_slice(data);
        self.statistics.bytes_to_device += data.len() as u64;
        self.note_transfer(address);
        Ok(())
    }

    pub fn download(&mut self, address: u64, bytes: usize) -> Result<Vec<u8>> {
        self.statistics.downloads += 1;
        self.statistics.bytes_to_host += bytes as u64;
        self.note_transfer(address);
        let mut data = self.read(address, bytes)?.to_vec();
        let Config { corrupt_download, corrupt_from, corrupt_bit, .. } = self.config;
        if bytes > 0 && is_chosen(self.statistics.downloads, corrupt_download, corrupt_from) {
            data[corrupt_bit / 8 % bytes] ^= 1 << (corrupt_bit % 8);
        }
        Ok(data)
    }

    fn note_transfer(&mut self, address: u64) {
        if let Some(allocation) = self.statistics.allocations.get_mut(Memory::number_of(address)) {
            allocation.is_transferred = true;
        }
    }

    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let data = self.read(from, bytes)?.to_vec();
        self.overwrite(to, bytes)?.copy_from_slice(&data);
        Ok(())
    }

    pub fn load_module(&mut self, text: &str) -> Result<usize> {
        let module = ptx::parse(text)?;
        // CUDA 11.0 reads PTX 7.0, 12.4 reads 8.4, and so on.
        let driver = self.config.driver_version;
        if module.version > (driver / 1000 - 4, driver % 1000 / 10) {
            fail!(UnsupportedPtxVersion, "the PTX is newer than the driver");
        }
        if module.target > self.config.capability {
            fail!(InvalidPtx, "the PTX needs a newer device");
        }
        let mut globals = HashMap::new();
        for variable in module.variables.iter().filter(|variable| variable.space != Space::Shared) {
            let bytes = variable.bytes as usize;
            let address = self.allocate_in(variable.space, bytes, Some(variable.name))?;
            self.overwrite(address, bytes)?[..variable.initial.len()]
                .copy_from_slice(&variable.initial);
            globals.insert(variable.name.to_owned(), address);
        }
        let handle = self.new_handle();
        for entry in &module.entries {
            let kernel = ptx::decode(&module, entry, &globals)?;
            let function = Function {
                module: handle,
                dynamic_shared_limit: DEFAULT_SHARED_BYTES - kernel.shared_bytes,
                kernel,
            };
            let function_handle = self.new_handle();
            self.functions.insert(function_handle, function);
        }
        self.modules.insert(handle, globals);
        Ok(handle)
    }

    pub fn unload_module(&mut self, module: usize) -> Result<()> {
        let Some(globals) = self.modules.remove(&module) else {
            fail!(InvalidHandle, "no such module");
        };
        self.functions.retain(|_, function| function.module != module);
        globals.into_values().try_for_each(|address| self.free(address))
    }

    /// The address and size of a module's variable.
    pub(crate) fn variable(&mut self, module: usize, name: &str) -> Result<(u64, usize)> {
        let Some(&address) = self.modules.get(&module).and_then(|globals| globals.get(name)) else {
            fail!(NotFound, "the module has no variable {name}");
        };
        Ok((address, self.memory.range(address, 0)?.0.len as usize))
    }

    pub fn find_function(&self, module: usize, name: &str) -> Result<usize> {
        let mut functions = self.functions.iter();
        match functions
            .find(|(_, function)| function.module == module && function.kernel.name == name)
        {
            Some((&handle, _)) => Ok(handle),
            None => fail!(NotFound, "the module has no kernel {name}"),
        }
    }

    fn function(&mut self, handle: usize) -> Result<&mut Function> {
        match self.functions.get_mut(&handle) {
            Some(function) => Ok(function),
            None => fail!(InvalidHandle, "no such function"),
        }
    }

    /// The value of a `CUfunction_attribute`.
    pub(crate) fn function_attribute(&mut self, handle: usize, attribute: u32) -> Result<i32> {
        let function = self.function(handle)?;
        Ok(match attribute {
            function_attribute::MAX_THREADS => function.kernel.max_threads,
            function_attribute::STATIC_SHARED => function.kernel.shared_bytes,
            function_attribute::LOCAL => function.kernel.local_bytes,
            // Only ptxas can tell.
            function_attribute::REGISTERS => 0,
            function_attribute::DYNAMIC_SHARED_LIMIT => function.dynamic_shared_limit,
            _ => fail!(InvalidValue, "unsupported function attribute {attribute}"),
        } as i32)
    }

    pub(crate) fn set_function_attribute(
        &mut self,
        handle: usize,
        attribute: u32,
        value: u32,
    ) -> Result<()> {
        let function = self.function(handle)?;
        let room = MOST_SHARED_BYTES - function.kernel.shared_bytes;
        match attribute {
            function_attribute::DYNAMIC_SHARED_LIMIT if value <= room => {
                function.dynamic_shared_limit = value
            }
            function_attribute::SHARED_CARVEOUT => {}
            _ => fail!(InvalidValue, "function attribute {attribute} cannot be {value}"),
        }
        Ok(())
    }

    /// Where each parameter lies in the block that `launch` takes.
    pub(crate) fn parameters(&mut self, handle: usize) -> Result<Vec<Range<usize>>> {
        Ok(self.function(handle)?.kernel.parameters.clone())
    }

    /// How many blocks fit on a multiprocessor. Registers, which only ptxas can count, are left out.
    pub fn occupancy(&mut self, handle: usize, threads: u32, shared_bytes: u32) -> Result<u32> {
        let Function { kernel, dynamic_shared_limit, .. } = self.function(handle)?;
        if threads == 0 {
            fail!(InvalidValue, "a block of no threads");
        }
        if threads > kernel.max_threads || shared_bytes > *dynamic_shared_limit {
            return Ok(0);
        }
        let shared = (kernel.shared_bytes + shared_bytes).next_multiple_of(SHARED_GRANULE);
        let by_threads = MOST_THREADS / threads.next_multiple_of(32);
        Ok(MOST_BLOCKS.min(by_threads).min(MOST_SHARED_BYTES / shared.max(1)))
    }

    /// Runs a kernel. As on a device, a fault inside it shows only in later calls.
    pub fn launch(&mut self, handle: usize, shape: Shape, arguments: &[u8]) -> Result<()> {
        self.check_shape(handle, shape)?;
        self.run(handle, shape, arguments, false)
    }

    /// As `launch`, with all blocks running together, so that they may wait for each other.
    pub fn launch_cooperative(
        &mut self,
        handle: usize,
        shape: Shape,
        arguments: &[u8],
    ) -> Result<()> {
        if !self.config.cooperative {
            fail!(NotSupported, "the device has no cooperative launches");
        }
        self.check_shape(handle, shape)?;
        let each = self.occupancy(handle, shape.threads(), shape.shared_bytes)?;
        let (blocks, room) = (shape.blocks(), each * u32::from(self.config.multiprocessors));
        if blocks > room.into() {
            fail!(CooperativeLaunchTooLarge, "{blocks} blocks cannot be resident: {room} fit");
        }
        self.run(handle, shape, arguments, true)
    }

    fn check_shape(&mut self, handle: usize, shape: Shape) -> Result<()> {
        let function = self.function(handle)?;
        shape.check(&function.kernel, function.dynamic_shared_limit)
    }

    fn run(
        &mut self,
        handle: usize,
        shape: Shape,
        arguments: &[u8],
        is_cooperative: bool,
    ) -> Result<()> {
        let kernel = &self.functions[&handle].kernel;
        let (name, given) = (&kernel.name, arguments.len());
        let needed = kernel.parameters.last().map_or(0, |last| last.end);
        if given != needed {
            fail!(InvalidValue, "kernel {name} takes {needed} bytes of parameters, not {given}");
        }

        let counts = self.statistics.kernels.entry(name.clone()).or_default();
        counts.launches += 1;
        let launch = Launch {
            kernel,
            shape,
            is_cooperative,
            config: &self.config,
            stepper: self.stepper,
            memory: &mut self.memory,
            counts,
            random: &mut self.random,
        };
        let outcome = launch.run(arguments);
        for (index, allocation) in self.memory.live() {
            let sectors = std::mem::take(&mut allocation.sectors);
            if sectors.raw != 0 {
                let record = &mut self.statistics.allocations[index];
                record.sectors += sectors;
                *record.sectors_by_kernel.entry(name.clone()).or_default() += sectors;
                counts.sectors += sectors;
            }
        }
        if let Err(fault) = outcome {
            self.report(&fault);
            self.sticky = Some(fault);
        }
        Ok(())
    }

    /// Fails if a kernel has.
    pub fn synchronize(&self) -> Result<()> {
        self.sticky.clone().map_or(Ok(()), Err)
    }
}

fn is_chosen(number: u64, only: Option<u64>, from: Option<u64>) -> bool {
    only == Some(number) || from.is_some_and(|from| number >= from)
}

mod function_attribute {
    pub const MAX_THREADS: u32 = 0;
    pub const STATIC_SHARED: u32 = 1;
    pub const LOCAL: u32 = 3;
    pub const REGISTERS: u32 = 4;
    pub const DYNAMIC_SHARED_LIMIT: u32 = 8;
    pub const SHARED_CARVEOUT: u32 = 9;
}
