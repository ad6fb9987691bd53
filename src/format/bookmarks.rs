//! Places that a reader has passed, and from which it can read on.

use super::full::FrameState;

/// With more, every other one is forgotten, so that their memory is bounded.
const MOST: usize = 1024;

/// All that a reader knows between two blocks.
#[derive(Clone, Default)]
pub(super) struct Cursor {
    /// Present between the header and the trailer of a full frame.
    pub frame: Option<FrameState>,
    pub frames: u64,
    pub blocks: u64,
    /// The content of the blocks so far, over all frames.
    pub content_len: u64,
}

/// Evenly spaced cursors, each with its position in the archive. The first is the archive's start.
pub(super) struct Bookmarks {
    marks: Vec<(u64, Cursor)>,
    /// The blocks from one mark to the next.
    stride: u64,
}

impl Bookmarks {
    pub fn new() -> Bookmarks {
        Bookmarks { marks: vec![(0, Cursor::default())], stride: 1 }
    }

    /// Keeps this place if it is the next that is due.
    pub fn offer(&mut self, position: u64, cursor: &Cursor) {
        if cursor.blocks != self.marks.len() as u64 * self.stride {
            return;
        }
        self.marks.push((position, cursor.clone()));
        if self.marks.len() > MOST {
            self.stride *= 2;
            self.marks.retain(|(_, cursor)| cursor.blocks.is_multiple_of(self.stride));
        }
    }

    /// The last place that is not past this offset in the content.
    pub fn before(&self, offset: u64) -> &(u64, Cursor) {
        &self.marks[self.marks.partition_point(|(_, cursor)| cursor.content_len <= offset) - 1]
    }
}
