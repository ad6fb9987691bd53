//! Any bytes, read as an LSTM's weights: an error, or a stage with which text round-trips.
#![no_main]

use libfuzzer_sys::fuzz_target;
use trex::{Error, Isa, Lstm, Options};
use trex_fuzz::seeds;

fuzz_target!(init: seeds::plant(seeds::weights), |file: &[u8]| {
    let lstm = match Lstm::from_bytes(file) {
        Ok(lstm) => lstm,
        Err(error) => return assert!(matches!(error, Error::BadWeights(_)), "{error}"),
    };
    let options = Options::new().threads(1).level(1).no_prior().stage(lstm);
    let text = trex_inputs::text(120, 0);
    let archive = trex::compress(&text, &options).unwrap();
    assert_eq!(trex::decompress_with(&archive, &options.isa(Isa::Scalar)).unwrap(), text);
});
