//! Compresses and decompresses data that is all in memory.

use std::io::{self, Write};

use trex_base::{Error, Limit, Result, reserve};

use super::decoder::Decoder;
use super::encoder::Encoder;
use super::options::Options;

/// Compresses `data` into one frame.
pub fn compress(data: &[u8], options: &Options) -> Result<Vec<u8>> {
    let mut encoder = Encoder::new(Collector::up_to(u64::MAX), options)?;
    encoder.write_all(data)?;
    Ok(encoder.finish()?.bytes)
}

/// Decompresses an archive of one or more frames, with the default options.
pub fn decompress(archive: &[u8]) -> Result<Vec<u8>> {
    decompress_with(archive, &Options::new())
}

/// Decompresses with the priors, threads, memory limit, device and callbacks of `options`.
///
/// A tiny archive can hold gigabytes, so a result longer than the memory limit is refused too.
/// A [`Decoder`] has no such bound.
pub fn decompress_with(archive: &[u8], options: &Options) -> Result<Vec<u8>> {
    let mut decoder = Decoder::with_options(archive, options)?;
    let mut output = Collector::up_to(options.effective_memory_limit());
    output.bytes = decoder.next_block()?.unwrap_or_default();
    while let Some(block) = decoder.next_block()? {
        output.write_all(&block)?;
    }
    Ok(output.bytes)
}

/// A vector that gives an error when it cannot, or may not, grow.
struct Collector {
    bytes: Vec<u8>,
    limit: usize,
}

impl Collector {
    fn up_to(limit: u64) -> Collector {
        Collector { bytes: Vec::new(), limit: limit.try_into().unwrap_or(usize::MAX) }
    }
}

impl Write for Collector {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let len = self.bytes.len() + more.len();
        if len > self.limit {
            return Err(Error::from(Limit::Content { limit: self.limit as u64 }).into());
        }
        if len > self.bytes.capacity() {
            let doubled = self.bytes.capacity() * 2;
            reserve(&mut self.bytes, doubled.clamp(len, self.limit))?;
        }
        self.bytes.write(more)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
