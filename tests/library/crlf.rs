//! Text with CRLF line ends is coded as if it had LF, and comes back as it was.

use trex::{Options, PlanKind, compress, decompress};
use trex_inputs::{noise, text};

fn round_trip(input: &[u8], options: &Options) -> usize {
    let archive = compress(input, &options.clone().verify(true)).unwrap();
    assert!(decompress(&archive).unwrap() == input, "{input:?}");
    archive.len()
}

#[test]
fn crlf_costs_only_its_field_in_the_header() {
    let unix = String::from_utf8(text(5_000, 1)).unwrap();
    for options in [Options::new(), Options::new().no_prior().plan(PlanKind::Wide).lanes(3)] {
        let windows = round_trip(unix.replace('\n', "\r\n").as_bytes(), &options);
        // One of the five is the byte of flags, which a header with lanes has anyway.
        assert!((4..=5).contains(&(windows - round_trip(unix.as_bytes(), &options))));
    }
}

#[test]
fn any_mixture_of_line_ends_comes_back_wherever_blocks_cut_it() {
    const PIECES: [&str; 7] = ["\r\n", "\r\n", "\r\n", "\n", "\r", "\r\r\n", "word"];
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let input: String = (0..random.usize(1..120)).map(|_| PIECES[random.usize(..7)]).collect();
        round_trip(
            input.as_bytes(),
            &Options::new().level(1).no_prior().block_size(random.usize(1..200)),
        );
    }
    round_trip(&b"\r\n".repeat(500), &Options::new());
}

#[test]
fn a_block_that_does_not_shrink_is_stored_as_it_came() {
    let mut input = noise(40, 3);
    input.retain(|&byte| byte != b'\n');
    input.extend(b"\r\n");
    let archive = compress(&input, &Options::new()).unwrap();
    assert!(archive.ends_with(&input));
    assert_eq!(decompress(&archive).unwrap(), input);
}
