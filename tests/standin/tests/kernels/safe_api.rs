//! The stand-in answers cudarc's safe API too, so that it does not limit what trex may call.

use cudarc::driver::{CudaContext, DriverError};
use cudarc::nvrtc::Ptx;
use trex_standin::{DEVICE_NAME, StandIn, is_child};

const PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
.const .align 2 .b8 table[4] = {1, 2, 3};
.visible .entry idle() .maxntid 64, 2 { ret; }";

fn copy_between_streams() -> Result<(), DriverError> {
    let context = CudaContext::new(0)?;
    assert_eq!(context.name()?, DEVICE_NAME);
    assert_eq!(context.compute_capability()?, (8, 0));
    assert_eq!(context.mem_get_info()?.1, context.total_mem()?);

    let (first, second) = (context.new_stream()?, context.new_stream()?);
    let module = context.load_module(Ptx::from_src(PTX))?;
    assert_eq!(module.load_function("idle")?.max_threads_per_block()?, 128);
    assert_eq!(first.clone_dtoh(&module.get_global("table", &first)?)?, [1, 2, 3, 0]);

    let source = first.clone_htod(&[7u32, 8])?;
    let mut copy = second.alloc_zeros::<u32>(3)?;
    second.wait(&first.record_event(None)?)?;
    second.memcpy_dtod(&source, &mut copy)?;
    assert_eq!(second.clone_dtoh(&copy)?, [7, 8, 0]);
    context.synchronize()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn streams_events_and_copies_work_through_the_safe_api() {
    if is_child() {
        return copy_between_streams().unwrap();
    }
    let statistics = StandIn::new().rerun_test();
    assert_eq!(statistics.allocations[0].symbol.as_deref(), Some("table"));
    assert_eq!((statistics.peak_bytes, statistics.live_bytes), (24, 0));
}
