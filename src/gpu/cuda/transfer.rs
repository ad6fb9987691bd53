//! Copies a batch's texts, alphabets and streams between host and device, in few calls.

use std::iter::zip;

use trex_base::{Result, reserve, zeroed};
use trex_mixing::alphabets::BlockAlphabets;

use super::layout::Layout;
use super::scratch::Scratch;

/// Texts up to this long are joined on the host, which costs less than a copy for each.
const SMALL_TEXT_LEN: usize = 64 << 10;

pub fn upload_texts(work: &Scratch, layout: &Layout, texts: &[&[u8]]) -> Result<()> {
    let mut address = layout.blocks[0].text;
    for texts in texts.chunk_by(|one, next| are_small(one, next)) {
        let len = texts.iter().map(|text| text.len()).sum();
        if let [text] = texts {
            work.upload(address, text)?;
        } else {
            let mut joined: Vec<u8> = Vec::new();
            reserve(&mut joined, len)?;
            joined.extend(texts.iter().copied().flatten());
            work.upload(address, &joined)?;
        }
        address += len as u64;
    }
    Ok(())
}

pub fn download_texts(work: &Scratch, layout: &Layout, texts: &mut [&mut [u8]]) -> Result<()> {
    let mut address = layout.blocks[0].text;
    for texts in texts.chunk_by_mut(|one, next| are_small(one, next)) {
        let len = texts.iter().map(|text| text.len()).sum();
        if let [text] = texts {
            work.download(address, text)?;
        } else {
            let mut joined = zeroed(len)?;
            work.download(address, &mut joined)?;
            let places = texts.iter_mut().flat_map(|text| text.iter_mut());
            zip(places, joined).for_each(|(to, from)| *to = from);
        }
        address += len as u64;
    }
    Ok(())
}

fn are_small(one: &[u8], other: &[u8]) -> bool {
    one.len().max(other.len()) <= SMALL_TEXT_LEN
}

/// Most small blocks have plain alphabets, and those share one copy.
pub fn upload_alphabets(
    work: &Scratch,
    layout: &mut Layout,
    alphabets: &[BlockAlphabets],
) -> Result<()> {
    let mut plain = None;
    for (block, alphabets) in zip(&mut layout.blocks, alphabets) {
        let room = block.alphabets;
        if alphabets.are_plain() {
            block.alphabets = *plain.get_or_insert(room);
        }
        if block.alphabets == room {
            work.upload(room, std::slice::from_ref(&**alphabets))?;
        }
    }
    Ok(())
}

/// The streams one after another, each filled out with zeros to its length in words.
pub fn to_words(streams: &[&[u8]], lens: &[usize]) -> Result<Vec<u32>> {
    let mut words = zeroed::<u32>(lens.iter().sum())?;
    let mut start = 0;
    for (stream, len) in zip(streams, lens) {
        bytemuck::cast_slice_mut(&mut words[start..])[..stream.len()].copy_from_slice(stream);
        start += len;
    }
    words.iter_mut().for_each(|word| *word = u32::from_be(*word));
    Ok(words)
}
