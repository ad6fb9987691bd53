//! The program and the library on the stand-in driver: same bytes, and every way a device can fail.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::NamedTempFile;
use trex::{Device, GpuPrior, Options, PlanKind};
use trex_inputs::{mixed, text};
use trex_standin::{StandIn, is_child};

const TREX: &str = env!("CARGO_BIN_EXE_trex");

/// Runs the program on a file that holds `input`, with the machine's own driver if given none.
fn trex(driver: Option<&StandIn>, arguments: &str, input: &[u8]) -> Output {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let mut command = Command::new(TREX);
    command.args(arguments.split(' ')).stdin(file.reopen().unwrap());
    if let Some(driver) = driver {
        driver.configure(&mut command);
    }
    command.output().unwrap()
}

/// The output of a run that must succeed and say nothing.
fn quietly(driver: Option<&StandIn>, arguments: &str, input: &[u8]) -> Vec<u8> {
    let output = trex(driver, arguments, input);
    assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
    output.stdout
}

fn json_lines(output: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(output).into_iter().map(Result::unwrap).collect()
}

/// Both directions of a job, each as its flags, its input and the CPU's output.
fn both_ways(plan: &str, input: Vec<u8>) -> [(String, Vec<u8>, Vec<u8>); 2] {
    let archive = quietly(None, &format!("--plan wide {plan}"), &input);
    assert!(archive.len() < input.len());
    [(plan.to_owned(), input.clone(), archive.clone()), ("-d".to_owned(), archive, input)]
}

fn assert_one_line(output: &Output, reason: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.lines().count() == 1 && said.contains(reason), "expected {reason:?}: {said}");
}

/// `--gpu` must say why, once, and give the CPU's bytes. `--device cuda` must fail.
fn assert_falls_back(driver: Option<&StandIn>, reason: &str) {
    for (flags, input, expected) in both_ways("--block-size 1K --lanes 2", text(3_000, 1)) {
        let output = trex(driver, &format!("--gpu {flags}"), &input);
        assert!(output.status.success() && output.stdout == expected, "{flags}: {output:?}");
        assert_one_line(&output, reason);
        assert_one_line(&output, "using the CPU");
        let output = trex(driver, &format!("--device cuda {flags}"), &input);
        assert_eq!(output.status.code(), Some(1));
        assert_one_line(&output, reason);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn blocks_share_launches_and_have_the_cpus_bytes() {
    for (level, len) in [(1, 2_999), (8, 3_001)] {
        let plan = format!("-{level} --block-size 1000 --lanes 3 --no-absorb --chunk 500");
        let launches = |len| {
            both_ways(&plan, text(len, 2)).map(|(flags, input, expected)| {
                let driver = StandIn::new();
                let output = quietly(Some(&driver), &format!("--device cuda {flags}"), &input);
                assert!(output == expected, "{flags}");
                driver.statistics().kernels.values().map(|kernel| kernel.launches).sum::<u64>()
            })
        };
        assert_eq!(launches(len), launches(1_000), "{plan}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn level_nine_runs_its_stages_on_the_device_and_has_the_cpus_bytes() {
    for (flags, input, expected) in both_ways("-9 --lanes 8", text(400, 9)) {
        let driver = StandIn::new();
        assert!(quietly(Some(&driver), &format!("--gpu {flags}"), &input) == expected, "{flags}");
        assert!(driver.statistics().kernels.contains_key("update_stages"));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn an_unusable_device_leaves_the_work_to_the_cpu() {
    assert_falls_back(Some(&StandIn::without_symbols()), "lacks cuInit");
    for (setting, value, reason) in [
        ("STUB", 1, "is a stub"),
        ("DEVICES", 0, "finds no GPU"),
        ("DRIVER_VERSION", 10_020, "too old"),
        ("CAPABILITY", 70, "capability 7.0"),
        ("MEMORY", 100_000, "CUDA error 2)"),
    ] {
        assert_falls_back(Some(&StandIn::new().set(setting, value)), reason);
    }
}

#[test]
fn the_machines_own_driver_works_or_its_lack_is_explained() {
    let cuda =
        trex::backends().into_iter().find(|backend| backend.name.starts_with("cuda")).unwrap();
    if !cuda.available {
        return assert_falls_back(None, &cuda.detail);
    }
    for (flags, input, expected) in both_ways("--lanes 600", mixed(2 << 20, 5_000, 3)) {
        assert!(quietly(None, &format!("--device cuda {flags}"), &input) == expected);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn no_failed_call_changes_the_bytes() {
    for (flags, input, expected) in both_ways("--lanes 2", b"ab".repeat(30)) {
        let sound = StandIn::new();
        quietly(Some(&sound), &format!("--device cuda {flags}"), &input);
        let (calls, mut refusals) = (sound.statistics().calls, 0);
        // The library's own tests fail every call of a shorter run.
        let failing = (1..=calls).rev().step_by(11);
        for call in failing.clone() {
            let setting = ["FAIL_CALL", "FAIL_FROM"][call as usize % 2];
            let driver = StandIn::new().set(setting, call);
            let preferred = trex(Some(&driver), &format!("--gpu {flags}"), &input);
            assert!(preferred.status.success() && preferred.stdout == expected, "{preferred:?}");
            let demanded = trex(Some(&driver), &format!("--device cuda {flags}"), &input);
            // A call that only frees something can fail unnoticed.
            if preferred.stderr.is_empty() {
                assert!(demanded.status.success() && demanded.stdout == expected, "{demanded:?}");
            } else {
                assert_one_line(&preferred, "using the CPU");
                assert_one_line(&demanded, "CUDA error 999");
                assert_eq!(demanded.status.code(), Some(1));
                refusals += 1;
            }
        }
        assert!(refusals > failing.count() / 2);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_kernel_that_faults_midway_leaves_the_block_to_the_cpu() {
    // The first, short waves run, and a later one is stopped as a watchdog would stop it.
    let driver = StandIn::new().set("STEP_LIMIT", 60_000).allow_faults();
    for (flags, input, expected) in both_ways("--lanes 2", text(2_000, 4)) {
        let output = trex(Some(&driver), &format!("--gpu {flags}"), &input);
        assert!(output.status.success() && output.stdout == expected, "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("using the CPU"));
        let statistics = driver.statistics();
        assert!(statistics.kernels.values().any(|kernel| kernel.launches > 1));
        assert_eq!(statistics.faults.len(), 1);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_tiny_input_takes_little_memory_and_a_stream_comes_back_without_its_slack() {
    let driver = StandIn::new();
    quietly(Some(&driver), "-8 --device cuda --prior none", &text(100, 5));
    assert!((1..4 << 20).contains(&driver.statistics().peak_bytes));
    let archive = quietly(Some(&driver), "--device cuda --lanes 4", &text(4_000, 5));
    // The device's first test accounts for a few hundred bytes.
    assert!((1..archive.len() as u64 + 1_000).contains(&driver.statistics().bytes_to_host));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_reused_prior_gives_a_fresh_ones_bytes_from_the_same_memory() {
    if !is_child() {
        let allocations = |calls| StandIn::new().env("CALLS", calls).rerun_test().allocations.len();
        return assert_eq!(allocations(1), allocations(3));
    }
    let options = Options::new().plan(PlanKind::Wide).lanes(3);
    let open = || GpuPrior::with_options(&options.clone().device(Device::Cuda(0))).unwrap();
    let (reused, input) = (open(), text(900, 6));
    reused.compress(&text(2_500, 7)).unwrap();
    let archive = open().compress(&input).unwrap();
    assert_eq!(archive, trex::compress(&input, &options).unwrap());
    for _ in 0..std::env::var("CALLS").unwrap().parse().unwrap() {
        assert_eq!(reused.compress(&input).unwrap(), archive);
        assert_eq!(reused.decompress(&archive).unwrap(), input);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn each_device_is_listed() {
    let driver = StandIn::new().set("DEVICES", 2);
    let listed = json_lines(&quietly(Some(&driver), "devices --json", b""));
    for name in ["cuda:0", "cuda:1"] {
        let device = listed.iter().find(|line| line["name"] == name).unwrap();
        assert_eq!(device["available"], true);
        assert_eq!(device["detail"], trex_standin::DEVICE_NAME);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_script_for_real_gpus_passes_the_selftest_and_its_comparisons() {
    let (driver, sample) = (StandIn::new(), NamedTempFile::new().unwrap());
    fs::write(&sample, text(1_500, 8)).unwrap();
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/on-gpu.sh"));
    let output = driver.configure(command.arg(TREX).arg(sample.path())).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = json_lines(&output.stdout);
    let checks: Vec<_> = lines.iter().filter(|line| line["suite"].is_string()).collect();
    assert!(checks.iter().all(|check| check["backend"] == "cuda:0" && check["passed"] == true));
    for suite in ["coder", "gemm", "lstm"] {
        assert!(checks.iter().any(|check| check["suite"] == suite && check["cases"] != 0));
    }
    let compared = lines.iter().filter(|line| line["device"] == "cuda" && line["passed"] == true);
    assert_eq!(compared.count(), 6);
}
