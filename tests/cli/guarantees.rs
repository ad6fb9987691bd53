//! Promises about memory, the order of syncs and old CPUs, which show only from outside the process.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use trex_inputs::text;

use crate::sandbox::{Run, Sandbox, TREX};

/// Pipes `input` through trex, and gives the output and the most memory that was resident, in KiB.
fn pipe_and_measure(dir: &Sandbox, args: &str, input: &[u8]) -> (Vec<u8>, u64) {
    let mut command = dir.command(&format!("{args} -fo out"));
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // Once the pipe has taken it all, trex is within a few blocks of the end, and cannot yet exit.
    child.stdin.as_mut().unwrap().write_all(input).unwrap();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    Run(child.wait_with_output().unwrap()).succeeds();
    (dir.read("out"), peak.trim_end_matches("kB").trim().parse().unwrap())
}

#[test]
fn memory_stays_within_the_limit_however_long_the_stream() {
    const LIMIT: u64 = 16 << 10;
    let dir = Sandbox::new();
    // Each block has new text, so that the archive too is far longer than a pipe holds.
    let block = |seed| text(16 << 10, seed).repeat(32);
    let content: Vec<_> = (0..128).flat_map(block).collect();
    let args = format!("-1 -T8 --prior none --block-size 512K -M {LIMIT}K");
    let (archive, encoding) = pipe_and_measure(&dir, &args, &content);
    let (decoded, decoding) = pipe_and_measure(&dir, &format!("-d {args}"), &archive);
    assert!(decoded == content);
    // The limit leaves out the program itself.
    let (_, idle) = pipe_and_measure(&dir, "-1 -T1 --prior none --block-size 4K", &block(0));
    assert!(encoding.max(decoding) <= idle + LIMIT, "{encoding} and {decoding}, from {idle}");
}

#[test]
fn a_long_period_overflows_no_counter_and_costs_almost_nothing() {
    let dir = Sandbox::new();
    for period in [2, 70_000] {
        let once = text(period, 2);
        let content = once.repeat((1 << 20) / period);
        for plan in ["-1", "-8", "--plan wide --lanes 2"] {
            let archive = dir.pipe(plan, &content).succeeds();
            assert!(archive.len() < period + content.len() / 50, "{plan}: {}", archive.len());
            assert!(dir.pipe("-d", &archive).succeeds() == content);
        }
    }
}

#[test]
fn a_process_substitution_is_read_to_its_end_with_no_temporary_copy() {
    let (dir, content) = Sandbox::with_text();
    let script = r#""$0" -dc <("$0" -c <(cat a))"#;
    let mut bash = dir.program("bash");
    assert_eq!(Run::of(bash.args(["-c", script, TREX]).env("TMPDIR", "none")).succeeds(), content);
    assert_eq!(dir.names(), ["a"]);
}

#[test]
#[ignore = "needs strace, to see the order of system calls"]
fn rm_syncs_the_output_then_names_it_then_syncs_its_folder_and_only_then_removes() {
    let (dir, _) = Sandbox::with_text();
    let folder = format!("{}>", dir.path("").canonicalize().unwrap().display());
    for (args, source) in [("--rm a", "\"a\""), ("-d --rm a.trex", "\"a.trex\"")] {
        let mut strace = dir.program("strace");
        strace.args(["-qqy", "-o", "trace", "-e", "trace=/sync|rename|unlink", TREX]);
        Run::of(strace.args(args.split(' '))).succeeds();
        let trace = String::from_utf8(dir.read("trace")).unwrap();
        let steps = [("sync", ".tmp>"), ("rename", ".tmp"), ("sync", &folder), ("unlink", source)];
        assert_eq!(trace.lines().count(), steps.len(), "{trace}");
        for (line, (call, file)) in trace.lines().zip(steps) {
            assert!(line.contains(call) && line.contains(file), "{trace}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs qemu-x86_64, to stand for an old CPU"]
fn a_cpu_without_avx2_writes_and_reads_the_same_archives() {
    let (dir, content) = Sandbox::with_text();
    let on_old_cpu = |args: &str, isa| {
        let mut qemu = dir.program("qemu-x86_64");
        Run::of(qemu.args(["-cpu", "Nehalem", TREX]).args(args.split(' ')).env("TREX_ISA", isa))
    };
    on_old_cpu("-c a", "avx2").fails("this CPU lacks");
    for plan in ["-5", "--plan wide --lanes 2"] {
        dir.trex(&format!("-f {plan} a")).succeeds();
        assert!(on_old_cpu(&format!("-c {plan} a"), "").succeeds() == dir.read("a.trex"));
        assert!(on_old_cpu("-dc a.trex", "").succeeds() == content);
    }
}
