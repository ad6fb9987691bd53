//! Stages: trex's own, and others from outside.

#[allow(dead_code)]
#[path = "../../examples/stage.rs"]
mod example;

use std::io::Cursor;
use std::sync::{Arc, Mutex};

use trex::{
    CodedByte, CpuPrior, Device, Embeddings, Error, Isa, Lstm, Options, PlanKind, Predictor, Stage,
    StageBlock, compress, decompress, decompress_with, list, salvage,
};
use trex_inputs::{mixed, text};

use crate::weights::small_lstm;
use example::Above;

const PLANS: [PlanKind; 2] = [PlanKind::Narrow, PlanKind::Wide];

type Calls = Arc<Mutex<Vec<(usize, Vec<(u8, [i16; 8])>)>>>;

/// Gives one logit everywhere, and records what it is shown.
#[derive(Clone, Default)]
struct Probe {
    name: &'static str,
    weights: Option<u32>,
    logit: i16,
    memory: u64,
    calls: Calls,
}

fn probe(name: &'static str) -> Probe {
    Probe { name, ..Probe::default() }
}

impl Stage for Probe {
    fn name(&self) -> &str {
        self.name
    }

    fn weights_id(&self) -> Option<u32> {
        self.weights
    }

    fn memory(&self, _: &StageBlock) -> u64 {
        self.memory
    }

    fn start(&self, _: &StageBlock) -> trex::Result<Box<dyn Predictor + '_>> {
        Ok(Box::new(self.clone()))
    }
}

impl Predictor for Probe {
    fn predict(&self, _: usize, _: Option<u8>) -> [i16; 16] {
        [self.logit; 16]
    }

    fn advance(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        let bytes = bytes.iter().map(|coded| (coded.byte, coded.errors)).collect();
        self.calls.lock().unwrap().push((first_lane, bytes));
    }
}

fn stages_of(archive: &[u8]) -> Vec<String> {
    list(Cursor::new(archive)).unwrap().stages.iter().map(ToString::to_string).collect()
}

#[test]
fn either_stage_joins_any_level_in_both_plans_and_is_recorded() {
    let content = mixed(2_000, 400, 1);
    for (level, plan) in (1..=8).flat_map(|level| PLANS.map(|plan| (level, plan))) {
        let options = Options::new().level(level).plan(plan).no_prior();
        for (name, options) in [
            ("embed", options.clone().stage(Embeddings::new())),
            ("lstm", options.stage(Lstm::baked())),
        ] {
            let archive = compress(&content, &options).unwrap();
            assert!(decompress(&archive).unwrap() == content, "{options:?}");
            assert_eq!(stages_of(&archive), [name]);
        }
    }
}

#[test]
fn level_9_has_both_stages_and_beats_level_8_on_prose() {
    let prose = include_bytes!("../../docs/internals/architecture.md");
    for plan in PLANS {
        let [eight, nine] =
            [8, 9].map(|level| compress(prose, &Options::new().level(level).plan(plan)).unwrap());
        assert!(nine.len() < eight.len());
        assert_eq!(stages_of(&nine), ["embed", "lstm"]);
    }
}

#[test]
fn the_order_of_asking_does_not_matter() {
    let one = Options::new().stage(Above).stage(Embeddings::new());
    let other = Options::new().stage(Embeddings::new()).stage(Above).stage(Above);
    let content = text(900, 1);
    assert!(compress(&content, &one).unwrap() == compress(&content, &other).unwrap());
}

#[test]
fn an_outside_stage_helps_and_is_named_when_it_is_missing() {
    // Each line has half of the letters of the one above, so that no other context tells much.
    let (mut random, mut line) = (fastrand::Rng::with_seed(1), [b'\n'; 61]);
    let content: Vec<u8> = (0..300)
        .flat_map(|number| {
            for letter in &mut line[..60] {
                if number == 0 || random.bool() {
                    *letter = random.u8(b'a'..=b'p');
                }
            }
            line
        })
        .collect();
    for plan in PLANS {
        let plain = Options::new().level(1).plan(plan).lanes(2).no_prior();
        let archive = compress(&content, &plain.clone().stage(Above)).unwrap();
        assert!(archive.len() < compress(&content, &plain).unwrap().len() * 95 / 100);
        assert!(decompress_with(&archive, &Options::new().stage(Above)).unwrap() == content);
        let error = decompress(&archive).unwrap_err();
        assert!(matches!(&error, Error::MissingStage(name) if name == "example.above"), "{error}");
        assert_eq!(stages_of(&archive), ["example.above"]);
    }
}

#[test]
fn an_archive_names_the_weights_that_it_needs() {
    let (content, ours, other) = (text(900, 2), small_lstm(1), small_lstm(2));
    let archive = compress(&content, &Options::new().level(9).stage(ours.clone())).unwrap();
    let decode = |lstm: &Lstm| decompress_with(&archive, &Options::new().stage(lstm.clone()));
    assert!(decode(&ours).unwrap() == content);
    for (error, offered) in
        [(decompress(&archive).unwrap_err(), None), (decode(&other).unwrap_err(), Some(other.id()))]
    {
        let Error::WrongWeights { stage, needed, given, .. } = error else { panic!("{error}") };
        assert_eq!((&*stage, needed, given), ("lstm", ours.id(), offered));
    }
    let listed = stages_of(&archive);
    assert_eq!(listed, ["embed".into(), format!("lstm:{:08x}", ours.id())]);

    // The baked weights are always at hand, however they were given.
    let copy = Lstm::from_bytes(Lstm::baked().as_bytes()).unwrap();
    let archive = compress(&content, &Options::new().stage(copy)).unwrap();
    assert!(decompress_with(&archive, &Options::new().stage(other)).unwrap() == content);
}

#[test]
fn every_back_end_shows_a_stage_the_same_bytes_and_errors_both_ways() {
    let content = [mixed(1_500, 300, 3), vec![b'x'; 501]].concat();
    for (plan, level) in PLANS.into_iter().flat_map(|plan| [(plan, 5), (plan, 8)]) {
        let mut seen = Vec::new();
        for &isa in Isa::ALL.iter().filter(|isa| isa.is_available()) {
            let stage = Probe { logit: i16::MIN, ..probe("p") };
            let options = Options::new().level(level).plan(plan).lanes(4).no_prior();
            let options = options.isa(isa).stage(stage.clone());
            let archive = compress(&content, &options).unwrap();
            seen.push(std::mem::take(&mut *stage.calls.lock().unwrap()));
            assert!(decompress_with(&archive, &options).unwrap() == content);
            seen.push(std::mem::take(&mut *stage.calls.lock().unwrap()));
        }
        assert!(seen.iter().all(|calls| *calls == seen[0]));
        let of_first_lane = seen[0].iter().filter(|call| call.0 == 0).map(|call| call.1[0]);
        let (bytes, errors): (Vec<u8>, Vec<_>) = of_first_lane.unzip();
        let mut lane = content[..501].iter();
        assert!(bytes.iter().all(|byte| lane.any(|it| it == byte)));
        // Only a narrow lane leaves bytes out.
        assert!(bytes.len() >= if plan == PlanKind::Wide { 500 } else { 100 });
        assert!(errors.iter().any(|errors| errors.iter().all(|&error| error != 0)));
    }
}

#[test]
fn a_stage_sees_only_the_end_of_a_foretold_run() {
    // The short run ends before level 8 is sure of a byte, so there the stage is resting.
    for (level, len) in [(5, 30_000), (8, 600)] {
        let content = [&b"abcdefghij".repeat(len / 10)[..], b"!?"].concat();
        for &isa in Isa::ALL.iter().filter(|isa| isa.is_available()) {
            let stage = probe("p");
            let options = Options::new().level(level).no_prior().isa(isa).stage(stage.clone());
            let archive = compress(&content, &options).unwrap();
            let seen: Vec<_> = stage.calls.lock().unwrap().iter().map(|call| call.1[0].0).collect();
            assert!(
                seen.len() < 300 && seen.ends_with(b"hij!") && !seen.ends_with(b"fghij!"),
                "{seen:?}"
            );
            assert!(decompress_with(&archive, &Options::new().stage(stage)).unwrap() == content);
        }
    }
}

#[test]
fn a_stage_that_has_changed_is_an_error_and_never_wrong_bytes() {
    let archive = compress(&text(900, 4), &Options::new().stage(probe("p"))).unwrap();
    let changed = Options::new().stage(Probe { logit: 900, ..probe("p") });
    assert!(matches!(decompress_with(&archive, &changed), Err(Error::Corrupt(_))));
}

#[test]
fn stages_that_cannot_be_recorded_or_run_are_refused() {
    let named = |name| Options::new().stage(probe(name));
    for options in [
        named(""),
        named("Capital"),
        named("a-name-of-twenty-five-let"),
        named("lstm"),
        named("a").stage(probe("b")).stage(probe("c")).level(9),
        named("a").device(Device::Cuda(0)),
    ] {
        let result = compress(b"text", &options);
        assert!(matches!(result, Err(Error::InvalidOption(_))), "{options:?}: {result:?}");
    }
}

#[test]
fn four_stages_with_the_longest_names_and_weights_fit_every_kind_of_header() {
    let names = [
        "aaaaaaaaaaaaaaaaaaaaaaaa",
        "bbbbbbbbbbbbbbbbbbbbbbbb",
        "cccccccccccccccccccccccc",
        "dddddddddddddddddddddddd",
    ];
    let stage = |name| Probe { weights: Some(u32::MAX), ..probe(name) };
    let (options, content) =
        (names.map(stage).into_iter().fold(Options::new(), Options::stage), text(3_000, 5));
    for block_size in [1_000, 3_000] {
        let archive = compress(&content, &options.clone().block_size(block_size)).unwrap();
        assert_eq!(stages_of(&archive).len(), 4);
        let mut salvaged = Vec::new();
        assert_eq!(salvage(Cursor::new(&archive), &mut salvaged, &options).unwrap(), []);
        assert!(salvaged == content && decompress_with(&archive, &options).unwrap() == content);
    }
}

#[test]
fn a_stages_memory_counts_against_the_limit() {
    let content = text(900, 6);
    let archive = compress(&content, &Options::new().stage(probe("p"))).unwrap();
    for memory in [1 << 30, u64::MAX] {
        let options = Options::new().memory_limit(1 << 30).stage(Probe { memory, ..probe("p") });
        assert!(matches!(compress(&content, &options), Err(Error::OverLimit(_))));
        assert!(matches!(decompress_with(&archive, &options), Err(Error::OverLimit(_))));
    }
}

#[test]
fn salvage_keeps_the_frames_whose_stages_it_has() {
    let content = text(900, 7);
    let [staged, plain] = [Options::new().stage(Above), Options::new()]
        .map(|options| compress(&content, &options.block_size(500)).unwrap());
    let (mut salvaged, options) = (Vec::new(), Options::new());
    let error = salvage(Cursor::new(&staged), &mut salvaged, &options).unwrap_err();
    assert!(matches!(error, Error::MissingStage(_)) && salvaged.is_empty());
    let gaps = salvage(Cursor::new([staged, plain].concat()), &mut salvaged, &options).unwrap();
    assert!(
        !gaps.is_empty() && gaps.iter().all(|gap| gap.needs_stage && gap.needs_prior.is_none())
    );
    assert!(salvaged == [vec![0; 900], content].concat());
}

#[test]
fn no_flipped_bit_of_a_staged_archive_gives_wrong_bytes() {
    let (content, options) = (text(60, 8), Options::new().level(1).no_prior().stage(small_lstm(1)));
    let archive = compress(&content, &options.clone().stage(Embeddings::new())).unwrap();
    assert_eq!(stages_of(&archive).len(), 2);
    let options = options.max_output(1 << 12);
    for bit in 0..archive.len() * 8 {
        let mut damaged = archive.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(decompress_with(&damaged, &options).ok().is_none_or(|it| it == content), "{bit}");
    }
}

#[test]
fn a_batch_of_records_takes_stages() {
    let records = [text(300, 1), Vec::new(), text(90, 2)];
    let held = CpuPrior::with_options(&Options::new().level(9)).unwrap();
    let archives = held.compress_batch(&records).unwrap();
    assert_eq!(stages_of(&archives[0]), ["embed", "lstm"]);
    assert_eq!(held.decompress_batch(&archives).unwrap(), records);
}
