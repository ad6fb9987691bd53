//! Opens devices and launches a kernel through cudarc, on the stand-in driver.

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUresult};
use trex_base::Error;
use trex_standin::{StandIn, is_child};

use super::driver::{SYMBOLS, probe};
use super::*;

/// Adds an amount to one word for each thread.
const PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry add(.param .align 8 .b8 arguments[16]) {
    .reg .b32 %r<3>;
    .reg .b64 %rd<2>;
    ld.param.u64 %rd0, [arguments];
    ld.param.u32 %r0, [arguments+8];
    mov.u32 %r1, %tid.x;
    mad.wide.u32 %rd1, %r1, 4, %rd0;
    ld.global.u32 %r2, [%rd1];
    add.u32 %r2, %r2, %r0;
    st.global.u32 [%rd1], %r2;
    ret;
}";

/// Each thread block adds an amount to a word, and waits until all have.
const MEETING_PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry meet(.param .align 8 .b8 arguments[16]) {
    .shared .b8 weights[30000];
    .reg .pred %p;
    .reg .b32 %r<2>;
    .reg .b64 %rd;
    ld.param.u64 %rd, [arguments];
    ld.param.u32 %r0, [arguments+8];
    red.global.add.u32 [%rd], %r0;
    mul.lo.u32 %r0, %r0, %nctaid.x;
wait:
    ld.acquire.gpu.global.u32 %r1, [%rd];
    setp.lt.u32 %p, %r1, %r0;
    @%p bra wait;
    ret;
}";

/// The word, after `extra` more thread blocks than can be resident have each added 5.
fn meet(extra: u32) -> Result<u32> {
    let device = Device::open(0)?;
    let kernel = device.load(MEETING_PTX)?.kernel("meet")?;
    let word = device.allocate(4)?;
    word.zero(4)?;
    let grid = Grid { columns: kernel.resident_blocks(1)? + extra, rows: 1, threads: 1 };
    kernel.launch_cooperative(grid, &[word.address(), 5])?;
    let mut total = [0];
    word.download(0, &mut total)?;
    Ok(total[0])
}

fn add_five(threads: u32) -> Result<[u32; 4]> {
    let device = Device::open(0)?;
    let kernel = device.load(PTX)?.kernel("add")?;
    let words = device.allocate(16)?;
    words.zero(words.len())?;
    words.upload(4, &[10u32, 20])?;
    let grid = Grid { columns: 1, rows: 1, threads };
    kernel.launch(grid, &[words.address(), 5])?;
    device.synchronize()?;
    let mut sums = [0; 4];
    words.download(0, &mut sums)?;
    Ok(sums)
}

fn assert_no_device<T>(outcome: Result<T>, expected: &str) {
    match outcome.err() {
        Some(Error::NoDevice(reason)) => assert!(reason.contains(expected), "{reason}"),
        other => panic!("{other:?}"),
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_kernel_runs_and_is_counted() {
    if is_child() {
        return assert_eq!(add_five(4).unwrap(), [5, 15, 25, 5]);
    }
    let statistics = StandIn::new().rerun_test();
    let kernel = &statistics.kernels["add"];
    assert_eq!((kernel.launches, kernel.warp_instructions), (1, 8));
    assert_eq!((statistics.bytes_to_device, statistics.bytes_to_host), (8, 16));
    assert_eq!((statistics.peak_bytes, statistics.live_bytes), (16, 0));
    let sectors = statistics.allocations[0].sectors;
    assert_eq!((sectors.raw, sectors.counted), (2, 1));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_device_describes_itself_and_works_from_any_thread() {
    if !is_child() {
        StandIn::new().set("DEVICES", 2).set("MEMORY", 1000).rerun_test();
        return;
    }
    assert_eq!(device_count().unwrap(), 2);
    assert_no_device(Device::open(2), "no CUDA device 2");
    let device = Device::open(1).unwrap();
    assert!(device.name.contains("not a GPU"));
    assert_eq!(device.multiprocessors, 4);
    assert_eq!(device.allocate(0).unwrap().len(), 0);
    let buffer = device.allocate(800).unwrap();
    assert!(matches!(device.allocate(800), Err(Error::Device(_))));
    assert_eq!(device.free_memory().unwrap(), 200);
    std::thread::spawn(move || drop(buffer)).join().unwrap();
    assert_eq!(device.free_memory().unwrap(), 1000);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn an_unusable_driver_is_explained() {
    if is_child() {
        return assert_no_device(Device::open(0), &std::env::var("EXPECTED").unwrap());
    }
    for (setting, value, reason) in [
        ("STUB", 1, "is a stub"),
        ("DEVICES", 0, "finds no GPU"),
        ("DRIVER_VERSION", 10_020, "too old"),
        ("CAPABILITY", 70, "capability 7.0"),
        ("FAIL_FROM", 1, "does not start: CUDA error 999"),
    ] {
        StandIn::new().set(setting, value).env("EXPECTED", reason).rerun_test();
    }
    StandIn::without_symbols().env("EXPECTED", "lacks cuInit").rerun_test();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_cooperative_launch_takes_as_many_blocks_as_are_resident() {
    if !is_child() {
        let statistics = StandIn::new().set("MULTIPROCESSORS", 7).allow_faults().rerun_test();
        return assert_eq!(statistics.faults, ["15 blocks cannot be resident: 14 fit"]);
    }
    assert_eq!(meet(0).unwrap(), 14 * 5);
    assert!(meet(1).unwrap_err().to_string().contains("TOO_LARGE"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_device_without_cooperative_launches_has_no_resident_blocks() {
    if !is_child() {
        StandIn::new().set("COOPERATIVE", 0).rerun_test();
        return;
    }
    let kernel = Device::open(0).unwrap().load(MEETING_PTX).unwrap().kernel("meet").unwrap();
    assert_eq!(kernel.resident_blocks(1).unwrap(), 0);
}

#[test]
fn a_machine_with_no_driver_says_so() {
    // SAFETY: as in `probe`.
    let installed = unsafe { sys::is_culib_present() };
    let says_none = probe().is_err_and(|error| error.to_string().contains("no NVIDIA driver"));
    assert_eq!(says_none, !installed);
    let error = failed(DriverError(CUresult::CUDA_ERROR_UNKNOWN));
    assert!(error.to_string().contains("CUDA error 999"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn ptx_newer_than_the_driver_is_explained() {
    if !is_child() {
        StandIn::new().set("DRIVER_VERSION", 11_000).rerun_test();
        return;
    }
    let device = Device::open(0).unwrap();
    assert!(device.load(PTX).is_ok());
    assert_no_device(device.load(&PTX.replace("7.0", "7.1")), "too old");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_kernel_fault_is_an_error_and_the_device_can_be_reopened() {
    if !is_child() {
        let statistics = StandIn::new().allow_faults().rerun_test();
        return assert_eq!((statistics.faults.len(), statistics.live_bytes), (1, 0));
    }
    let message = add_five(5).unwrap_err().to_string();
    assert!(message.starts_with("device failure: kernel add"), "{message}");
    assert!(message.contains("PTX line 12: out of bounds"), "{message}");
    assert_eq!(add_five(4).unwrap(), [5, 15, 25, 5]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn any_failed_call_gives_an_error_or_the_right_result() {
    if is_child() {
        return match add_five(4) {
            Ok(sums) => assert_eq!(sums, [5, 15, 25, 5]),
            Err(error) => assert!(error.to_string().contains("CUDA error 999"), "{error}"),
        };
    }
    for call in 1..=StandIn::new().rerun_test().calls {
        for setting in ["FAIL_CALL", "FAIL_FROM"] {
            assert!(StandIn::new().set(setting, call).rerun_test().calls >= call);
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn every_call_made_is_probed() {
    if is_child() {
        assert!(add_five(4).is_ok() && add_five(5).is_err() && meet(0).is_ok());
        return assert!(Device::open(0).unwrap().free_memory().is_ok());
    }
    let called = StandIn::new().allow_faults().rerun_test().functions_called;
    assert_eq!(called, SYMBOLS.iter().map(|name| name.to_string()).collect());
}
