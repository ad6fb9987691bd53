//! Walks the blocks of an archive, across all its frames.

use std::io::{BufRead, Seek};

use trex_base::error::trailing_bytes;
use trex_base::{Error, Result, reserve};

use super::bookmarks::{Bookmarks, Cursor};
use super::checksum::Checksum;
use super::compact;
use super::full::{self, BLOCK_MARK, FrameState, INDEX_MARK};
use super::header::BlockHeader;
use super::magic::{Form, is_archive, other_format};
use super::source::{Source, corrupt};

/// Checks everything in an archive but the content of its blocks.
pub(crate) struct FrameReader<R> {
    source: Source<R>,
    cursor: Cursor,
    bookmarks: Bookmarks,
    padding_start: Option<u64>,
}

impl<R: BufRead> FrameReader<R> {
    pub fn new(inner: R) -> FrameReader<R> {
        FrameReader {
            source: Source::new(inner),
            cursor: Cursor::default(),
            bookmarks: Bookmarks::new(),
            padding_start: None,
        }
    }

    /// How many frames have been opened.
    pub fn frames(&self) -> u64 {
        self.cursor.frames
    }

    /// How many headers of blocks have been read.
    pub fn blocks(&self) -> u64 {
        self.cursor.blocks
    }

    /// Where the content of the last header's block ends, over all frames.
    pub fn content_len(&self) -> u64 {
        self.cursor.content_len
    }

    /// Whether the last header was a compact frame's, so that nothing has to follow its payload.
    pub fn is_in_compact_frame(&self) -> bool {
        self.cursor.frame.is_none()
    }

    /// The id of the full frame that is open.
    pub(super) fn frame_id(&self) -> Option<u64> {
        self.cursor.frame.as_ref().map(FrameState::frame_id)
    }

    /// How many bytes have been read.
    pub fn position(&self) -> u64 {
        self.source.position
    }

    /// Where the zeros after the last frame start, once any have been read.
    pub fn padding_start(&self) -> Option<u64> {
        self.padding_start
    }

    pub fn into_inner(self) -> R {
        self.source.inner
    }

    /// The next header, or `None` at the end. Read or skip its payload before asking again.
    pub fn next_header(&mut self) -> Result<Option<(BlockHeader, Checksum)>> {
        self.bookmarks.offer(self.source.position, &self.cursor);
        let header = self.read_header()?;
        if let Some((info, _)) = &header {
            self.cursor.blocks += 1;
            self.cursor.content_len += info.len as u64;
        }
        Ok(header)
    }

    fn read_header(&mut self) -> Result<Option<(BlockHeader, Checksum)>> {
        loop {
            if let Some(frame) = &mut self.cursor.frame {
                let mut fields = self.source.fields(&[]);
                match fields.array()? {
                    BLOCK_MARK => return frame.read_block_header(fields).map(Some),
                    INDEX_MARK => frame.read_trailer(&mut self.source)?,
                    _ => return Err(corrupt("sync mark", fields.start)),
                }
                self.cursor.frame = None;
            }
            let Some(form) = self.next_frame()? else {
                return Ok(None);
            };
            let fields = self.source.fields(&form.opening());
            match form {
                Form::Empty => compact::read_empty_frame(fields)?,
                Form::Compact | Form::CompactWithSettings => {
                    return compact::read_header(fields, form).map(Some);
                }
                Form::Full => {
                    self.cursor.frame = Some(FrameState::new(full::read_frame_header(fields)?))
                }
            }
        }
    }

    /// Reads the payload of the last header.
    pub fn read_payload(&mut self, info: &BlockHeader) -> Result<Vec<u8>> {
        let mut payload = Vec::new();
        reserve(&mut payload, info.payload_len)?;
        self.source.append(info.payload_len, &mut payload)?;
        Ok(payload)
    }

    fn next_frame(&mut self) -> Result<Option<Form>> {
        let offset = self.source.position;
        let mut opening = Vec::new();
        self.source.append_up_to(3, &mut opening)?;
        if is_archive(&opening) {
            self.cursor.frames += 1;
            return Form::from_opening(&opening).map(Some);
        }
        if self.cursor.frames == 0 {
            return Err(match opening[..] {
                [] => Error::Truncated,
                _ => Error::NotAnArchive(other_format(&opening)),
            });
        }
        // Zeros between two frames may be a frame that the disk lost, so they pass only at the end.
        if opening.iter().all(|&byte| byte == 0) && self.source.only_zeros_remain()? {
            self.padding_start = self.padding_start.or((!opening.is_empty()).then_some(offset));
            return Ok(None);
        }
        Err(trailing_bytes(offset))
    }
}

impl<R: BufRead + Seek> FrameReader<R> {
    pub fn skip_payload(&mut self, info: &BlockHeader) -> Result<()> {
        self.source.skip(info.payload_len as u64)
    }

    /// Goes to the nearest known header whose block does not start after `offset` in the content.
    ///
    /// Unless it `must`, it goes there only if that is a step forwards. It tells whether it went.
    pub fn jump_towards(&mut self, offset: u64, must: bool) -> Result<bool> {
        let (position, cursor) = self.bookmarks.before(offset);
        let jumps = must || *position > self.source.position;
        if jumps {
            self.source.go_to(*position)?;
            self.cursor = cursor.clone();
        }
        Ok(jumps)
    }
}
