//! The same comparison for blocks that have stages, and the LSTM's kernels on their own.

use std::sync::Arc;

use fastrand::Rng;
use trex_mixing::model::stage::Stage;
use trex_standin::Statistics;

use super::*;
use crate::gpu::LstmKernel;
use crate::gpu::cuda::suite::{CudaStepper, check_lstm};
use crate::stage::lstm::suite::{CpuStepper, Stepper};
use crate::stage::lstm::{Floats, Part, Shape, quantise};
use crate::stage::{Embeddings, Lstm};

type Stages = Vec<Arc<dyn Stage>>;

/// A network of noise. Its output layer's weights reach `loudness`.
fn noisy_lstm([hidden, layers, read_layers]: [usize; 3], loudness: f32, seed: u64) -> Lstm {
    let shape = Shape { embedding: 8, hidden, layers, read_layers };
    let (mut floats, mut random) = (Floats::zeros(shape), Rng::with_seed(seed));
    for part in shape.parts() {
        let size = if part == Part::Output { loudness } else { 0.5 };
        floats[part].fill_with(|| size * (2.0 * random.f32() - 1.0));
    }
    Lstm::from_bytes(&quantise(&floats)).unwrap()
}

fn embed() -> Stages {
    vec![Arc::new(Embeddings::new())]
}

fn lstm(sizes: [usize; 3], seed: u64) -> Stages {
    vec![Arc::new(noisy_lstm(sizes, 0.2, seed))]
}

fn both(sizes: [usize; 3], seed: u64) -> Stages {
    [embed(), lstm(sizes, seed)].concat()
}

fn block<'a>((plan, input): &'a Case, stages: &'a Stages) -> (Plan, Primer<'a>, &'a [u8]) {
    (*plan, Primer { stages, ..primer(plan) }, input)
}

fn agree_with(gpu: &mut CudaCoder, stages: &Stages, cases: &[Case]) -> usize {
    agree_on_blocks(gpu, &cases.iter().map(|case| block(case, stages)).collect::<Vec<_>>())
}

fn fast_model() -> &'static Model {
    wide_models().next().unwrap()
}

fn launches(statistics: &Statistics, kernel: &str) -> u64 {
    statistics.kernels.get(kernel).map_or(0, |kernel| kernel.launches)
}

/// Which of [`LstmKernel::ALL`] ran.
fn kernels_used(statistics: &Statistics) -> [bool; 3] {
    ["lstm_batched", "lstm_tiled", "lstm_resident"].map(|name| launches(statistics, name) > 0)
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn each_set_of_stages_has_the_references_bytes() {
    on([seeded(21)], |gpu, model| {
        // The run is long enough for nibbles to become too certain to learn from.
        let input = [text(700, 1), run(500, b'a'), text(101, 2)].concat();
        for stages in [embed(), lstm([32, 2, 1], 1), both([32, 2, 2], 2)] {
            assert_eq!(agree_with(gpu, &stages, &[case(model, lanes(5), input.clone())]), 1);
        }
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_threads_of_a_warp_may_drift_apart() {
    on([seeded(22).set("SCATTER", 1)], |gpu, model| {
        let case = case(model, lanes(3), b"to and fro, ".repeat(6)[1..].to_vec());
        assert_eq!(agree_with(gpu, &both([32, 2, 2], 3), &[case]), 1);
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn random_plans_networks_and_kernels_agree() {
    on([seeded(23).set("MULTIPROCESSORS", 16)], |gpu, model| {
        let (mut random, mut shrunk) = (Rng::with_seed(model.id.into()), 0);
        for kernel in LstmKernel::ALL.repeat(2) {
            let (chunk, layers) = (random.u32(8..60), random.usize(1..=4));
            let layout = Layout {
                lanes: Some(random.u32(3..12)),
                chunk: Some(chunk),
                overlap: [Overlap::All, Overlap::Bytes(random.u32(..chunk))][random.usize(..2)],
                no_absorb: random.u8(..3) == 0,
            };
            let sizes = [32 * random.usize(1..=2), layers, random.usize(1..=layers)];
            let stages = [lstm, both][random.usize(..2)](sizes, random.u64(..));
            let batch = (0..random.usize(1..=3)).map(|_| {
                let (len, seed) = (random.usize(1..400), random.u64(..));
                case(model, layout, if seed % 4 == 0 { run(len, 0) } else { text(len, seed) })
            });
            gpu.force(Some(kernel));
            shrunk += agree_with(gpu, &stages, &batch.collect::<Vec<_>>());
        }
        assert!(shrunk >= 6, "{shrunk}");
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn many_lanes_take_turns_to_update_an_output_layer_that_saturates() {
    if !is_child() {
        return assert!(seeded(24).rerun_test().warp_instructions() > 0);
    }
    let loud = noisy_lstm([32, 1, 1], 9.0, 4);
    assert!(loud.network().output.iter().filter(|&&weight| weight == i16::MAX).count() > 500);
    let stages = [embed(), vec![Arc::new(loud)]].concat();
    // When the last lane ends, the turns shorten: from three to two, and from two to one.
    let cases = [129, 65].map(|count| {
        let input = b"to and fro".iter().copied().cycle().take(count * 43 - 20).collect();
        case(fast_model(), lanes(count as u32), input)
    });
    assert_eq!(cases.each_ref().map(|(plan, _)| plan.lanes), [129, 65]);
    assert_eq!(agree_with(&mut CudaCoder::open(0).unwrap(), &stages, &cases), 2);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn records_share_launches_only_with_those_of_the_same_stages_and_weights() {
    if !is_child() {
        // Five batches, each of them coded both ways.
        return assert_eq!(launches(&seeded(25).rerun_test(), "seed_stages"), 2 * 4);
    }
    let model = wide_models().find(|model| model.primed).unwrap();
    let record = |number: u64| case(model, lanes(1), text(120 - 2 * number as usize, number));
    let records: Vec<_> = (0..42).map(record).collect();
    let sets = [both([32, 1, 1], 5), both([32, 1, 1], 6), lstm([32, 1, 1], 6), vec![], embed()];
    let blocks = records.iter().enumerate();
    let blocks = blocks.map(|(number, record)| block(record, &sets[number.saturating_sub(37)]));
    let mut gpu = CudaCoder::open(0).unwrap();
    assert_eq!(agree_on_blocks(&mut gpu, &blocks.collect::<Vec<_>>()), records.len());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn the_device_and_the_batch_choose_the_kernel() {
    if !is_child() {
        // An encoder prefers the resident kernel, and a decoder the tiled one.
        for (lanes, hidden, setting, value, expected) in [
            (3, 32, "MULTIPROCESSORS", 4, [false, true, true]),
            (3, 32, "MULTIPROCESSORS", 3, [false, true, false]),
            (3, 32, "COOPERATIVE", 0, [false, true, false]),
            (33, 32, "MULTIPROCESSORS", 2, [true, false, false]),
            (1, 416, "MULTIPROCESSORS", 99, [false, true, false]),
        ] {
            let driver = seeded(26).set(setting, value).env("LANES", lanes).env("HIDDEN", hidden);
            assert_eq!(kernels_used(&driver.rerun_test()), expected, "{hidden} {setting} {value}");
        }
        return;
    }
    let [count, hidden] = ["LANES", "HIDDEN"].map(|it| std::env::var(it).unwrap().parse().unwrap());
    let case = case(fast_model(), lanes(count as u32), run(20 * count, 0));
    assert_eq!(agree_with(&mut CudaCoder::open(0).unwrap(), &lstm([hidden, 2, 2], 7), &[case]), 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn weights_are_sent_once_and_the_host_does_not_wait_for_each_byte() {
    if !is_child() {
        let run = |len| seeded(27).env("LEN", len).rerun_test();
        let [short, long] = [40, 140].map(run);
        let all_launches = |it: &Statistics| it.kernels.values().map(|it| it.launches).sum::<u64>();
        // A launch is two calls, the first of which makes the context current.
        let other_calls = |it: &Statistics| it.calls - 2 * all_launches(it);
        assert!(all_launches(&long) > all_launches(&short) + 400);
        return assert_eq!(other_calls(&long), other_calls(&short));
    }
    let len = std::env::var("LEN").unwrap().parse().unwrap();
    let (stages, cases) = (both([32, 1, 1], 8), [case(fast_model(), lanes(1), run(len, 0))]);
    let mut gpu = CudaCoder::open(0).unwrap();
    let mut factory = gpu.factory().open().unwrap();
    assert_eq!(
        agree_with(&mut gpu, &stages, &cases) + agree_with(&mut factory, &stages, &cases),
        2
    );
    assert!(gpu.take_phases().prior_bytes > 0 && factory.take_phases().prior_bytes == 0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_batch_leaves_room_for_its_stages() {
    if !is_child() {
        StandIn::new().set("MEMORY", 12 << 20).set("MULTIPROCESSORS", 99).rerun_test();
        return;
    }
    let (mut gpu, stages) = (CudaCoder::open(0).unwrap(), both([96, 4, 4], 9));
    let case = case(fast_model(), lanes(1), run(20, 0));
    let fitting = gpu.capacity(&case.0, StageSet::of(&stages).unwrap());
    assert!(fitting.streams == 2 && fitting.batch >= 2, "{fitting:?}");
    assert!(gpu.capacity(&case.0, StageSet::NONE).batch > fitting.batch * 3 / 2);
    let (batch, mut factory) = (vec![case; fitting.batch], gpu.factory().open().unwrap());
    assert_eq!(agree_with(&mut factory, &stages, &batch), batch.len());
    assert_eq!(agree_with(&mut gpu, &stages, &batch), batch.len());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn a_damaged_payload_decodes_as_it_does_on_the_cpu() {
    on([seeded(28)], |gpu, model| {
        let (case, stages) = (case(model, lanes(3), text(200, 11)), both([32, 1, 1], 10));
        let (plan, primer, input) = block(&case, &stages);
        let mut flipped = reference().encode(&plan, &primer, input, &|_| ()).unwrap().unwrap();
        flipped[5] ^= 0x10;
        for payload in [flipped, vec![0, 0], [&[9, 9], &[255; 99][..]].concat()] {
            let (mut expected, mut output) = (vec![0; plan.len], vec![0; plan.len]);
            reference().decode(&plan, &primer, &payload, &mut expected, &|_| ()).unwrap();
            gpu.decode(&mut [(plan, primer, &payload, &mut output)], &|_| ()).unwrap();
            assert!(output == expected && output != input, "{payload:?}");
        }
    });
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn each_kernel_passes_the_lstms_suite() {
    if !is_child() {
        let statistics = seeded(29).set("MULTIPROCESSORS", 24).rerun_test();
        return assert_eq!(kernels_used(&statistics), [true; 3]);
    }
    let outcomes = check_lstm(0).unwrap();
    let failed: Vec<_> = outcomes.iter().filter(|outcome| outcome.fault.is_some()).collect();
    assert!(!outcomes.is_empty() && failed.is_empty(), "{failed:#?}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the stand-in needs Linux")]
fn each_kernel_steps_the_largest_networks_and_hundreds_of_lanes() {
    if !is_child() {
        return assert_eq!(
            kernels_used(&seeded(30).set("MULTIPROCESSORS", 48).rerun_test()),
            [true; 3]
        );
    }
    let (mut cpu, mut gpu) = (CpuStepper::new(Isa::Scalar), CudaStepper::open(0).unwrap());
    // The resident kernel has room for two columns of the first, whose warps then take two turns.
    // The second fills its shared memory, and the third is too large for it.
    for (sizes, lanes, kinds) in [([96, 4, 1], 270, 3), ([384, 2, 1], 2, 3), ([512, 4, 1], 2, 2)] {
        let (lstm, bytes) = (noisy_lstm(sizes, 0.2, 11), noise(3 * lanes, 12));
        let network = lstm.network();
        cpu.load(network).and_then(|()| gpu.load(network)).unwrap();
        let expected = cpu.run(network, lanes, &bytes).unwrap();
        for &kind in &LstmKernel::ALL[..kinds] {
            gpu.kind = kind;
            assert!(gpu.run(network, lanes, &bytes).unwrap() == expected, "{sizes:?} {kind:?}");
        }
    }
}
