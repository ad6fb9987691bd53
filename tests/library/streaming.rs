//! `Encoder` and `Decoder` over readers and writers that misbehave.

use std::cell::Cell;
use std::io::{self, BufReader, Read, Write};

use trex::{Decoder, Encoder, Error, GpuPrior, Options, compress, decompress};
use trex_inputs::{mixed, text};

/// Fails its `failing`th call, and works before and after.
struct Flaky<T> {
    inner: T,
    calls: usize,
    failing: usize,
}

impl<T> Flaky<T> {
    fn new(inner: T, failing: usize) -> Flaky<T> {
        Flaky { inner, calls: 0, failing }
    }

    fn call(&mut self) -> io::Result<&mut T> {
        self.calls += 1;
        if self.calls == self.failing {
            return Err(io::Error::other("injected"));
        }
        Ok(&mut self.inner)
    }
}

impl<T: Write> Write for Flaky<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.call()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl<T: Read> Read for Flaky<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.call()?.read(buffer)
    }
}

/// Gives one byte at a time, with an interruption before each.
struct Trickle<'a>(&'a [u8], bool);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 {
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.0.read(&mut buffer[..1])
    }
}

/// Counts the bytes that pass through it.
struct Counted<'a, T>(T, &'a Cell<usize>);

impl<T: Read> Read for Counted<'_, T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.set(self.1.get() + len);
        Ok(len)
    }
}

#[test]
fn a_dropped_encoder_leaves_a_stream_that_fails_to_decode() {
    let earlier = compress(b"an earlier frame", &Options::new()).unwrap();
    for (len, flushes) in [(0, false), (10, false), (10, true), (900, false), (900, true)] {
        let mut archive = earlier.clone();
        let mut encoder = Encoder::new(&mut archive, &Options::new().block_size(300)).unwrap();
        encoder.write_all(&text(len, 1)).unwrap();
        if flushes {
            encoder.flush().unwrap();
        }
        drop(encoder);
        assert!(matches!(decompress(&archive), Err(Error::Truncated)));
    }
}

#[test]
fn a_flush_makes_everything_written_readable() {
    let content = text(50_000, 2);
    let mut encoder = Encoder::new(Vec::new(), &Options::new().level(1).threads(2)).unwrap();
    let mut written = 0;
    for end in [0, 1, 1, 700, 40_000, 50_000] {
        encoder.write_all(&content[written..end]).unwrap();
        encoder.flush().unwrap();
        written = end;
        let mut so_far = Vec::new();
        let mut decoder = Decoder::new(&encoder.get_ref()[..]).unwrap();
        assert!(decoder.read_to_end(&mut so_far).is_err());
        assert!(so_far == content[..end]);
    }
    assert!(decompress(&encoder.finish().unwrap()).unwrap() == content);
}

#[test]
fn after_a_failed_write_the_encoder_never_finishes() {
    let (content, options) = (text(1000, 3), Options::new().block_size(300));
    for failing in 1.. {
        let mut archive = Vec::new();
        let mut writer = Flaky::new(&mut archive, failing);
        let finished = Encoder::new(&mut writer, &options).and_then(|mut encoder| {
            // A careless caller, who goes on after errors.
            for piece in content.chunks(100) {
                let _ = encoder.write_all(piece);
            }
            encoder.finish().map(drop)
        });
        if writer.calls < failing {
            assert!(failing > 8 && finished.is_ok());
            assert_eq!(decompress(&archive).unwrap(), content);
            break;
        }
        assert!(finished.is_err(), "write {failing}");
        assert!(decompress(&archive).is_err(), "write {failing}");
    }
}

#[test]
fn after_a_failed_read_the_decoder_never_reports_an_end() {
    let content = text(1000, 4);
    let archive = compress(&content, &Options::new().block_size(300)).unwrap();
    for failing in 1.. {
        let mut reader = BufReader::with_capacity(32, Flaky::new(&archive[..], failing));
        let mut decoder = Decoder::new(&mut reader).unwrap();
        let mut output = Vec::new();
        let Err(error) = decoder.read_to_end(&mut output) else {
            assert!(failing > 8 && reader.get_ref().calls < failing);
            assert_eq!(output, content);
            break;
        };
        assert_eq!(error.to_string(), "injected");
        assert!(content.starts_with(&output));
        assert!(decoder.read(&mut [0]).is_err());
    }
}

#[test]
fn short_and_interrupted_reads_are_harmless() {
    let content = mixed(3000, 500, 5);
    let mut archive = compress(&content, &Options::new().block_size(700)).unwrap();
    archive.extend([0; 9]);
    let mut decoder = Decoder::new(BufReader::new(Trickle(&archive, false))).unwrap();
    let mut output = Vec::new();
    decoder.read_to_end(&mut output).unwrap();
    assert_eq!(output, content);
    assert_eq!(decoder.read(&mut [0]).unwrap(), 0);
}

#[test]
fn only_a_few_blocks_are_ever_in_flight() {
    const BLOCK: usize = 4000;
    const MOST_IN_FLIGHT: usize = 3;
    let options = Options::new().level(1).block_size(BLOCK).threads(2);
    let block = text(BLOCK, 6);
    let mut encoder = Encoder::new(Vec::new(), &options).unwrap();
    let mut lengths = Vec::new();
    for _ in 0..40 {
        encoder.write_all(&block).unwrap();
        lengths.push(encoder.get_ref().len());
    }
    let archive = encoder.finish().unwrap();
    let blocks = crate::layout::blocks(&archive);
    for (block, written) in blocks.iter().zip(&lengths[MOST_IN_FLIGHT..]) {
        assert!(*written >= block.end);
    }

    let read = Cell::new(0);
    let reader = BufReader::with_capacity(1, Counted(&archive[..], &read));
    let mut decoder = Decoder::with_options(reader, &options).unwrap();
    for furthest in &blocks[MOST_IN_FLIGHT - 1..] {
        decoder.read_exact(&mut [0; BLOCK]).unwrap();
        assert!(read.get() <= furthest.end);
    }
}

#[test]
fn the_types_can_cross_threads() {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Encoder<Vec<u8>>, Decoder<&[u8]>)>();
    is_shared::<(Options, GpuPrior, Error)>();

    let mut encoder = Encoder::new(Vec::new(), &Options::new()).unwrap();
    encoder.write_all(b"begun here").unwrap();
    let archive = std::thread::spawn(|| encoder.finish()).join().unwrap();
    assert_eq!(decompress(&archive.unwrap()).unwrap(), b"begun here");
}
