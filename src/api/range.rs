//! Decodes one stretch of an archive's content.

use std::io::{BufRead, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use trex_base::{Error, Result};

use super::decoder::Decoder;
use super::list::header_reader;
use super::options::Options;

/// Writes the bytes of the content that lie in `range`, and decodes only the blocks that hold them.
///
/// It stops at the end of the content, and gives the number of bytes written. A range that starts
/// beyond the content is an error. Where `seek` fails, it reads through the earlier blocks. On
/// Windows a seek in a pipe seems to succeed, so wrap a pipe in a reader whose `seek` fails.
pub fn decompress_range(
    archive: impl Read + Seek,
    range: Range<u64>,
    mut output: impl Write,
    options: &Options,
) -> Result<u64> {
    let Range { start, end } = range;
    if start > end {
        return Err(Error::InvalidOption("the range ends before it starts".into()));
    }
    let mut decoder = Decoder::with_options(header_reader(archive), options)?;
    decoder.stop_at(end);
    decoder.seek(SeekFrom::Start(start))?;
    if let Some(len) = decoder.content_len().filter(|&len| len < start) {
        let message = format!("the range starts beyond the content, which has {len} bytes");
        return Err(Error::InvalidOption(message));
    }
    let mut wanted = decoder.take(end - start);
    loop {
        let len = match wanted.fill_buf()? {
            [] => break,
            bytes => output.write_all(bytes).map(|()| bytes.len())?,
        };
        wanted.consume(len);
    }
    output.flush()?;
    Ok(end - start - wanted.limit())
}
