//! Training, and what trained priors do in the projector and the coders.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use trex_mixing::model::HELD_CONTEXTS;
use trex_mixing::model::alphabet::Step;
use trex_mixing::model::context::{History, check, slot, step_hash};
use trex_mixing::model::node::{Bucket, step};

use super::*;
use crate::prior::rows::ALL_TRAITS;
use crate::train::limits::MIN_SAMPLES_LEN;

/// Lines of a log, in which words and whole phrases recur.
fn log(len: usize, seed: u64) -> Vec<u8> {
    const WORDS: &str = "the The THE lane Lane wave block table learns codes reads größe 404 x86";
    const PHRASES: [&str; 3] = ["connection reset by peer", "GET /index.html", "{\"ok\": true}"];
    let words: Vec<_> = WORDS.split(' ').collect();
    let (mut text, mut random) = (Vec::new(), fastrand::Rng::with_seed(seed));
    while text.len() < len {
        let [first, second] = [(); 2].map(|()| words[random.usize(..words.len())]);
        let (number, phrase) = (random.u16(..300), PHRASES[random.usize(..PHRASES.len())]);
        text.extend(format!("[{number}] {first} {second}: {phrase}\n").bytes());
    }
    text.truncate(len);
    text
}

fn train(mut trainer: Trainer, sample: &[u8]) -> Result<Trained> {
    trainer.add(sample)?;
    trainer.finish()
}

fn sample() -> Vec<u8> {
    log(30_000, 1)
}

static TRAINED: LazyLock<Trained> =
    LazyLock::new(|| train(Trainer::new().threads(3), &sample()).unwrap());

#[test]
fn projecting_an_unpruned_prior_gives_the_counts_of_walking_its_text() {
    const BITS: u32 = 20;
    let text = log(1_500, 2);
    let rows = Family::ALL
        .map(|family| prune::unpruned(&count::count(&[&text], family, u32::MAX), family));
    let prior = to_prior(&Contents { rows, ..Contents::default() });
    let projected = ProjectedPrior::new(&prior, BITS, 255, 2).unwrap();

    // Each held context, salted as a model that reads it salts it.
    let salts = HELD_CONTEXTS.map(|context| {
        let primed = MODELS.iter().filter(|model| model.primed);
        let mut inputs = primed.flat_map(|model| (0..model.contexts()).map(move |it| (model, it)));
        let reader = inputs.find(|(model, input)| model.context(*input) == context);
        let (model, input) = reader.expect("a context that no model reads only takes room");
        (context, model.salt(input))
    });
    let (mut walked, mut history) = (HashMap::<u64, [[u8; 2]; 16]>::new(), History::default());
    for &byte in &text {
        let (high, low) = (usize::from(byte >> 4), usize::from(byte & 15));
        for (context, salt) in salts {
            let hash = history.hash(context, salt, None);
            for (hash, nibble) in [(hash, high), (step_hash(hash, Step::low(high), BITS), low)] {
                let nodes = walked.entry(hash).or_insert(Bucket::empty(check(hash)).0);
                (0..4)
                    .map(|depth| step(nibble, depth))
                    .for_each(|(node, side)| nodes[node][side] += 1);
            }
        }
        history.push(byte, ALL_TRAITS);
    }

    let mut rivals = vec![Vec::new(); 1 << BITS];
    walked.iter().for_each(|(&hash, &nodes)| rivals[slot(hash, BITS)].push(Bucket(nodes)));
    let mass = |bucket: &Bucket| bucket.0[trex_mixing::model::node::ROOT].iter().sum::<u8>();
    let model = Model::primed_for_level(5, PlanKind::Narrow);
    for (bucket, rivals) in projected.primer(model, PriorUse::Predict).buckets.iter().zip(&rivals) {
        match rivals.iter().map(mass).max() {
            Some(most) => assert!(rivals.contains(bucket) && mass(bucket) == most, "{rivals:?}"),
            None => assert_eq!(*bucket, Bucket::default()),
        }
    }
    assert!(rivals.iter().filter(|rivals| rivals.len() == 1).count() > walked.len() * 98 / 100);
    assert_eq!(buckets_wanted(&prior.contents().unwrap().rows), walked.len());
}

#[test]
fn a_prior_that_seeds_codes_otherwise_than_one_that_predicts() {
    let (prior, text) = (&TRAINED.prior, log(1_500, 3));
    let projected =
        ProjectedPrior::new(prior, prior.default_bits(), prior.default_cap(), 1).unwrap();
    for model in MODELS.iter().filter(|model| model.primed) {
        let plan = Plan::new(model, Layout::default(), text.len()).unwrap();
        let [predicted, seeded] = [PriorUse::Predict, PriorUse::Seed].map(|usage| {
            let mut coder = CpuCoder::new(Isa::Scalar).unwrap();
            coder.encode(&plan, &projected.primer(model, usage), &text, &|_| ()).unwrap()
        });
        assert_ne!(predicted, seeded);
    }
}

#[test]
fn counts_text_and_weights_each_shrink_unseen_records() {
    let records: Vec<_> = (10..40).map(|seed| log(300, seed)).collect();
    let records: Vec<_> = records.iter().map(|record| &record[..]).collect();
    let size = |contents: &Contents| {
        evaluate(Isa::detect().unwrap(), &project(contents).unwrap(), &records).unwrap()
    };
    let all = TRAINED.prior.contents().unwrap();
    let [plain, primed] = size(&all);
    assert!(primed < plain / 3, "{primed} of {plain}");
    assert!(size(&Contents { rows: Default::default(), ..all.clone() })[1] > primed);
    assert!(size(&Contents { weights: Vec::new(), ..all.clone() })[1] > primed);
    let text_alone = Contents { text: all.text, ..Contents::default() };
    assert!(size(&text_alone)[1] < size(&Contents::default())[1]);
}

#[test]
fn the_gain_is_measured_on_samples_that_were_held_out() {
    let Trained { held_out, without_prior, with_prior, .. } = *TRAINED;
    assert!((2_000..8_000).contains(&held_out) && with_prior < without_prior / 2);
    // A prior that had seen these letters would find them in its text.
    let mut random = fastrand::Rng::with_seed(4);
    let letters: Vec<_> = (0..8_000).map(|_| random.u8(b'a'..b'q')).collect();
    let trained = train(Trainer::new(), &letters).unwrap();
    assert!(trained.with_prior >= trained.held_out / 2);
}

#[test]
fn any_number_of_threads_trains_the_same_prior() {
    let alone = train(Trainer::new().threads(1), &sample()).unwrap();
    assert!(alone.prior.as_bytes() == TRAINED.prior.as_bytes());
    assert_eq!(alone.with_prior, TRAINED.with_prior);
}

/// `corpus/bake.sh` must go on giving the baked prior, and takes too long to be a test.
#[test]
fn training_has_not_drifted() {
    let pruned = train(Trainer::new().max_size(10_000), &sample()).unwrap();
    assert_eq!(
        [&*TRAINED, &pruned].map(|it| it.prior.hash()),
        [0x310D_6592_E457_5423, 0xEDFD_2415_EBFA_2344]
    );
}

#[test]
fn a_prior_fills_its_size_and_no_more() {
    for max_size in [MIN_SIZE, 4_000, 25_000] {
        let trained = train(Trainer::new().max_size(max_size), &sample()).unwrap();
        let len = trained.prior.as_bytes().len();
        assert!((max_size - 256..=max_size).contains(&len), "{len} of {max_size}");
        assert!(trained.with_prior < trained.without_prior);
    }
}

#[test]
fn a_size_out_of_range_or_too_few_samples_is_an_error() {
    let text = sample();
    for (max_size, len) in
        [(MIN_SIZE - 1, 2000), (MAX_PRIOR_LEN + 1, 2000), (9000, 0), (9000, 1023)]
    {
        let result = train(Trainer::new().max_size(max_size), &text[..len]);
        assert!(matches!(result, Err(Error::InvalidOption(_))), "{max_size} {len}");
    }
}

#[test]
fn the_least_and_the_oddest_samples_train() {
    let mut noise = vec![0; MIN_SAMPLES_LEN];
    fastrand::Rng::with_seed(5).fill(&mut noise);
    for (text, sample_len) in
        [(&noise[..], 1024), (&noise, 1), (&[0; 1024], 1024), (&[b'\n'; 1024], 7)]
    {
        let mut trainer = Trainer::new();
        text.chunks(sample_len).try_for_each(|sample| trainer.add(sample)).unwrap();
        let trained = trainer.finish().unwrap();
        assert!(trained.held_out > 0);
        assert_eq!(Prior::read(trained.prior.as_bytes()).unwrap().contents().unwrap().text, text);
    }
}

#[test]
fn samples_with_crlf_train_as_those_with_lf() {
    let lf = String::from_utf8_lossy(&log(2_000, 6)).into_owned();
    let [lf, crlf] = [lf.clone(), lf.replace('\n', "\r\n")]
        .map(|text| train(Trainer::new(), text.as_bytes()).unwrap().prior.hash());
    assert_eq!(lf, crlf);
}

#[test]
fn progress_rises_to_one() {
    let parts = Arc::new(Mutex::new(Vec::new()));
    let told = parts.clone();
    let trainer = Trainer::new().on_progress(move |part| told.lock().push(part));
    train(trainer, &log(2_000, 7)).unwrap();
    let parts = parts.lock();
    assert!(parts.len() > 2 && parts.is_sorted() && parts[0] > 0.0 && parts.last() == Some(&1.0));
}
