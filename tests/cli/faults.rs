//! Wherever a run fails or is killed, the source and an older output are never lost.

use std::fs;
use std::time::Instant;

use trex_inputs::mixed;

use crate::sandbox::{Run, Sandbox, TREX};

const OLD: &[u8] = b"an older output";

/// A run that removes its source, and may replace an output.
struct Job {
    args: String,
    source: (&'static str, Vec<u8>),
    output: (&'static str, Vec<u8>),
    replaces: bool,
}

impl Job {
    fn all() -> Vec<Job> {
        let content = mixed(40_000, 5000, 1);
        let options = trex::Options::new().level(1).block_size(10_000);
        let archive = ("a.trex", trex::compress(&content, &options).unwrap());
        let original = ("a", content);
        let directions = [("-z", &original, &archive), ("-d", &archive, &original)];
        let jobs = directions.iter().flat_map(|&(flag, source, output)| {
            [("-f", true), ("", false)].map(|(force, replaces)| Job {
                args: format!("{flag} {force} -1 -T2 --block-size 10000 --rm {}", source.0),
                source: source.clone(),
                output: output.clone(),
                replaces,
            })
        });
        jobs.collect()
    }

    fn prepare(&self) -> Sandbox {
        let dir = Sandbox::new();
        dir.write(self.source.0, &self.source.1);
        if self.replaces {
            dir.write(self.output.0, OLD);
        }
        dir
    }

    /// Either the new output is whole, or nothing has changed. Tells whether the source is left.
    #[track_caller]
    fn assert_nothing_is_lost(&self, dir: &Sandbox, when: &str) -> bool {
        let [source, output] =
            [self.source.0, self.output.0].map(|name| fs::read(dir.path(name)).ok());
        let is_done = output.as_ref() == Some(&self.output.1);
        let is_as_before = output.as_deref() == self.replaces.then_some(OLD);
        assert!(is_done || is_as_before, "{}: a bad output after {when}", self.args);
        let is_safe = source.as_ref().map_or(is_done, |source| *source == self.source.1);
        assert!(is_safe, "{}: no source after {when}", self.args);
        source.is_some()
    }

    /// Runs with `fault` put into each of these system calls in turn, and hands over each outcome.
    fn inject(&self, calls: &str, fault: &str, check: impl Fn(&Sandbox, Run, &str)) {
        let mut faults = 0;
        for call in calls.split(' ') {
            for nth in 1.. {
                let (dir, when) = (self.prepare(), format!("?{call}:{fault}:when={nth}"));
                let mut strace = dir.program("strace");
                strace.args(["-qq", "-o", "trace", "-e", &format!("inject={when}"), TREX]);
                let run = Run::of(strace.args(self.args.split_whitespace()));
                let trace = String::from_utf8(dir.read("trace")).unwrap();
                if !trace.contains("(INJECTED)") && !trace.contains("killed by") {
                    run.succeeds();
                    break;
                }
                check(&dir, run, &when);
                faults += 1;
            }
        }
        assert!(faults > 0, "trex made none of these calls: {calls}");
    }
}

const SYNCS: &str = "fsync fdatasync";
const RENAMES: &str = "rename renameat renameat2";
const REMOVALS: &str = "unlink unlinkat";

#[test]
#[ignore = "needs strace, to make system calls fail"]
fn a_failed_read_write_sync_or_rename_loses_nothing() {
    for job in Job::all() {
        for calls in ["read", "write", SYNCS, RENAMES, REMOVALS] {
            job.inject(calls, "error=EIO", |dir, run, when| {
                let has_source = job.assert_nothing_is_lost(dir, when);
                assert!(dir.names().iter().all(|name| !name.ends_with(".tmp")), "{when}");
                // Some reads are the loader's, or are of limits that trex can do without.
                if calls == "read" {
                    assert_eq!(run.0.status.success(), !has_source, "{when}");
                } else {
                    run.fails("Input/output error");
                    assert!(has_source, "{when}");
                }
            });
        }
    }
}

#[test]
#[ignore = "needs strace, to kill trex at a chosen system call"]
fn a_kill_at_any_step_that_changes_the_disk_loses_nothing() {
    for job in Job::all() {
        for calls in ["write", "fchmod", SYNCS, RENAMES, REMOVALS] {
            job.inject(calls, "signal=KILL", |dir, _, when| {
                job.assert_nothing_is_lost(dir, when);
            });
        }
    }
}

#[test]
fn a_kill_at_a_random_moment_loses_nothing() {
    let mut random = fastrand::Rng::with_seed(2);
    for job in Job::all() {
        // A whole run only spreads the moments. Any moment must do.
        let start = Instant::now();
        job.prepare().trex(&job.args).succeeds();
        let whole_run = start.elapsed();
        for _ in 0..12 {
            let (dir, delay) = (job.prepare(), whole_run.mul_f64(random.f64()));
            let mut child = dir.command(&job.args).spawn().unwrap();
            std::thread::sleep(delay);
            child.kill().unwrap();
            child.wait().unwrap();
            job.assert_nothing_is_lost(&dir, &format!("a kill at {delay:?}"));
        }
    }
}
