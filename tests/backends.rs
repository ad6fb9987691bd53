//! Every vector back end against the scalar reference, byte for byte.
//!
//! Which ones can run is known only at run time, so the tests are listed then.

use libtest_mimic::{Arguments, Completion, Trial};
use trex::{Embeddings, Isa, Lstm, Options, Overlap, PlanKind, Prior, PriorUse};
use trex_inputs as inputs;

const PLANS: [PlanKind; 2] = [PlanKind::Narrow, PlanKind::Wide];

fn main() {
    macro_rules! named {
        ($($test:ident,)*) => { [$((stringify!($test), $test as fn(Isa))),*] };
    }
    let tests = named![
        every_row_on_a_short_input,
        every_level_in_both_plans,
        each_primed_row_with_each_use_of_a_trained_prior,
        lengths_on_every_boundary,
        random_plans_and_inputs,
        any_number_of_threads,
        alphabets_in_random_plans,
        stages_in_random_plans,
        counts_that_saturate_in_hundreds_of_lanes,
        matches_that_run_into_other_lanes,
        damaged_payloads_are_errors,
    ];
    let mut trials = Vec::new();
    for &isa in Isa::ALL.iter().filter(|&&isa| isa != Isa::Scalar) {
        trials.extend(tests.map(|(name, test)| {
            Trial::ignorable_test(format!("{}::{name}", isa.name()), move || {
                if !isa.is_available() {
                    return Ok(Completion::ignored_with("this CPU lacks the instructions"));
                }
                test(isa);
                Ok(Completion::Completed)
            })
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Asserts that `isa` writes the reference's archive, and that both read it. Says whether it shrank,
/// since a stored block shows little about a coder.
#[track_caller]
fn agree(isa: Isa, input: &[u8], options: &Options) -> bool {
    let [reference, vector] = [Isa::Scalar, isa].map(|isa| options.clone().isa(isa));
    let case = format!("{} bytes with {options:?}", input.len());
    let archive = trex::compress(input, &reference).unwrap();
    assert!(trex::compress(input, &vector).unwrap() == archive, "archives differ: {case}");
    for options in [reference, vector] {
        assert!(trex::decompress_with(&archive, &options).unwrap() == input, "lost data: {case}");
    }
    archive.len() < input.len()
}

/// Quick enough for an emulated CPU.
fn every_row_on_a_short_input(isa: Isa) {
    let input = [inputs::varied(1_500, 1), inputs::text(500, 1)].concat().repeat(2);
    let (narrow, wide) = (Options::new(), Options::new().plan(PlanKind::Wide).lanes(3));
    for (options, levels) in [(narrow, &[1, 2, 5, 6, 8][..]), (wide, &[5, 8])] {
        for &level in levels {
            let options = options.clone().level(level);
            assert!(agree(isa, &input, &options.clone().no_prior()));
            assert!(agree(isa, &input[1_400..2_400], &options));
        }
    }
}

fn every_level_in_both_plans(isa: Isa) {
    for level in 1..=8 {
        for plan in PLANS {
            let input = inputs::mixed(40_000, 3_000, level.into());
            let options = Options::new().level(level).plan(plan);
            assert!(agree(isa, &input, &options.clone().no_prior()));
            assert!(agree(isa, &input[..9_000], &options.prior(&Prior::baked())));
        }
    }
}

fn each_primed_row_with_each_use_of_a_trained_prior(isa: Isa) {
    let (sample, mut trainer) = (inputs::text(30_000, 1), trex::Trainer::new());
    trainer.add(&sample[..]).unwrap();
    let prior = trainer.finish().unwrap().prior;
    // Its middle follows the prior's text over the end.
    let other = inputs::text(1_500, 3);
    let input = [&other, &sample[29_000..], &[0, 255, 128], &other].concat();
    let layouts: [fn(Options) -> Options; 3] = [
        |options| options,
        |options| options.lanes(3).chunk(100),
        |options| options.lanes(2).chunk(300).overlap(Overlap::Bytes(200)).absorb(false),
    ];
    for (bits, cap) in [(prior.default_bits(), prior.default_cap()), (8, 2)] {
        let projected = trex::project_device_prior(&prior, bits, cap).unwrap();
        for (level, plan) in [(5, PlanKind::Narrow), (8, PlanKind::Narrow), (5, PlanKind::Wide)] {
            for layout in layouts {
                let options =
                    layout(Options::new().level(level).plan(plan).projected_prior(&projected));
                for usage in [PriorUse::Predict, PriorUse::Seed] {
                    assert!(agree(isa, &input, &options.clone().prior_use(usage)));
                }
            }
        }
    }
}

fn lengths_on_every_boundary(isa: Isa) {
    let text = inputs::text(70_000, 1);
    for plan in PLANS {
        // Three lanes of up to 100 bytes end on, and either side of, each chunk and step of the ramp.
        let small = Options::new().plan(plan).lanes(3).chunk(24).block_size(300).no_prior();
        for len in (0..=302).chain(599..=601) {
            agree(isa, &text[..len], &small);
        }
        assert!(agree(isa, &text[..300], &small));
        // The default lane of the wide plan, and the default chunk of the narrow one.
        for len in [31_999, 32_000, 32_001, 65_535, 65_536, 65_537] {
            assert!(agree(isa, &text[..len], &Options::new().level(1).plan(plan).no_prior()));
        }
    }
}

fn random_plans_and_inputs(isa: Isa) {
    const CASES: u64 = 120;
    let shrank = (0..CASES).filter(|&seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let plan = PLANS[random.usize(..2)];
        let chunk = 1 + random.u32(..1 << (seed % 12));
        let mut options = Options::new()
            .level(random.u8(1..=8))
            .plan(plan)
            .lanes(random.u32(1..=if plan == PlanKind::Wide { 40 } else { 8 }))
            .chunk(chunk)
            .threads(random.usize(1..=3))
            .block_size(random.usize(2_000..20_000));
        if random.u8(..4) == 0 {
            options = options.overlap(Overlap::Bytes(random.u32(..=3 * chunk)));
        }
        if plan == PlanKind::Wide {
            options = options.absorb(random.u8(..4) != 0);
        }
        options = match random.u8(..6) {
            0 => options.prior(&Prior::baked()),
            1 => options.prior(&Prior::baked()).prior_use(PriorUse::Seed),
            _ => options.no_prior(),
        };
        agree(isa, &inputs::mixed(random.usize(..10_000), random.usize(1..2_000), seed), &options)
    });
    assert!(shrank.count() as u64 > CASES / 2);
}

fn alphabets_in_random_plans(isa: Isa) {
    for seed in 0..32 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut options = Options::new()
            .level([1, 2, 5, 6][seed as usize / 2 % 4])
            .plan(PLANS[seed as usize % 2])
            .lanes(random.u32(1..=8))
            .chunk(random.u32(20..600));
        if seed >= 24 {
            options = options.overlap(Overlap::Bytes(random.u32(..300)));
        }
        // The repeat has matches spell their bytes too, and breaks off their flagged runs.
        let mut input = inputs::varied(random.usize(2_000..4_000), seed).repeat(2);
        input.iter_mut().step_by(211).for_each(|byte| *byte = random.u8(..));
        assert!(agree(isa, &input, &options.no_prior()));
    }
}

fn stages_in_random_plans(isa: Isa) {
    const CASES: u64 = 24;
    let shrank = (0..CASES).filter(|&seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let plan = PLANS[seed as usize % 2];
        // Beyond 64 lanes, they take turns to teach.
        let mut options = Options::new()
            .level(random.u8(1..=8))
            .plan(plan)
            .lanes(random.u32(1..=if plan == PlanKind::Wide { 150 } else { 8 }))
            .chunk(random.u32(1..200))
            .threads(random.usize(1..=3));
        if random.u8(..4) == 0 {
            options = options.overlap(Overlap::Bytes(random.u32(..40)));
        }
        options = if random.bool() { options.no_prior() } else { options.prior(&Prior::baked()) };
        options = match seed % 6 {
            0 | 1 => options.level(9),
            2 if random.bool() => options.stage(Lstm::baked()),
            _ => options.stage(Embeddings::new()),
        };
        agree(isa, &inputs::mixed(random.usize(1_000..3_000), 300, seed), &options)
    });
    assert!(shrank.count() as u64 > CASES / 2);
}

fn any_number_of_threads(isa: Isa) {
    let input = inputs::mixed(50_000, 2_000, 2);
    for (plan, lanes, block_size) in [(PlanKind::Narrow, 2, 5_000), (PlanKind::Wide, 45, 30_000)] {
        let options = Options::new().plan(plan).lanes(lanes).block_size(block_size).no_prior();
        let expected = trex::compress(&input, &options.clone().isa(Isa::Scalar)).unwrap();
        assert!(expected.len() < input.len());
        for threads in [1, 2, 7] {
            let options = options.clone().isa(isa).threads(threads);
            assert!(trex::compress(&input, &options).unwrap() == expected, "{options:?}");
            assert!(trex::decompress_with(&expected, &options).unwrap() == input, "{options:?}");
        }
    }
}

/// With so many lanes only some teach, and with two letters every context is seen thousands of times.
fn counts_that_saturate_in_hundreds_of_lanes(isa: Isa) {
    let input: Vec<u8> = inputs::noise(60_000, 3).iter().map(|byte| b'a' + byte % 2).collect();
    for level in [5, 8] {
        let options = Options::new().level(level).plan(PlanKind::Wide).lanes(600);
        assert!(agree(isa, &input, &options.no_prior()));
    }
}

/// Periods round a lane's length put a match's source at, or just past, what a decoder has.
fn matches_that_run_into_other_lanes(isa: Isa) {
    for period in [1, 2, 999, 1_000, 1_001, 1_016, 1_130] {
        let mut input: Vec<u8> = inputs::text(period, 4).into_iter().cycle().take(4_998).collect();
        input.push(0);
        for (plan, level) in [(PlanKind::Narrow, 1), (PlanKind::Narrow, 8), (PlanKind::Wide, 8)] {
            let options = Options::new().level(level).plan(plan).lanes(5);
            assert!(agree(isa, &input, &options) && agree(isa, &input, &options.no_prior()));
        }
    }
}

/// The checksum is of the content, so the coder runs on the damage before it is noticed.
fn damaged_payloads_are_errors(isa: Isa) {
    let input = [inputs::text(1_500, 5), inputs::varied(1_500, 5)].concat();
    let mut random = fastrand::Rng::with_seed(5);
    for plan in PLANS {
        for options in
            [Options::new().level(1).no_prior(), Options::new().level(8).no_prior(), Options::new()]
        {
            let options = options.plan(plan).lanes(5).isa(isa);
            let archive = trex::compress(&input, &options).unwrap();
            for round in 0..20 {
                let mut damaged = archive.clone();
                let start = random.usize(24..archive.len() - 40);
                match round % 3 {
                    0 => damaged[start..start + 24].fill(0xFF),
                    1 => damaged[start..start + 24].fill(0),
                    _ => random.fill(&mut damaged[start..start + 24]),
                }
                let result = trex::decompress_with(&damaged, &options);
                assert!(matches!(result, Err(trex::Error::Corrupt(_))), "{options:?}: {result:?}");
            }
        }
    }
}
