//! Each command, by its name and in the gzip form.

use std::fs;

use serde_json::Value;
use trex_inputs::text;

use crate::sandbox::{Run, Sandbox};

#[test]
fn a_file_goes_there_and_back_and_the_source_is_kept() {
    for (compress, decompress) in
        [("compress a", "decompress a.trex"), ("a", "-d a.trex"), ("-zk a", "a.trex --uncompress")]
    {
        let (dir, content) = Sandbox::with_text();
        assert_eq!(dir.trex(compress).succeeds(), b"");
        assert_eq!(dir.names(), ["a", "a.trex"]);
        fs::remove_file(dir.path("a")).unwrap();
        assert_eq!(dir.trex(decompress).succeeds(), b"");
        assert_eq!(dir.names(), ["a", "a.trex"]);
        assert_eq!(dir.read("a"), content);
    }
}

#[test]
fn standard_input_goes_to_standard_output() {
    let dir = Sandbox::new();
    for content in [Vec::new(), text(2000, 2)] {
        for (compress, decompress) in [("", "-d"), ("compress -", "decompress -o - -")] {
            let archive = dir.pipe(compress, &content).succeeds();
            assert_eq!(dir.pipe(decompress, &archive).succeeds(), content);
        }
    }
    assert!(dir.names().is_empty());
}

#[test]
fn test_checks_the_content_and_touches_nothing() {
    let (dir, _) = Sandbox::with_text();
    dir.trex("--rm a").succeeds();
    for args in ["test a.trex", "-t a.trex", "-dt --rm -o b a.trex"] {
        assert_eq!(dir.trex(args).succeeds(), b"");
    }
    dir.trex("-tv a.trex").notes("a.trex: OK");
    assert_eq!(dir.names(), ["a.trex"]);

    let mut archive = dir.read("a.trex");
    archive[100] ^= 1;
    dir.write("a.trex", archive);
    dir.trex("test a.trex").fails("a.trex: the archive is corrupt");
}

#[test]
fn list_describes_files_and_pipes() {
    let (dir, content) = Sandbox::with_text();
    dir.trex("-3 --plan wide --block-size 1K --prior none a").succeeds();
    let archive = dir.read("a.trex");
    let from_file = dir.trex("list --json a.trex").json();
    let from_pipe = dir.pipe("-l --json", &archive).json();
    for (row, file) in [(&from_file[0], "a.trex"), (&from_pipe[0], "-")] {
        assert_eq!(row["file"], file);
        assert_eq!(row["bytes"], content.len());
        assert_eq!(row["compressed"], archive.len());
        assert_eq!((&row["blocks"], &row["level"]), (&3.into(), &3.into()));
        assert_eq!((&row["plan"], &row["prior"]), (&"wide".into(), &"none".into()));
        assert!(row["memory"].as_u64().unwrap() > 1024);
    }
    let table = String::from_utf8(dir.trex("-l a.trex a.trex").succeeds()).unwrap();
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(lines.len(), 3);
    assert!(lines[0].contains("ratio") && lines[1].contains(" 3000 "));
    dir.trex("list a").fails("a: not a trex archive");
    dir.pipe("list", &archive[..200]).fails("truncated");
}

#[test]
fn devices_gives_each_back_end_with_a_reason() {
    let dir = Sandbox::new();
    let rows = Run::of(dir.command("devices --json").env("TREX_ISA", "scalar")).json();
    assert_eq!(rows[0]["name"], "scalar");
    assert!(rows[0]["available"] == true && rows[0]["default"] == true);
    for kind in ["cuda", "vulkan"] {
        assert!(rows.iter().any(|row| row["name"].as_str().unwrap().starts_with(kind)));
    }
    assert!(rows.iter().all(|row| row["detail"] != ""));
    let table = String::from_utf8(dir.trex("devices").succeeds()).unwrap();
    assert_eq!(table.lines().count(), rows.len());
}

#[test]
fn selftest_passes_on_every_back_end_of_the_cpu() {
    let dir = Sandbox::new();
    let devices = dir.trex("devices --json").json();
    let is_cpu = |name: &Value| trex::Isa::ALL.iter().any(|isa| name == isa.name());
    let present = devices.iter().filter(|it| it["available"] == true && is_cpu(&it["name"]));
    let checks = dir.trex("selftest --json --device cpu").json();
    assert!(checks.iter().all(|check| is_cpu(&check["backend"])));
    assert!(checks.iter().all(|check| check["passed"] == true && check["cases"] != 0));
    for device in present {
        let own = || checks.iter().filter(|check| check["backend"] == device["name"]);
        let count = |suite: &str| own().filter(|check| check["suite"] == suite).count();
        assert_eq!((count("coder"), count("gemm")), (1, 1));
        assert!(count("lstm") >= 18);
    }
    let float = checks.iter().find(|check| check["pytorch_relative_l2"].is_f64()).unwrap();
    assert!(float["relative_l2"].as_f64() > Some(0.0) && float["case"].is_string());
}

#[test]
fn selftest_fails_without_the_device_that_is_named() {
    assert_eq!(Sandbox::new().trex("selftest --device cuda:9999").fails("no usable device"), b"");
}

#[test]
fn a_commands_name_is_a_file_only_when_it_is_not_the_first_word() {
    let dir = Sandbox::new();
    dir.write("test", "content");
    dir.trex("test").fails("standard input");
    for args in ["./test", "-- test", "-k test", "compress test"] {
        dir.trex(args).succeeds();
        fs::remove_file(dir.path("test.trex")).unwrap();
    }
}

#[test]
fn a_mistyped_command_is_suggested_and_touches_nothing() {
    let (dir, _) = Sandbox::with_text();
    dir.trex("compres a").fails("`trex compress`");
    dir.trex("decomrpess --rm a").fails("`trex decompress`");
    dir.trex("tset a").fails("`trex test`");
    assert_eq!(dir.names(), ["a"]);
    dir.write("compres", "a real file");
    dir.trex("compres").succeeds();
    assert_eq!(dir.unpack("compres.trex"), b"a real file");
}

#[test]
fn trexcat_decompresses_archives_and_copies_other_files() {
    let (dir, content) = Sandbox::with_text();
    dir.trex("a").succeeds();
    dir.write("plain", "ab");
    dir.write("empty", "");
    let mut trexcat = dir.program(env!("CARGO_BIN_EXE_trexcat"));
    let output = Run::of(trexcat.args(["a.trex", "plain", "empty", "a"])).succeeds();
    assert_eq!(output, [&content[..], b"ab", &content].concat());
    Run::of(trexcat.arg("missing")).fails("missing");
    dir.write("a.trex", &dir.read("a.trex")[1..]);
    assert_eq!(dir.trex("-dcf a.trex").fails("not a trex archive"), b"");
}
