//! A block's bytes, shared by the threads that code its lanes.

use std::marker::PhantomData;

use trex_base::prefetch;

use crate::text::Text;

/// The bytes of a block. While decoding, each lane writes its own part as others read theirs.
///
/// That is free of races because the format lets a lane read only its own team's past and earlier
/// waves. Every access is checked against the block's length, whatever the archive holds.
#[derive(Clone, Copy)]
pub(super) struct SharedText<'a> {
    start: *mut u8,
    len: usize,
    writable: usize,
    bytes: PhantomData<&'a [u8]>,
}

// SAFETY: it borrows plain bytes, and the callers of its unsafe methods rule out races.
unsafe impl Send for SharedText<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedText<'_> {}

impl<'a> SharedText<'a> {
    pub fn new(text: Text<'a>) -> SharedText<'a> {
        let (start, len, writable) = match text {
            Text::Known(bytes) => (bytes.as_ptr().cast_mut(), bytes.len(), 0),
            Text::Unknown(bytes) => (bytes.as_mut_ptr(), bytes.len(), bytes.len()),
        };
        SharedText { start, len, writable, bytes: PhantomData }
    }

    /// The `N` bytes from `position`.
    ///
    /// # Safety
    /// No other thread may be writing them.
    #[inline(always)]
    pub unsafe fn read<const N: usize>(&self, position: usize) -> [u8; N] {
        assert!(position < self.len.saturating_sub(N - 1));
        // SAFETY: in bounds, by the assertion.
        unsafe { self.start.add(position).cast::<[u8; N]>().read() }
    }

    /// # Safety
    /// No other thread may be reading or writing that byte.
    #[inline(always)]
    pub unsafe fn write(&self, position: usize, byte: u8) {
        assert!(position < self.writable);
        // SAFETY: in bounds and borrowed mutably, by the assertion.
        unsafe { self.start.add(position).write(byte) }
    }

    #[inline(always)]
    pub fn prefetch(&self, position: usize) {
        prefetch(self.start.wrapping_add(position));
    }
}
