//! How a header names the stages of its block.

use std::io::BufRead;

use trex_base::{Error, Result};

use super::source::Fields;

pub(crate) const MAX_STAGES: usize = 4;
const MAX_NAME_LEN: usize = 24;
/// These names take no room: the first is coded as [`FIRST_SHORT`], and so on.
const SHORT_NAMES: [&str; 2] = ["embed", "lstm"];
const FIRST_SHORT: u8 = 32;
const HAS_WEIGHTS: u8 = 1 << 6;
const MORE: u8 = 1 << 7;

/// A stage, and the id of its weights if those are not its only or its baked ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StageName {
    /// Filled out with zeros.
    name: [u8; MAX_NAME_LEN],
    pub weights: Option<u32>,
}

/// The stages of a block, in the order of the mixer's inputs, and then `None`.
pub(crate) type StageNames = [Option<StageName>; MAX_STAGES];

impl StageName {
    /// `None` unless the name is short, and safe to print.
    pub fn new(name: &[u8], weights: Option<u32>) -> Option<StageName> {
        let is_plain = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.');
        let mut padded = [0; MAX_NAME_LEN];
        padded.get_mut(..name.len())?.copy_from_slice(name);
        (!name.is_empty() && name.iter().all(is_plain))
            .then_some(StageName { name: padded, weights })
    }

    pub fn name(&self) -> &str {
        str::from_utf8(&self.name).unwrap_or_default().trim_end_matches('\0')
    }
}

/// `None` if there are no stages.
pub(super) fn to_bytes(stages: &StageNames) -> Option<Vec<u8>> {
    let (mut bytes, mut stages) = (Vec::new(), stages.iter().flatten().peekable());
    while let Some(stage) = stages.next() {
        let short = SHORT_NAMES.iter().position(|&name| name == stage.name());
        let spelled = if short.is_some() { "" } else { stage.name() };
        let code = short.map_or(spelled.len() as u8, |number| FIRST_SHORT + number as u8);
        let flags = stage.weights.map_or(0, |_| HAS_WEIGHTS) | stages.peek().map_or(0, |_| MORE);
        bytes.push(code | flags);
        bytes.extend(spelled.bytes());
        bytes.extend(stage.weights.iter().flat_map(|id| id.to_le_bytes()));
    }
    (!bytes.is_empty()).then_some(bytes)
}

pub(super) fn read(fields: &mut Fields<impl BufRead>) -> Result<StageNames> {
    let unknown = || Error::Unsupported("a block has an unknown stage".into());
    let mut stages = StageNames::default();
    for stage in &mut stages {
        let tag = fields.u8()?;
        let code = tag & !(HAS_WEIGHTS | MORE);
        let name = match code.checked_sub(FIRST_SHORT) {
            Some(number) => SHORT_NAMES.get(usize::from(number)).ok_or_else(unknown)?.as_bytes(),
            None => fields.bytes(code.into())?,
        };
        let named = stage.insert(StageName::new(name, None).ok_or_else(unknown)?);
        named.weights = (tag & HAS_WEIGHTS != 0).then(|| fields.u32()).transpose()?;
        if tag & MORE == 0 {
            return Ok(stages);
        }
    }
    Err(unknown())
}
