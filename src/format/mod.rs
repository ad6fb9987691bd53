//! Frames, blocks and indexes as bytes, as `docs/format.md` lays them out.
//!
//! To this module a model is a number and a payload is a run of bytes.

mod block;
mod bookmarks;
mod compact;
mod full;
mod magic;
mod reader;
mod scan;
mod source;
mod stages;
mod survey;
mod writer;

pub(crate) use block::{BlockInfo, Checksum, Digest, MAX_LEN, Projection, Settings, UNCODED};
pub use magic::is_archive;
pub(crate) use reader::FrameReader;
pub(crate) use scan::FoundBlock;
pub(crate) use stages::{MAX_STAGES, StageName, StageNames};
pub(crate) use survey::{FoundFrame, Survey};
pub(crate) use writer::{Block, FrameWriter};

use trex_base::Error;

fn corrupt(part: &str, offset: u64) -> Error {
    Error::Corrupt(format!("bad {part} at offset {offset}"))
}
