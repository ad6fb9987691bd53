//! Seeking gives the right bytes, and decodes and reads no more than it needs.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use trex::{Decoder, Error, Options, PlanKind, compress, decompress_range, list};
use trex_inputs::{mixed, noise, text};

use crate::layout::blocks;

/// Content, and its archive of frames in every form.
fn joined() -> (Vec<u8>, Vec<u8>) {
    let fast = Options::new().level(1);
    let parts = [
        (mixed(5000, 700, 1), fast.clone().block_size(600)),
        (Vec::new(), fast.clone()),
        (text(900, 2), fast.clone()),
        (noise(3000, 3), fast.clone().block_size(1)),
        (text(2000, 4), fast.plan(PlanKind::Wide).block_size(700)),
    ];
    let frames = parts.iter().flat_map(|(part, options)| compress(part, options).unwrap());
    let archive = frames.chain([0; 5]).collect();
    (parts.map(|(part, _)| part).concat(), archive)
}

/// Options that count the bytes decoded.
fn counting(threads: usize) -> (Options, impl Fn() -> u64) {
    let decoded = Arc::new(AtomicU64::new(0));
    let counter = decoded.clone();
    let count = move |bytes| _ = counter.fetch_add(bytes, Relaxed);
    (Options::new().threads(threads).on_progress(count), move || decoded.swap(0, Relaxed))
}

fn extract(archive: &[u8], range: Range<u64>, options: &Options) -> Result<Vec<u8>, Error> {
    let mut output = Vec::new();
    let len = decompress_range(Cursor::new(archive), range, &mut output, options)?;
    assert_eq!(len, output.len() as u64);
    Ok(output)
}

#[test]
fn a_decoder_seeks_and_reads_as_a_cursor_over_the_content_does() {
    let (content, archive) = joined();
    for threads in [1, 3] {
        // The archive need not start its stream.
        let mut reader = Cursor::new([b"other", &archive[..]].concat());
        reader.set_position(5);
        let mut decoder = Decoder::with_options(reader, &Options::new().threads(threads)).unwrap();
        let mut expected = Cursor::new(&content);
        let mut random = fastrand::Rng::with_seed(threads as u64);
        for _ in 0..400 {
            let to = match random.u8(..3) {
                0 => SeekFrom::Start(random.u64(..12_000)),
                1 => SeekFrom::Current(random.i64(-900..900)),
                _ => SeekFrom::End(random.i64(-12_000..100)),
            };
            assert_eq!(decoder.seek(to).ok(), expected.seek(to).ok(), "{to:?}");
            let (len, mut ours, mut theirs) = (random.u64(..1500), Vec::new(), Vec::new());
            decoder.by_ref().take(len).read_to_end(&mut ours).unwrap();
            expected.by_ref().take(len).read_to_end(&mut theirs).unwrap();
            assert!(ours == theirs, "{len} bytes after {to:?}");
        }
    }
}

#[test]
fn a_refused_seek_leaves_the_decoder_where_it_was() {
    let (content, archive) = joined();
    let mut decoder = Decoder::new(Cursor::new(archive)).unwrap();
    decoder.read_exact(&mut [0; 10]).unwrap();
    decoder.seek(SeekFrom::End(i64::MIN)).unwrap_err();
    let mut rest = Vec::new();
    decoder.read_to_end(&mut rest).unwrap();
    assert!(rest == content[10..]);
}

#[test]
fn only_the_blocks_that_hold_the_bytes_are_decoded() {
    let content = text(100_000, 5);
    let archive = compress(&content, &Options::new().level(1).block_size(5000)).unwrap();
    let (options, decoded) = counting(4);
    for (range, blocks) in [(50_000..51_000, 1), (4999..5001, 2), (5000..70_000, 13), (7..7, 0)] {
        let output = extract(&archive, range.start as u64..range.end as u64, &options).unwrap();
        assert!(output == content[range]);
        assert_eq!(decoded(), blocks * 5000);
    }
    let mut decoder = Decoder::with_options(Cursor::new(&archive), &options).unwrap();
    assert_eq!(decoder.seek(SeekFrom::End(0)).unwrap(), 100_000);
    for (start, blocks) in [(52_000, 1), (50_000, 0), (9500, 2)] {
        decoder.seek(SeekFrom::Start(start)).unwrap();
        decoder.read_exact(&mut [0; 1000]).unwrap();
        assert_eq!(decoded(), blocks * 5000);
    }
}

#[test]
fn a_range_may_end_beyond_the_content_but_not_start_there() {
    let (content, archive) = joined();
    let (len, options) = (content.len() as u64, Options::new());
    assert!(extract(&archive, 4000..u64::MAX, &options).unwrap() == content[4000..]);
    assert_eq!(extract(&archive, len..len + 9, &options).unwrap(), b"");
    for range in [len + 1..len + 9, Range { start: 2, end: 1 }] {
        assert!(matches!(extract(&archive, range, &options), Err(Error::InvalidOption(_))));
    }
}

#[test]
fn a_damaged_block_spoils_only_the_reads_that_touch_it() {
    let content = noise(3000, 6);
    let mut archive = compress(&content, &Options::new().block_size(1000)).unwrap();
    let end = blocks(&archive)[1].end;
    archive[end - 1] ^= 1;
    let mut decoder = Decoder::new(Cursor::new(archive)).unwrap();
    for start in [2000, 1500, 0, 999, 2900] {
        decoder.seek(SeekFrom::Start(start as u64)).unwrap();
        let mut piece = [0; 100];
        match decoder.read_exact(&mut piece) {
            Ok(()) => assert_eq!(piece, content[start..][..100]),
            Err(_) => assert!((901..2000).contains(&start)),
        }
    }
}

#[test]
fn no_damaged_byte_in_a_skipped_header_shifts_a_range() {
    let options = Options::new().threads(1);
    let (run, wanted) = (vec![7; 300], noise(900, 7));
    let archive = [&run, &wanted].map(|part| compress(part, &options).unwrap()).concat();
    for at in 0..13 {
        for change in 1..=255 {
            let mut damaged = archive.clone();
            damaged[at] ^= change;
            let output = extract(&damaged, 600..610, &options);
            assert!(output.ok().is_none_or(|it| it == wanted[300..310]), "{change} at {at}");
        }
    }
}

/// Counts the bytes that are read.
struct Metered<'a>(Cursor<&'a [u8]>, usize);

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|len| self.1 += len)
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn list_and_a_range_pass_over_the_payloads() {
    let archive = compress(&noise(1_000_000, 8), &Options::new().block_size(50_000)).unwrap();
    let mut reader = Metered(Cursor::new(&archive), 0);
    assert_eq!(list(&mut reader).unwrap().uncompressed, 1_000_000);
    assert!(reader.1 < 15_000, "{}", reader.1);
    let mut reader = Metered(Cursor::new(&archive), 0);
    decompress_range(&mut reader, 900_000..900_001, io::sink(), &Options::new()).unwrap();
    assert!(reader.1 < 65_000, "{}", reader.1);
}

#[test]
fn the_cap_on_output_refuses_a_block_before_decoding_it() {
    let archive = compress(&text(3000, 9), &Options::new().block_size(1000)).unwrap();
    let (options, decoded) = counting(1);
    let capped = |cap| options.clone().max_output(cap);
    let error = trex::decompress_with(&archive, &capped(2999)).unwrap_err();
    assert!(matches!(&error, Error::OverLimit(why) if why.contains("2999")), "{error}");
    assert_eq!(decoded(), 2000);
    assert_eq!(trex::decompress_with(&archive, &capped(3000)).unwrap().len(), 3000);
    assert_eq!(extract(&archive, 1900..2100, &capped(200)).unwrap().len(), 200);
    assert!(matches!(extract(&archive, 1900..2101, &capped(200)), Err(Error::OverLimit(_))));
}
