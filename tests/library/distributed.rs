//! Blocks coded one at a time, as a cluster's workers code them.

use std::io::Cursor;

use trex::internal::distributed::{Joiner, block_len, decode_block, encode_block, locate_blocks};
use trex::{Error, Options, PlanKind};
use trex_inputs::{mixed, text};

fn joined(data: &[u8], options: &Options) -> Vec<u8> {
    let mut joiner = Joiner::new(Vec::new()).unwrap();
    for (number, block) in data.chunks(block_len(options).unwrap()).enumerate() {
        joiner.push(&encode_block(block, number == 0, options).unwrap()).unwrap();
    }
    joiner.finish().unwrap()
}

#[test]
fn joined_blocks_are_the_encoders_archive() {
    let narrow = Options::new().level(1);
    // The second has a last block so short that alone it would start from the baked prior.
    for (options, data) in [
        (narrow.clone().block_size(1000), mixed(9500, 2000, 1)),
        (narrow.clone().block_size(40_000), text(81_000, 2)),
        (narrow.plan(PlanKind::Wide).no_prior().block_size(3000), text(6000, 3)),
    ] {
        assert!(joined(&data, &options) == trex::compress(&data, &options).unwrap(), "{options:?}");
    }
}

#[test]
fn a_block_that_was_damaged_or_cut_is_refused() {
    let options = Options::new().no_prior().block_size(200);
    let sealed = encode_block(&text(200, 4), true, &options).unwrap();
    for at in 0..sealed.len() {
        let mut damaged = sealed.clone();
        damaged[at] ^= 1;
        for sealed in [&damaged[..], &sealed[..at]] {
            let result = Joiner::new(Vec::new()).unwrap().push(sealed);
            assert!(matches!(result, Err(Error::Corrupt(_))), "{at}");
        }
    }
    for len in [0, 201] {
        let result = encode_block(&text(len, 4), true, &options);
        assert!(matches!(result, Err(Error::InvalidOption(_))));
    }
}

#[test]
fn located_blocks_decode_alone_and_only_as_they_were() {
    let options = Options::new().no_prior().block_size(300);
    let data = text(1000, 5);
    let mut archive = trex::compress(&data[..800], &options).unwrap();
    archive.extend(trex::compress(&data[800..], &options.clone().plan(PlanKind::Wide)).unwrap());

    let places = locate_blocks(Cursor::new(&archive), &options).unwrap();
    let wide: Vec<_> = places.iter().map(|place| place.is_wide).collect();
    assert_eq!(wide, [false, false, false, true]);
    let bytes = |n: usize| &archive[places[n].bytes.start as usize..places[n].bytes.end as usize];
    let blocks = (0..4).map(|n| decode_block(bytes(n), &places[n], &options).unwrap());
    assert_eq!(blocks.collect::<Vec<_>>().concat(), data);

    assert!(matches!(decode_block(bytes(0), &places[1], &options), Err(Error::Corrupt(_))));
    let mut damaged = bytes(1).to_vec();
    damaged[60] ^= 1;
    assert!(matches!(decode_block(&damaged, &places[1], &options), Err(Error::Corrupt(_))));
    let cut = Cursor::new(&archive[..archive.len() - 1]);
    assert!(matches!(locate_blocks(cut, &options), Err(Error::Truncated)));
}
