//! Divides allocations on the device into aligned arrays.

use trex_base::Result;

use crate::device::cuda::{Buffer, Device};

/// A cache line, so that no array splits a row of weights between two.
const ALIGNMENT: u64 = 128;

/// Hands out consecutive stretches of an allocation.
#[derive(Clone, Copy, Default)]
pub struct Arena {
    start: u64,
    used: u64,
}

impl Arena {
    pub fn at(start: u64) -> Arena {
        Arena { start, used: 0 }
    }

    pub fn used(&self) -> u64 {
        self.used
    }

    /// The address of room for `count` items of `bytes` each.
    pub fn take(&mut self, count: usize, bytes: usize) -> u64 {
        let address = self.start + self.used;
        self.used += (count as u64 * bytes as u64).next_multiple_of(ALIGNMENT);
        address
    }
}

/// The three allocations of a batch.
#[derive(Clone, Copy, Default)]
pub struct Arenas {
    /// Hash tables, which start as zeros.
    pub tables: Arena,
    /// Weights and the lanes' states, which start as zeros.
    pub state: Arena,
    /// Text, streams and logs, which are written before they are read.
    pub work: Arena,
}

/// Makes one allocation with room for all `parts`, and sends the first `sent` of them. Also gives
/// each part's address.
pub fn upload_parts<const N: usize>(
    device: &Device,
    parts: [&[u8]; N],
    sent: usize,
) -> Result<(Buffer, [u64; N])> {
    let mut arena = Arena::default();
    let offsets = parts.map(|part| arena.take(part.len(), 1));
    let buffer = device.allocate(arena.used() as usize)?;
    for (part, offset) in parts[..sent].iter().zip(offsets).filter(|(part, _)| !part.is_empty()) {
        buffer.upload(offset as usize, part)?;
    }
    let addresses = offsets.map(|offset| buffer.address() + offset);
    Ok((buffer, addresses))
}
