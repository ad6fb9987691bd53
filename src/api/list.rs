//! Describes an archive from its headers, without decoding it.

use std::io::{BufReader, Read, Seek};

use trex_base::Result;
use trex_mixing::model::PlanKind;

use crate::block::Summary;
use crate::codec::PriorId;
use crate::codec::mixing::StageId;
use crate::format::FrameReader;
use crate::pipeline::least_memory;

const MAX_LISTED: usize = 1024;

/// What an archive holds, over all its frames.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArchiveInfo {
    /// The length of the archive.
    pub compressed: u64,
    /// The length of its content.
    pub uncompressed: u64,
    /// How many frames it has.
    pub frames: u64,
    /// How many blocks it has.
    pub blocks: u64,
    /// The levels of its blocks, each once, in order of appearance.
    pub levels: Vec<u8>,
    /// The plans of its blocks, likewise. A stored block has none.
    pub plans: Vec<PlanKind>,
    /// The priors of its blocks, likewise, up to the first 1,024.
    pub priors: Vec<PriorId>,
    /// Their stages, likewise.
    pub stages: Vec<StageId>,
    /// The least memory limit under which it decodes, in bytes, not counting any prior, stage or
    /// weights that have to be supplied.
    pub memory: u64,
}

/// Checks an archive's headers and indexes, and sums them up. The content is not checked.
///
/// It seeks over the payloads. Where `seek` fails, it reads through them. On Windows a seek in a
/// pipe seems to succeed, so wrap a pipe in a reader whose `seek` fails.
pub fn list(archive: impl Read + Seek) -> Result<ArchiveInfo> {
    let mut frames = FrameReader::new(header_reader(archive));
    let mut archive = ArchiveInfo::default();
    while let Some((block, _)) = frames.next_header()? {
        let Summary { mixing, footprint } = Summary::of(&block)?;
        if let Some((plan, prior)) = mixing {
            push_new(&mut archive.plans, plan);
            if archive.priors.len() < MAX_LISTED {
                push_new(&mut archive.priors, prior);
            }
            for stage in block.settings.stages.iter().flatten() {
                if archive.stages.len() < MAX_LISTED {
                    let id = StageId { name: stage.name().into(), weights: stage.weights };
                    push_new(&mut archive.stages, id);
                }
            }
        }
        archive.memory = archive.memory.max(least_memory(&footprint));
        push_new(&mut archive.levels, block.level);
        frames.skip_payload(&block)?;
    }
    archive.blocks = frames.blocks();
    archive.uncompressed = frames.content_len();
    archive.frames = frames.frames();
    archive.compressed = frames.position();
    Ok(archive)
}

fn push_new<T: PartialEq>(seen: &mut Vec<T>, value: T) {
    if !seen.contains(&value) {
        seen.push(value);
    }
}

/// Buffers so little that reading a header takes next to none of the payload behind it.
pub(crate) fn header_reader<R: Read>(archive: R) -> BufReader<R> {
    BufReader::with_capacity(512, archive)
}
