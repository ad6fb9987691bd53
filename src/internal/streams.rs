//! What a binding needs of streams: appending safely, and giving way to signals.

use std::io::{self, Read, Seek};

use trex_base::{Error, Result};

use crate::api::{Options, header_reader};
use crate::block::Summary;
use crate::format::FrameReader;

/// Has the caller's thread call `poll` now and then while it waits for blocks. An error from that
/// ends the call, and stops the threads that code.
pub fn interruptible(options: Options, poll: fn() -> io::Result<()>) -> Options {
    Options { poll: Some(poll), ..options }
}

/// Checks an archive's headers and indexes, and that a frame put after it could be read.
pub fn check_appendable(archive: impl Read + Seek) -> Result<()> {
    let mut frames = FrameReader::new(header_reader(archive));
    while let Some((header, _)) = frames.next_header()? {
        Summary::of(&header)?;
        frames.skip_payload(&header)?;
    }
    frames.padding_start().map_or(Ok(()), |len| {
        let advice = format!("cannot append after zero padding; cut the file to {len} bytes first");
        Err(Error::InvalidOption(advice))
    })
}
