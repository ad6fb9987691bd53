//! Puts the parts found in a damaged archive together into frames.
//!
//! A stored block may hold a whole other archive, whose parts must not pass for this one's.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use trex_base::Result;

use super::full::{FRAME_HEADER_LEN, STORED_HEADER_LEN, trailer_len};
use super::scan::{Found, FoundBlock, Part, scan};

/// The memory that a part takes on its way through all the lists here.
const MEMORY_PER_PART: u64 = 1024;

/// What is left of an archive.
pub(crate) struct Survey {
    pub frames: Vec<FoundFrame>,
    pub len: u64,
    /// The length without the zeros that end the archive.
    pub unpadded_len: u64,
}

/// What is left of a frame.
#[derive(Default)]
pub(crate) struct FoundFrame {
    /// Where it starts in the archive, or else where its first surviving part does.
    pub start: u64,
    /// Where its last part claims to end.
    pub end: u64,
    /// Where its last part starts.
    last_part: u64,
    /// In the order of their offsets. Some may be missing, and some repeated.
    pub blocks: Vec<FoundBlock>,
    /// `None` if its end is lost.
    pub content_len: Option<u64>,
    /// Such a header's check is so short that other bytes may have passed it by chance.
    pub is_compact: bool,
}

impl Survey {
    pub fn of(archive: impl Read, memory_limit: u64) -> Result<Survey> {
        let scan = scan(archive, memory_limit / MEMORY_PER_PART)?;
        let frames = outermost(group(outside_whole_blocks(scan.found)));
        Ok(Survey { frames, len: scan.len, unpadded_len: scan.unpadded_len })
    }
}

/// Drops what lies in a payload that ends just where its frame goes on.
fn outside_whole_blocks(mut found: Vec<Found>) -> Vec<Found> {
    let sequel = |found: &Found| match found.part {
        Part::Block { id, block } => Some((found.start, id, block.offset)),
        Part::Footer { id, content_len, blocks } => {
            Some((found.end.checked_sub(trailer_len(blocks))?, id, content_len))
        }
        _ => None,
    };
    let sequels: HashSet<_> = found.iter().filter_map(sequel).collect();
    let mut payload_end = 0;
    found.retain(|found| {
        let is_outside = found.start >= payload_end;
        if let Part::Block { id, block } = found.part
            && is_outside
            && sequels.contains(&(found.end, id, block.content_end()))
        {
            payload_end = found.end;
        }
        is_outside
    });
    found
}

/// Gathers parts by frame id, from a frame header or the first stray part up to a footer.
fn group(found: Vec<Found>) -> Vec<FoundFrame> {
    let mut frames: Vec<FoundFrame> = Vec::new();
    let (mut open, mut indexes) = (HashMap::new(), HashSet::new());
    for Found { part, start, end } in found {
        let new = frames.len();
        let number = match part {
            Part::IndexHeader { blocks } => {
                indexes.insert((start, blocks));
                continue;
            }
            Part::EmptyFrame | Part::CompactFrame(_) => new,
            Part::FrameHeader { id } => *open.entry(id).insert_entry(new).get(),
            Part::Block { id, .. } => *open.entry(id).or_insert(new),
            Part::Footer { id, .. } => open.remove(&id).unwrap_or(new),
        };
        if number == new {
            frames.push(FoundFrame { start, ..FoundFrame::default() });
        }
        let frame = &mut frames[number];
        (frame.last_part, frame.end) = (start, end);
        match part {
            Part::EmptyFrame => (frame.content_len, frame.is_compact) = (Some(0), true),
            Part::CompactFrame(block) => {
                (frame.content_len, frame.is_compact) = (Some(block.content_end()), true);
                frame.blocks.push(block);
            }
            Part::Block { block, .. } => frame.blocks.push(block),
            Part::Footer { content_len, .. } => frame.content_len = Some(content_len),
            Part::FrameHeader { .. } | Part::IndexHeader { .. } => {}
        }
    }
    for frame in &mut frames {
        frame.blocks.sort_by_key(|block| block.offset);
        let blocks = frame.blocks.len() as u64;
        // With the footer gone, the start of the index still shows that no block is missing.
        if frame.content_len.is_none() && indexes.contains(&(frame.end, blocks)) {
            frame.content_len = frame.blocks.last().map(FoundBlock::content_end);
            frame.end += trailer_len(blocks);
        }
    }
    frames
}

/// Drops the frames that lie inside another.
fn outermost(frames: Vec<FoundFrame>) -> Vec<FoundFrame> {
    let mut kept: Vec<FoundFrame> = Vec::new();
    for mut frame in frames {
        if kept.last().is_some_and(|outer| frame.last_part < outer.last_part) {
            continue;
        }
        if let Some(start) = lost_start(&frame) {
            let before = kept.partition_point(|earlier| earlier.start < start);
            let follows_on = kept[..before].last().map_or(0, |earlier| earlier.end) == start;
            if follows_on && kept.get(before).is_none_or(|inner| inner.start > start) {
                kept.truncate(before);
                frame.start = start;
            }
        }
        kept.push(frame);
    }
    kept
}

/// Where a frame without a header began, if the blocks that it has lost were stored ones.
fn lost_start(frame: &FoundFrame) -> Option<u64> {
    let first = frame.blocks.first().filter(|_| !frame.is_compact)?;
    let headers = first.offset.div_ceil(first.header.len as u64).checked_mul(STORED_HEADER_LEN)?;
    let start = first.checksum.position.checked_sub(FRAME_HEADER_LEN)?;
    start.checked_sub(first.offset)?.checked_sub(headers).filter(|&start| start < frame.start)
}
