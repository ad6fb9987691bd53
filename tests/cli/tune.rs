//! `trex tune`, and what later runs make of its file.

use std::fs;
use std::path::PathBuf;

use trex::internal::tuning::Tuner;
use trex::{Device, Lstm};
use trex_inputs::text;

use crate::sandbox::{CACHE, Run, Sandbox};

/// Writes the file that makes `config` a device's, as if it had won.
pub fn keep(dir: &Sandbox, device: Device, config: &str) -> PathBuf {
    let tuner = Tuner::open(device, Lstm::baked(), Some(2), false).unwrap();
    let (path, record) = tuner.record(&dir.path(CACHE), config).unwrap();
    dir.write(&path, record);
    path
}

#[test]
fn a_search_starts_from_the_default_obeys_the_deny_list_and_leaves_one_file() {
    let dir = Sandbox::new();
    let row = dir
        .trex("tune --json --device cpu --seconds 2 --lanes 8 --deny few_rows=4")
        .json()
        .remove(0);
    let trials = row["trials"].as_array().unwrap();
    assert_eq!(trials[0]["config"], row["default"]);
    assert!(trials.iter().all(|it| it["mb_s"].as_f64() > Some(0.0)));
    assert!(
        !row.to_string().contains("few_rows=4")
            && trials.iter().any(|it| it["config"] == row["winner"])
    );
    assert_eq!(row["kept"], row[if row["gain"] == true { "winner" } else { "default" }]);
    let record = fs::read_to_string(row["file"].as_str().unwrap()).unwrap();
    assert!(record.contains(row["kept"].as_str().unwrap()));
    assert_eq!(fs::read_dir(dir.path(CACHE)).unwrap().count(), 1);
}

#[test]
fn the_default_alone_is_no_gain_and_leaves_an_earlier_winner_unless_that_is_denied() {
    let dir = Sandbox::new();
    keep(&dir, Device::Cpu, "lanes=64");
    let args = "tune --device cpu --seconds 0 --lanes 2";
    let said = String::from_utf8(dir.trex(&format!("{args} --cold")).succeeds()).unwrap();
    assert!(
        said.contains("tried 1 of") && said.contains("none beats the default; keeping lanes=64"),
        "{said}"
    );
    let row = dir.trex(&format!("{args} --json --deny lanes=64")).json().remove(0);
    assert!(row["gain"] == false && row["kept"] == row["default"]);
}

#[test]
fn tuning_never_changes_an_archive() {
    let dir = Sandbox::new();
    dir.write("a", text(3000, 3));
    let archives = || {
        ["", "--plan wide --lanes 150"].map(|plan| dir.trex(&format!("-9c {plan} a")).succeeds())
    };
    let untuned = archives();
    for config in ["lanes=2,steps=12,few_rows=4", "lanes=128,rows=8,cols=96,few_rows=0"] {
        keep(&dir, Device::Cpu, config);
        assert!(archives() == untuned, "{config}");
    }
}

#[test]
fn a_damaged_file_costs_one_note_and_the_next_search_replaces_it() {
    let (dir, content) = (Sandbox::new(), text(600, 4));
    let args = "-9 --block-size 200";
    let archive = dir.pipe(args, &content).succeeds();
    fs::write(keep(&dir, Device::Cpu, "lanes=64"), "device").unwrap();
    assert!(dir.pipe(args, &content).notes("is damaged; run trex tune") == archive);
    assert!(dir.pipe("-dq", &archive).succeeds() == content);
    dir.pipe("-8", &content).succeeds();
    dir.trex("tune --device cpu --seconds 0 --lanes 2").succeeds();
    assert!(dir.pipe(args, &content).succeeds() == archive);
}

#[test]
fn mistakes_are_named_and_leave_no_file() {
    let dir = Sandbox::new();
    for (flags, words) in [
        ("--start colour=1", "use lanes, rows"),
        ("--deny rows=7", "rows takes one of"),
        ("--deny few_rows=0 --deny few_rows=1 --deny few_rows=4", "no configuration"),
        ("--lanes 99999999", "from 2 to"),
        ("--weights missing", "--weights missing"),
        ("--device cuda:9999", "no usable device"),
        ("a", "unexpected argument"),
    ] {
        dir.trex(&format!("tune --device cpu --lanes 2 {flags}")).fails(words);
    }
    assert_eq!(fs::read_dir(dir.path(CACHE)).unwrap().count(), 0);
    dir.write("file", "");
    Run::of(dir.command("tune --device cpu").env("TREX_CACHE", "file/trex")).fails("cannot create");
}

#[test]
#[cfg(all(feature = "cuda", target_os = "linux"))]
fn a_cuda_device_is_tuned_and_then_runs_the_kernels_that_its_file_names() {
    use trex_standin::StandIn;
    let (dir, driver) = (Sandbox::new(), StandIn::new());
    let trex = |args: &str| Run::of(driver.configure(&mut dir.command(args)));
    let row = trex("tune --json --device cuda --seconds 0 --lanes 2").json().remove(0);
    assert!(row["trials"][0]["mb_s"].is_f64() && row["points"] == 16, "{row}");

    dir.write("a", b"ab".repeat(30));
    let args = "-9c --lanes 2 --device cuda a";
    let batched_launches = || driver.statistics().kernels["lstm_batched"].launches;
    let (archive, before) = (trex(args).succeeds(), batched_launches());
    let path = row["file"].as_str().unwrap();
    let record = fs::read_to_string(path).unwrap().replace("batched_from=32", "batched_from=8");
    let (body, _) = record.split_once("\ncheck").unwrap();
    fs::write(
        path,
        format!("{body}\ncheck {:016x}\n", xxhash_rust::xxh3::xxh3_64(body.as_bytes())),
    )
    .unwrap();
    assert!(trex(args).succeeds() == archive && batched_launches() > before);
}
