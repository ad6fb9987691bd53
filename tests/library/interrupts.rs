//! A caller that gives up while blocks are being coded, as Python does on Ctrl-C.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use trex::internal::streams::interruptible;
use trex::{Decoder, Encoder, Options};
use trex_inputs::text;

const BLOCK: usize = 40_000;

thread_local!(static IS_PRESSED: Cell<bool> = const { Cell::new(false) });

fn options() -> Options {
    let poll = || if IS_PRESSED.take() { Err(io::Error::other("interrupted")) } else { Ok(()) };
    interruptible(Options::new().level(1).threads(2).block_size(BLOCK), poll)
}

/// Waits until a poll is due, so that the next wait for a block sees it.
fn interrupt() {
    IS_PRESSED.set(true);
    std::thread::sleep(Duration::from_millis(60));
}

#[test]
fn an_interrupted_encoder_cannot_finish() {
    let mut encoder = Encoder::new(Vec::new(), &options()).unwrap();
    interrupt();
    let error = encoder.write_all(&text(20 * BLOCK, 1)).unwrap_err();
    assert_eq!(error.to_string(), "interrupted");
    assert!(encoder.finish().is_err());
}

#[test]
fn an_interrupted_read_or_seek_never_passes_for_the_end() {
    let data = text(8 * BLOCK, 2);
    let archive = trex::compress(&data, &options()).unwrap();
    for seeks in [false, true] {
        let mut decoder = Decoder::with_options(Cursor::new(&archive), &options()).unwrap();
        decoder.read_exact(&mut [0; BLOCK]).unwrap();
        interrupt();
        let result = match seeks {
            true => decoder.seek(SeekFrom::Start(2 * BLOCK as u64)).map(drop),
            false => decoder.read_exact(&mut [0]),
        };
        assert_eq!(result.unwrap_err().to_string(), "interrupted");
        assert!(decoder.read(&mut [0]).is_err());

        let mut rest = Vec::new();
        decoder.seek(SeekFrom::Start(2 * BLOCK as u64)).unwrap();
        decoder.read_to_end(&mut rest).unwrap();
        assert!(rest == data[2 * BLOCK..]);
    }
}
