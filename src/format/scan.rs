//! Finds every header and footer that passes its check, wherever in a damaged archive it lies.

use std::io::Read;

use trex_base::{Limit, Result};

use super::checksum::Checksum;
use super::compact;
use super::full::{self, BLOCK_MARK, END_MARK, FOOTER_LEN, INDEX_MARK, Place};
use super::header::BlockHeader;
use super::magic::{Form, MAGIC, is_archive};
use super::source::Source;

const READ_LEN: usize = 1 << 20;
/// More than any header or footer takes.
const LOOK_AHEAD: usize = 512;

/// A block whose header passed its check. Its payload may be anything.
#[derive(Clone, Copy)]
pub(crate) struct FoundBlock {
    pub header: BlockHeader,
    pub checksum: Checksum,
    /// Where its content belongs in its frame.
    pub offset: u64,
    /// Where its payload starts in the archive.
    pub payload_start: u64,
}

impl FoundBlock {
    /// The block whose header opens `bytes`, which are at `start` in their archive.
    pub fn read(bytes: &[u8], start: u64) -> Option<FoundBlock> {
        match read_header(bytes, start).ok()??.part {
            Part::Block { block, .. } | Part::CompactFrame(block) => Some(block),
            _ => None,
        }
    }

    pub fn end(&self) -> u64 {
        self.payload_start + self.header.payload_len as u64
    }

    pub fn content_end(&self) -> u64 {
        self.offset.saturating_add(self.header.len as u64)
    }
}

pub(super) enum Part {
    EmptyFrame,
    CompactFrame(FoundBlock),
    FrameHeader { id: u64 },
    Block { id: u64, block: FoundBlock },
    IndexHeader { blocks: u64 },
    Footer { id: u64, content_len: u64, blocks: u64 },
}

/// A part, and the stretch of the archive that it claims.
pub(super) struct Found {
    pub part: Part,
    pub start: u64,
    pub end: u64,
}

#[derive(Default)]
pub(super) struct Scan {
    /// In the order of their starts.
    pub found: Vec<Found>,
    pub len: u64,
    /// The length of the archive without the zeros that end it.
    pub unpadded_len: u64,
}

/// Reads the whole archive. More than `most_parts` in it are an error.
pub(super) fn scan(mut archive: impl Read, most_parts: u64) -> Result<Scan> {
    let (mut scan, mut window) = (Scan::default(), Vec::new());
    loop {
        let is_last = archive.by_ref().take(READ_LEN as u64).read_to_end(&mut window)? < READ_LEN;
        let len = if is_last { window.len() } else { window.len() - LOOK_AHEAD };
        for at in 0..len {
            let (rest, start) = (&window[at..], scan.len + at as u64);
            let is_footer = rest.get(..FOOTER_LEN).is_some_and(|it| it.ends_with(&END_MARK));
            if is_footer {
                scan.found.extend(read_footer(rest, start));
            }
            if rest.starts_with(&MAGIC) {
                scan.found.extend(read_header(rest, start).ok().flatten());
            }
        }
        if scan.found.len() as u64 > most_parts {
            return Err(Limit::SalvagedBlocks.into());
        }
        if let Some(last) = window[..len].iter().rposition(|&byte| byte != 0) {
            scan.unpadded_len = scan.len + last as u64 + 1;
        }
        scan.len += len as u64;
        if is_last {
            return Ok(scan);
        }
        window.drain(..len);
    }
}

fn read_footer(bytes: &[u8], start: u64) -> Option<Found> {
    let (Place { frame_id, offset }, blocks) =
        full::read_footer(Source::new(bytes).fields(&[])).ok()?;
    let part = Part::Footer { id: frame_id, content_len: offset, blocks };
    Some(Found { part, start, end: start + FOOTER_LEN as u64 })
}

fn read_header(bytes: &[u8], start: u64) -> Result<Option<Found>> {
    let mut source = Source { inner: bytes, position: start };
    let mut fields = source.fields(&[]);
    let part = if bytes.starts_with(&BLOCK_MARK) {
        fields.bytes(BLOCK_MARK.len())?;
        let (Place { frame_id, offset }, header, checksum) = full::read_block_header(&mut fields)?;
        let block = FoundBlock { header, checksum, offset, payload_start: source.position };
        Part::Block { id: frame_id, block }
    } else if bytes.starts_with(&INDEX_MARK) {
        fields.bytes(INDEX_MARK.len())?;
        Part::IndexHeader { blocks: fields.u64()? }
    } else if is_archive(bytes) {
        match Form::from_opening(fields.bytes(3)?)? {
            Form::Empty => compact::read_empty_frame(fields).map(|()| Part::EmptyFrame)?,
            Form::Full => Part::FrameHeader { id: full::read_frame_header(fields)? },
            form => {
                let (header, checksum) = compact::read_header(fields, form)?;
                let payload_start = source.position;
                Part::CompactFrame(FoundBlock { header, checksum, offset: 0, payload_start })
            }
        }
    } else {
        return Ok(None);
    };
    let end = match &part {
        Part::Block { block, .. } | Part::CompactFrame(block) => block.end(),
        _ => source.position,
    };
    Ok(Some(Found { part, start, end }))
}
