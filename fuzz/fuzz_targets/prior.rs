//! Any bytes, read as a prior's file: an error, or a prior with which text round-trips.
#![no_main]

use libfuzzer_sys::fuzz_target;
use trex::{Error, Isa, Options, PlanKind, Prior, PriorUse, project_device_prior};
use trex_fuzz::seeds;

/// A larger table would only take longer to clear.
const MAX_BITS: u32 = 12;

fuzz_target!(init: seeds::plant(seeds::priors), |file: &[u8]| {
    let projected = Prior::read(file).and_then(|prior| {
        project_device_prior(&prior, prior.default_bits().min(MAX_BITS), prior.default_cap())
    });
    let projected = match projected {
        Ok(projected) => projected,
        Err(error) => return assert!(matches!(error, Error::BadPrior(_)), "{error}"),
    };
    for stats in projected.stats() {
        assert!(stats.placed <= stats.nodes && (0.0..=1.0).contains(&stats.mass_kept), "{stats:?}");
    }

    // The hash is not checked, so its bytes are free to choose the options.
    let [level, wide, seeds, ..] = projected.source_hash().to_le_bytes();
    let options = Options::new()
        .threads(1)
        .level(1 + level % 8)
        .plan([PlanKind::Narrow, PlanKind::Wide][usize::from(wide % 2)])
        .lanes(2)
        .projected_prior(&projected)
        .prior_use([PriorUse::Predict, PriorUse::Seed][usize::from(seeds % 2)]);
    // The seeds were trained on this text, so their rows and matches take part.
    let text = trex_inputs::text(120, 0);
    let archive = trex::compress(&text, &options).unwrap();
    assert_eq!(trex::decompress_with(&archive, &options.isa(Isa::Scalar)).unwrap(), text);
});
