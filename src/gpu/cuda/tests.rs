//! Compares the shipped kernels, run by the stand-in driver, with the scalar reference.

mod staged;

use std::iter::zip;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use trex_base::{Error, Isa};
use trex_inputs::{mixed, noise, text, varied};
use trex_mixing::CpuCoder;
use trex_mixing::model::mixer::GRADIENT_LANES;
use trex_mixing::model::{Layout, MODELS, Model, Overlap, Plan, PlanKind, Primer, PriorUse};
use trex_standin::{StandIn, is_child};

use super::CudaCoder;
use crate::gpu::capacity::Capacity;
use crate::gpu::stage_set::StageSet;
use crate::prior::{ProjectedPrior, project_device_prior};
use crate::train::Trainer;

type Case = (Plan, Vec<u8>);

fn wide_models() -> impl Iterator<Item = &'static Model> {
    MODELS.iter().filter(|model| model.kind == PlanKind::Wide)
}

fn lanes(lanes: u32) -> Layout {
    Layout { lanes: Some(lanes), ..Layout::default() }
}

fn case(model: &'static Model, layout: Layout, input: Vec<u8>) -> Case {
    (Plan::new(model, layout, input.len()).unwrap(), input)
}

/// A prior that knows the tests' words, for a primed model. Even and odd lengths use it differently.
fn primer(plan: &Plan) -> Primer<'static> {
    static PRIOR: LazyLock<ProjectedPrior> = LazyLock::new(|| {
        let mut trainer = Trainer::new().max_size(200_000).threads(1);
        trainer.add(&[text(6_000, 1), run(300, b'a'), text(2_000, 99)].concat()[..]).unwrap();
        project_device_prior(&trainer.finish().unwrap().prior, 12, 200).unwrap()
    });
    let usage = [PriorUse::Predict, PriorUse::Seed][plan.len % 2];
    if plan.model.primed { PRIOR.primer(plan.model, usage) } else { Primer::NONE }
}

fn reference() -> CpuCoder {
    CpuCoder::new(Isa::Scalar).unwrap()
}

/// One byte over and over, and another to end.
fn run(len: usize, byte: u8) -> Vec<u8> {
    let mut bytes = vec![byte; len];
    bytes[len - 1] ^= 0x55;
    bytes
}

/// Requires the reference's payloads from one call, and the inputs back from another. Gives how
/// many of the blocks shrank, since only those can be compared byte for byte.
fn agree(gpu: &mut CudaCoder, cases: &[Case]) -> usize {
    let blocks = cases.iter().map(|(plan, input)| (*plan, primer(plan), &input[..]));
    agree_on_blocks(gpu, &blocks.collect::<Vec<_>>())
}

fn agree_on_blocks(gpu: &mut CudaCoder, blocks: &[(Plan, Primer, &[u8])]) -> usize {
    let reported = AtomicU64::new(0);
    let payloads = gpu.encode(blocks, &|bytes| _ = reported.fetch_add(bytes, Relaxed)).unwrap();
    assert_eq!(reported.into_inner(), blocks.iter().map(|(plan, ..)| plan.len as u64).sum::<u64>());
    assert_eq!(payloads.len(), blocks.len());

    let mut coded = Vec::new();
    for (block @ (plan, primer, input), payload) in zip(blocks, &payloads) {
        let expected = reference().encode(plan, primer, input, &|_| ()).unwrap();
        assert!(*payload == expected, "{plan:?} with {:?}", StageSet::of(primer.stages));
        coded.extend(payload.as_ref().map(|payload| (block, payload, vec![0; plan.len])));
    }
    let blocks = coded
        .iter_mut()
        .map(|((plan, primer, _), payload, out)| (*plan, *primer, &payload[..], &mut out[..]));
    gpu.decode(&mut blocks.collect::<Vec<_>>(), &|_| ()).unwrap();
    for ((plan, _, input), _, output) in &coded {
        assert!(output == input, "{plan:?}");
    }
    coded.len()
}

/// Runs `check` for each wide model, in a child process for each of `drivers`. The coder is never
/// reopened, so anything that one call left behind would spoil the next.
fn on(drivers: impl IntoIterator<Item = StandIn>, check: impl Fn(&mut CudaCoder, &'static Model)) {
    if is_child() {
        let mut gpu = CudaCoder::open(0).unwrap();
        return wide_models().for_each(|model| check(&mut gpu, model));
    }
    for driver in drivers {
        let statistics = driver.rerun_test();
        assert!(statistics.warp_instructions() > 0 && statistics.live_bytes == 0);
    }
}

fn seeded(seed: u64) -> StandIn {
    StandIn::new().set("SEED", seed)
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn text_has_the_references_bytes_under_several_schedules() {
    on((1..=3).map(seeded), |gpu, model| {
        for len in 5_000..=5_000 + usize::from(model.primed) {
            assert_eq!(agree(gpu, &[case(model, lanes(11), text(len, 1))]), 1);
        }
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn lanes_of_a_warp_may_take_different_numbers_of_steps() {
    on([seeded(20)], |gpu, model| {
        let input = varied(1_500, 1).repeat(2);
        let alphabets = trex_mixing::alphabets::BlockAlphabets::choose(&input, true).unwrap();
        let steps = input.windows(2).map(|pair| alphabets.spell(pair[0], pair[1]).count());
        assert!((1..=3).all(|count| steps.clone().any(|steps| steps == count)));
        let replaying = Layout { overlap: Overlap::Bytes(40), ..lanes(7) };
        let cases = [lanes(9), replaying].map(|layout| case(model, layout, input.clone()));
        assert!(!model.alphabets || agree(gpu, &cases) == 2);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_threads_of_a_warp_may_drift_apart() {
    on([seeded(4).set("SCATTER", 1)], |gpu, model| {
        let input = [text(60, 2), run(70, b'a')].concat().repeat(3);
        assert_eq!(agree(gpu, &[case(model, lanes(3), input[1..].to_vec())]), 1);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn lanes_may_end_on_either_side_of_any_wave() {
    on([seeded(5)], |gpu, model| {
        // The ramp reaches this chunk in its fourth wave.
        let layout = Layout { chunk: Some(22), ..lanes(2) };
        let waves = Plan::new(model, layout, 1_000).unwrap().waves().take(5);
        let lens = waves.flat_map(|wave| 2 * wave.end - 2..=2 * wave.end + 2);
        let input = |len| b"to and fro, ".iter().copied().cycle().take(len).collect();
        let cases: Vec<_> = lens.map(|len| case(model, layout, input(len))).collect();
        assert!(agree(gpu, &cases) >= 20);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_shortest_blocks_and_last_lanes_agree() {
    on([seeded(6)], |gpu, model| {
        let mut cases: Vec<_> = (1..=12).map(|len| case(model, lanes(1), vec![0; len])).collect();
        // Last lanes of one byte, in several places in a warp, and one that stops in mid-wave.
        for (count, len) in
            [(29, 28 * 29 + 1), (31, 30 * 31 + 1), (32, 31 * 32 + 1), (30, 30 * 50 - 25)]
        {
            cases.push(case(model, lanes(count), run(len, b'e')));
        }
        assert!(agree(gpu, &cases) >= 10);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn random_plans_and_inputs_agree() {
    on([seeded(7)], |gpu, model| {
        let mut random = fastrand::Rng::with_seed(model.id.into());
        let mut shrunk = 0;
        for _ in 0..12 {
            let chunk = random.u32(8..200);
            let layout = Layout {
                lanes: Some(random.u32(1..12)),
                chunk: Some(chunk),
                overlap: [Overlap::All, Overlap::Bytes(random.u32(..chunk))][random.usize(..2)],
                no_absorb: random.u8(..4) == 0,
            };
            let batch = (0..random.usize(1..=3)).map(|_| {
                let (len, seed) = (random.usize(1..1_500), random.u64(..));
                let input = match random.u8(..8) {
                    0 => noise(len, seed),
                    1 => run(len, seed as u8),
                    2 | 3 => text(len, seed),
                    4 | 5 => mixed(len / 4 + 1, 40, seed).repeat(4),
                    _ => mixed(len, 200, seed),
                };
                case(model, layout, input)
            });
            shrunk += agree(gpu, &batch.collect::<Vec<_>>());
        }
        assert!(shrunk >= 12, "{shrunk}");
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn many_lanes_take_turns_to_add_gradients_and_saturate_and_age_their_counts() {
    on([seeded(8)], |gpu, model| {
        let count = GRADIENT_LANES + 45;
        let mut random = fastrand::Rng::with_seed(8);
        // So few contexts that each is counted hundreds of times a wave, and stays uncertain.
        let input = (0..count * 80 - 7).map(|_| b"aaabq"[random.usize(..5)]).collect();
        assert_eq!(agree(gpu, &[case(model, lanes(count as u32), input)]), 1);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn long_chunks_and_replays_are_cut_into_short_launches() {
    // No warp may run for much longer than a slice takes.
    on([seeded(9).set("STEP_LIMIT", 1_000_000)], |gpu, model| {
        let huge = Layout { chunk: Some(1 << 30), ..lanes(2) };
        let replaying = Layout { chunk: Some(700), overlap: Overlap::Bytes(600), ..lanes(1) };
        let cases = [
            // The ramp passes the length of a slice in time for two such waves to be absorbed.
            case(model, huge, text(11_999, 3)),
            case(model, replaying, text(1_500, 5)),
        ];
        assert_eq!(agree(gpu, &cases), 2);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn lanes_that_never_meet_are_cut_into_longer_launches() {
    on([seeded(13).set("STEP_LIMIT", 8_000_000)], |gpu, model| {
        let alone = Layout { chunk: Some(1 << 30), no_absorb: true, ..lanes(2) };
        assert_eq!(agree(gpu, &[case(model, alone, text(17_001, 4))]), 1);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn one_lane_may_expand_while_its_block_shrinks() {
    on([seeded(10)], |gpu, model| {
        let input = [run(400, 0), noise(400, 6), run(400, 255), vec![0; 400]].concat();
        let (plan, input) = case(model, lanes(4), input);
        let payload = reference().encode(&plan, &primer(&plan), &input, &|_| ()).unwrap().unwrap();
        assert!(
            trex_mixing::payload::split(&plan, &primer(&plan), &payload).unwrap().1[1].len() > 400
        );
        assert_eq!(agree(gpu, &[(plan, input), case(model, lanes(4), noise(600, 7))]), 1);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn one_call_takes_blocks_of_any_models_and_plans() {
    on([seeded(11)], |gpu, model| {
        let mut cases =
            vec![case(model, lanes(9), text(900, 8)), case(model, lanes(2), text(700, 9))];
        cases.extend(wide_models().map(|model| case(model, lanes(1), text(300, 10))));
        cases.push(case(model, Layout { chunk: Some(1), ..lanes(5) }, run(60, 0)));
        assert_eq!(agree(gpu, &cases), cases.len());
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_damaged_payload_decodes_as_it_does_on_the_cpu() {
    on([seeded(12)], |gpu, model| {
        let (plan, input) = case(model, lanes(3), text(400, 11));
        let sound = reference().encode(&plan, &primer(&plan), &input, &|_| ()).unwrap().unwrap();
        let mut damaged =
            vec![vec![], vec![0, 0], vec![255; 40], [&[9, 9], &[255; 99][..]].concat()];
        damaged.extend([sound[..sound.len() - 9].to_vec(), [&sound[..], &noise(900, 12)].concat()]);
        for index in [0, 1, 2, sound.len() / 2, sound.len() - 1] {
            damaged.push(sound.clone());
            damaged.last_mut().unwrap()[index] ^= 0x10;
        }
        for payload in &damaged {
            let (mut expected, mut output) = (vec![0; plan.len], vec![0; plan.len]);
            let on_cpu = reference().decode(&plan, &primer(&plan), payload, &mut expected, &|_| ());
            match gpu.decode(&mut [(plan, primer(&plan), payload, &mut output)], &|_| ()) {
                Ok(()) => assert!(on_cpu.is_ok() && output == expected, "{payload:?}"),
                Err(error) => assert!(matches!(error, Error::Corrupt(_)) && on_cpu.is_err()),
            }
        }
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_batch_fills_the_multiprocessors_but_fits_in_memory() {
    if !is_child() {
        StandIn::new().set("MEMORY", 8 << 20).rerun_test();
        return;
    }
    let mut gpu = CudaCoder::open(0).unwrap();
    let model = wide_models().next().unwrap();
    let capacity =
        |layout, len| gpu.capacity(&Plan::new(model, layout, len).unwrap(), StageSet::NONE);
    assert_eq!(capacity(Layout::default(), 64 << 20), Capacity { batch: 1, streams: 1 });
    let fitting = capacity(lanes(2), 200);
    assert!(fitting.streams == 2 && fitting.batch >= 2, "{fitting:?}");
    assert!(capacity(lanes(1), 20).batch > fitting.batch);
    let batch = vec![case(model, lanes(2), text(200, 13)); fitting.batch];
    let mut factory = gpu.factory().open().unwrap();
    assert_eq!(agree(&mut factory, &batch), batch.len());
    assert_eq!(agree(&mut gpu, &batch), batch.len());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn any_failed_call_gives_an_error_or_the_right_bytes() {
    if !is_child() {
        for call in 1..=StandIn::new().rerun_test().calls {
            assert!(StandIn::new().set("FAIL_CALL", call).rerun_test().calls >= call);
        }
        return;
    }
    let (plan, input) = case(wide_models().next().unwrap(), lanes(2), run(36, 0));
    let payload = reference().encode(&plan, &primer(&plan), &input, &|_| ()).unwrap().unwrap();
    let round_trip = || {
        let (mut gpu, mut output) = (CudaCoder::open(0)?, vec![0; plan.len]);
        assert_eq!(gpu.encode(&[(plan, primer(&plan), &input)], &|_| ())?, [Some(payload.clone())]);
        gpu.decode(&mut [(plan, primer(&plan), &payload, &mut output)], &|_| ()).map(|()| output)
    };
    match round_trip() {
        Ok(output) => assert_eq!(output, input),
        Err(error) => assert!(error.to_string().contains("CUDA error 999"), "{error}"),
    }
}
