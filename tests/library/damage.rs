//! A damaged archive gives an error or the right data, and never anything else.

use std::io::{Cursor, Read};

use trex::{Decoder, Error, Options, PlanKind, compress, decompress, list};
use trex_inputs::{noise, text};

use crate::layout::blocks;

/// Content and archive, in every form of frame and with every sort of block.
fn samples() -> Vec<(Vec<u8>, Vec<u8>)> {
    let narrow = Options::new().level(1);
    let wide = narrow.clone().plan(PlanKind::Wide);
    let three_sorts = [text(120, 1), vec![7; 120], noise(12, 2)].concat();
    let crlf_lines = b"one line\r\nanother line\r\n".repeat(10);
    let cases = [
        (Vec::new(), narrow.clone()),
        (noise(9, 3), narrow.clone()),
        (vec![0; 2000], narrow.clone()),
        (text(150, 4), narrow.clone()),
        (text(200, 5), wide.clone().lanes(2)),
        (crlf_lines.clone(), narrow.clone().no_prior().block_size(100)),
        (crlf_lines, wide.clone().no_prior().lanes(2).block_size(100)),
        (three_sorts.clone(), narrow.block_size(120)),
        (three_sorts, wide.block_size(120)),
    ];
    let samples = cases.into_iter().map(|(content, options)| {
        let archive = compress(&content, &options).unwrap();
        (content, archive)
    });
    samples.collect()
}

/// What a decoder hands over, and how it ends.
fn decode(archive: &[u8], threads: usize) -> (Vec<u8>, Result<usize, Error>) {
    // The limit keeps a length that slips past a compact header's short check from taking long.
    let options = Options::new().threads(threads).memory_limit(128 << 20);
    let mut content = Vec::new();
    let mut decoder = Decoder::with_options(archive, &options).unwrap();
    let ending = decoder.read_to_end(&mut content).map_err(Error::from);
    (content, ending)
}

#[test]
fn every_cut_is_reported_as_truncated() {
    let before = compress(b"an earlier frame", &Options::new()).unwrap();
    for (content, archive) in samples() {
        for len in 0..archive.len() {
            let cut = &archive[..len];
            let (output, ending) = decode(cut, 1);
            assert!(matches!(ending, Err(Error::Truncated)), "{len}: {ending:?}");
            assert!(content.starts_with(&output));
            assert!(matches!(list(Cursor::new(cut)), Err(Error::Truncated)));
            if len > 0 {
                let second_is_cut = Cursor::new([&before, cut].concat());
                assert!(matches!(list(second_is_cut), Err(Error::Truncated)));
            }
        }
    }
}

#[test]
fn every_flipped_bit_gives_an_error_or_the_right_data() {
    for (content, archive) in samples() {
        for bit in 0..archive.len() * 8 {
            let mut damaged = archive.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            let (output, ending) = decode(&damaged, 1);
            assert!(content.starts_with(&output), "bit {bit} gave wrong data");
            assert!(ending.is_err() || output == content, "bit {bit} lost data");
        }
    }
}

#[test]
fn no_bit_of_a_frame_of_stored_blocks_is_unchecked() {
    for (len, block_size) in [(0, 9), (9, 9), (20, 9)] {
        let archive = compress(&noise(len, 6), &Options::new().block_size(block_size)).unwrap();
        for bit in 0..archive.len() * 8 {
            let mut damaged = archive.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(decode(&damaged, 1).1.is_err(), "bit {bit} of {len} bytes");
        }
    }
}

#[test]
fn blocks_dropped_repeated_or_swapped_are_corrupt() {
    // Equal blocks, so that only their places tell them apart.
    let archive = compress(&text(200, 7).repeat(3), &Options::new().block_size(200)).unwrap();
    let blocks = blocks(&archive);
    let rearranged = |order: &[usize]| {
        let mut bytes = archive[..blocks[0].start].to_vec();
        bytes.extend(order.iter().flat_map(|&at| &archive[blocks[at].clone()]));
        bytes.extend(&archive[blocks[2].end..]);
        decompress(&bytes)
    };
    assert_eq!(rearranged(&[0, 1, 2]).unwrap().len(), 600);
    let orders: [&[usize]; 8] =
        [&[], &[1, 2], &[0, 2], &[0, 1], &[0, 0, 1, 2], &[0, 1, 2, 2], &[1, 0, 2], &[0, 2, 1]];
    for order in orders {
        let ending = rearranged(order);
        assert!(matches!(ending, Err(Error::Corrupt(_))), "{order:?}");
    }
}

#[test]
fn a_block_from_another_version_of_the_file_is_caught() {
    let options = Options::new().block_size(50);
    let version = |seed| compress(&[noise(50, 8), noise(50, seed)].concat(), &options).unwrap();
    let (mut ours, theirs) = (version(9), version(10));
    let second = blocks(&ours)[1].clone();
    ours[second.clone()].copy_from_slice(&theirs[second]);
    assert!(matches!(decompress(&ours), Err(Error::Corrupt(_))));
}

#[test]
fn a_cut_frame_is_an_error_whatever_follows_it() {
    let good = compress(&noise(400, 11), &Options::new()).unwrap();
    for (content, archive) in samples() {
        for len in 1..archive.len() {
            let (_, ending) = decode(&[&archive[..len], &good].concat(), 1);
            assert!(ending.is_err(), "a frame follows {len} bytes");
            let (output, ending) = decode(&[&archive[..len], &[0; 400]].concat(), 1);
            assert!(ending.is_err() || output == content, "zeros follow {len}");
        }
    }
}

#[test]
fn zeros_may_follow_the_last_frame_but_nothing_else() {
    for (content, archive) in samples() {
        for padding in [1, 2, 3, 4, 10_240] {
            let padded = [archive.clone(), vec![0; padding]].concat();
            assert_eq!(decompress(&padded).unwrap(), content);
        }
        let frame_after_zeros = [&[0; 20], &archive[..]].concat();
        for tail in [&b"x"[..], b"\0\0\0\0x", b"\x1F\x8B\x08", &frame_after_zeros] {
            let (output, ending) = decode(&[&archive, tail].concat(), 1);
            assert_eq!(output, content);
            let end = archive.len() as u64;
            assert!(matches!(ending, Err(Error::TrailingBytes { offset, .. }) if offset == end));
        }
    }
}

#[test]
fn every_block_before_the_damage_is_handed_over_at_any_thread_count() {
    let content = text(80_000, 12);
    let mut archive = compress(&content, &Options::new().level(1).block_size(8000)).unwrap();
    let damaged = blocks(&archive)[7].clone();
    archive[damaged.start + damaged.len() / 2] ^= 0x55;
    for threads in [1, 2, 7] {
        for bytes in [&archive[..], &archive[..damaged.end - 1]] {
            let (output, ending) = decode(bytes, threads);
            assert!(ending.is_err());
            assert!(output == content[..7 * 8000]);
        }
    }
}

#[test]
fn other_formats_are_named() {
    let cases: [(&[u8], _); 5] = [
        (b"\x1F\x8B\x08\0", Some("gzip")),
        (b"\xFD7zXZ\0", Some("xz")),
        (b"\x28\xB5\x2F\xFD", Some("zstd")),
        (b"plain text", None),
        (&[0; 100], None),
    ];
    for (data, expected) in cases {
        assert!(!trex::is_archive(data));
        assert!(matches!(decompress(data), Err(Error::NotAnArchive(name)) if name == expected));
    }
}
