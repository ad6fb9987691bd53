//! Reads the fields of an archive from a stream, and keeps count of the position.

use std::io::{self, BufRead, Read, Seek};

use crc::{CRC_8_AUTOSAR, Crc};
use trex_base::{Error, Result};
use xxhash_rust::xxh3::xxh3_64;

/// A stream in which an early end is [`Error::Truncated`].
pub(super) struct Source<R> {
    pub inner: R,
    pub position: u64,
}

impl<R: BufRead> Source<R> {
    pub fn new(inner: R) -> Source<R> {
        Source { inner, position: 0 }
    }

    /// Appends `len` bytes to `buffer`, or as many as are left.
    pub fn append_up_to(&mut self, len: usize, buffer: &mut Vec<u8>) -> Result<usize> {
        let before = buffer.len();
        let read = self.inner.by_ref().take(len as u64).read_to_end(buffer);
        // Counted after an error too, since a later seek starts from here.
        self.position += (buffer.len() - before) as u64;
        Ok(read?)
    }

    pub fn append(&mut self, len: usize, buffer: &mut Vec<u8>) -> Result<()> {
        if self.append_up_to(len, buffer)? < len {
            return Err(Error::Truncated);
        }
        Ok(())
    }

    /// Reads until the end or a byte that is not zero, and tells whether the end came first.
    pub fn only_zeros_remain(&mut self) -> Result<bool> {
        loop {
            let len = match self.inner.fill_buf() {
                Ok([]) => return Ok(true),
                Ok(bytes) if bytes.iter().all(|&byte| byte == 0) => bytes.len(),
                Ok(_) => return Ok(false),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                Err(error) => return Err(error.into()),
            };
            self.inner.consume(len);
            self.position += len as u64;
        }
    }

    /// Starts on a header, of which `seen` has been read already.
    pub fn fields(&mut self, seen: &[u8]) -> Fields<'_, R> {
        Fields { start: self.position - seen.len() as u64, seen: seen.to_vec(), source: self }
    }
}

impl<R: BufRead + Seek> Source<R> {
    pub fn go_to(&mut self, position: u64) -> io::Result<()> {
        // Relative, since the archive need not start the stream, and so that a buffer is kept.
        self.inner.seek_relative(position.wrapping_sub(self.position) as i64)?;
        self.position = position;
        Ok(())
    }

    /// Passes over `len` bytes, at least one, reading through them if the stream is a pipe.
    pub fn skip(&mut self, len: u64) -> Result<()> {
        let end = self.position + len;
        // A seek past the end succeeds, so the last byte is always read.
        let _ = self.go_to(end - 1);
        let mut rest = self.inner.by_ref().take(end - self.position);
        let copied = io::copy(&mut rest, &mut io::sink());
        self.position = end - rest.limit();
        copied?;
        if self.position < end {
            return Err(Error::Truncated);
        }
        Ok(())
    }
}

/// Reads one header, and remembers its bytes for the check that closes it.
pub(super) struct Fields<'a, R> {
    source: &'a mut Source<R>,
    pub seen: Vec<u8>,
    /// Where the header starts in the archive.
    pub start: u64,
}

impl<R: BufRead> Fields<'_, R> {
    pub fn bytes(&mut self, len: usize) -> Result<&[u8]> {
        self.source.append(len, &mut self.seen)?;
        Ok(&self.seen[self.seen.len() - len..])
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.bytes(N)?);
        Ok(array)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Reads a check, and compares it with that of the header so far.
    pub fn check<const N: usize>(&mut self, check: Check<N>, part: &str) -> Result<()> {
        if check(&self.seen) != self.array()? && !trex_base::SKIPS_CHECKSUMS {
            return Err(corrupt(part, self.start));
        }
        Ok(())
    }
}

/// Closes a header with the check that [`Fields::check`] reads.
pub(super) fn push_check<const N: usize>(header: &mut Vec<u8>, check: Check<N>) {
    header.extend(check(header));
}

type Check<const N: usize> = fn(&[u8]) -> [u8; N];

/// One byte of a hash would pass one damaged byte in 256, where a CRC passes none. A reader that
/// skips a compact frame has nothing else to vouch for its length.
pub(super) fn short_check(header: &[u8]) -> [u8; 1] {
    static CRC: Crc<u8> = Crc::<u8>::new(&CRC_8_AUTOSAR);
    [CRC.checksum(header)]
}

pub(super) fn long_check(header: &[u8]) -> [u8; 4] {
    (xxh3_64(header) as u32).to_le_bytes()
}

pub(super) fn corrupt(part: &str, offset: u64) -> Error {
    Error::Corrupt(format!("bad {part} at offset {offset}"))
}
