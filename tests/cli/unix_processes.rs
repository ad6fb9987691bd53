//! Signals, limits, terminals, and files that change while trex runs.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use signal_hook::consts::{SIGINT, SIGKILL, SIGPIPE, SIGTERM};
use trex_inputs::noise;

use crate::sandbox::{Run, Sandbox};

/// Waits until `child` has made a file whose name ends in `suffix`, and gives that name.
fn wait_for_file(dir: &Sandbox, child: &mut Child, suffix: &str) -> String {
    loop {
        if let Some(name) = dir.names().into_iter().find(|name| name.ends_with(suffix)) {
            return name;
        }
        assert!(child.try_wait().unwrap().is_none(), "trex ended early");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

fn send(dir: &Sandbox, signal: &str, child: &Child) {
    let script = format!("kill -{signal} {}", child.id());
    dir.shell(&script).succeeds();
}

/// Starts on 1 MiB of zeros in `a`. The blocks are so small that their headers fill the unread
/// pipe, and stall trex, before it is past its first read.
fn start_and_stall(dir: &Sandbox) -> Child {
    dir.write("a", vec![0; 1 << 20]);
    let mut child = dir.command("-cT1 --block-size 16 a").spawn().unwrap();
    let stdout = child.stdout.as_mut().unwrap();
    stdout.read_exact(&mut [0; 2]).unwrap();
    child
}

#[test]
fn a_signal_leaves_nothing_under_the_final_name() {
    for (name, signal) in [("INT", SIGINT), ("TERM", SIGTERM), ("KILL", SIGKILL)] {
        let dir = Sandbox::new();
        let mut child = dir.command("-o out").stdin(Stdio::piped()).spawn().unwrap();
        let _held_open = child.stdin.take();
        let temporary = wait_for_file(&dir, &mut child, ".tmp");
        send(&dir, name, &child);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        let left = if signal == SIGKILL { vec![temporary] } else { vec![] };
        assert_eq!(dir.names(), left);
    }
}

#[test]
fn an_unfinished_output_is_private_and_yields_to_a_file_that_appears() {
    let dir = Sandbox::new();
    dir.shell("mkfifo -m 600 fifo").succeeds();
    let mut child = dir.command("fifo").spawn().unwrap();
    let writer = File::options().write(true).open(dir.path("fifo")).unwrap();
    let temporary = wait_for_file(&dir, &mut child, ".tmp");
    assert_eq!(dir.path(temporary).metadata().unwrap().mode() & 0o077, 0);
    dir.write("fifo.trex", "came first");
    drop(writer);
    Run(child.wait_with_output().unwrap()).fails("cannot write fifo.trex");
    assert_eq!(dir.read("fifo.trex"), b"came first");
    assert_eq!(dir.names(), ["fifo", "fifo.trex"]);
}

#[test]
fn a_failed_write_leaves_the_source_and_the_old_output() {
    let dir = Sandbox::new();
    dir.write("a", noise(20_000, 1));
    dir.write("a.trex", "old");
    let run = dir.shell("ulimit -f 4; exec \"$TREX\" -f --rm a");
    run.fails("a: cannot write a.trex");
    assert_eq!(dir.names(), ["a", "a.trex"]);
    assert_eq!(dir.read("a.trex"), b"old");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_for_every_command() {
    let (dir, _) = Sandbox::with_text();
    dir.trex("a").succeeds();
    for args in ["-c a", "-dc a.trex", "list a.trex", "devices"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Run::of(dir.command(args).stdout(full)).fails("No space left");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn too_little_address_space_is_a_clear_error() {
    let dir = Sandbox::new();
    let source = File::create(dir.path("a")).unwrap();
    source.set_len(200 << 20).unwrap();
    dir.trex("--block-size 200M -M 8G a -o b.trex").succeeds();
    // By the default limit, and then by the allocation that a higher one lets through.
    for limit in ["", "-M 8G"] {
        for args in ["--block-size 200M --rm a", "-d --rm b.trex"] {
            let script = format!("ulimit -v 150000; exec \"$TREX\" {limit} {args}");
            dir.shell(&script).fails("memory");
            assert_eq!(dir.names(), ["a", "b.trex"]);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn barely_enough_address_space_to_start_is_no_abort() {
    let (dir, _) = Sandbox::with_text();
    let under = |kib, args| dir.shell(&format!("ulimit -v {kib}; exec \"$TREX\" {args}"));
    let least = (1000..).step_by(250).find(|&kib| under(kib, "-V").0.status.success()).unwrap();
    for kib in (least + 250..least + 16_000).step_by(250) {
        let run = under(kib, "-f a");
        assert!(matches!(run.0.status.code(), Some(0 | 1)), "{kib}: {}", run.stderr());
    }
    assert!(dir.names().iter().all(|name| !name.ends_with(".tmp")));
}

#[test]
fn a_closed_pipe_ends_trex_silently() {
    let dir = Sandbox::new();
    let archive = dir.pipe("", &vec![0; 8 << 20]).succeeds();
    dir.write("a.trex", archive);
    let mut child = dir.command("-dc a.trex missing").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(SIGPIPE));
    assert_eq!(output.stderr, b"");
}

#[test]
fn a_growing_input_gives_an_archive_of_its_start_and_a_warning() {
    let dir = Sandbox::new();
    let child = start_and_stall(&dir);
    let mut source = File::options().append(true).open(dir.path("a")).unwrap();
    source.write_all(b"a new line").unwrap();
    let rest = Run(child.wait_with_output().unwrap()).notes("a: it changed");
    let content = trex::decompress(&[b"\xFAT", &rest[..]].concat()).unwrap();
    assert!(content == vec![0; 1 << 20]);
}

#[test]
fn a_shrinking_input_is_an_error() {
    let dir = Sandbox::new();
    let child = start_and_stall(&dir);
    dir.write("a", "less");
    Run(child.wait_with_output().unwrap()).fails("a: it shrank");
}

#[test]
fn rm_keeps_a_source_that_grows_or_is_replaced_at_the_last_moment() {
    for change in ["echo more >> a", "cp -p a b; mv b a"] {
        let (dir, content) = Sandbox::with_text();
        // With standard error full, trex stalls on its summary, just before it would remove `a`.
        let (mut stderr, mut messages) = UnixStream::pair().unwrap();
        stderr.set_nonblocking(true).unwrap();
        while stderr.write(b"\n").is_ok() {}
        stderr.set_nonblocking(false).unwrap();
        let stderr = OwnedFd::from(stderr);
        let mut child = dir.command("-v --rm a").stderr(stderr).spawn().unwrap();
        wait_for_file(&dir, &mut child, ".trex");
        dir.shell(change).succeeds();

        let mut said = String::new();
        messages.read_to_string(&mut said).unwrap();
        assert!(child.wait().unwrap().success());
        assert!(said.contains("a: not removed, as it changed"), "{said}");
        assert_eq!(dir.names(), ["a", "a.trex"]);
        assert_eq!(dir.unpack("a.trex"), content);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn archives_stay_off_terminals_without_force() {
    let (dir, _) = Sandbox::with_text();
    let on_terminal = |args: &str| {
        let output = dir.shell(&format!("script -qec '\"$TREX\" {args}' /dev/null")).0;
        let screen = String::from_utf8_lossy(&output.stdout).into_owned();
        (output.status.code().unwrap(), screen)
    };
    for args in ["-c a", "", "-d", "list", "train -o p", "train a -o -", "bench"] {
        let (code, screen) = on_terminal(args);
        assert!(code == 1 && screen.contains("a terminal"), "{args}: {screen}");
    }
    assert_eq!(on_terminal("-cf a").0, 0);
    assert!(on_terminal("a").1.contains("a: 3000 -> "));
    assert_eq!(on_terminal("-qf a"), (0, String::new()));
    assert_eq!(on_terminal("train -q a -o p"), (0, String::new()));
}
