//! The parts of the full frame: its header, the header of each block, and the trailer.

use std::io::BufRead;

use trex_base::{Error, Result};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::checksum::{Checksum, Digest};
use super::header::BlockHeader;
use super::magic::Form;
use super::settings::Settings;
use super::source::{Fields, Source, corrupt, long_check, push_check};

// Both marks start as a frame does, so one scan of damaged data finds all three.
pub(super) const BLOCK_MARK: [u8; 4] = *b"\xFATbk";
pub(super) const INDEX_MARK: [u8; 4] = *b"\xFATix";
pub(super) const END_MARK: [u8; 4] = *b"trex";

const CHECK_LEN: usize = 4;
const ENTRY_LEN: usize = 12;
const INDEX_HEADER_LEN: usize = 12;
pub(super) const FOOTER_LEN: usize = 40;
pub(super) const FRAME_HEADER_LEN: u64 = 15;
pub(super) const STORED_HEADER_LEN: u64 = 44;

/// A point in the content of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub frame_id: u64,
    pub offset: u64,
}

impl Place {
    fn read(fields: &mut Fields<impl BufRead>) -> Result<Place> {
        Ok(Place { frame_id: fields.u64()?, offset: fields.u64()? })
    }

    fn to_bytes(self) -> Vec<u8> {
        [self.frame_id, self.offset].map(u64::to_le_bytes).concat()
    }
}

/// The account of a frame's blocks so far. Writer and reader keep the same one.
#[derive(Clone)]
pub(super) struct FrameState {
    /// What the next block must carry.
    next: Place,
    blocks: u64,
    /// Hashes the index, so that a reader need not hold it.
    index: Box<Xxh3Default>,
}

impl FrameState {
    pub fn new(frame_id: u64) -> FrameState {
        FrameState { next: Place { frame_id, offset: 0 }, blocks: 0, index: Box::default() }
    }

    /// Opens a frame whose first block has this digest, and returns the frame's header too.
    pub fn open(first: Digest) -> (FrameState, Vec<u8>) {
        let mut header = Form::Full.opening().to_vec();
        header.extend(first.0.to_le_bytes());
        push_check(&mut header, long_check);
        (FrameState::new(first.0), header)
    }

    pub fn frame_id(&self) -> u64 {
        self.next.frame_id
    }

    /// Counts a block, and returns its entry in the index.
    fn enter(&mut self, header: &[u8], info: &BlockHeader) -> Vec<u8> {
        let lengths = [header.len() + info.payload_len, info.len];
        let mut entry = lengths.map(|len| (len as u32).to_le_bytes()).concat();
        entry.extend(&header[header.len() - CHECK_LEN..]);
        self.index.update(&entry);
        self.next.offset += info.len as u64;
        self.blocks += 1;
        entry
    }

    /// The header of the next block, whose entry is added to `index`.
    pub fn block_header(
        &mut self,
        info: &BlockHeader,
        digest: Digest,
        index: &mut Vec<u8>,
    ) -> Vec<u8> {
        let (place, settings) = (self.next.to_bytes(), info.settings.to_bytes());
        let mut header = BLOCK_MARK.to_vec();
        header.extend(&place);
        header.extend((info.len as u32).to_le_bytes());
        header.extend((info.payload_len as u32).to_le_bytes());
        header.extend(digest.checksum(xxh3_64(&place)).to_le_bytes());
        header.extend([info.level, info.model, settings.len() as u8]);
        header.extend(settings);
        push_check(&mut header, long_check);
        index.extend(self.enter(&header, info));
        header
    }

    /// Reads what follows a block's mark, which must be the next block of this frame.
    pub fn read_block_header(
        &mut self,
        mut fields: Fields<impl BufRead>,
    ) -> Result<(BlockHeader, Checksum)> {
        let (place, info, checksum) = read_block_header(&mut fields)?;
        if place != self.next {
            return Err(Error::Corrupt(format!(
                "the block at offset {} is out of place: blocks were lost or moved",
                fields.start
            )));
        }
        self.enter(&fields.seen, &info);
        Ok((info, checksum))
    }

    /// What comes before the index entries.
    pub fn index_header(&self) -> Vec<u8> {
        [&INDEX_MARK[..], &self.blocks.to_le_bytes()].concat()
    }

    /// What comes after the index entries. Its length is fixed, so it can be read from the end.
    pub fn footer(&self) -> Vec<u8> {
        let mut footer = self.next.to_bytes();
        footer.extend(self.blocks.to_le_bytes());
        footer.extend(self.index.digest().to_le_bytes());
        push_check(&mut footer, long_check);
        footer.extend(END_MARK);
        footer
    }

    /// Reads what follows the index mark, which must describe exactly the blocks that were read.
    pub fn read_trailer(&self, source: &mut Source<impl BufRead>) -> Result<()> {
        let position = source.position - INDEX_MARK.len() as u64;
        let mismatch =
            || Error::Corrupt(format!("the index at offset {position} does not match the blocks"));
        if source.fields(&[]).u64()? != self.blocks {
            return Err(mismatch());
        }
        let mut index = Xxh3Default::new();
        for _ in 0..self.blocks {
            index.update(source.fields(&[]).bytes(ENTRY_LEN)?);
        }
        let footer = self.footer();
        if source.fields(&[]).bytes(footer.len())? != footer
            || index.digest() != self.index.digest()
        {
            return Err(mismatch());
        }
        Ok(())
    }
}

/// Reads what follows the opening, and gives the frame id.
pub(super) fn read_frame_header(mut fields: Fields<impl BufRead>) -> Result<u64> {
    let frame_id = fields.u64()?;
    fields.check(long_check, "frame header")?;
    Ok(frame_id)
}

/// Reads what follows a block's mark, wherever the block lies.
pub(super) fn read_block_header(
    fields: &mut Fields<impl BufRead>,
) -> Result<(Place, BlockHeader, Checksum)> {
    let position = fields.start;
    let place = Place::read(fields)?;
    let (len, payload_len) = (fields.u32()?, fields.u32()?);
    let expected = fields.u64()?;
    let [level, model, settings_len] = fields.array()?;
    let settings = fields.bytes(settings_len.into())?.to_vec();
    fields.check(long_check, "block header")?;

    let info = BlockHeader {
        level,
        model,
        settings: parse_settings(&settings, position)?,
        len: len as usize,
        payload_len: payload_len as usize,
    };
    if !info.has_valid_lengths() {
        return Err(corrupt("block length", position));
    }
    let seed = xxh3_64(&place.to_bytes());
    Ok((place, info, Checksum { seed, expected, mask: u64::MAX, position }))
}

/// Reads a footer alone, and gives the end of the frame's content and the number of blocks.
pub(super) fn read_footer(mut fields: Fields<impl BufRead>) -> Result<(Place, u64)> {
    let (end, blocks, _index_hash) = (Place::read(&mut fields)?, fields.u64()?, fields.u64()?);
    fields.check(long_check, "footer")?;
    Ok((end, blocks))
}

pub(super) fn trailer_len(blocks: u64) -> u64 {
    blocks.saturating_mul(ENTRY_LEN as u64).saturating_add((INDEX_HEADER_LEN + FOOTER_LEN) as u64)
}

fn parse_settings(bytes: &[u8], position: u64) -> Result<Settings> {
    let mut source = Source::new(bytes);
    match Settings::read(&mut source.fields(&[])) {
        Ok(settings) if source.inner.is_empty() => Ok(settings),
        Ok(_) | Err(Error::Truncated) => Err(corrupt("block settings", position)),
        Err(unknown) => Err(unknown),
    }
}
