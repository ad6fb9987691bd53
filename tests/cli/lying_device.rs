//! A device that reports success and hands back wrong bytes never costs any data.

use trex_inputs::text;
use trex_standin::StandIn;

use crate::sandbox::{Run, Sandbox};

const PLAN: &str = "--plan wide --lanes 2 --block-size 300";
/// This bit matters in every kind of download: it is in the first lane's stream, in the text, and
/// high in the first lane's length.
const TELLING_BIT: u32 = 104;
/// The lowest bit of the first lane's length, so that the wrong length is a possible one.
const PLAUSIBLE_BIT: u32 = 64;

/// A folder with three blocks of text as `a`, and the CPU's archive of it as `sound.trex`.
fn prepare() -> Sandbox {
    let dir = Sandbox::new();
    dir.write("a", text(900, 1));
    dir.trex(&format!("{PLAN} a -o sound.trex")).succeeds();
    dir
}

fn run(dir: &Sandbox, driver: &StandIn, args: &str) -> Run {
    Run::of(driver.configure(&mut dir.command(&format!("{PLAN} {args}"))))
}

fn count_downloads(dir: &Sandbox, args: &str) -> u64 {
    let honest = StandIn::new();
    run(dir, &honest, &format!("--device cuda {args}")).succeeds();
    honest.statistics().downloads
}

fn liar(setting: &str, download: u64) -> StandIn {
    StandIn::new().set(setting, download).set("CORRUPT_BIT", TELLING_BIT)
}

/// Whichever download is wrong, `--gpu` warns once and writes `expected`, and `--device cuda`
/// fails and writes nothing. The last download must be caught for `reason`.
fn assert_every_lie_is_caught(dir: &Sandbox, job: &str, expected: &str, reason: &str) {
    let downloads = count_downloads(dir, &format!("-c {job}"));
    assert!(downloads > 0);
    for download in 1..=downloads {
        let driver = liar("CORRUPT_DOWNLOAD", download);
        let reason = if download == downloads { reason } else { "device failure" };
        let preferred = run(dir, &driver, &format!("--gpu -c {job}"));
        assert!(preferred.stderr().contains(reason), "{download}: {}", preferred.stderr());
        assert!(preferred.notes("using the CPU") == dir.read(expected), "{download}");
        run(dir, &driver, &format!("--device cuda {job} -o out")).fails(reason);
        assert_eq!(dir.names(), ["a", "sound.trex"]);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn verify_has_a_wrong_block_redone_on_the_cpu() {
    assert_every_lie_is_caught(&prepare(), "--verify a", "sound.trex", "failed verification");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_lie_while_decoding_never_gives_wrong_data() {
    assert_every_lie_is_caught(&prepare(), "-d sound.trex", "a", "decoded wrongly");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_device_that_always_lies_fails_its_first_test_even_without_verify() {
    let dir = prepare();
    // The lowest bit leaves the lengths alone, so only comparing the answers can tell.
    let driver = StandIn::new().set("CORRUPT_FROM", 1);
    for (job, expected) in [("a", "sound.trex"), ("-d sound.trex", "a")] {
        run(&dir, &StandIn::new(), &format!("--device cuda -c {job}")).succeeds();
        let output = run(&dir, &driver, &format!("--gpu -c {job}")).notes("its first test");
        assert!(output == dir.read(expected));
        run(&dir, &driver, &format!("--device cuda -c {job}")).fails("its first test");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_plausible_wrong_length_is_caught_too() {
    let dir = prepare();
    // The lengths come just before the streams. With a wrong one, the host misuses the driver.
    let lengths = count_downloads(&dir, "-c a") - 1;
    let driver = StandIn::new().set("CORRUPT_DOWNLOAD", lengths).set("CORRUPT_BIT", PLAUSIBLE_BIT);
    let output = run(&dir, &driver, "--gpu --verify -c a");
    assert!(output.0.status.success() && output.stderr().contains("using the CPU"));
    assert!(output.0.stdout == dir.read("sound.trex"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn rm_verifies_and_an_unverified_lie_fails_its_checksum() {
    let dir = prepare();
    let driver = liar("CORRUPT_FROM", count_downloads(&dir, "-c a"));
    let unverified = run(&dir, &driver, "--gpu -c a").succeeds();
    dir.pipe("-t", &unverified).fails("corrupt");

    run(&dir, &driver, "--device cuda --rm a").fails("failed verification");
    assert_eq!(dir.names(), ["a", "sound.trex"]);
    run(&dir, &driver, "--gpu --rm a").notes("using the CPU");
    assert!(dir.read("a.trex") == dir.read("sound.trex"));
}
