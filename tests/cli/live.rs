//! `--flush-timeout`, on a pipe that stays open.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::process::Stdio;

use trex_inputs::text;

use crate::sandbox::{Run, Sandbox};

#[test]
fn what_was_written_can_be_decoded_while_the_input_stalls() {
    let dir = Sandbox::new();
    let mut child = dir.command("--flush-timeout 5").stdin(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let archive = BufReader::new(child.stdout.take().unwrap());
    let options = trex::Options::new().threads(1);
    let mut decoder = trex::Decoder::with_options(archive, &options).unwrap();
    for len in [1, 900, 30] {
        let (written, mut read) = (text(len, 1), vec![0; len]);
        stdin.write_all(&written).unwrap();
        decoder.read_exact(&mut read).unwrap();
        assert_eq!(read, written);
    }
    drop(stdin);
    assert_eq!(decoder.read(&mut [0]).unwrap(), 0);
    Run(child.wait_with_output().unwrap()).succeeds();
}

#[test]
fn an_input_that_never_stalls_gives_the_usual_bytes() {
    let (dir, content) = Sandbox::with_text();
    let expected = dir.trex("-c a").succeeds();
    assert_eq!(dir.trex("-c --flush-timeout 1 a").succeeds(), expected);
    for timeout in [0, u64::MAX] {
        assert_eq!(dir.pipe(&format!("--flush-timeout {timeout}"), &content).succeeds(), expected);
    }
}

#[test]
fn what_was_flushed_to_a_file_outlives_a_kill() {
    let (dir, content) = Sandbox::with_text();
    let mut command = dir.command("--flush-timeout 5");
    command.stdin(Stdio::piped()).stdout(File::create(dir.path("live.trex")).unwrap());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(&content).unwrap();
    while dir.trex("-dc live.trex").fails("truncated") != content {
        assert!(child.try_wait().unwrap().is_none(), "trex ended early");
    }
    child.kill().unwrap();
    child.wait().unwrap();
    dir.trex("-d --salvage live.trex").fails("unknown length at byte 3000");
    assert_eq!(dir.read("live"), content);
}
