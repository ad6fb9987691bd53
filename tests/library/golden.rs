//! Archives that were written once and must never change.
//!
//! The back ends share their constants, so comparing them with each other cannot show that a model
//! has drifted. These can. Each holds its own input, so they outlive the tests' generators.

use std::path::Path;
use std::{env, fs};

use trex::{
    Embeddings, Isa, Lstm, Options, Overlap, PlanKind, Prior, PriorUse, project_device_prior,
};
use trex_inputs::{machine_code, mixed, text, varied};

use crate::priors::train;
use crate::weights::small_floats;

/// The file of this name, which is made first if it is missing and goldens are being added.
fn golden(name: &str, make: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name);
    if !path.exists() && env::var_os("TREX_ADD_GOLDENS").is_some() {
        fs::write(&path, make()).unwrap();
    }
    fs::read(&path).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The name and options of each archive, and the length of the input to make it from.
fn cases() -> Vec<(String, Options, usize)> {
    let mut cases = Vec::new();
    let (plain, wide) = (Options::new().no_prior(), Options::new().plan(PlanKind::Wide));
    for level in [1, 2, 5, 6, 8] {
        cases.push((format!("narrow-{level}"), plain.clone().level(level), 9_000));
    }
    for level in [6, 8, 9] {
        cases.push((format!("narrow-{level}-repeats"), plain.clone().level(level), 90_000));
    }
    cases.push(("narrow-5-calls".into(), plain.clone(), 3_000));
    let lanes = plain.clone().lanes(3).chunk(500).overlap(Overlap::Bytes(200)).block_size(4_000);
    cases.push(("narrow-5-lanes-overlap-blocks".into(), lanes, 6_000));
    cases.push(("narrow-5-crlf".into(), plain, 3_000));
    for level in [5, 8] {
        let wide = wide.clone().level(level).no_prior();
        cases.push((format!("wide-{level}"), wide.clone().lanes(4), 9_000));
        cases.push((format!("wide-{level}-300-lanes"), wide.clone().lanes(300), 18_000));
        cases.push((format!("wide-{level}-no-absorb"), wide.lanes(2).absorb(false), 3_000));
    }

    let trained = golden("trained.prior", || train(1, 60_000).as_bytes().to_vec());
    let trained = Prior::read(&trained[..]).unwrap();
    let crowded = project_device_prior(&trained, 8, 7).unwrap();
    let primed = [
        ("narrow-5", Options::new()),
        ("narrow-8", Options::new().level(8)),
        ("wide-5", wide.clone()),
    ];
    for (name, options) in primed {
        let seeding = options.clone().prior_use(PriorUse::Seed);
        cases.push((format!("{name}-baked"), options.clone(), 4_000));
        cases.push((format!("{name}-baked-seed"), seeding, 2_000));
        cases.push((format!("{name}-trained"), options.clone().prior(&trained), 4_000));
        cases.push((format!("{name}-trained-crowded"), options.projected_prior(&crowded), 2_000));
    }
    cases.push(("wide-5-baked-lanes".into(), wide.clone().lanes(4), 4_000));
    cases.push(("wide-5-baked-no-absorb".into(), wide.clone().lanes(2).absorb(false), 3_000));

    // An archive depends on how floats are quantised, too.
    let floats = Lstm::from_bytes(&golden("floats.safetensors", || small_floats(1))).unwrap();
    let int8 = Lstm::from_bytes(&golden("int8.safetensors", || floats.as_bytes().into())).unwrap();
    for (name, options, lanes) in [("narrow", Options::new(), 3), ("wide", wide, 70)] {
        let plain = options.clone().no_prior().lanes(lanes);
        cases.push((format!("{name}-9"), plain.clone().level(9), 1_500));
        cases.push((format!("{name}-9-baked"), options.level(9), 300));
        cases.push((format!("{name}-5-embed"), plain.clone().stage(Embeddings::new()), 3_000));
        cases.push((format!("{name}-5-floats"), plain.clone().stage(floats.clone()), 2_000));
        cases.push((format!("{name}-8-int8"), plain.level(8).stage(int8.clone()), 2_000));
    }
    cases
}

fn input(name: &str, len: usize) -> Vec<u8> {
    const PROSE: &str = "It was not until the morning that they found what had been written there.\n\
        if (count == 0) { return NULL; } <a href=\"https://www.example.org/index.html\">\n";
    if name.ends_with("crlf") {
        return String::from_utf8(text(len, 1)).unwrap().replace('\n', "\r\n").into();
    }
    if name.ends_with("calls") {
        return machine_code(len, 20, 1);
    }
    if name.ends_with("repeats") {
        // Long enough for the strictest match flags to reach their last count, and then to be wrong.
        let mut repeats = text(300, 1).repeat(len / 300);
        repeats.iter_mut().step_by(2_503).for_each(|byte| *byte = b'~');
        return repeats;
    }
    // The longer inputs earn alphabets.
    let letters = varied(if len >= 6_000 { len / 4 } else { 0 }, 1);
    [letters, text(len / 2, 1), PROSE.into(), mixed(len / 4, 200, 2).repeat(2)].concat()
}

fn assert_reproduced(name: &str, golden: &[u8], options: &Options) {
    let input = trex::decompress_with(golden, options).unwrap();
    assert!(golden.len() < input.len(), "{name} is stored, and so pins no model");
    assert!(trex::compress(&input, options).unwrap() == golden, "{name} with {options:?}");
}

#[test]
fn golden_archives_decode_and_are_written_again() {
    for (name, options, len) in cases() {
        let make =
            || trex::compress(&input(&name, len), &options.clone().isa(Isa::Scalar)).unwrap();
        let golden = golden(&format!("{name}.trex"), make);
        for &isa in Isa::ALL.iter().filter(|isa| isa.is_available()) {
            assert_reproduced(&name, &golden, &options.clone().isa(isa));
        }
    }
}

#[test]
#[cfg(feature = "cuda")]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_kernels_agree_with_the_wide_archives() {
    use trex_standin::{StandIn, is_child};
    if !is_child() {
        return assert!(StandIn::new().rerun_test().warp_instructions() > 0);
    }
    for (name, options, _) in cases().into_iter().filter(|case| case.0.starts_with("wide")) {
        let golden = golden(&format!("{name}.trex"), || panic!("{name} has yet to be added"));
        assert_reproduced(&name, &golden, &options.device(trex::Device::Cuda(0)));
    }
}
