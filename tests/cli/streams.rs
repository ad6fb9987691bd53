//! Whole, joined, padded and damaged streams, as the binary reports them.

use std::io::{self, Read};
use std::process::Stdio;

use trex_inputs::{mixed, noise, text};

use crate::sandbox::{Run, Sandbox};

#[test]
fn files_pipes_and_thread_counts_give_the_same_bytes() {
    let (dir, content) = (Sandbox::new(), mixed(100_000, 15_000, 1));
    dir.write("a", &content);
    for plan in ["--block-size 9000", "--plan wide --lanes 5 --block-size 40K"] {
        let expected = dir.trex(&format!("-c1 -T1 {plan} a")).succeeds();
        for threads in [1, 2, 7] {
            let args = format!("-c1 -T{threads} {plan}");
            assert!(dir.trex(&format!("{args} a")).succeeds() == expected);
            assert!(dir.pipe(&args, &content).succeeds() == expected);
            assert!(dir.pipe(&format!("-d {args}"), &expected).succeeds() == content);
        }
    }
}

#[test]
fn files_of_every_short_length_round_trip_as_one_stream() {
    let (dir, mut all, mut args) = (Sandbox::new(), Vec::new(), "-c".to_owned());
    for len in 0..=260 {
        let content = text(len, 2);
        dir.write(len.to_string(), &content);
        all.extend(content);
        args += &format!(" {len}");
    }
    let archive = dir.trex(&format!("{args} --block-size 128")).succeeds();
    assert!(dir.pipe("-d", &archive).succeeds() == all);
}

#[test]
fn incompressible_input_barely_grows() {
    let (dir, content) = (Sandbox::new(), noise(100_000, 3));
    let archive = dir.pipe("", &content).succeeds();
    assert!(archive.len() <= content.len() + 32);
    assert!(dir.pipe("-d", &archive).succeeds() == content);
}

#[test]
fn a_stream_past_4_gib_keeps_its_length_within_a_memory_limit() {
    const LEN: u64 = (1 << 32) + 12_345;
    let dir = Sandbox::new();
    let mut compress = dir.command("-1 -M 200M --block-size 1M -o a.trex");
    let mut child = compress.stdin(Stdio::piped()).spawn().unwrap();
    let mut content = io::BufReader::with_capacity(1 << 20, io::repeat(0).take(LEN));
    io::copy(&mut content, &mut child.stdin.take().unwrap()).unwrap();
    Run(child.wait_with_output().unwrap()).succeeds();
    assert_eq!(dir.trex("-l --json a.trex").json()[0]["bytes"], LEN);
    dir.trex("-t -M 200M a.trex").succeeds();
}

#[test]
fn zero_padding_is_accepted() {
    let (dir, content) = Sandbox::with_text();
    let mut archive = dir.trex("-c a").succeeds();
    archive.resize(10_240, 0);
    assert_eq!(dir.pipe("-d", &archive).succeeds(), content);
}

#[test]
fn trailing_bytes_are_an_error_after_the_data_is_written() {
    let (dir, content) = Sandbox::with_text();
    let archive = dir.trex("-c a").succeeds();
    dir.write("b.trex", [&archive[..], b"junk"].concat());
    let offset = format!("at offset {}", archive.len());
    assert_eq!(dir.trex("-dcf b.trex").fails(&offset), content);
    dir.trex("-d --rm b.trex").fails(&offset);
    assert_eq!(dir.read("b"), content);
    assert_eq!(dir.names(), ["a", "b", "b.trex"]);
}

#[test]
fn a_cut_archive_is_truncated_and_leaves_no_output() {
    let dir = Sandbox::new();
    let archive = dir.pipe("--block-size 100", &text(200, 4)).succeeds();
    for len in (0..20).chain((20..archive.len()).step_by(7)) {
        dir.write("a.trex", &archive[..len]);
        dir.trex("-d a.trex").fails("a.trex: the archive is truncated");
        assert_eq!(dir.names(), ["a.trex"]);
    }
    dir.pipe("-dcf", &archive[..2]).fails("truncated");
}

#[test]
fn damage_is_reported_and_leaves_no_output() {
    let dir = Sandbox::new();
    let archive = dir.pipe("--block-size 100", &noise(200, 5)).succeeds();
    let (header, first, second, trailer) = (..15, 15..159, 159..303, 303..);
    let swapped = [&archive[header], &archive[second], &archive[first], &archive[trailer]];
    let mut damaged = vec![swapped.concat(), [&archive[..100], &archive].concat()];
    for at in (3..archive.len()).step_by(13) {
        damaged.push(archive.clone());
        damaged.last_mut().unwrap()[at] ^= 1 << (at % 8);
    }
    for bytes in damaged {
        dir.write("a.trex", bytes);
        dir.trex("-d a.trex").fails("a.trex: the archive is ");
        assert_eq!(dir.names(), ["a.trex"]);
    }
}

#[test]
fn foreign_and_future_formats_say_what_to_do() {
    let dir = Sandbox::new();
    dir.pipe("-d", b"\x1F\x8B\x08\0").fails("gzip -d");
    dir.pipe("-d", b"\xFD7zXZ\0").fails("xz -d");
    dir.pipe("-t", b"\x28\xB5\x2F\xFD").fails("zstd -d");
    dir.pipe("-dcf", b"\xFAT\xB4 and so on").fails("upgrade");
}
