//! Frames, blocks and indexes as bytes, as `docs/format.md` lays them out.
//!
//! To this module a model and a transform are numbers, and a payload is a run of bytes.

mod bookmarks;
mod checksum;
mod compact;
mod full;
mod header;
mod magic;
mod reader;
mod scan;
mod settings;
mod source;
mod stages;
mod survey;
mod transforms;
mod writer;

pub(crate) use checksum::{Checksum, Digest};
pub(crate) use header::{BlockHeader, MAX_LEN, UNCODED};
pub use magic::is_archive;
pub(crate) use reader::FrameReader;
pub(crate) use scan::FoundBlock;
pub(crate) use settings::{Projection, Settings};
pub(crate) use stages::{MAX_STAGES, StageName, StageNames};
pub(crate) use survey::{FoundFrame, Survey};
pub(crate) use transforms::{TransformRecord, TransformRecords};
pub(crate) use writer::{EncodedBlock, FrameWriter};
