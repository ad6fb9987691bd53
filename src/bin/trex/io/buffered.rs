//! Copies streams in large reads.

use std::io::{self, BufRead, Write};

/// The size of each read from a source.
pub const READ_LEN: usize = 256 << 10;

/// Copies with no buffer but the reader's own.
pub fn copy(reader: &mut dyn BufRead, writer: &mut dyn Write) -> Result<(), trex::Error> {
    loop {
        let len = match reader.fill_buf() {
            Ok([]) => return Ok(()),
            Ok(bytes) => writer.write_all(bytes).map(|()| bytes.len())?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
            Err(error) => return Err(error.into()),
        };
        reader.consume(len);
    }
}
