//! The library's frames are the ones that `docs/format.md` describes.

use std::io::Cursor;

use trex::{Error, Options, PlanKind, compress, decompress, decompress_with, list};
use trex_inputs::{noise, text};

use crate::layout::{FOOTER_LEN, FRAME_HEADER_LEN, Forged, blocks, full_frame, number};

/// The bytes of each `hex` listing in the document. A listing's comments follow two spaces.
fn documented_examples() -> Vec<Vec<u8>> {
    let listings = include_str!("../../docs/format.md").split("```hex").skip(1);
    let parse = |listing: &str| {
        let lines = listing.split("```").next().unwrap().lines();
        let digits = lines.flat_map(|line| line.split("  ").next().unwrap().split_whitespace());
        let bytes = digits.map(|byte| u8::from_str_radix(byte, 16).unwrap());
        bytes.collect()
    };
    listings.map(parse).collect()
}

/// The id of the default model for small blocks, from a frame that uses it.
fn a_real_model() -> u8 {
    let archive = compress(&text(900, 1), &Options::new()).unwrap();
    let model = (number(&archive[3..5]) >> 6) as u8 & 63;
    assert_ne!(model, 0);
    model
}

fn both_forms(block: &Forged) -> [Vec<u8>; 2] {
    let full = full_frame(std::slice::from_ref(block));
    [block.compact_frame(), full]
}

#[test]
fn the_worked_examples_are_what_trex_writes_and_reads() {
    let cases: [(&[u8], _); 3] =
        [(b"", Options::new()), (b"Hi", Options::new()), (b"Hi!!", Options::new().block_size(2))];
    let examples = documented_examples();
    assert_eq!(examples.len(), cases.len());
    for ((content, options), example) in cases.into_iter().zip(examples) {
        assert_eq!(compress(content, &options).unwrap(), example);
        assert_eq!(decompress(&example).unwrap(), content);
    }
}

#[test]
fn a_writer_made_from_the_document_gives_the_same_frames() {
    for len in [1, 1024, 1025, 3000] {
        let content = noise(len, 2);
        let expected = Forged::stored(&content).compact_frame();
        assert_eq!(compress(&content, &Options::new()).unwrap(), expected);
    }
    let content = noise(1000, 3);
    let stored: Vec<_> = content.chunks(300).map(Forged::stored).collect();
    let archive = compress(&content, &Options::new().block_size(300)).unwrap();
    assert_eq!(archive, full_frame(&stored));
}

#[test]
fn the_trailer_leads_back_to_every_block_across_frames() {
    let options = Options::new().block_size(400);
    let first = compress(&text(900, 4), &options).unwrap();
    let second = compress(&text(1500, 5), &options).unwrap();
    let archive = [&first[..], &second].concat();
    assert_ne!(archive.last(), Some(&0));
    assert_eq!(number(&archive[archive.len() - FOOTER_LEN + 8..][..8]), 1500);

    let found = blocks(&archive);
    assert_eq!(found.len(), 4);
    for (block, offset) in found.iter().zip((0..).step_by(400)) {
        assert_eq!(archive[block.start..][..4], *b"\xFATbk");
        assert_eq!(number(&archive[block.start + 12..][..8]), offset);
    }
    let frame_start = found[0].start - FRAME_HEADER_LEN;
    assert_eq!(frame_start, first.len());
    assert_eq!(blocks(&archive[..frame_start]).len(), 3);
}

#[test]
fn what_a_later_version_might_write_asks_for_an_upgrade() {
    let plain = Forged::stored(b"some content");
    let with_settings = |settings: &[u8]| Forged { settings: settings.to_vec(), ..plain.clone() };
    let unknown_model = Forged { model: 63, len: 100, ..plain.clone() };
    let mut archives = vec![vec![0xFA, 0x54, 0xB4, 0, 0], vec![0xFA, 0x54, 0xBF]];
    archives.extend(both_forms(&unknown_model));
    archives.extend(both_forms(&with_settings(b"\x20\x3F")));
    archives.extend(both_forms(&with_settings(b"\x80\x04more")));
    for unknown_transform in both_forms(&with_settings(b"\x80\x80\x3F")) {
        assert!(matches!(list(Cursor::new(&unknown_transform)), Err(Error::Unsupported(_))));
        archives.push(unknown_transform);
    }
    for archive in archives {
        let error = decompress(&archive).unwrap_err();
        assert!(matches!(error, Error::Unsupported(_)), "{error}");
        assert!(error.to_string().contains("upgrade"));
    }
}

#[test]
fn a_header_that_claims_a_huge_block_is_refused_by_the_memory_limit() {
    let options = Options::new().memory_limit(64 << 20);
    for model in [0, a_real_model()] {
        let huge = Forged { model, len: 1 << 30, ..Forged::stored(b"x") };
        for archive in both_forms(&huge) {
            let error = decompress_with(&archive, &options).unwrap_err();
            assert!(matches!(error, Error::OverLimit(_)), "{error}");
            assert!(list(Cursor::new(archive)).unwrap().memory >= 1 << 30);
        }
    }
}

#[test]
fn impossible_headers_are_corrupt_even_under_valid_checks() {
    let model = a_real_model();
    let forged = |model, len, settings: &[u8], payload: &[u8]| Forged {
        model,
        len,
        settings: settings.to_vec(),
        payload: payload.to_vec(),
    };
    for block in [
        forged(0, 0, &[0], b""),
        forged(0, 5, &[0], b""),
        forged(0, 5, &[0], b"ab"),
        forged(0, 1, &[0], b"ab"),
        forged(0, u32::MAX, &[0], b"a"),
        forged(0, 2, &[], b"ab"),
        forged(0, 2, &[0, 0], b"ab"),
        forged(model, 2, &[0], b"ab"),
        forged(model, 9, &[0], b""),
        forged(model, 9, &[1, 7], b"ab"),
        forged(model, 9, &[1, 0, 0, 0, 0], b"ab"),
        forged(model, 9, &[2, 0, 0, 0, 0], b"ab"),
        // Swapping cannot give these lengths.
        forged(model, 9, &[64, 4, 0, 0, 0], b"ab"),
        forged(model, 9, &[64, 9, 0, 0, 0], b"ab"),
        // Bits and a cap out of range, and a prior for a model that takes none.
        forged(model, 9, &[128, 1, 25, 9], b"ab"),
        forged(model, 9, &[128, 1, 12, 1], b"ab"),
        forged(1, 9, &[16, 1, 2, 3, 4], b"ab"),
    ] {
        let error = decompress(&full_frame(&[block])).unwrap_err();
        assert!(matches!(error, Error::Corrupt(_)), "{error}");
    }
}

#[test]
fn list_sums_up_all_frames_and_its_memory_is_enough_to_decode() {
    let narrow = Options::new().level(2).block_size(1000);
    let wide = Options::new().level(7).plan(PlanKind::Wide);
    let frames = [
        compress(&text(2500, 6), &narrow).unwrap(),
        compress(b"", &narrow).unwrap(),
        compress(&text(700, 7), &wide).unwrap(),
        vec![0; 10],
    ];
    let archive = frames.concat();
    let info = list(Cursor::new(&archive)).unwrap();
    assert_eq!(info.compressed, archive.len() as u64);
    assert_eq!((info.uncompressed, info.frames, info.blocks), (3200, 3, 4));
    assert_eq!(info.levels, [2, 7]);
    assert_eq!(info.plans, [PlanKind::Narrow, PlanKind::Wide]);

    let decode = |limit| decompress_with(&archive, &Options::new().memory_limit(limit));
    assert_eq!(decode(info.memory).unwrap().len(), 3200);
    assert!(matches!(decode(info.memory - 1), Err(Error::OverLimit(_))));
}
