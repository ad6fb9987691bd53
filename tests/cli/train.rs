//! `trex train`.

use trex::Trainer;
use trex_inputs::text;

use crate::sandbox::Sandbox;

const MAX_SIZE: usize = 16 << 10;

/// The file that the library trains from `samples`, in their order.
pub fn prior_of(samples: &[&[u8]]) -> Vec<u8> {
    let mut trainer = Trainer::new().max_size(MAX_SIZE);
    samples.iter().for_each(|sample| trainer.add(*sample).unwrap());
    trainer.finish().unwrap().prior.as_bytes().to_vec()
}

/// How messages name the prior in this file.
pub fn id_of(prior: &[u8]) -> String {
    format!("{:08x}", u32::from_le_bytes(*prior.last_chunk().unwrap()))
}

#[test]
fn each_file_is_a_sample_and_folders_are_taken_in_order() {
    let dir = Sandbox::new();
    let samples = [1, 2, 3, 4].map(|seed| text(2000, seed));
    for (name, index) in [("d/z", 3), ("d/a/b", 1), ("z", 0), ("d/m.trex", 2)] {
        dir.write(name, &samples[index]);
    }
    let expected = prior_of(&samples.each_ref().map(Vec::as_slice));
    let run = dir.trex("train z d -o out --max-size 16K -T3");
    assert!(run.stderr().contains("held-out samples"));
    run.notes(&format!("out: prior {}, {} bytes", id_of(&expected), expected.len()));
    assert!(dir.read("out") == expected && expected.len() <= MAX_SIZE);
    assert_eq!(dir.names(), ["d", "out", "z"]);
}

#[test]
fn a_prior_can_go_from_standard_input_to_standard_output() {
    let (dir, content) = Sandbox::with_text();
    let prior = dir.pipe("train -qT1 --max-size 16K -o -", &content).succeeds();
    assert!(prior == prior_of(&[&content]));
}

#[test]
fn an_existing_output_is_refused_first_and_outlives_a_failure() {
    let (dir, _) = Sandbox::with_text();
    dir.write("short", "too little to train on");
    dir.write("out", "old");
    dir.trex("train short -o out").fails("out already exists");
    dir.trex("train short -fo out").fails("at least 1 KiB");
    assert_eq!(dir.read("out"), b"old");
    dir.trex("train a -qfo out --max-size 16K").succeeds();
    trex::Prior::read(&dir.read("out")[..]).unwrap();
    assert_eq!(dir.names(), ["a", "out", "short"]);
}

#[test]
fn bad_training_writes_nothing() {
    let (dir, content) = Sandbox::with_text();
    dir.write("d/b", &content);
    std::fs::create_dir(dir.path("empty")).unwrap();
    for (args, words) in [
        ("train a", "with -o"),
        ("train a missing -o out", "missing: "),
        ("train empty -o out", "at least 1 KiB"),
        ("train -o out", "at least 1 KiB"),
        ("train a -o out --max-size 10", "trex: a prior's size must be"),
        ("train a -o out --max-size 1G", "1 KiB to 64 MiB"),
        ("train a -o out --rm", "trex train --help"),
        ("train a -fo d", "is a folder"),
        ("train a d -fo d/b", "the input itself"),
        ("trian a -o out", "`trex train`"),
    ] {
        dir.trex(args).fails(words);
    }
    assert_eq!(dir.names(), ["a", "d", "empty"]);
    assert_eq!(dir.read("d/b"), content);
}

#[test]
#[cfg(unix)]
fn a_prior_is_private_if_any_sample_is() {
    use std::os::unix::fs::MetadataExt;

    let (dir, content) = Sandbox::with_text();
    dir.write("secret", content);
    dir.shell("chmod 644 a && chmod 640 secret").succeeds();
    for (samples, mode) in [("a", 0o644), ("a secret", 0o600), ("< secret", 0o600)] {
        dir.shell(&format!("umask 22; $TREX train -qfo out --max-size 4K {samples}")).succeeds();
        assert_eq!(dir.path("out").metadata().unwrap().mode() & 0o777, mode, "{samples}");
    }
}
