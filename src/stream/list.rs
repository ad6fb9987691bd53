//! Describes an archive from its headers, without decoding it.

use std::io::{BufReader, Read, Seek};

use trex_base::{Error, Result};
use trex_mixing::model::PlanKind;

use super::budget::Load;
use super::method::{Method, plan_from_header, prior_from_header};
use super::priming::{Priming, PriorId};
use super::stages::{StageId, Stages};
use crate::format::FrameReader;
use crate::prior::Prior;

/// A read that is after a header takes this much, and so little of the payload behind it.
pub(super) const HEADER_READ_LEN: usize = 512;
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
    let mut frames = FrameReader::new(BufReader::with_capacity(HEADER_READ_LEN, archive));
    let mut archive = ArchiveInfo::default();
    while let Some((block, _)) = frames.next_header()? {
        let mut method = None;
        if let Some(plan) = plan_from_header(&block)? {
            let prior = prior_from_header(&block, &plan);
            push_new(&mut archive.plans, plan.model.kind);
            if archive.priors.len() < MAX_LISTED {
                push_new(&mut archive.priors, prior);
            }
            let baked = (prior == PriorId::Baked).then(Prior::baked);
            let priming = baked.map(|it| Priming::from_header(it, &block.settings)).transpose()?;
            let stages = Stages::built_in(&block.settings.stages);
            for stage in block.settings.stages.iter().flatten() {
                if archive.stages.len() < MAX_LISTED {
                    let id = StageId { name: stage.name().into(), weights: stage.weights };
                    push_new(&mut archive.stages, id);
                }
            }
            method = Some(Method { plan, priming, stages });
        }
        archive.memory = archive.memory.max(Load::new(method.as_ref(), block.len).least_memory());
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

/// Checks an archive's headers and indexes, and that a frame put after it could be read.
pub fn check_appendable(archive: impl Read + Seek) -> Result<()> {
    let mut frames = FrameReader::new(BufReader::with_capacity(HEADER_READ_LEN, archive));
    while let Some((info, _)) = frames.next_header()? {
        plan_from_header(&info)?;
        frames.skip_payload(&info)?;
    }
    frames.padding_start().map_or(Ok(()), |len| {
        let advice = format!("cannot append after zero padding; cut the file to {len} bytes first");
        Err(Error::InvalidOption(advice))
    })
}
