//! The arithmetic coder and the payload's layout, apart from any model.

use trex_base::Error;

use crate::alphabets::BlockAlphabets;
use crate::model::{Layout, Model, Plan, PlanKind, Primer};
use crate::payload;
use crate::range_coder::{RangeCoder, RangeDecoder, RangeEncoder, TOTAL};
use crate::specimens::listing;

fn round_trip(steps: &[(u32, u32)]) -> Vec<u8> {
    let mut encoder = RangeEncoder::new();
    steps.iter().for_each(|&(start, width)| encoder.narrow(start, width));
    let bytes = encoder.finish().unwrap();
    let mut decoder = RangeDecoder::new(&bytes);
    for &(start, width) in steps {
        assert!((start..start + width).contains(&u32::from(decoder.peek())));
        assert!(!decoder.is_below(start) && decoder.is_below(start + width));
        decoder.narrow(start, width);
    }
    bytes
}

#[test]
fn any_shares_come_back_within_two_bytes_of_their_information() {
    let mut random = fastrand::Rng::with_seed(1);
    for len in 0..600 {
        let steps: Vec<_> = (0..len)
            .map(|_| {
                let width = [1, TOTAL - 1, random.u32(1..TOTAL)][random.usize(..3)];
                ([0, TOTAL - width, random.u32(..=TOTAL - width)][random.usize(..3)], width)
            })
            .collect();
        let bits: f64 = steps.iter().map(|&(_, width)| 16.0 - f64::from(width).log2()).sum();
        assert!(round_trip(&steps).len() as f64 <= bits / 8.0 + 2.0);
    }
}

#[test]
fn a_carry_runs_through_many_words() {
    // Following a decoder keeps the range astride the value, which the encoder nears from below.
    let mut target = vec![0x80];
    target.resize(64, 0);
    let mut decoder = RangeDecoder::new(&target);
    let steps: Vec<_> = (0..100)
        .map(|_| {
            let start = u32::from(decoder.peek()).saturating_sub(1).min(TOTAL - 3);
            decoder.narrow(start, 3);
            (start, 3)
        })
        .collect();
    assert_eq!(round_trip(&steps), [0x80]);
}

fn plan(lanes: u32, len: usize) -> Plan {
    let layout = Layout { lanes: Some(lanes), ..Layout::default() };
    Plan::new(Model::for_level(5, PlanKind::Wide), layout, len).unwrap()
}

#[test]
fn a_payload_splits_into_the_streams_that_were_joined() {
    let streams = [0, 127, 128, 20_000, 3].map(|len| vec![len as u8; len]);
    let alphabets = BlockAlphabets::choose(&listing(2_000), true).unwrap();
    let join = |len| {
        payload::join(&plan(5, len), &Primer::NONE, &alphabets, &streams[..4], streams[4].clone())
            .unwrap()
    };
    let joined = join(30_000).unwrap();
    let (read_alphabets, read_streams) =
        payload::split(&plan(5, 30_000), &Primer::NONE, &joined).unwrap();
    assert!(!alphabets.are_plain() && read_alphabets.next == alphabets.next);
    assert_eq!(read_streams, streams);
    assert_eq!(join(joined.len()), None);
}

#[test]
fn lengths_that_do_not_fit_are_corrupt() {
    for payload in [&[][..], &[0x80], &[3, 1, 2], &[0xFF; 9], &[0xFF, 0xFF, 0xFF, 0xFF, 0x7F]] {
        assert!(matches!(
            payload::split(&plan(2, 100), &Primer::NONE, payload),
            Err(Error::Corrupt(_))
        ));
    }
}
