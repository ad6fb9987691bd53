//! Which prior a block gets, how its archive names it, and what decoding then needs.

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use trex::{
    Error, Options, PlanKind, Prior, PriorId, PriorUse, Trainer, compress, decompress,
    decompress_with, list, project_device_prior, salvage,
};
use trex_inputs::text;

pub fn train(seed: u64, max_size: usize) -> Prior {
    let mut trainer = Trainer::new().max_size(max_size).threads(1);
    trainer.add(&text(8_000, seed + 1_000)[..]).unwrap();
    trainer.finish().unwrap().prior
}

fn priors_of(archive: &[u8]) -> Vec<PriorId> {
    list(Cursor::new(archive)).unwrap().priors
}

#[test]
fn the_baked_prior_starts_small_blocks_and_lanes_that_are_alone() {
    let (plain, wide) = (Options::new(), Options::new().plan(PlanKind::Wide));
    for (options, len, expected) in [
        (plain.clone(), 4_000, PriorId::Baked),
        (plain.clone(), 8 << 20, PriorId::None),
        (plain.clone().block_size(4_000), 8 << 20, PriorId::Baked),
        (plain.clone().no_prior(), 4_000, PriorId::None),
        (plain.prior(&Prior::baked()), 8 << 20, PriorId::Baked),
        (wide.clone(), 4_000, PriorId::Baked),
        (wide.clone(), 8 << 20, PriorId::None),
        (wide.absorb(false), 8 << 20, PriorId::Baked),
    ] {
        assert_eq!(
            trex::internal::measuring::shape(&options, &vec![b'a'; len]).unwrap().prior,
            expected,
            "{len} bytes with {options:?}"
        );
    }
}

#[test]
fn the_baked_prior_knows_english_and_needs_no_flag() {
    let input = b"The committee will meet again on the first Monday of the following month, \
        when it is expected that the question of the new building can finally be decided.";
    let with = compress(input, &Options::new()).unwrap();
    let without = compress(input, &Options::new().no_prior()).unwrap();
    assert!(with.len() * 4 < without.len() * 3, "{} and {}", with.len(), without.len());
    assert_eq!([priors_of(&with), priors_of(&without)], [[PriorId::Baked], [PriorId::None]]);
    assert_eq!(decompress_with(&with, &Options::new().no_prior()).unwrap(), input);
}

#[test]
fn decoding_names_the_trained_prior_that_it_lacks() {
    let (right, wrong, input) = (train(1, 20_000), train(2, 20_000), text(3_000, 3));
    for block_size in [1_000, 5_000] {
        let options = Options::new().prior(&right).block_size(block_size);
        let archive = compress(&input, &options).unwrap();
        assert_eq!(priors_of(&archive), [PriorId::Trained(right.id())]);
        assert_eq!(decompress_with(&archive, &options).unwrap(), input);
        for (options, id) in
            [(Options::new(), None), (Options::new().prior(&wrong), Some(wrong.id()))]
        {
            let salvaged = salvage(Cursor::new(&archive), Vec::new(), &options).unwrap_err();
            for error in [decompress_with(&archive, &options).unwrap_err(), salvaged] {
                assert!(error.to_string().contains(&format!("{:08x}", right.id())), "{error}");
                assert!(matches!(error, Error::WrongPrior { given, .. } if given == id));
            }
        }
    }
}

#[test]
fn the_archive_records_the_projection() {
    let (prior, input) = (train(1, 20_000), text(2_000, 4));
    let mut archives = Vec::new();
    for (bits, cap, usage) in [
        (prior.default_bits(), prior.default_cap(), PriorUse::Predict),
        (prior.default_bits(), prior.default_cap(), PriorUse::Seed),
        (8, 255, PriorUse::Predict),
        (8, 2, PriorUse::Predict),
    ] {
        let projected = project_device_prior(&prior, bits, cap).unwrap();
        let options = Options::new().projected_prior(&projected).prior_use(usage);
        let archive = compress(&input, &options).unwrap();
        assert!(!archives.contains(&archive));
        archives.push(archive);
    }
    assert_eq!(archives[0], compress(&input, &Options::new().prior(&prior)).unwrap());
    let other_table = project_device_prior(&prior, 9, 9).unwrap();
    for options in [Options::new().prior(&prior), Options::new().projected_prior(&other_table)] {
        assert_eq!(decompress_with(&archives.concat(), &options).unwrap(), input.repeat(4));
    }
}

#[test]
fn missing_priors_are_asked_for_once_each() {
    let (priors, input) = ([train(1, 20_000), train(2, 20_000)], text(500, 5));
    let frames = priors.each_ref().map(|it| compress(&input, &Options::new().prior(it)).unwrap());
    let (archive, calls) = (frames.concat().repeat(20), Arc::new(AtomicUsize::new(0)));
    let (known, counter) = (priors.clone(), calls.clone());
    let options = Options::new().on_missing_prior(move |id| {
        counter.fetch_add(1, Relaxed);
        known.iter().find(|prior| prior.id() == id).cloned()
    });
    assert_eq!(decompress_with(&archive, &options).unwrap(), input.repeat(40));
    assert_eq!(calls.load(Relaxed), 2);

    let always_first = Options::new().on_missing_prior(move |_| Some(priors[0].clone()));
    assert!(matches!(decompress_with(&archive, &always_first), Err(Error::WrongPrior { .. })));
}

#[test]
fn a_projection_counts_against_the_memory_limit() {
    let projected = project_device_prior(&Prior::baked(), 21, 255).unwrap();
    let archive = compress(&text(500, 6), &Options::new().projected_prior(&projected)).unwrap();
    let need = list(Cursor::new(&archive)).unwrap().memory;
    assert!(need > 32 << 21);
    let decode = |limit| decompress_with(&archive, &Options::new().memory_limit(limit));
    assert!(decode(need).is_ok() && matches!(decode(need - 1), Err(Error::OverLimit(_))));
}

#[test]
fn tiny_frames_cannot_ask_for_projections_without_end() {
    let frame = |cap| {
        let projected = project_device_prior(&Prior::baked(), 22, cap).unwrap();
        compress(&text(300, 7), &Options::new().projected_prior(&projected)).unwrap()
    };
    let archive = [frame(200), frame(201)].concat().repeat(100);
    assert_eq!(decompress(&archive).unwrap().len(), 60_000);
    // With room for only one table, each frame would need it made again.
    let cramped = Options::new().memory_limit(list(Cursor::new(&archive)).unwrap().memory);
    let error = decompress_with(&archive, &cramped).unwrap_err();
    assert!(error.to_string().contains("changes of prior"), "{error}");
}

#[test]
fn salvage_goes_round_the_blocks_whose_prior_is_missing() {
    let (prior, input) = (train(1, 20_000), text(300, 8));
    let [plain, primed] =
        [Options::new(), Options::new().prior(&prior)].map(|it| compress(&input, &it).unwrap());
    for first in [&plain[..], &[&plain[..], b"some damage"].concat()] {
        let (archive, mut output) = ([first, &primed, &plain].concat(), Vec::new());
        let gaps = salvage(Cursor::new(archive), &mut output, &Options::new()).unwrap();
        assert_eq!(output, [&input[..], &[0; 300], &input].concat());
        let gap = gaps.last().unwrap();
        assert_eq!((gap.offset, gap.len, gap.needs_prior), (300, Some(300), Some(prior.id())));
    }
}

#[test]
fn the_short_end_of_a_long_input_needs_no_prior() {
    let options = Options::new().level(1).block_size(4 << 20);
    let input = [vec![b'a'; 4 << 20], text(500, 9)].concat();
    assert_eq!(priors_of(&compress(&input, &options).unwrap()), [PriorId::None]);
}
