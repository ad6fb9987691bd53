//! A coded block's payload: its parts' lengths but the last, and then the parts. They are the list of
//! menus, if the block has one, and the stream of each lane.

use super::menus::BlockMenus;
use super::no_room_for_payload;
use crate::model::{Plan, Primer};
use crate::{Error, Result};

/// The menus for a block to encode.
pub(crate) fn menus_for(plan: &Plan, primer: &Primer, text: &[u8]) -> Result<BlockMenus> {
    if !plan.has_menus(primer) {
        return Ok(BlockMenus::default());
    }
    BlockMenus::choose(text, plan.model.sure_share.is_none())
}

/// Joins a block's parts, or gives `None` if that would be no shorter than the block.
///
/// The rest goes in front of the last lane's stream, since a copy of that could outweigh the tables.
pub(crate) fn join(
    plan: &Plan,
    primer: &Primer,
    menus: &BlockMenus,
    other_streams: &[impl AsRef<[u8]>],
    last_stream: Vec<u8>,
) -> Result<Option<Vec<u8>>> {
    let list = plan.has_menus(primer).then(|| menus.to_list()).transpose()?;
    let parts: Vec<_> =
        list.as_deref().into_iter().chain(other_streams.iter().map(AsRef::as_ref)).collect();
    let mut payload = last_stream;
    let mut lens = Vec::new();
    parts.iter().for_each(|part| put_len(part.len(), &mut lens));
    let (last, rest) =
        (payload.len(), lens.len() + parts.iter().map(|part| part.len()).sum::<usize>());
    if last + rest >= plan.len {
        return Ok(None);
    }
    payload.try_reserve_exact(rest).map_err(|_| no_room_for_payload())?;
    payload.extend(lens);
    parts.iter().for_each(|part| payload.extend_from_slice(part));
    payload.rotate_left(last);
    Ok(Some(payload))
}

/// The menus, and the stream of each lane.
pub(crate) fn split<'a>(
    plan: &Plan,
    primer: &Primer,
    mut payload: &'a [u8],
) -> Result<(BlockMenus, Vec<&'a [u8]>)> {
    let parts = plan.lanes + usize::from(plan.has_menus(primer));
    let mut parse = || {
        let lens: Vec<usize> = (1..parts).map(|_| take_len(&mut payload)).collect::<Option<_>>()?;
        let mut streams: Vec<_> =
            lens.iter().map(|&len| payload.split_off(..len)).collect::<Option<_>>()?;
        streams.push(payload);
        Some(streams)
    };
    let mut streams =
        parse().ok_or_else(|| Error::Corrupt("a block's lanes do not fit in it".into()))?;
    let list = if plan.has_menus(primer) { streams.remove(0) } else { &[] };
    Ok((BlockMenus::from_list(list)?, streams))
}

fn put_len(mut len: usize, to: &mut Vec<u8>) {
    while len >= 128 {
        to.push(len as u8 | 128);
        len >>= 7;
    }
    to.push(len as u8);
}

fn take_len(payload: &mut &[u8]) -> Option<usize> {
    let mut len = 0u64;
    for shift in (0..35).step_by(7) {
        let byte = *payload.split_off_first()?;
        len |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return len.try_into().ok();
        }
    }
    None
}
