//! Compressed sizes against a committed table, so that a loss shows in the change that causes it.
//!
//! The golden archives pin the models on a few kilobytes. These inputs are long enough to show the
//! encoder's choices too. `TREX_WRITE_SIZES=1` writes the table afresh.

use std::path::Path;
use std::{env, fs};

use fastrand::Rng;
use trex::{Options, PlanKind};
use trex_inputs::{machine_code, text};

/// Longer than the baked prior is used for.
const LEN: usize = 270_000;

fn lines(len: usize, mut line: impl FnMut(&mut Rng, u32) -> Vec<u8>) -> Vec<u8> {
    let mut random = Rng::with_seed(1);
    (0..).flat_map(|number| line(&mut random, number)).take(len).collect()
}

/// One of 4,096 made-up words, a few of which are common.
fn word(random: &mut Rng) -> String {
    let bits = random.u32(1..=12);
    let mut spelling = Rng::with_seed(random.u64(..1 << bits));
    let letter = |at: u32| {
        let letters: &[u8] = [&b"ttnnsshrdlcmwfgpb"[..], b"eeeaaooiiu"][at as usize % 2];
        char::from(letters[spelling.u32(..letters.len() as u32) as usize])
    };
    (0..2 + bits / 2).map(letter).collect()
}

fn sentence(random: &mut Rng, _: u32) -> Vec<u8> {
    let words: Vec<_> = (0..random.u32(4..20)).map(|_| word(random)).collect();
    format!("{}.\n", words.join(" ")).into()
}

fn log_line(random: &mut Rng, number: u32) -> Vec<u8> {
    let (minute, second, host) = (number / 600, number / 10 % 60, random.u8(..40));
    let (path, status) = (word(random), if random.u8(..20) == 0 { 404 } else { 200 });
    let time = format!("[04/Mar/2021:09:{minute:02}:{second:02} +0000]");
    format!("10.0.3.{host} - - {time} \"GET /{path} HTTP/1.1\" {status} {}\n", path.len() * 731)
        .into()
}

fn csv_row(random: &mut Rng, number: u32) -> Vec<u8> {
    let (price, count) = (random.u32(100..3_000), random.u8(1..9));
    format!("{number},{},{}.{:02},{count}\r\n", word(random), price / 100, price % 100).into()
}

fn binary_row(random: &mut Rng, number: u32) -> Vec<u8> {
    let fields = [number, 1_600_000_000 + 60 * number, random.u32(..300), 0].map(u32::to_le_bytes);
    [fields.as_flattened(), format!("{:\0<8}", word(random)).as_bytes()].concat()
}

fn table() -> String {
    let narrow = [1, 2, 5, 6, 8].map(|level| (format!("-{level}"), Options::new().level(level)));
    let wide = |level| (format!("wide -{level}"), Options::new().level(level).plan(PlanKind::Wide));
    let settings: Vec<_> = narrow.into_iter().chain([5, 8].map(wide)).collect();
    let inputs = [
        ("short text", text(4_000, 1)),
        ("prose", lines(LEN, sentence)),
        ("long prose", lines(4 * LEN, sentence)),
        ("log", lines(LEN, log_line)),
        ("csv", lines(LEN, csv_row)),
        ("binary table", lines(LEN, binary_row)),
        ("x86 code", machine_code(LEN, 500, 1)),
    ];
    let mut table = String::from("input\tlength");
    table.extend(settings.iter().map(|(name, _)| format!("\t{name}")));
    for (name, input) in inputs {
        table += &format!("\n{name}\t{}", input.len());
        for (_, options) in &settings {
            let archive = trex::compress(&input, options).unwrap();
            assert!(trex::decompress(&archive).unwrap() == input, "{name} with {options:?}");
            table += &format!("\t{}", archive.len());
        }
    }
    table + "\n"
}

#[test]
fn sizes_are_those_of_the_committed_table() {
    let (path, found) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sizes.tsv"), table());
    if env::var_os("TREX_WRITE_SIZES").is_some() {
        fs::write(&path, &found).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap();
    assert!(found.lines().eq(committed.lines()), "committed:\n{committed}\nfound:\n{found}");
}
