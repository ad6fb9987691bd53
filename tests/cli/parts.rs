//! Getting a part of an archive: `--range`, `--salvage` and `--max-output`.

use trex_inputs::{noise, text};

use crate::sandbox::Sandbox;

/// A sandbox with an archive of 20 stored blocks of 1000 bytes as `a.trex`, and its content.
fn with_blocks() -> (Sandbox, Vec<u8>) {
    let (dir, content) = (Sandbox::new(), noise(20_000, 1));
    dir.pipe("--block-size 1000 -o a.trex", &content).succeeds();
    (dir, content)
}

#[test]
fn a_range_comes_from_a_file_or_a_pipe_across_frames() {
    let (dir, first) = with_blocks();
    let second = text(3000, 2);
    let archive = [dir.read("a.trex"), dir.pipe("", &second).succeeds()].concat();
    dir.write("a.trex", &archive);
    let content = [first, second].concat();
    for (range, expected) in [
        ("0..1", 0..1),
        ("1K..2k", 1024..2048),
        ("19990..20010", 19_990..20_010),
        ("22000..", 22_000..23_000),
        ("..1G", 0..23_000),
        ("23000..", 0..0),
    ] {
        let args = format!("decompress --range {range}");
        assert!(dir.trex(&format!("{args} a.trex")).succeeds() == content[expected.clone()]);
        assert!(dir.pipe(&args, &archive).succeeds() == content[expected]);
    }
    assert_eq!(dir.names(), ["a.trex"]);
    dir.trex("-d --range 5..9 -o part a.trex").succeeds();
    assert_eq!(dir.read("part"), content[5..9]);
    dir.trex("-d --range 23001.. a.trex").fails("has 23000 bytes");
    dir.pipe("-d --range 9000..", &archive[..12_000]).fails("truncated");
}

#[test]
fn a_part_never_takes_the_place_of_the_archive_or_the_original() {
    let (dir, _) = with_blocks();
    dir.write("a", "the original");
    for (args, words) in [
        ("-d --rm --range 0..9 -o b", "--rm"),
        ("-d --rm --salvage -o b", "--rm"),
        ("-df --salvage", "a already exists"),
        ("-d --salvage --range 0..9", "--range"),
        ("-f --range 0..9", "go with decompress"),
        ("-t --salvage", "go with decompress"),
        ("-d --range 9..0", "ends before"),
        ("-d --range 9", "START..END"),
    ] {
        dir.trex(&format!("{args} a.trex")).fails(words);
    }
    assert_eq!(dir.trex("-df --range 0..9 a.trex").succeeds().len(), 9);
    assert_eq!(dir.names(), ["a", "a.trex"]);
    assert_eq!(dir.read("a"), b"the original");
}

#[test]
fn salvage_keeps_its_output_names_the_loss_and_fails() {
    let (dir, mut content) = with_blocks();
    assert!(dir.trex("-dc --salvage a.trex").succeeds() == content);
    let mut archive = dir.read("a.trex");
    archive[1] ^= 1;
    assert!(dir.pipe("-d --salvage", &archive).fails("no block was lost") == content);

    archive[7800] ^= 1;
    content[7000..8000].fill(0);
    dir.write("a.trex", &archive);
    dir.trex("decompress -q --salvage a.trex").fails("a.trex: lost bytes 7000..8000");
    assert!(dir.read("a") == content);
    assert!(dir.pipe("-d --salvage", &archive).fails("7000..8000") == content);
}

#[test]
fn salvage_resumes_at_the_frame_after_a_cut() {
    let (dir, content) = with_blocks();
    let archive = dir.read("a.trex");
    let joined = [&archive[..3160], &archive].concat();
    dir.pipe("-t", &joined).fails("corrupt");
    let output = dir.pipe("-d --salvage", &joined).fails("unknown length at byte 3000");
    assert!(output == [&content[..3000], &content].concat());
    dir.pipe("-d --salvage -o b", b"no archive at all").fails("not a trex archive");
    assert_eq!(dir.names(), ["a.trex"]);
}

#[test]
fn max_output_refuses_a_longer_content_and_leaves_no_file() {
    let (dir, _) = with_blocks();
    for command in ["-d", "-t", "-d --salvage"] {
        dir.trex(&format!("{command} --max-output 19999 a.trex")).fails("limit of 19999 bytes");
    }
    assert_eq!(dir.names(), ["a.trex"]);
    dir.trex("-d --max-output 20000 a.trex").succeeds();
}
