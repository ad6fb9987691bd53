//! Whatever goes in comes back, and the archive depends on nothing but the input and the plan.

use std::io::{Cursor, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use trex::{Encoder, Options, Overlap, PlanKind, compress, decompress, decompress_with, list};
use trex_inputs::{mixed, noise, text};

const PLANS: [PlanKind; 2] = [PlanKind::Narrow, PlanKind::Wide];

#[track_caller]
fn round_trip(content: &[u8], options: &Options) -> Vec<u8> {
    let archive = compress(content, options).unwrap();
    let restored = decompress_with(&archive, options).unwrap();
    assert!(restored == content, "{} bytes, {options:?}", content.len());
    archive
}

#[test]
fn every_short_length_round_trips() {
    for plan in PLANS {
        for len in 0..=300 {
            let archive = round_trip(&text(len, len as u64), &Options::new().plan(plan));
            assert!(archive.len() <= len + 16);
        }
    }
}

#[test]
fn every_level_shrinks_text_in_both_plans_and_is_recorded() {
    let content = text(6000, 1);
    for plan in PLANS {
        for level in 1..=9 {
            let options = Options::new().level(level).plan(plan).verify(true);
            let info = list(Cursor::new(round_trip(&content, &options))).unwrap();
            assert!(info.compressed < 4500);
            assert_eq!((info.levels, info.plans), (vec![level], vec![plan]));
        }
    }
}

#[test]
fn lengths_around_block_boundaries_round_trip() {
    for plan in PLANS {
        let options = Options::new().plan(plan).block_size(1024);
        for len in (1..=3).flat_map(|blocks| blocks * 1024 - 1..=blocks * 1024 + 1) {
            let archive = round_trip(&text(len, 2), &options);
            let is_compact = archive[2] == 0xB1;
            assert_eq!(is_compact, len <= 1024);
            let info = list(Cursor::new(archive)).unwrap();
            assert_eq!(info.blocks, len.div_ceil(1024) as u64);
        }
        round_trip(&text(40, 3), &options.block_size(1));
    }
}

#[test]
fn lengths_around_lane_and_chunk_boundaries_round_trip() {
    let wide = Options::new().plan(PlanKind::Wide).lanes(4).chunk(64);
    for options in [
        Options::new().lanes(4),
        wide.clone(),
        wide.clone().absorb(false),
        wide.overlap(Overlap::Bytes(16)),
    ] {
        for len in [1, 3, 4, 5, 255, 256, 257, 511, 512, 513] {
            round_trip(&text(len, 4), &options);
        }
    }
}

#[test]
fn threads_do_not_change_the_bytes() {
    let content = mixed(150_000, 20_000, 5);
    let wide = Options::new().plan(PlanKind::Wide).lanes(9);
    for options in [Options::new().block_size(9000), wide.block_size(40_000)] {
        let expected = round_trip(&content, &options.clone().threads(1));
        for threads in [2, 7] {
            assert!(round_trip(&content, &options.clone().threads(threads)) == expected);
        }
    }
}

#[test]
fn the_sizes_of_writes_do_not_change_the_bytes() {
    let mut random = fastrand::Rng::with_seed(6);
    let options = Options::new().block_size(1000);
    for len in [999, 1000, 3000, 4321] {
        let content = mixed(len, 900, 7);
        let expected = compress(&content, &options).unwrap();
        for longest in [1, 7, 1000, 2500] {
            let mut encoder = Encoder::new(Vec::new(), &options).unwrap();
            let mut rest = &content[..];
            while !rest.is_empty() {
                let len = random.usize(0..=longest).min(rest.len());
                rest = &rest[encoder.write(&rest[..len]).unwrap()..];
            }
            assert_eq!(encoder.write(&[]).unwrap(), 0);
            assert_eq!(encoder.finish().unwrap(), expected);
        }
    }
}

#[test]
fn a_block_is_coded_as_if_no_other_had_come_before() {
    let (first, second) = (text(5000, 8), text(5000, 9));
    for plan in PLANS {
        let options = Options::new().plan(plan).block_size(5000).threads(1);
        let alone = compress(&second, &options).unwrap();
        let payload = &alone[14..];
        let together = compress(&[&first[..], &second].concat(), &options).unwrap();
        let end = crate::layout::blocks(&together)[1].end;
        assert!(together[..end].ends_with(payload));
    }
}

#[test]
fn frames_of_different_plans_decode_as_one_stream() {
    let wide = Options::new().plan(PlanKind::Wide);
    let parts = [
        (text(40_000, 10), Options::new().level(1).block_size(9000)),
        (Vec::new(), Options::new()),
        (text(3000, 11), wide.clone().lanes(3)),
        (noise(500, 12), Options::new()),
        (text(20_000, 13), Options::new().level(6)),
        (mixed(9000, 2000, 14), wide.block_size(2000)),
    ];
    let (mut content, mut archive) = (Vec::<u8>::new(), Vec::new());
    for (part, options) in &parts {
        content.extend(part);
        archive.extend(compress(part, options).unwrap());
    }
    for threads in [1, 2, 7] {
        assert!(decompress_with(&archive, &Options::new().threads(threads)).unwrap() == content);
    }
}

#[test]
fn incompressible_input_grows_by_no_more_than_a_header() {
    let content = noise(300_000, 15);
    for plan in PLANS {
        let archive = round_trip(&content, &Options::new().plan(plan));
        assert!(archive.len() <= content.len() + 16);
    }
}

#[test]
fn noise_is_stored_at_one_stroke_but_repeated_noise_shrinks() {
    let content = noise(1 << 20, 17);
    for plan in PLANS {
        // A coder would report every wave.
        let reports = Arc::new(AtomicUsize::new(0));
        let counter = reports.clone();
        let options = Options::new().plan(plan).on_progress(move |_| {
            counter.fetch_add(1, Relaxed);
        });
        assert!(compress(&content, &options).unwrap().ends_with(&content));
        assert_eq!(reports.load(Relaxed), 1);
    }
    let archive = round_trip(&content.repeat(10), &Options::new());
    assert!(archive.len() < content.len() * 5 / 4, "{}", archive.len());
    let with_text = [&content[..500_000], &text(100_000, 18), &content[500_000..]].concat();
    assert!(round_trip(&with_text, &Options::new()).len() < with_text.len());
}

#[test]
fn wide_lanes_see_copies_at_round_distances() {
    let content = noise(32 << 10, 1).repeat(4);
    let archive = round_trip(&content, &Options::new().plan(PlanKind::Wide));
    assert!(archive.len() < content.len() / 3);
}

#[test]
fn every_variant_of_a_text_file_comes_back_unchanged() {
    let lines = String::from_utf8(text(2000, 19)).unwrap() + "caf\u{e9}";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{lines}").encode_utf16().flat_map(to_bytes).collect()
    };
    let variants: [Vec<u8>; 6] = [
        lines.replace('\n', "\r\n").into(),
        lines.replace('\n', "\r").into(),
        format!("\u{feff}{lines}").into(),
        lines.chars().map(|letter| letter as u8).collect(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variant in variants {
        for plan in PLANS {
            round_trip(&variant, &Options::new().plan(plan));
        }
    }
}

#[test]
fn one_repeated_byte_takes_a_few_bytes_a_block() {
    let archive = round_trip(&vec![b'z'; 40 << 20], &Options::new());
    assert!(archive.len() < 400);
    for odd_one in [0, 1, 998, 999] {
        let mut almost = vec![b'z'; 1000];
        almost[odd_one] = b'y';
        round_trip(&almost, &Options::new());
    }
}

#[test]
fn an_archive_stored_in_an_archive_comes_back_unopened() {
    let options = Options::new().block_size(100);
    let inner = compress(&noise(450, 16), &options).unwrap();
    let outer = compress(&inner, &options).unwrap();
    assert_eq!(decompress(&outer).unwrap(), inner);
}
