//! Salvage puts every sound block at its place, and names what it could not recover.

use std::io::Cursor;
use std::ops::Range;

use trex::{Error, Options, PlanKind, compress};
use trex_inputs::{mixed, noise, text};

use crate::layout::{FRAME_HEADER_LEN, blocks, resealed};

const BLOCK: usize = 200;

/// The offset and length of each gap.
type Gaps = Vec<(usize, Option<usize>)>;

fn salvage(archive: &[u8]) -> (Vec<u8>, Gaps) {
    let mut output = Vec::new();
    let gaps = trex::salvage(Cursor::new(archive), &mut output, &Options::new()).unwrap();
    let gaps = gaps.iter().map(|gap| (gap.offset as usize, gap.len.map(|len| len as usize)));
    (output, gaps.collect())
}

fn pack(content: &[u8]) -> Vec<u8> {
    compress(content, &Options::new().level(1).block_size(BLOCK)).unwrap()
}

/// What salvage gives if just these blocks are lost.
fn without(content: &[u8], lost: Range<usize>) -> (Vec<u8>, Gaps) {
    let lost = lost.start * BLOCK..content.len().min(lost.end * BLOCK);
    let mut expected = content.to_vec();
    expected[lost.clone()].fill(0);
    (expected, if lost.is_empty() { vec![] } else { vec![(lost.start, Some(lost.len()))] })
}

/// Damages each `step`th byte in turn.
fn each_byte_costs_at_most_its_block(content: &[u8], archive: &[u8], step: usize) {
    let blocks = blocks(archive);
    for at in (0..archive.len()).step_by(step) {
        let mut damaged = archive.to_vec();
        damaged[at] ^= 1 << (at % 8);
        let hit = blocks.iter().position(|block| block.contains(&at));
        let salvaged = salvage(&damaged);
        let lost_one = hit.is_some_and(|hit| salvaged == without(content, hit..hit + 1));
        assert!(lost_one || salvaged == without(content, 0..0), "byte {at}: {:?}", salvaged.1);
    }
}

#[test]
fn a_sound_archive_has_no_gaps() {
    let parts = [text(700, 1), Vec::new(), noise(90, 2), vec![0; 150], text(700, 1)];
    let archive = [parts.each_ref().map(|part| pack(part)).concat(), vec![0; 30]].concat();
    assert_eq!(salvage(&archive), (parts.concat(), vec![]));
}

#[test]
fn one_damaged_byte_costs_at_most_one_block_of_twenty() {
    let content = mixed(20 * BLOCK - 30, 500, 3);
    each_byte_costs_at_most_its_block(&content, &pack(&content), 5);
    let wide = Options::new().plan(PlanKind::Wide).block_size(BLOCK);
    each_byte_costs_at_most_its_block(&content, &compress(&content, &wide).unwrap(), 23);
}

#[test]
fn a_long_archive_is_salvaged_alike_at_any_thread_count() {
    // The second header lies across the end of the first mebibyte, where the scan takes a new piece.
    let block_len = (1 << 20) - 80;
    let mut content = noise(3 * block_len + 5, 19);
    let mut archive = compress(&content, &Options::new().block_size(block_len)).unwrap();
    let third = blocks(&archive)[2].clone();
    archive[third.end - 1] ^= 1;
    content[2 * block_len..3 * block_len].fill(0);
    for threads in [1, 2, 7] {
        let (options, mut output) = (Options::new().threads(threads), Vec::new());
        let gaps = trex::salvage(Cursor::new(&archive), &mut output, &options).unwrap();
        assert!(output == content && gaps.len() == 1, "{gaps:?}");
    }
}

#[test]
fn an_archive_stored_in_the_content_never_passes_for_blocks() {
    // The inner full frame has the outer one's id, since both start with the same block.
    let start = noise(2 * BLOCK, 4);
    let content = [pack(b"tiny"), pack(&noise(450, 5)), noise(99, 6), pack(b"end")].concat();
    let stored = |content: &[u8]| {
        let blocks: Vec<_> = content.chunks(BLOCK).map(crate::layout::Forged::stored).collect();
        crate::layout::full_frame(&blocks)
    };
    let mut archive = stored(&content);
    each_byte_costs_at_most_its_block(&content, &archive, 1);
    archive[..FRAME_HEADER_LEN + 20].fill(0);
    assert_eq!(salvage(&archive), without(&content, 0..1));

    let twin = [start.clone(), pack(&start)].concat();
    assert_eq!(salvage(&stored(&twin)), (twin, vec![]));
    let compact = crate::layout::Forged::stored(&content).compact_frame();
    assert_eq!(salvage(&compact), (content, vec![]));
}

#[test]
fn bytes_inserted_or_removed_cost_only_the_blocks_that_they_touch() {
    let content = noise(6 * BLOCK, 7);
    let archive = pack(&content);
    let blocks = blocks(&archive);
    let edited = |range: Range<usize>, new: &[u8]| {
        salvage(&[&archive[..range.start], new, &archive[range.end..]].concat())
    };
    for into in [1, 30, 100] {
        let at = blocks[2].start + into;
        assert_eq!(edited(at..at, &noise(777, 8)), without(&content, 2..3));
        assert_eq!(edited(at..at + 9, b""), without(&content, 2..3));
        assert_eq!(edited(at..blocks[4].start + 5, b""), without(&content, 2..5));
    }
    assert_eq!(edited(blocks[3].start..blocks[3].start, b"junk"), without(&content, 0..0));
    assert_eq!(edited(blocks[5].clone(), b""), without(&content, 5..6));
}

#[test]
fn blocks_swapped_or_repeated_go_to_their_places() {
    let content = text(3 * BLOCK, 9);
    let archive = pack(&content);
    let blocks = blocks(&archive);
    let mut shuffled = archive[..FRAME_HEADER_LEN].to_vec();
    shuffled.extend([2, 0, 0, 1].iter().flat_map(|&at| &archive[blocks[at].clone()]));
    shuffled.extend(&archive[blocks[2].end..]);
    assert_eq!(salvage(&shuffled), (content, vec![]));
}

#[test]
fn a_lost_start_or_index_leaves_the_other_blocks_at_their_places() {
    let content = text(5 * BLOCK, 10);
    let archive = pack(&content);
    let blocks = blocks(&archive);
    let (output, gaps) = salvage(&archive[blocks[1].start + 9..]);
    assert_eq!(output, without(&content, 0..2).0);
    assert_eq!(gaps, [(0, None), (0, Some(2 * BLOCK))]);
    assert_eq!(salvage(&archive[..blocks[4].end]), (content, vec![(5 * BLOCK, None)]));
}

#[test]
fn a_cut_frame_gives_its_whole_blocks_and_then_the_next_frame() {
    let content = noise(3 * BLOCK, 11);
    let archive = pack(&content);
    let blocks = blocks(&archive);
    for next in [Vec::new(), text(90, 12), text(500, 13), content.clone()] {
        let appended = if next.is_empty() { Vec::new() } else { pack(&next) };
        for cut in FRAME_HEADER_LEN..archive.len() {
            let (output, gaps) = salvage(&[&archive[..cut], &appended].concat());
            let whole = blocks.iter().filter(|block| block.end <= cut).count() * BLOCK;
            assert!(output.starts_with(&content[..whole]) && output.ends_with(&next), "{cut}");
            let seam = output.len() - next.len();
            assert!((whole..=whole + BLOCK).contains(&seam), "{cut}");
            assert_eq!(gaps.last(), Some(&(seam, None)), "{cut}");
        }
    }
}

#[test]
fn a_damaged_compact_frame_is_zeros_if_its_header_is_left() {
    let parts = [text(150, 14), noise(100, 15), text(180, 16)];
    let frames = parts.each_ref().map(|part| pack(part));
    let damaged = |at| {
        let mut archive = frames.concat();
        archive[frames[0].len() + at] ^= 0x10;
        salvage(&archive)
    };
    let around = |middle: &[u8]| [&parts[0], middle, &parts[2]].concat();
    assert_eq!(damaged(50), (around(&[0; 100]), vec![(150, Some(100))]));
    assert_eq!(damaged(4), (around(&[]), vec![(150, None)]));
}

#[test]
fn a_false_offset_is_not_filled_up_to() {
    let content = noise(2 * BLOCK, 17);
    for offset in [1 << 50, u64::MAX] {
        let mut archive = pack(&content);
        let header = &mut archive[FRAME_HEADER_LEN..][..44];
        header[12..20].copy_from_slice(&offset.to_le_bytes());
        header.copy_from_slice(&resealed(header));
        assert_eq!(salvage(&archive), without(&content, 0..1));
    }
}

#[test]
fn limits_and_foreign_data_are_errors_and_not_gaps() {
    let attempt = |archive: &[u8], options| {
        trex::salvage(Cursor::new(archive), std::io::sink(), &options).unwrap_err()
    };
    let archive = pack(&text(900, 18));
    assert!(matches!(attempt(&archive, Options::new().max_output(899)), Error::OverLimit(_)));
    assert!(matches!(attempt(&archive, Options::new().memory_limit(9000)), Error::OverLimit(_)));
    assert!(matches!(attempt(b"plain text", Options::new()), Error::NotAnArchive(_)));
    assert!(matches!(attempt(b"", Options::new()), Error::Truncated));
}
