//! A prior held in host memory, for single records and batches.

use trex::{CpuPrior, Error, Options, PlanKind, compress, project_device_prior};
use trex_inputs::{noise, text};

use crate::priors::train;

/// Text of many lengths, and each kind of record that takes another way.
pub fn records(count: u64) -> Vec<Vec<u8>> {
    let mut records: Vec<_> =
        (0..count).map(|seed| text(40 + seed as usize * 37 % 500, seed)).collect();
    records.extend([
        vec![],
        vec![7],
        vec![7; 99],
        noise(60, 1),
        b"a line\r\n".repeat(9),
        text(1_300, 2),
    ]);
    records
}

#[test]
fn a_batch_gives_each_record_the_frame_that_it_gets_alone() {
    let (prior, records) = (train(1, 60_000), records(200));
    let projected = project_device_prior(&prior, 12, 100).unwrap();
    for threads in [1, 3] {
        let options = Options::new().threads(threads).block_size(1_000);
        let held = CpuPrior::upload(&projected, &options).unwrap();
        let archives = held.compress_batch(&records).unwrap();
        let fresh = options.plan(PlanKind::Wide).projected_prior(&projected);
        for (record, archive) in records.iter().zip(&archives) {
            assert_eq!(*archive, held.compress(record).unwrap());
            assert_eq!(*archive, compress(record, &fresh).unwrap());
            assert_eq!(held.decompress(archive).unwrap(), *record);
        }
        assert_eq!(held.decompress_batch(&archives).unwrap(), records);
    }
}

#[test]
fn a_batch_reads_whatever_one_call_reads_and_refuses_the_rest() {
    let held = CpuPrior::default_prior().unwrap();
    let (input, none) = (text(400, 1), [[0u8; 0]; 0]);
    assert!(held.compress_batch(&none).unwrap().is_empty());
    let (wide, narrow) =
        (held.compress(&input).unwrap(), compress(&input, &Options::new()).unwrap());
    let archives = [narrow, wide.repeat(2), [&wide[..], &[0; 9]].concat()];
    assert_eq!(held.decompress_batch(&archives).unwrap(), [input.clone(), input.repeat(2), input]);

    let mut damaged = wide.clone();
    damaged[30] ^= 1;
    let error = held.decompress_batch(&[wide.clone(), damaged]).unwrap_err();
    assert!(matches!(&error, Error::Corrupt(why) if why.starts_with("record 1")), "{error}");
    for cut in 0..wide.len() {
        assert!(matches!(held.decompress_batch(&[&wide[..cut]]), Err(Error::Truncated)));
    }
    let trailing = held.decompress_batch(&[[&wide[..], b"more"].concat()]);
    assert!(matches!(trailing, Err(Error::TrailingBytes { .. })));
}

#[test]
fn a_batch_keeps_to_the_limits_on_output() {
    let run = compress(&vec![1; 1 << 20], &Options::new()).unwrap();
    let held = |options: Options| CpuPrior::with_options(&options.no_prior()).unwrap();
    let small = held(Options::new().memory_limit(8 << 20));
    assert!(small.decompress_batch(&[&run; 8]).is_ok());
    assert!(matches!(small.decompress_batch(&[&run; 9]), Err(Error::OverLimit(_))));
    let capped = held(Options::new().max_output(1_000));
    assert!(matches!(capped.decompress_batch(&[&run]), Err(Error::OverLimit(_))));
}
