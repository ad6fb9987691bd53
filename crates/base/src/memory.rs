//! Allocations that give an error where a plain one would abort: tables and buffers.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::error::{Error, Result};
use crate::limit::Limit;

const HUGE_PAGE: usize = 2 << 20;

/// A slice of zeros in a mapping of its own, on huge pages where the system has them. It goes back
/// to the system when dropped.
pub struct Table<T> {
    map: MmapMut,
    start: usize,
    end: usize,
    entry: PhantomData<T>,
}

impl<T: Pod> Table<T> {
    pub fn new(len: usize) -> Result<Table<T>> {
        let bytes = len.saturating_mul(size_of::<T>());
        let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { align_of::<T>() };
        let map = MmapMut::map_anon(bytes.saturating_add(alignment)).map_err(|error| {
            Error::OverLimit(format!("cannot allocate {bytes} bytes for a table: {error}"))
        })?;
        // Lookups are random, so on small pages nearly each one misses the TLB. It is only advice.
        #[cfg(target_os = "linux")]
        if bytes >= HUGE_PAGE {
            let _ = map.advise(memmap2::Advice::HugePage);
        }
        let start = map.as_ptr().addr().wrapping_neg() % alignment;
        Ok(Table { map, start, end: start + bytes, entry: PhantomData })
    }
}

impl<T: Pod> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.map[self.start..self.end])
    }
}

impl<T: Pod> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.map[self.start..self.end])
    }
}

/// A fallible `vec![0; len]`.
pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    Ok(bytemuck::try_zeroed_vec(len).map_err(|()| Limit::Allocation { bytes })?)
}

/// Makes room for exactly `capacity` entries.
pub fn reserve<T>(buffer: &mut Vec<T>, capacity: usize) -> Result<()> {
    let more = capacity.saturating_sub(buffer.len());
    let bytes = capacity.saturating_mul(size_of::<T>());
    Ok(buffer.try_reserve_exact(more).map_err(|_| Limit::Allocation { bytes })?)
}

/// A fallible `vec![byte; len]`.
pub fn filled(byte: u8, len: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, len)?;
    buffer.resize(len, byte);
    Ok(buffer)
}

/// A fallible `bytes.to_vec()`.
pub fn copied(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    reserve(&mut buffer, bytes.len())?;
    buffer.extend_from_slice(bytes);
    Ok(buffer)
}

/// A fallible `bytes.into_owned()`.
pub fn owned(bytes: Cow<[u8]>) -> Result<Vec<u8>> {
    match bytes {
        Cow::Borrowed(bytes) => copied(bytes),
        Cow::Owned(bytes) => Ok(bytes),
    }
}
