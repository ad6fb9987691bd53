//! `-9`, `--stage`, `--weights` and `trex train --lstm`.

use std::sync::LazyLock;

use trex::{Lstm, LstmTrainer};
use trex_inputs::text;

use crate::sandbox::Sandbox;

static WEIGHTS: LazyLock<Lstm> = LazyLock::new(|| {
    let mut trainer = LstmTrainer::new().bytes(1);
    trainer.add(&text(3000, 1)[..]).unwrap();
    trainer.finish().unwrap().lstm
});

fn with_weights() -> (Sandbox, Vec<u8>) {
    let (dir, content) = Sandbox::with_text();
    dir.write("w", WEIGHTS.as_bytes());
    (dir, content)
}

#[test]
fn the_flags_choose_the_stages_and_list_shows_them() {
    let (dir, content) = Sandbox::with_text();
    for (args, expected) in [
        ("--best", &[][..]),
        ("-9", &["embed", "lstm"]),
        ("-9 --plan wide", &["embed", "lstm"]),
        ("-1 --stage lstm", &["lstm"]),
        ("--stage lstm --stage embed --stage embed", &["embed", "lstm"]),
    ] {
        let archive = dir.trex(&format!("-c a {args}")).succeeds();
        assert!(dir.pipe("-d", &archive).succeeds() == content, "{args}");
        assert_eq!(
            dir.pipe("list --json", &archive).json()[0]["stages"],
            serde_json::json!(expected)
        );
    }
    dir.trex("a --stage gru").fails("expected embed or lstm");
}

#[test]
fn every_way_of_decoding_takes_the_weights_and_names_them_when_they_are_missing() {
    let (dir, content) = with_weights();
    dir.trex("-9 a -o x.trex --weights w --block-size 1000").succeeds();
    let id = format!("{:08x}", WEIGHTS.id());
    for (args, expected) in [
        ("-dc", &content[..]),
        ("test", b""),
        ("-d --range 1500..2500", &content[1500..2500]),
        ("-dc --salvage", &content),
    ] {
        assert!(dir.trex(&format!("{args} x.trex --weights w")).succeeds() == expected, "{args}");
        assert_eq!(dir.trex(&format!("{args} x.trex")).fails(&format!("lstm weights {id}")), b"");
    }
    let table = String::from_utf8(dir.trex("list x.trex").succeeds()).unwrap();
    assert!(table.contains(&format!("embed,lstm:{id}")), "{table}");
}

#[test]
fn weights_that_cannot_be_used_are_refused_before_anything_is_written() {
    let (dir, _) = with_weights();
    dir.trex("a --weights w").fails("goes with -9 or --stage lstm");
    dir.trex("-9 a --weights a").fails("--weights a: the weights cannot be used");
    dir.trex("-9 a --weights missing").fails("--weights missing");
    assert_eq!(dir.names(), ["a", "w"]);
}

#[test]
fn the_weights_in_use_are_neither_removed_nor_overwritten() {
    let (dir, _) = with_weights();
    dir.trex("-9 a -fo w --weights w").fails("the weights' file that is in use");
    dir.trex("-9 -r . --rm --weights w").notes("w: skipped");
    assert_eq!(dir.names(), ["a.trex", "w"]);
    assert!(dir.read("w") == WEIGHTS.as_bytes());
    #[cfg(unix)]
    dir.shell("cat w | $TREX -9 -f a.trex --rm --weights /dev/stdin").fails("is not a file");
}

#[test]
fn training_writes_the_librarys_weights_and_goes_on_from_its_checkpoint() {
    let dir = Sandbox::new();
    dir.write("d/a", text(3000, 1));
    dir.trex("train --lstm d -o w --bytes 1 --checkpoint d/run")
        .notes(&format!("w: weights {:08x}", WEIGHTS.id()));
    assert!(dir.read("w") == WEIGHTS.as_bytes());
    dir.trex("train --lstm d -o resumed --bytes 16K --checkpoint d/run -q").succeeds();
    dir.trex("train --lstm d/a -o whole --bytes 16K -q").succeeds();
    assert!(dir.read("resumed") == dir.read("whole") && dir.read("whole") != dir.read("w"));
    dir.trex("-9 d/a --rm --weights d/run").fails("this is a checkpoint");
    assert_eq!(dir.names(), ["d", "resumed", "w", "whole"]);
}

#[test]
fn training_overwrites_nothing_that_is_not_its_checkpoint() {
    let (dir, content) = with_weights();
    for (args, words) in [
        ("--lstm a -o w", "already exists"),
        ("--lstm a -o out --checkpoint w -q", "not a checkpoint"),
        ("--lstm a -o out --checkpoint a -q", "1 KiB of samples"),
        ("--lstm a -o out --checkpoint ./out", "must be different"),
        ("--lstm a -o out --checkpoint missing/run", "cannot create"),
        ("--lstm a -o out --bytes 0", "at least 1 byte"),
        ("--lstm a -o out --max-size 9K", "cannot be used with"),
        ("a -o out --bytes 9K", "go with --lstm"),
    ] {
        dir.trex(&format!("train {args}")).fails(words);
    }
    assert!(dir.read("a") == content && dir.read("w") == WEIGHTS.as_bytes());
    assert_eq!(dir.names(), ["a", "w"]);
}
