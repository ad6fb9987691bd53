//! A prior held on the stand-in device, and the CPU helping that device.

use std::env;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use trex::{
    CpuPrior, Device, GpuPrior, Options, PlanKind, PriorUse, compress, compress_gpu,
    compress_gpu_phases, compress_gpu_with_prior, decompress_with, project_device_prior,
};
use trex_inputs::text;
use trex_standin::{StandIn, Statistics, is_child};

use crate::held::records;
use crate::priors::train;

fn count() -> usize {
    env::var("COUNT").unwrap().parse().unwrap()
}

fn rerun_with(count: usize) -> Statistics {
    StandIn::new().env("COUNT", count).rerun_test()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn every_kind_of_prior_gives_the_cpus_bytes_singly_and_in_batches() {
    if !is_child() {
        return assert!(rerun_with(0).warp_instructions() > 0);
    }
    let (trained, records) = (Options::new().prior(&train(1, 60_000)), records(9));
    let seeding = trained.clone().prior_use(PriorUse::Seed);
    for options in [Options::new(), trained, seeding, Options::new().no_prior()] {
        let gpu = GpuPrior::with_options(&options.clone().block_size(1_000)).unwrap();
        let cpu = CpuPrior::with_options(&options.block_size(1_000)).unwrap();
        let expected = cpu.compress_batch(&records).unwrap();
        assert_eq!(gpu.compress_batch(&records).unwrap(), expected);
        assert_eq!(gpu.decompress_batch(&expected).unwrap(), records);
        for (record, archive) in records.iter().zip(&expected).skip(7) {
            assert_eq!(gpu.compress(record).unwrap(), *archive);
            assert_eq!(gpu.decompress(archive).unwrap(), *record);
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_later_call_sends_only_its_input() {
    if !is_child() {
        let [opened, first, second] = [0, 1, 2].map(|calls| rerun_with(calls).bytes_to_device);
        assert!(opened > 32 << 16, "{opened}");
        assert_eq!(first - opened, second - first);
        return assert!((500..2_000).contains(&(second - first)), "{first} and {second}");
    }
    let projected = project_device_prior(&train(1, 60_000), 16, 255).unwrap();
    let gpu = GpuPrior::upload(&projected, &Options::new()).unwrap();
    let archives: Vec<_> = (0..count()).map(|_| gpu.compress(&text(500, 2)).unwrap()).collect();
    assert!(archives.windows(2).all(|pair| pair[0] == pair[1]));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_records_of_a_batch_share_their_launches() {
    if !is_child() {
        let launches =
            |it: Statistics| it.kernels.values().map(|kernel| kernel.launches).sum::<u64>();
        return assert_eq!(launches(rerun_with(12)), launches(rerun_with(1)));
    }
    let gpu = GpuPrior::default_prior().unwrap();
    let records: Vec<_> = (0..count()).map(|index| text(200 + 30 * index, 3)).collect();
    assert_eq!(gpu.decompress_batch(&gpu.compress_batch(&records).unwrap()).unwrap(), records);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_one_call_forms_agree_and_the_phases_add_up() {
    if !is_child() {
        return assert!(rerun_with(0).warp_instructions() > 0);
    }
    let (input, options) = (text(1_000, 4), Options::new().lanes(2).chunk(100).absorb(false));
    let on_cpu = options.clone().plan(PlanKind::Wide);
    assert_eq!(compress_gpu(&input, &options).unwrap(), compress(&input, &on_cpu).unwrap());
    let projected = project_device_prior(&train(1, 60_000), 16, 255).unwrap();
    let expected = compress(&input, &on_cpu.projected_prior(&projected)).unwrap();
    assert_eq!(compress_gpu_with_prior(&input, &projected, &options).unwrap(), expected);

    let kept = options.projected_prior(&projected).device(Device::Cuda(0));
    let [(archive, first), (_, second)] =
        [0, 1].map(|_| compress_gpu_phases(&input, &kept).unwrap());
    assert_eq!(archive, expected);
    assert_eq!((first.chunks, second.chunks, second.prior_bytes), (10, 10, 0));
    assert!(first.prior_bytes > 32 << 16);
    let on_host = [first.host_preparation, first.input_upload, first.allocation];
    let times = [on_host, [first.prior_upload, first.kernel, first.download]].concat();
    assert!(times.iter().all(|time| !time.is_zero()), "{first:?}");
}

/// Blocks of so many lanes that each fills the stand-in, and enough of them to start workers.
fn many_blocks() -> (Vec<u8>, Options) {
    let options = Options::new().no_prior().plan(PlanKind::Wide).lanes(300).block_size(12_000);
    (text(120_000, 5), options.threads(2))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn hybrid_shares_the_blocks_and_writes_the_same_bytes() {
    if !is_child() {
        let [alone, helped] = [0, 1].map(rerun_with);
        return assert!((1..alone.bytes_to_host * 19 / 20).contains(&helped.bytes_to_host));
    }
    let ((input, options), done) = (many_blocks(), Arc::new(AtomicU64::new(0)));
    let (expected, counter) = (compress(&input, &options).unwrap(), done.clone());
    let options = options.device(Device::Cuda(0)).hybrid(count() == 1);
    let options = options.on_progress(move |bytes| _ = counter.fetch_add(bytes, Relaxed));
    assert!(compress(&input, &options).unwrap() == expected);
    assert!(decompress_with(&expected, &options).unwrap() == input);
    assert_eq!(done.load(Relaxed), 2 * input.len() as u64);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn hybrid_writes_the_same_bytes_when_the_device_fails_midway() {
    if !is_child() {
        // These calls come while the first blocks are coded, which no helper can take.
        for (setting, call) in [("FAIL_CALL", 260), ("FAIL_FROM", 330)] {
            let statistics = StandIn::new().set(setting, call).rerun_test();
            assert!(statistics.warp_instructions() > 1_000_000);
        }
        return;
    }
    let ((input, options), notices) = (many_blocks(), Arc::new(Mutex::new(Vec::new())));
    let (expected, heard) = (compress(&input, &options).unwrap(), notices.clone());
    let options = options.device(Device::PreferGpu).hybrid(true);
    let options = options.on_notice(move |line| heard.lock().unwrap().push(line.to_owned()));
    assert!(compress(&input, &options).unwrap() == expected);
    assert_eq!(notices.lock().unwrap().len(), 1);
}
