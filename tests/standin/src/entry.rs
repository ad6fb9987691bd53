//! The C entry points, with the names and signatures of the CUDA driver API.
//!
//! Pointers must be valid as that API requires. Handles are small numbers, never dereferenced.
#![allow(unsafe_code, non_snake_case)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::fault::{Result, fail, status_name};
use crate::machine::{Stepper, Surroundings, Warp};
use crate::{Config, DEVICE_NAME, Driver, Fault, Shape, Status};

/// A pointer through which a call returns a value.
type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
    // A mistyped setting must stop the test, not send it down the fallback path.
    let config = Config::from_environment().unwrap_or_else(|fault| {
        eprintln!("stand-in driver: {}", fault.message);
        std::process::abort()
    });
    atexit(write_statistics);
    Mutex::new(Driver::new(config))
});

thread_local! {
    static CURRENT_CONTEXT: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: this is the C library's signature, and any function may be registered.
unsafe extern "C" {
    safe fn atexit(callback: extern "C" fn()) -> i32;
}

extern "C" fn write_statistics() {
    if let Ok(driver) = DRIVER.try_lock() {
        driver.write_statistics();
    }
}

/// The interpreter's loop, compiled for the widest vectors that this CPU has.
pub fn fastest_stepper() -> Stepper {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;

        #[target_feature(enable = "avx2,bmi1,bmi2,fma,popcnt")]
        fn with_avx2(warp: &mut Warp, around: &mut Surroundings, budget: u32) -> Result<()> {
            warp.step(around, budget)
        }

        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("fma") && has!("popcnt") {
            // SAFETY: the CPU has each feature that the function is compiled for.
            return |warp, around, budget| unsafe { with_avx2(warp, around, budget) };
        }
    }
    |warp: &mut Warp, around: &mut Surroundings, budget| warp.step(around, budget)
}

fn call(name: &str, body: impl FnOnce(&mut Driver) -> Result<()>) -> u32 {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let attempt = AssertUnwindSafe(|| driver.begin_call(name).and_then(|()| body(&mut driver)));
    let outcome = catch_unwind(attempt);
    match outcome.unwrap_or_else(|_| Err(Fault::new(Status::LaunchFailed, "the stand-in panicked")))
    {
        Ok(()) => 0,
        Err(fault) => {
            driver.report(&fault);
            fault.status as u32
        }
    }
}

fn put<T>(out: Out<T>, value: T) -> Result<()> {
    match out {
        Some(out) => out.write(value),
        None => fail!(InvalidValue, "a null pointer for a result"),
    };
    Ok(())
}

/// Exports calls. Those of the `context` kind need a live context with no fault in it, and those
/// of the `cleanup` kind only a live one.
macro_rules! calls {
    ($kind:ident |$driver:ident| $(fn $name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $ty),*) -> u32 {
            call(stringify!($name), |$driver| {
                calls!(@check $kind $driver);
                $body
            })
        }
    )*};
    (@check anywhere $driver:ident) => { let _ = &$driver; };
    (@check cleanup $driver:ident) => { $driver.check_context(CURRENT_CONTEXT.get())?; };
    (@check context $driver:ident) => {
        calls!(@check cleanup $driver);
        $driver.synchronize()?;
    };
}

calls! { anywhere |driver|
    fn cuInit(_flags: u32) {
        driver.initialise()
    }
    fn cuDriverGetVersion(version: Out<i32>) {
        put(version, driver.config.driver_version)
    }
    fn cuGetErrorName(code: u32, name: Out<*const c_char>) {
        put(name, error_name(code)?.as_ptr())
    }
    fn cuGetErrorString(code: u32, text: Out<*const c_char>) {
        put(text, error_text(driver, code)?.as_ptr())
    }
    fn cuDeviceGetCount(count: Out<i32>) {
        put(count, driver.device_count()?)
    }
    fn cuDeviceGet(device: Out<i32>, ordinal: i32) {
        put(device, driver.device(ordinal)?)
    }
    fn cuDeviceGetName(name: *mut u8, capacity: i32, device: i32) {
        driver.device(device)?;
        let room = (capacity as usize).saturating_sub(1);
        let text: Vec<u8> = DEVICE_NAME.bytes().take(room).chain([0]).collect();
        // SAFETY: the caller's buffer has `capacity` bytes, and no more are copied.
        unsafe { name.copy_from(text.as_ptr(), text.len().min(capacity as usize)) };
        Ok(())
    }
    fn cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) {
        driver.device(device)?;
        put(value, driver.device_attribute(attribute)?)
    }
    fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) {
        driver.device(device)?;
        put(bytes, driver.config.memory_bytes as usize)
    }
    fn cuDevicePrimaryCtxRetain(context: Out<usize>, device: i32) {
        put(context, driver.retain_context(device)?)
    }
    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        driver.release_context(device)
    }
    fn cuCtxGetCurrent(context: Out<usize>) {
        put(context, CURRENT_CONTEXT.get())
    }
    fn cuCtxSetCurrent(context: usize) {
        if context != 0 {
            driver.check_context(context)?;
        }
        CURRENT_CONTEXT.set(context);
        Ok(())
    }
}

calls! { cleanup |driver|
    fn cuMemFree_v2(address: u64) {
        driver.free(address)
    }
    fn cuMemFreeAsync(address: u64, stream: usize) {
        on(driver, stream)?.free(address)
    }
    fn cuModuleUnload(module: usize) {
        driver.unload_module(module)
    }
    fn cuStreamDestroy_v2(stream: usize) {
        driver.destroy_stream_or_event(stream)
    }
    fn cuEventDestroy_v2(event: usize) {
        driver.destroy_stream_or_event(event)
    }
}

calls! { context |driver|
    fn cuCtxSynchronize() {
        Ok(())
    }
    fn cuStreamCreate(stream: Out<usize>, _flags: u32) {
        put(stream, driver.create_stream_or_event())
    }
    fn cuStreamSynchronize(stream: usize) {
        driver.check_stream_or_event(stream)
    }
    fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) {
        on(driver, stream)?.check_stream_or_event(event)
    }
    fn cuEventCreate(event: Out<usize>, _flags: u32) {
        put(event, driver.create_stream_or_event())
    }
    fn cuEventRecord(event: usize, stream: usize) {
        on(driver, stream)?.check_stream_or_event(event)
    }
    fn cuEventQuery(event: usize) {
        driver.check_stream_or_event(event)
    }
    fn cuEventSynchronize(event: usize) {
        driver.check_stream_or_event(event)
    }
    fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) {
        put(free, driver.free_bytes() as usize)?;
        put(total, driver.config.memory_bytes as usize)
    }
    fn cuMemAlloc_v2(address: Out<u64>, bytes: usize) {
        put(address, driver.allocate(bytes)?)
    }
    fn cuMemAllocAsync(address: Out<u64>, bytes: usize, stream: usize) {
        put(address, on(driver, stream)?.allocate(bytes)?)
    }
    fn cuMemsetD8_v2(address: u64, value: u8, bytes: usize) {
        driver.fill(address, value, bytes)
    }
    fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: usize) {
        on(driver, stream)?.fill(address, value, bytes)
    }
    fn cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize) {
        // SAFETY: the caller's buffer has `bytes` bytes.
        driver.upload(to, unsafe { host_bytes(from, bytes) })
    }
    fn cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: usize, stream: usize) {
        // SAFETY: the caller's buffer has `bytes` bytes.
        on(driver, stream)?.upload(to, unsafe { host_bytes(from, bytes) })
    }
    fn cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize) {
        let data = driver.download(from, bytes)?;
        // SAFETY: the caller's buffer has room for `bytes` bytes.
        unsafe { to.copy_from(data.as_ptr(), bytes) };
        Ok(())
    }
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: usize, stream: usize) {
        let data = on(driver, stream)?.download(from, bytes)?;
        // SAFETY: the caller's buffer has room for `bytes` bytes.
        unsafe { to.copy_from(data.as_ptr(), bytes) };
        Ok(())
    }
    fn cuMemcpyDtoD_v2(to: u64, from: u64, bytes: usize) {
        driver.copy(to, from, bytes)
    }
    fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: usize) {
        on(driver, stream)?.copy(to, from, bytes)
    }
    fn cuModuleLoadData(module: Out<usize>, text: *const c_char) {
        // SAFETY: PTX text ends in a zero byte.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
        put(module, driver.load_module(&text)?)
    }
    fn cuModuleGetFunction(function: Out<usize>, module: usize, name: *const c_char) {
        // SAFETY: the name is a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        put(function, driver.find_function(module, &name)?)
    }
    fn cuModuleGetGlobal_v2(address: Out<u64>, bytes: Out<usize>, module: usize, name: *const c_char) {
        // SAFETY: the name is a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let variable = driver.variable(module, &name)?;
        put(address, variable.0)?;
        put(bytes, variable.1)
    }
    fn cuFuncGetAttribute(value: Out<i32>, attribute: u32, function: usize) {
        put(value, driver.function_attribute(function, attribute)?)
    }
    fn cuFuncSetAttribute(function: usize, attribute: u32, value: u32) {
        driver.set_function_attribute(function, attribute, value)
    }
    fn cuLaunchKernel(
        function: usize,
        grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32,
        stream: usize,
        pointers: *const *const u8,
        extra: *const *const c_void
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        // SAFETY: the caller passes its arguments in one of the API's two ways.
        let arguments = unsafe { arguments(driver, function, pointers, extra) }?;
        on(driver, stream)?.launch(function, Shape { grid, block, shared_bytes }, &arguments)
    }
    fn cuLaunchCooperativeKernel(
        function: usize,
        grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32,
        stream: usize,
        pointers: *const *const u8
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        // SAFETY: the caller passes a pointer for each parameter.
        let arguments = unsafe { arguments(driver, function, pointers, std::ptr::null()) }?;
        let shape = Shape { grid, block, shared_bytes };
        on(driver, stream)?.launch_cooperative(function, shape, &arguments)
    }
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<u32>, function: usize, threads: u32, shared_bytes: usize
    ) {
        let shared_bytes = shared_bytes.try_into().unwrap_or(u32::MAX);
        put(blocks, driver.occupancy(function, threads, shared_bytes)?)
    }
}

/// The driver, once `stream` is known to exist.
fn on(driver: &mut Driver, stream: usize) -> Result<&mut Driver> {
    driver.check_stream_or_event(stream)?;
    Ok(driver)
}

fn error_name(code: u32) -> Result<&'static CStr> {
    status_name(code).ok_or_else(|| Fault::new(Status::InvalidValue, "no such result code"))
}

/// A kernel's fault is described in full. Callers keep the text for ever, so it is leaked.
fn error_text(driver: &Driver, code: u32) -> Result<&'static CStr> {
    let fault = driver.synchronize().err().filter(|fault| fault.status as u32 == code);
    match fault.and_then(|fault| CString::new(fault.message).ok()) {
        Some(text) => Ok(Box::leak(text.into_boxed_c_str())),
        None => error_name(code),
    }
}

/// # Safety
/// Unless `bytes` is zero, `start` points to that many bytes.
unsafe fn host_bytes<'a>(start: *const u8, bytes: usize) -> &'a [u8] {
    match bytes {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { std::slice::from_raw_parts(start, bytes) },
    }
}

/// Gathers a launch's arguments into one block.
///
/// # Safety
/// `pointers` is null or has one pointer for each parameter. `extra` is null or a list of keys and
/// values that ends in a null key.
unsafe fn arguments(
    driver: &mut Driver,
    function: usize,
    pointers: *const *const u8,
    mut extra: *const *const c_void,
) -> Result<Vec<u8>> {
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    if !pointers.is_null() {
        let mut block = Vec::new();
        for (index, place) in driver.parameters(function)?.into_iter().enumerate() {
            block.resize(place.start, 0);
            // SAFETY: each pointer is to a value of its parameter's size.
            block.extend_from_slice(unsafe { host_bytes(*pointers.add(index), place.len()) });
        }
        return Ok(block);
    }
    let (mut start, mut bytes) = (std::ptr::null(), 0);
    // SAFETY: the list is read only up to its end, and its values describe one buffer.
    unsafe {
        while !extra.is_null() && !(*extra).is_null() {
            match (*extra).addr() {
                BUFFER_POINTER => start = (*extra.add(1)).cast(),
                BUFFER_SIZE => bytes = *(*extra.add(1)).cast::<usize>(),
                key => fail!(InvalidValue, "unknown launch option {key}"),
            }
            extra = extra.add(2);
        }
        Ok(host_bytes(start, bytes).to_vec())
    }
}
