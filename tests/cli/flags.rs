//! Flags and environment variables reach the library, and bad ones are refused.

use trex::{Options, Overlap, PlanKind, Prior, PriorUse};

use crate::sandbox::{Run, Sandbox};

fn wide() -> Options {
    Options::new().plan(PlanKind::Wide)
}

#[test]
fn flags_give_the_archive_that_the_same_options_give() {
    let (dir, content) = Sandbox::with_text();
    let level = |level| Options::new().level(level);
    for (args, options) in [
        ("-c", level(5)),
        ("-c3", level(3)),
        ("-2cT4", level(2)),
        ("-cT 2 -M1g --verify", level(5)),
        ("--stdout --fast", level(1)),
        ("-c -2 --best", level(8)),
        ("-c --best --fast", level(1)),
        ("-c --fast --best", level(8)),
        ("-c --best -7 -4", level(4)),
        ("-c --level 6 --threads=1", level(6)),
        ("-c --block-size 1KiB", level(5).block_size(1024)),
        ("-c --lanes 4 --device cpu", level(5).lanes(4)),
        ("-c --gpu --device cpu", wide()),
        ("-cq --gpu", wide()),
        ("-cq --hybrid", wide()),
        ("-c --hybrid --device cpu", wide()),
        ("-c --prior none", level(5).no_prior()),
        ("-c --prior none --prior auto", level(5)),
        (
            "-c --prior baked --prior-use seed",
            level(5).prior(&Prior::baked()).prior_use(PriorUse::Seed),
        ),
        ("-c --plan wide --overlap all", wide()),
        ("-c --plan=wide --no-absorb", wide().absorb(false)),
        (
            "-c --plan wide --lanes 3 --chunk 256 --overlap 32",
            wide().lanes(3).chunk(256).overlap(Overlap::Bytes(32)),
        ),
    ] {
        let archive = dir.trex(&format!("{args} a")).succeeds();
        assert!(archive == trex::compress(&content, &options).unwrap(), "{args}");
    }
}

#[test]
fn variables_set_defaults_that_flags_override() {
    let (dir, content) = Sandbox::with_text();
    let variables = [
        ("TREX_LEVEL", "2"),
        ("TREX_THREADS", "3"),
        ("TREX_GPU_CHUNK", "64"),
        ("TREX_GPU_OVERLAP", "16"),
    ];
    let from_variables = wide().level(2).chunk(64).overlap(Overlap::Bytes(16));
    for (args, options) in [
        ("-c a", Options::new().level(2)),
        ("-c --plan wide a", from_variables),
        ("-c6 --plan wide --chunk 256 --overlap all a", wide().level(6).chunk(256)),
    ] {
        let archive = Run::of(dir.command(args).envs(variables)).succeeds();
        assert!(archive == trex::compress(&content, &options).unwrap(), "{args}");
    }
    Run::of(dir.command("a").env("TREX_MEMORY", "1K")).fails("needs");
    Run::of(dir.command("-M 1G a").env("TREX_MEMORY", "1K")).succeeds();
}

#[test]
fn a_bad_variable_is_named() {
    let (dir, _) = Sandbox::with_text();
    for name in ["LEVEL", "THREADS", "MEMORY", "ISA", "GPU_CHUNK", "GPU_OVERLAP"] {
        let name = format!("TREX_{name}");
        Run::of(dir.command("a").env(&name, "lots")).fails(&name);
    }
    assert_eq!(dir.names(), ["a"]);
}

#[test]
fn a_bad_flag_is_one_line_and_touches_nothing() {
    let (dir, _) = Sandbox::with_text();
    for (args, words) in [
        ("-10 a", "levels are 1 to 9"),
        ("-0 a", "levels are 1 to 9"),
        ("-19 a", "no level 19"),
        ("-f11k a", "no level 11"),
        ("--frobnicate a", "--frobnicate"),
        ("-Z a", "-Z"),
        ("a -o", "--output"),
        ("-T many a", "whole number"),
        ("-M 1.5G a", "size"),
        ("--lanes 9 a", "1 to 8 lanes"),
        ("--plan wide --lanes 65537 a", "1 to 65536 lanes"),
        ("--chunk 2G a", "1 byte to 1 GiB"),
        ("--chunk 1 --overlap 65 a", "64 times the chunk"),
        ("--block-size 2G a", "block size"),
        ("--plan tall a", "narrow or wide"),
        ("--device abacus a", "cpu, cuda"),
        ("--gpu --plan narrow a", "wide plan"),
        ("--hybrid --plan narrow a", "wide plan"),
        ("--prior-use guess a", "predict or seed"),
        ("--prior-bits 16 a", "--prior-bits"),
        ("list --phases a", "--phases goes with"),
        ("--json a", "--json"),
        ("compress -d a", "another command"),
        ("devices a", "no files"),
    ] {
        assert_eq!(dir.trex(args).fails(words), b"", "{args}");
    }
    assert_eq!(dir.names(), ["a"]);
}

#[test]
fn decoding_ignores_the_level_and_the_plan() {
    let (dir, content) = Sandbox::with_text();
    dir.trex("a").succeeds();
    let args = "-19 --plan wide --lanes 0 -dc a.trex";
    assert_eq!(dir.trex(args).succeeds(), content);
}

#[test]
fn help_and_version_succeed() {
    let dir = Sandbox::new();
    for (args, word) in [
        ("--help", "selftest"),
        ("list -h", "--json"),
        ("-V", "trex "),
        ("-h", "Commands:"),
        ("train -h", "--max-size"),
        ("bench -h", "--plot"),
    ] {
        let text = String::from_utf8(dir.trex(args).succeeds()).unwrap();
        assert!(text.contains(word), "{args}");
    }
}

#[test]
fn without_a_device_gpu_says_so_once_and_device_cuda_fails() {
    let (dir, content) = Sandbox::with_text();
    dir.write("b", &content);
    let no_device = |args| Run::of(dir.command(args).env("CUDA_VISIBLE_DEVICES", "-1"));
    no_device("--device cuda a b").fails("no usable device");
    assert_eq!(dir.names(), ["a", "b"]);
    no_device("--gpu a b").notes("using the CPU");
    assert_eq!(dir.read("b.trex"), trex::compress(&content, &wide()).unwrap());
    no_device("--hybrid -f a b").notes("using the CPU");
    no_device("--hybrid --device cuda -f a").fails("no usable device");
    no_device("--gpu -t a.trex b.trex").notes("using the CPU");
    no_device("--gpu -qt a.trex").succeeds();
    no_device("--device cuda:0 -qt a.trex b.trex").fails("no usable device");
}

#[test]
fn a_low_memory_limit_names_the_need_in_both_directions() {
    let (dir, _) = Sandbox::with_text();
    dir.trex("-M 4K a").fails("MiB of memory");
    assert_eq!(dir.names(), ["a"]);
    dir.trex("--rm a").succeeds();
    dir.trex("-d -M 4K a.trex").fails("MiB of memory");
    assert_eq!(dir.names(), ["a.trex"]);
    let need = &dir.trex("-l --json a.trex").json()[0]["memory"];
    dir.trex(&format!("-d -M {need} a.trex")).succeeds();
}
