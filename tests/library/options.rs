//! Limits, devices and callbacks.

use std::collections::HashSet;
use std::io::Cursor;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use trex::{Device, Error, GpuPrior, Options, PlanKind, compress, decompress_with, list};
use trex_inputs::{mixed, text};

/// Each report of progress, and the thread that made it.
type Reports = Arc<Mutex<Vec<(ThreadId, u64)>>>;

fn recording(options: Options) -> (Options, Reports) {
    let reports = Reports::default();
    let log = reports.clone();
    let record = move |bytes| log.lock().unwrap().push((thread::current().id(), bytes));
    (options.on_progress(record), reports)
}

fn has_cuda() -> bool {
    let backends = trex::backends();
    backends.iter().any(|it| it.name == "cuda:0" && it.available)
}

#[test]
fn options_out_of_range_are_refused() {
    for options in [
        Options::new().level(0),
        Options::new().level(10),
        Options::new().block_size(0),
        Options::new().block_size((1 << 30) + 1),
        Options::new().lanes(0),
        Options::new().plan(PlanKind::Wide).chunk(0),
        Options::new().plan(PlanKind::Narrow).device(Device::PreferGpu),
    ] {
        assert!(matches!(options.check(), Err(Error::InvalidOption(_))));
        let result = compress(b"", &options);
        assert!(matches!(result, Err(Error::InvalidOption(_))), "{options:?}");
    }
}

#[test]
fn decoding_ignores_the_level_and_the_plan() {
    let archive = compress(&text(500, 1), &Options::new()).unwrap();
    let options = Options::new().level(99).plan(PlanKind::Wide).lanes(0);
    assert_eq!(decompress_with(&archive, &options).unwrap(), text(500, 1));
}

#[test]
fn a_tight_memory_limit_takes_the_threads_and_leaves_the_bytes() {
    let content = text(64_000, 2);
    let options = Options::new().level(1).block_size(8000).threads(7);
    let archive = compress(&content, &options).unwrap();
    let need = list(Cursor::new(&archive)).unwrap().memory;

    let (tight, reports) = recording(options.clone().memory_limit(need));
    assert!(compress(&content, &tight).unwrap() == archive);
    let reports = reports.lock().unwrap();
    assert!(reports.iter().all(|(id, _)| *id == thread::current().id()));

    let error = compress(&content, &options.memory_limit(need - 1)).unwrap_err();
    assert!(matches!(error, Error::OverLimit(_)));
    let need_in_mib = format!("needs {} MiB", need.div_ceil(1 << 20));
    assert!(error.to_string().contains(&need_in_mib), "{error}");
}

#[test]
fn a_small_archive_cannot_fill_memory_with_its_content() {
    let frame = compress(&vec![0; 1 << 20], &Options::new()).unwrap();
    let options = Options::new().memory_limit(16 << 20);
    let fits = decompress_with(&frame.repeat(16), &options);
    assert_eq!(fits.unwrap().len(), 16 << 20);
    let too_long = decompress_with(&frame.repeat(17), &options);
    assert!(matches!(too_long, Err(Error::OverLimit(_))));
}

#[test]
fn workers_start_only_for_several_threads_and_a_sizeable_input() {
    let other_threads = |len, threads| {
        let options = Options::new().level(1).block_size(4000).threads(threads);
        let (options, reports) = recording(options);
        compress(&text(len, 3), &options).unwrap();
        let mut ids: HashSet<_> = reports.lock().unwrap().iter().map(|it| it.0).collect();
        ids.remove(&thread::current().id());
        ids.len()
    };
    assert_eq!(other_threads(12_000, 4), 0);
    assert_eq!(other_threads(80_000, 1), 0);
    assert!((1..=2).contains(&other_threads(80_000, 2)));
}

#[test]
fn a_tiny_wide_input_is_coded_on_the_callers_thread() {
    let (options, reports) = recording(Options::new().plan(PlanKind::Wide).threads(4));
    decompress_with(&compress(&text(900, 5), &options).unwrap(), &options).unwrap();
    let ids: HashSet<_> = reports.lock().unwrap().iter().map(|it| it.0).collect();
    assert_eq!(ids, HashSet::from([thread::current().id()]));
}

#[test]
fn progress_adds_up_to_the_content_both_ways() {
    let content = mixed(60_000, 20_000, 4);
    for plan in [PlanKind::Narrow, PlanKind::Wide] {
        for verify in [false, true] {
            let options = Options::new().level(1).plan(plan).verify(verify);
            let (options, reports) = recording(options.block_size(7000).threads(2));
            let total = || reports.lock().unwrap().iter().map(|it| it.1).sum::<u64>();
            let archive = compress(&content, &options).unwrap();
            assert_eq!(total(), 60_000);
            decompress_with(&archive, &options).unwrap();
            assert_eq!(total(), 120_000);
        }
    }
}

#[test]
fn a_preferred_gpu_gives_the_wide_plans_bytes_and_one_notice_if_it_is_missing() {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let log = notices.clone();
    let options = Options::new().device(Device::PreferGpu).block_size(1000);
    let options = options.on_notice(move |line| log.lock().unwrap().push(line.to_owned()));
    let on_cpu = Options::new().plan(PlanKind::Wide).block_size(1000);
    for seed in 0..2 {
        let content = text(2500, seed);
        let archive = compress(&content, &options).unwrap();
        assert_eq!(archive, compress(&content, &on_cpu).unwrap());
        assert_eq!(decompress_with(&archive, &options).unwrap(), content);
    }
    assert_eq!(notices.lock().unwrap().len(), usize::from(!has_cuda()));
}

#[test]
fn a_demanded_gpu_that_is_missing_is_an_error() {
    let missing = Options::new().device(Device::Cuda(9999));
    let archive = compress(b"content", &Options::new()).unwrap();
    let is_refused = |result: Result<Vec<u8>, Error>| matches!(result, Err(Error::NoDevice(_)));
    assert!(is_refused(compress(b"content", &missing)));
    assert!(is_refused(decompress_with(&archive, &missing)));
    assert!(matches!(GpuPrior::with_options(&missing), Err(Error::NoDevice(_))));
    assert_eq!(GpuPrior::default_prior().is_ok(), has_cuda());
}
