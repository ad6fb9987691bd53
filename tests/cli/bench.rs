//! `trex bench`.

use serde_json::{Value, json};
use trex::{Options, Overlap, PlanKind, Prior, PriorUse, project_device_prior};
use trex_inputs::text;

use crate::priors::PRIOR;
use crate::sandbox::{Run, Sandbox};
use crate::train::id_of;

fn columns(rows: &[Value], keys: &[&str]) -> Value {
    rows.iter().map(|row| keys.iter().map(|&key| row[key].clone()).collect::<Value>()).collect()
}

fn size(content: &[u8], options: &Options) -> usize {
    trex::compress(content, options).unwrap().len()
}

#[test]
fn every_combination_gets_a_row_with_the_size_of_its_archive() {
    let (dir, content) = Sandbox::with_text();
    let args = "bench a --json --plan wide -3 --lanes 2 --chunk 64,1K --overlap 0,128,all";
    let mut rows = dir.trex(args).json().into_iter();
    for chunk in [64, 1024] {
        for (overlap, shown) in [
            (Overlap::Bytes(0), json!(0)),
            (Overlap::Bytes(128), json!(128)),
            (Overlap::All, json!("all")),
        ] {
            let row = rows.next().unwrap();
            let wide = Options::new().plan(PlanKind::Wide).level(3).lanes(2);
            let compressed = size(&content, &wide.chunk(chunk).overlap(overlap));
            assert!(["compress_mb_s", "decompress_mb_s"].iter().all(|key| row[key].is_f64()));
            let keys = [
                "file",
                "level",
                "plan",
                "device",
                "lanes",
                "chunk",
                "overlap",
                "bytes",
                "compressed",
            ];
            let expected = json!([["a", 3, "wide", "cpu", 2, chunk, shown, 3000, compressed]]);
            assert_eq!(columns(&[row], &keys), expected);
        }
    }
    assert!(rows.next().is_none());
}

#[test]
fn a_lane_size_gives_the_lanes_of_each_files_blocks() {
    let (dir, _) = Sandbox::with_text();
    dir.write("b", text(1200, 2));
    let rows = dir.trex("bench a b --json --no-absorb --lane-size 500,1K --block-size 2000").json();
    assert_eq!(
        columns(&rows, &["file", "plan", "lanes", "absorb"]),
        json!([
            ["a", "wide", 4, false],
            ["a", "wide", 2, false],
            ["b", "wide", 3, false],
            ["b", "wide", 2, false]
        ])
    );
}

#[test]
fn projections_vary_only_where_there_is_a_prior() {
    let (dir, content) = Sandbox::with_text();
    dir.write("p", &*PRIOR);
    let args = "bench a --json --prior none,p --prior-bits 8,12 --prior-cap 2 --prior-use seed";
    let prior = Prior::read(&PRIOR[..]).unwrap();
    let seeded = |bits| {
        let options =
            Options::new().projected_prior(&project_device_prior(&prior, bits, 2).unwrap());
        size(&content, &options.prior_use(PriorUse::Seed))
    };
    let keys = ["label", "prior", "prior_bits", "prior_cap", "prior_use", "compressed"];
    assert_eq!(
        columns(&dir.trex(args).json(), &keys),
        json!([
            ["prior none", "none", null, null, null, size(&content, &Options::new().no_prior())],
            ["prior p, bits 8", id_of(&PRIOR), 8, 2, "seed", seeded(8)],
            ["prior p, bits 12", id_of(&PRIOR), 12, 2, "seed", seeded(12)],
        ])
    );
    let rows = dir.trex("bench a --json --prior-bits 9").json();
    assert_eq!(columns(&rows, &["prior", "prior_bits"]), json!([["baked", 9]]));
}

#[test]
fn the_table_totals_the_files_that_could_be_measured() {
    let (dir, content) = Sandbox::with_text();
    dir.write("d/b", &content);
    dir.write("d/empty", "");
    let table = dir.trex("bench a d -1 -5").fails("empty: it is empty");
    let table = String::from_utf8(table).unwrap();
    let lines: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(lines.len(), 9, "{table}");
    assert!(lines[0].contains(&"ratio") && lines[6].ends_with(&["over", "2", "files"]));
    let compressed = size(&content, &Options::new());
    assert!(lines[2].contains(&&*compressed.to_string()) && lines[2].ends_with(&["a"]));
    assert_eq!(lines[8][..2], ["6000", &(2 * compressed).to_string()]);
    assert!(lines[8].ends_with(&["level", "5"]));
}

#[test]
fn only_the_start_of_a_long_input_is_measured() {
    let (dir, content) = Sandbox::with_text();
    let row = dir.pipe("bench --json --first 1K", &content).notes("its first 1024 bytes");
    let row = serde_json::from_slice(&row).unwrap();
    assert_eq!(columns(&[row], &["file", "bytes"]), json!([["-", 1024]]));
    assert_eq!(dir.trex("bench a --json --first 3000").json()[0]["bytes"], 3000);
}

#[test]
fn the_device_named_is_the_one_that_did_the_work() {
    let (dir, _) = Sandbox::with_text();
    let command = |flags| dir.command(&format!("bench a -q --json --first 200 {flags}"));
    let rows = Run::of(command("--gpu").env("CUDA_VISIBLE_DEVICES", "-1")).json();
    assert_eq!(columns(&rows, &["plan", "device"]), json!([["wide", "cpu"]]));
    #[cfg(all(feature = "cuda", target_os = "linux"))]
    for (flags, device) in
        [("--gpu --prior none", "cuda:0"), ("--hybrid --prior none", "cpu+cuda:0")]
    {
        let driver = trex_standin::StandIn::new();
        assert_eq!(Run::of(driver.configure(&mut command(flags))).json()[0]["device"], device);
        assert!(!driver.statistics().kernels.is_empty());
    }
}

#[test]
fn the_plot_labels_every_point_and_replaces_a_file_only_with_force() {
    let (dir, content) = Sandbox::with_text();
    dir.write("out.svg", "old");
    assert_eq!(dir.trex("bench a --plot out.svg").fails("already exists"), b"");
    dir.trex("bench missing -f --plot out.svg").fails("missing");
    assert_eq!(dir.read("out.svg"), b"old");
    dir.trex("bench a -f --plot a").fails("the input itself");
    assert_eq!(dir.read("a"), content);

    for (levels, labels) in [("5", &["as given: "][..]), ("1,8", &["level 1: ", "level 8: "])] {
        dir.trex(&format!("bench a -f --plot out.svg --level {levels}")).succeeds();
        let svg = String::from_utf8(dir.read("out.svg")).unwrap();
        assert!(svg.starts_with("<svg") && svg.trim_end().ends_with("</svg>"));
        assert!(labels.iter().all(|label| svg.contains(label)), "{svg}");
        // Each point has two, and so has the key.
        assert_eq!(svg.matches("<circle").count(), 2 * labels.len() + 2);
    }
    assert_eq!(dir.names(), ["a", "out.svg"]);
}

#[test]
#[cfg(unix)]
fn names_stay_text_in_the_table_the_json_and_the_plot() {
    let (dir, content) = Sandbox::with_text();
    let name = "<b>&\x1b\u{9b}\n";
    dir.write(name, content);
    let bench = |flags| Run::of(dir.command(&format!("bench {flags}")).arg(name)).succeeds();
    let table = String::from_utf8(bench("--plot out.svg")).unwrap();
    assert!(table.ends_with("<b>&\\u{1b}\\u{9b}\\n\n"), "{table}");
    let svg = String::from_utf8(dir.read("out.svg")).unwrap();
    assert!(svg.contains(r"&lt;b&gt;&amp;\u{1b}\u{9b}\n"), "{svg}");
    let line = bench("--json");
    assert!(line.is_ascii() && !line.contains(&0x1b));
    assert_eq!(serde_json::from_slice::<Value>(&line).unwrap()["file"], name);
}

#[test]
fn bad_settings_are_refused_before_anything_is_measured() {
    let (dir, _) = Sandbox::with_text();
    let many = "--level 1,2,3,4,5,6,7,8 --chunk 1,2,3,4,5,6,7,8 --overlap 1,2,3,4 --lanes 1,2,3,4";
    for (args, words) in [
        ("--level 5,10", "levels are 1 to 9"),
        ("--chunk 64,,128", "expected a size"),
        ("--chunk 64,0", "chunk 0: the chunk must be"),
        ("--plan wide,narrow --lanes 64", "narrow: this plan takes from 1 to 8 lanes"),
        ("--lanes 2 --lane-size 1K", "cannot be used with"),
        ("--lane-size 0", "at least 1 byte"),
        ("--first 0", "at least 1 byte"),
        ("--prior-bits 16,25", "8..=24"),
        ("--prior-cap 1", "2..=255"),
        ("--prior none --prior-bits 16", "need a prior"),
        ("--prior-bits 24 -M 100M", "512 MiB of memory"),
        ("--device cuda:9999", "no usable device"),
        ("--plot -", "give --plot a file"),
        ("--rm", "trex bench --help"),
        (many, "more than 1000 combinations"),
    ] {
        assert_eq!(dir.trex(&format!("bench a --plot out.svg {args}")).fails(words), b"", "{args}");
    }
    assert_eq!(dir.names(), ["a"]);
}
