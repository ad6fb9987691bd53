//! `--prior` and `TREX_PRIOR_PATH`.

use std::fs;
use std::sync::LazyLock;

use trex_inputs::text;

use crate::sandbox::{Run, Sandbox};
use crate::train::{id_of, prior_of};

pub static PRIOR: LazyLock<Vec<u8>> = LazyLock::new(|| prior_of(&[&text(20_000, 7)]));
static OTHER: LazyLock<Vec<u8>> = LazyLock::new(|| prior_of(&[&text(2000, 8)]));

/// Text in `a`, a prior in `p`, and their archive of three blocks in `x.trex`.
fn with_archive() -> (Sandbox, Vec<u8>) {
    let (dir, content) = Sandbox::with_text();
    dir.write("p", &*PRIOR);
    dir.trex("a -o x.trex --prior p --block-size 1000 --verify").succeeds();
    (dir, content)
}

#[test]
fn every_way_of_decoding_takes_the_prior_and_names_it_when_it_is_missing() {
    let (dir, content) = with_archive();
    dir.write("other", &*OTHER);
    let needs = format!("needs prior {}", id_of(&PRIOR));
    for (args, expected) in [
        ("-dc", &content[..]),
        ("test", b""),
        ("-d --range 1500..2500", &content[1500..2500]),
        ("-dc --salvage", &content),
    ] {
        assert!(dir.trex(&format!("{args} x.trex --prior p")).succeeds() == expected, "{args}");
        for prior in ["", "--prior none", "--prior baked"] {
            assert_eq!(dir.trex(&format!("{args} x.trex {prior}")).fails(&needs), b"");
        }
        let wrong = dir.trex(&format!("{args} x.trex --prior other"));
        wrong.fails(&format!("{needs}, not {}", id_of(&OTHER)));
    }
    let mut trexcat = dir.program(env!("CARGO_BIN_EXE_trexcat"));
    Run::of(trexcat.arg("x.trex")).fails("--prior");
    assert_eq!(Run::of(trexcat.args(["--prior", "p"])).succeeds(), content);
    dir.trex("-d --rm x.trex").fails(&needs);
    assert_eq!(dir.names(), ["a", "other", "p", "x.trex"]);
}

#[test]
fn a_trained_prior_shrinks_text_like_its_samples() {
    let (dir, _) = with_archive();
    let size = |prior| dir.trex(&format!("-c a --prior {prior}")).succeeds().len();
    assert!(size("p") < size("none"));
}

#[test]
fn an_archive_of_the_baked_prior_decodes_whatever_the_flag_says() {
    let (dir, content) = with_archive();
    dir.trex("a --prior-use seed").succeeds();
    for args in ["", "--prior none", "--prior p", "--prior-use predict"] {
        assert_eq!(dir.trex(&format!("-dc a.trex {args}")).succeeds(), content);
    }
}

#[test]
fn list_names_each_prior_without_having_it() {
    let (dir, _) = with_archive();
    dir.write("long", b"ab".repeat(1 << 19));
    let prior = |archive: &[u8]| dir.pipe("list --json", archive).json()[0]["prior"].clone();
    for (args, expected) in [
        ("a", "baked"),
        ("--prior none a", "none"),
        ("long", "none"),
        ("--prior baked long", "baked"),
    ] {
        assert_eq!(prior(&dir.trex(&format!("-c1 {args}")).succeeds()), expected, "{args}");
    }
    let joined = [dir.read("x.trex"), dir.trex("-c a").succeeds()].concat();
    assert_eq!(prior(&joined), format!("{},baked", id_of(&PRIOR)));
    let table = String::from_utf8(dir.trex("list x.trex").succeeds()).unwrap();
    assert!(table.contains(&id_of(&PRIOR)), "{table}");
}

#[test]
fn a_bad_prior_is_refused_before_anything_is_written() {
    let (dir, content) = with_archive();
    let mut flipped = PRIOR.clone();
    flipped[100] ^= 1;
    for (prior, words) in [
        (&flipped[..], "damaged"),
        (&PRIOR[..PRIOR.len() - 1], "cut short"),
        (&content, "trex train"),
        (b"", "trex train"),
    ] {
        dir.write("bad", prior);
        for args in ["--rm a x.trex", "-c a", "-dcf a x.trex", "-d --salvage x.trex", "bench a"] {
            let run = dir.trex(&format!("{args} --prior bad"));
            assert!(run.stderr().starts_with("trex: --prior bad: "));
            assert_eq!(run.fails(words), b"");
        }
    }
    dir.trex("a --prior missing").fails("--prior missing: ");
    dir.trex("a --prior .").fails("--prior .: ");
    assert_eq!(dir.names(), ["a", "bad", "p", "x.trex"]);
}

#[test]
fn the_prior_path_is_searched_by_id() {
    let (dir, content) = with_archive();
    dir.write("one/other", &*OTHER);
    dir.write("one/tiny", "x");
    dir.write("one/folder/deeper", &*PRIOR);
    #[cfg(unix)]
    dir.shell("mkfifo one/pipe").succeeds();
    let path = std::env::join_paths(["missing", "", "one", "a", "two"]).unwrap();
    let trex = |args| Run::of(dir.command(args).env("TREX_PRIOR_PATH", &path));
    trex("-dc x.trex").fails("needs prior");

    dir.write("two/any name", &*PRIOR);
    assert_eq!(trex("-dc x.trex").succeeds(), content);
    assert_eq!(trex("-dc x.trex --prior one/other").succeeds(), content);
    dir.write("one/damaged", &PRIOR[1..]);
    assert_eq!(trex("-dc x.trex x.trex").notes("damaged: skipped"), content.repeat(2));
    assert_eq!(trex("-c a").succeeds(), dir.trex("-c a").succeeds());
}

#[test]
fn rm_keeps_the_prior() {
    let (dir, content) = Sandbox::with_text();
    dir.write("p", &*PRIOR);
    dir.trex("--prior p -r --rm .").notes("p: skipped, as it is the prior");
    assert_eq!(dir.names(), ["a.trex", "p"]);
    assert_eq!(dir.trex("--prior p -dc a.trex").succeeds(), content);
    dir.trex("--prior ./p --rm p").notes("p: not removed, as it is the prior");
    assert!(dir.read("p") == *PRIOR);
}

#[test]
fn no_output_replaces_the_prior() {
    let (dir, _) = with_archive();
    fs::copy(dir.path("x.trex"), dir.path("p.trex")).unwrap();
    for args in ["a -fo p", "a a -fo ./p", "-df p.trex", "-d --salvage x.trex -fo p"] {
        dir.trex(&format!("{args} --prior p")).fails("the output is the prior");
    }
    dir.trex("bench a --prior p -f --plot p").fails("the output is the prior");
    let mut found_by_search = dir.command("-df --rm p.trex");
    Run::of(found_by_search.env("TREX_PRIOR_PATH", ".")).fails("the output is the prior");
    #[cfg(unix)]
    for script in ["$TREX --prior p -c a >> p", "ln -s p link; $TREX --prior link a -fo p"] {
        dir.shell(script).fails("the output is the prior");
    }
    assert!(dir.read("p") == *PRIOR && dir.path("p.trex").exists());
    assert!(dir.names().iter().all(|name| !name.ends_with(".tmp")));
}

#[test]
#[cfg(unix)]
fn a_prior_may_be_a_pipe_or_have_any_name() {
    let (dir, content) = with_archive();
    for script in [
        "cat p | $TREX -dc --prior /dev/stdin x.trex",
        "cp p none; $TREX -dc --prior ./none x.trex",
        r#"name=$(printf 'p\377'); cp p "$name"; $TREX -dc --prior "$name" x.trex"#,
    ] {
        assert_eq!(dir.shell(script).succeeds(), content);
    }
    dir.shell(r#"$TREX a --prior "$(printf 'a\n\033b')""#).fails(r"--prior a\n\u{1b}b: ");
}

#[test]
#[cfg(unix)]
fn no_source_is_removed_on_the_strength_of_a_prior_from_a_pipe() {
    let (dir, _) = with_archive();
    let script = format!("cat p | '{}' --prior /dev/stdin --rm a", env!("CARGO_BIN_EXE_trex"));
    Run::of(dir.program("sh").args(["-c", &script])).fails("is not a file");
    assert_eq!(dir.names(), ["a", "p", "x.trex"]);
}
