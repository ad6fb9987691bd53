//! `--phases`.

use crate::sandbox::{Run, Sandbox};

/// The number on the line of standard error that has this name.
#[track_caller]
fn reported(run: &Run, name: &str) -> f64 {
    let stderr = run.stderr();
    assert!(run.0.status.success() && stderr.lines().count() == 8, "{stderr}");
    let line = stderr.lines().find_map(|line| line.strip_prefix(&format!("trex: {name} ")));
    line.unwrap().trim().trim_end_matches(" ms").parse().unwrap()
}

/// Each file of 3,000 bytes has 12 chunks.
const PLAN: &str = "--plan wide --no-absorb --lanes 3 --chunk 250";

#[test]
fn phases_add_up_over_files_in_both_directions_and_leave_the_output_alone() {
    let (dir, content) = Sandbox::with_text();
    let there = dir.trex(&format!("-cq --phases {PLAN} a a"));
    assert_eq!(there.0.stdout, dir.trex(&format!("-c {PLAN} a a")).succeeds());
    let back = dir.pipe("-d --phases", &there.0.stdout);
    assert_eq!(back.0.stdout, content.repeat(2));
    for run in [there, back] {
        assert_eq!(reported(&run, "chunks coded"), 24.0);
        assert!(reported(&run, "kernel") > 0.0 && reported(&run, "host preparation") > 0.0);
        for name in ["prior bytes sent", "input upload", "prior upload", "download"] {
            assert_eq!(reported(&run, name), 0.0, "{name}");
        }
    }
}

#[test]
#[cfg(all(feature = "cuda", target_os = "linux"))]
fn a_device_is_sent_the_prior_once_for_all_files() {
    let (dir, _) = Sandbox::with_text();
    dir.write("p", &*crate::priors::PRIOR);
    let driver = trex_standin::StandIn::new();
    let sent = |files: &str| {
        let mut command = dir.command(&format!("-c --device cuda --phases --prior p {files}"));
        reported(&Run::of(driver.configure(&mut command)), "prior bytes sent")
    };
    let for_one = sent("a");
    assert!(for_one > 0.0);
    assert_eq!(sent("a a"), for_one);
}
