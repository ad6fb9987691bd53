//! `--flush-timeout`: feeds an encoder from a pipe, and writes the block out when the pipe stalls.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use trex::Encoder;

use crate::io::buffered::READ_LEN;
use crate::io::input::Input;
use crate::io::output::Output;

pub fn copy(
    input: &mut Input,
    encoder: &mut Encoder<&mut Output>,
    timeout: Duration,
) -> Result<()> {
    let pieces = read_in_background(input.file.try_clone()?).context("cannot start a thread")?;
    let mut is_flushed = true;
    loop {
        match pieces.recv_timeout(if is_flushed { Duration::MAX } else { timeout }) {
            Ok(piece) => {
                let piece = piece?;
                if piece.is_empty() {
                    return Ok(());
                }
                encoder.write_all(&piece)?;
                input.bytes_read += piece.len() as u64;
                is_flushed = false;
            }
            Err(RecvTimeoutError::Timeout) => {
                encoder.flush()?;
                encoder.get_ref().sync()?;
                is_flushed = true;
            }
            Err(RecvTimeoutError::Disconnected) => bail!("reading stopped unexpectedly"),
        }
    }
}

/// Sends what each read gives, up to an error or the empty piece that marks the end.
///
/// The thread is never joined, since a failed write must not wait for a stalled pipe.
fn read_in_background(mut file: File) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, pieces) = mpsc::sync_channel(4);
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; READ_LEN];
        loop {
            let piece = match file.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|len| buffer[..len].to_vec()),
            };
            let is_last = piece.as_ref().map_or(true, Vec::is_empty);
            if sender.send(piece).is_err() || is_last {
                return;
            }
        }
    })?;
    Ok(pieces)
}
