//! A coded block's payload: its parts' lengths but the last, and then the parts. They are the list of
//! alphabets, if the block has one, and the stream of each lane.

use trex_base::{Error, Result, reserve, varint};

use crate::alphabets::BlockAlphabets;
use crate::model::{Plan, Primer};

/// The most bytes in which a length is written.
const MAX_NUMBER_LEN: usize = 5;

/// The alphabets for a block to encode.
pub fn alphabets_for(plan: &Plan, primer: &Primer, text: &[u8]) -> Result<BlockAlphabets> {
    if !plan.has_alphabets(primer) {
        return Ok(BlockAlphabets::default());
    }
    BlockAlphabets::choose(text, plan.model.flag_share.is_none())
}

/// Joins a block's parts, or gives `None` if that would be no shorter than the block.
///
/// The rest goes in front of the last lane's stream, since a copy of that could outweigh the tables.
pub fn join(
    plan: &Plan,
    primer: &Primer,
    alphabets: &BlockAlphabets,
    other_streams: &[impl AsRef<[u8]>],
    last_stream: Vec<u8>,
) -> Result<Option<Vec<u8>>> {
    let list = plan.has_alphabets(primer).then(|| alphabets.to_list()).transpose()?;
    let parts: Vec<_> =
        list.as_deref().into_iter().chain(other_streams.iter().map(AsRef::as_ref)).collect();
    let mut payload = last_stream;
    let mut lens = Vec::new();
    parts.iter().for_each(|part| varint::put(&mut lens, part.len() as u32));
    let (last, rest) =
        (payload.len(), lens.len() + parts.iter().map(|part| part.len()).sum::<usize>());
    if last + rest >= plan.len {
        return Ok(None);
    }
    reserve(&mut payload, last + rest)?;
    payload.extend(lens);
    parts.iter().for_each(|part| payload.extend_from_slice(part));
    payload.rotate_left(last);
    Ok(Some(payload))
}

/// The alphabets, and the stream of each lane.
pub fn split<'a>(
    plan: &Plan,
    primer: &Primer,
    mut payload: &'a [u8],
) -> Result<(BlockAlphabets, Vec<&'a [u8]>)> {
    let parts = plan.lanes + usize::from(plan.has_alphabets(primer));
    let mut parse = || {
        let lens: Vec<u32> = (1..parts)
            .map(|_| varint::take(&mut payload, MAX_NUMBER_LEN))
            .collect::<Option<_>>()?;
        let mut streams: Vec<_> =
            lens.iter().map(|&len| payload.split_off(..len as usize)).collect::<Option<_>>()?;
        streams.push(payload);
        Some(streams)
    };
    let mut streams =
        parse().ok_or_else(|| Error::Corrupt("a block's lanes do not fit in it".into()))?;
    let list = if plan.has_alphabets(primer) { streams.remove(0) } else { &[] };
    Ok((BlockAlphabets::from_list(list)?, streams))
}
