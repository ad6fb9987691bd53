//! Level 9 on a Vulkan device: the same bytes, and every way that the device can fail.
//!
//! Those that are ignored run under `tests/vulkan/with-software.sh`.

use std::env;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use trex_inputs::text;

use crate::sandbox::{Run, Sandbox};

/// Enough lanes for `--gpu` to hold a trial.
const PLAN: &str = "-9 --lanes 17";

/// A folder in which some library is the Vulkan loader.
struct Loader(TempDir);

impl Loader {
    fn new(library: &Path) -> Loader {
        let folder = TempDir::new().unwrap();
        symlink(library, folder.path().join("libvulkan.so.1")).unwrap();
        Loader(folder)
    }

    /// The one of `tests/vulkan/faulty`.
    fn faulty() -> Loader {
        assert!(env::var_os("FAULTY_VULKAN_LOADER").is_some(), "use with-software.sh");
        Loader::new(&env::current_exe().unwrap().with_file_name("libtrex_faulty_vulkan.so"))
    }

    fn command(&self, dir: &Sandbox, fault: &str, args: &str) -> Command {
        let mut command = dir.command(args);
        command.env("LD_LIBRARY_PATH", self.0.path()).env("FAULTY_VULKAN", fault);
        command.env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    fn trex(&self, dir: &Sandbox, fault: &str, args: &str) -> Run {
        Run::of(&mut self.command(dir, fault, args))
    }
}

/// A sandbox with some text as `a` and the CPU's archive of it as `cpu.trex`, and those two.
fn sample() -> (Sandbox, Vec<u8>, Vec<u8>) {
    let (dir, content) = (Sandbox::new(), text(17 * 30 - 4, 6));
    dir.write("a", &content);
    dir.trex(&format!("{PLAN} --plan wide a -o cpu.trex")).succeeds();
    let archive = dir.read("cpu.trex");
    assert!(archive.len() < content.len());
    (dir, content, archive)
}

fn validated(command: &mut Command) -> Run {
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    command.env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true");
    command.env("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true");
    Run::of(command.env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn"))
}

/// The layer prints to standard output, where anything but JSON fails the test.
fn assert_selftest_passes_in_silence(command: &mut Command) -> Vec<Value> {
    let checks = validated(command).json();
    assert!(checks.iter().all(|check| check["passed"] == true && check["cases"] != 0));
    checks
}

#[test]
fn without_a_loader_or_a_driver_a_demand_fails_and_a_preference_says_why() {
    let (dir, content, archive) = sample();
    // A library that loads and is no loader, and a real one that is shown no driver.
    let wrong = Loader::new(&env::current_exe().unwrap().with_file_name("libtrex_standin.so"));
    let without_driver = |args: &str| {
        let mut command = dir.command(args);
        command.env("CUDA_VISIBLE_DEVICES", "").env("VK_DRIVER_FILES", "none.json");
        Run::of(command.env("VK_ICD_FILENAMES", "none.json"))
    };
    let without_loader = |args: &str| wrong.trex(&dir, "", args);
    for (trex, reason) in
        [(&without_loader as &dyn Fn(&str) -> Run, "no Vulkan loader"), (&without_driver, "Vulkan")]
    {
        trex(&format!("{PLAN} --device vulkan --rm a")).fails(reason);
        trex("-d --device vulkan --rm cpu.trex").fails(reason);
        trex("selftest --device vulkan").fails(reason);
        assert_eq!(dir.names(), ["a", "cpu.trex"]);
        assert!(trex(&format!("{PLAN} --gpu -c a")).notes(reason) == archive);
        assert!(trex("-dc --gpu cpu.trex").notes("using the CPU") == content);
        let last = trex("devices --json").json().pop().unwrap();
        assert!(last["name"] == "vulkan" && last["available"] == false);
        assert!(last["detail"].as_str().unwrap().contains(reason));
    }
}

#[test]
fn a_vulkan_device_is_refused_for_what_has_no_lstm() {
    let (dir, _) = Sandbox::with_text();
    dir.trex("--device vulkan a").fails("add -9");
    dir.trex("-9 --device vulkan --plan narrow a").fails("only the wide plan");
    dir.trex("-9 --device vulkan:x a").fails("whole number");
    dir.trex("-9 --device vulkan:9999 a").fails("no usable device");
    assert_eq!(dir.names(), ["a"]);
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn level_nine_round_trips_a_real_file_with_the_cpus_bytes() {
    let (dir, content) = (Sandbox::new(), include_bytes!("../../docs/internals/architecture.md"));
    dir.write("a", content);
    // Two blocks of unequal lanes, and the LSTM alone on a faster model.
    for plan in ["-9 --lanes 23 --block-size 2K", "-3 --stage lstm --lanes 70"] {
        let archive = dir.trex(&format!("{plan} --plan wide -c a")).succeeds();
        assert!(archive.len() < content.len() * 3 / 4);
        assert!(dir.trex(&format!("{plan} --device vulkan -c a")).succeeds() == archive);
        assert!(dir.pipe("-d --device vulkan:0", &archive).succeeds() == content);
    }
    for plan in ["-9", "-5 --plan wide"] {
        let archive = dir.pipe(plan, &content[..300]).succeeds();
        assert!(dir.pipe("-d --device vulkan", &archive).succeeds() == content[..300]);
    }
    let rows = dir.trex("bench --json -9 -5 --first 600 --lanes 20 --device vulkan -q a").json();
    assert_eq!([&rows[0]["device"], &rows[1]["device"]], ["vulkan:0", "cpu"]);
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn the_selftest_passes_with_the_validation_layer_silent() {
    let (dir, _, _) = sample();
    let checks =
        assert_selftest_passes_in_silence(&mut dir.command("selftest --json --device vulkan"));
    let count = |words: &str| checks.iter().filter(|it| it.to_string().contains(words)).count();
    assert_eq!([count("\"gemm\""), count("dot products"), count("matrices")], [1, 18, 18]);

    // The layer is there, and would have spoken.
    let args = format!("{PLAN} --device vulkan a");
    let said = validated(&mut Loader::faulty().command(&dir, "no_barriers", &args)).0.stdout;
    assert!(String::from_utf8_lossy(&said).contains("SYNC-HAZARD"));
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn a_device_without_matrices_writes_the_same_bytes() {
    let ((dir, _, archive), loader) = (sample(), Loader::faulty());
    let device = loader.trex(&dir, "no_matrices", "devices --json").json().pop().unwrap();
    assert!(device["detail"].as_str().unwrap().contains("dot products"));
    let args = format!("{PLAN} --device vulkan -c a");
    assert!(validated(&mut loader.command(&dir, "no_matrices", &args)).succeeds() == archive);
    // This gives lavapipe subgroups of four.
    assert!(
        validated(dir.command(&args).env("LP_NATIVE_VECTOR_WIDTH", "128")).succeeds() == archive
    );
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn a_device_that_fails_at_any_point_loses_nothing() {
    let ((dir, content, archive), loader) = (sample(), Loader::faulty());
    let assert_refused = |fault, reasons: [&str; 2]| {
        loader.trex(&dir, fault, &format!("{PLAN} --device vulkan --rm a")).fails(reasons[0]);
        loader.trex(&dir, fault, "-d --device vulkan --rm cpu.trex").fails(reasons[1]);
        assert!(dir.read("a") == content && dir.names() == ["a", "cpu.trex"], "{fault}");
    };
    // These strike while the weights are sent, in the first test, and as the lanes start.
    for (fault, reason) in [
        ("lost:1", "the device was lost"),
        ("lost:9", "the device was lost"),
        ("lost:13", "the device was lost"),
        ("full:2", "out of memory"),
        ("idle:1", "first test"),
    ] {
        assert_refused(fault, [reason; 2]);
        let preferred = loader.trex(&dir, fault, &format!("{PLAN} --gpu -c a"));
        assert!(preferred.notes(reason) == archive, "{fault}");
    }
    // These strike midway, which `--gpu` reaches only on a device that wins its trial.
    assert_refused("lost:30", ["the device was lost"; 2]);
    assert_refused("silent:30", ["does not answer"; 2]);
    assert_refused("idle:60", ["otherwise than the CPU"; 2]);
    assert_refused("stale:25", ["failed verification", "decoded wrongly"]);
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn matrices_that_fail_the_first_test_give_way_to_dot_products() {
    let (dir, _, archive) = sample();
    let run = Loader::faulty().trex(&dir, "idle_matrices", &format!("{PLAN} --device vulkan -c a"));
    assert!(run.notes("plainest kernel") == archive);
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn a_preference_opens_no_device_for_a_block_of_few_lanes_or_with_no_lstm() {
    let ((dir, content, archive), loader) = (sample(), Loader::faulty());
    for flags in ["-9 --lanes 2", "-5 --lanes 17"] {
        let run = loader.trex(&dir, "lost:1", &format!("{flags} --gpu -c a"));
        assert!(!run.stderr().contains("Vulkan"));
        assert!(trex::decompress(&run.notes("using the CPU")).unwrap() == content);
    }
    // Whoever wins the trial.
    assert!(loader.trex(&dir, "", &format!("{PLAN} --gpu -qc a")).succeeds() == archive);
}

#[test]
#[ignore = "needs the software Vulkan device: see docs/internals/testing.md"]
fn tuning_passes_over_kernels_that_are_wrong_or_spill_and_keeps_the_bytes() {
    let ((dir, _, archive), loader) = (sample(), Loader::faulty());
    let args = "tune --json --device vulkan --lanes 8 --seconds 0";
    for (fault, reason) in [("idle_matrices", "wrong"), ("spilling_matrices", "Spilled VGPRs")] {
        let row = loader.trex(&dir, fault, args).json().remove(0);
        assert!(row["trials"][0]["fault"].as_str().unwrap().contains(reason), "{row}");
        assert!(row["winner"].as_str().unwrap().starts_with("matrices=0"), "{row}");
        assert!(row["ratio"].is_null() && row["kept"] == row["winner"]);
        std::fs::remove_file(row["file"].as_str().unwrap()).unwrap();
    }
    loader.trex(&dir, "lost:20", args).fails("--deny matrices=");
    let compress = format!("{PLAN} --device vulkan -c a");
    for config in ["matrices=0,subgroups=8,tiles_m=1", "tiles_n=4,k_step=32,padding=0"] {
        crate::tune::keep(&dir, trex::Device::Vulkan(0), config);
        assert!(dir.trex(&compress).succeeds() == archive);
    }
    // What was kept is what runs: with it, the kernels that do nothing are never reached.
    crate::tune::keep(&dir, trex::Device::Vulkan(0), "matrices=0");
    assert!(loader.trex(&dir, "idle_matrices", &compress).succeeds() == archive);
}
