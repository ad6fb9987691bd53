//! The block coder on inputs that the public API cannot give it.
//!
//! As unit tests, these would have every copy of the loop compiled a second time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use trex_base::Isa;
use trex_mixing::model::{Layout, MODELS, Model, Plan, PlanKind, Primer};
use trex_mixing::specimens::listing;
use trex_mixing::{CpuCoder, payload};

#[test]
fn every_row_has_a_vector_loop_on_every_vector_set() {
    for &isa in Isa::ALL.iter().filter(|isa| isa.is_available()) {
        let coder = CpuCoder::new(isa).unwrap();
        for model in &MODELS {
            assert_eq!(coder.is_vectorised(model), isa != Isa::Scalar, "row {} {isa:?}", model.id);
        }
    }
}

#[test]
fn a_coder_that_is_told_to_stop_gives_up_after_that_wave() {
    for &isa in Isa::ALL.iter().filter(|isa| isa.is_available()) {
        let (mut coder, waves) = (CpuCoder::new(isa).unwrap(), AtomicU64::new(0));
        let stop = coder.stop.insert(Default::default()).clone();
        let progress = |_| stop.store(waves.fetch_add(1, Relaxed) == 2, Relaxed);
        let layout = Layout { chunk: Some(100), ..Layout::default() };
        let plan = Plan::new(Model::for_level(1, PlanKind::Narrow), layout, 2_000).unwrap();
        let result = coder.encode(&plan, &Primer::NONE, &[7; 2_000], &progress);
        assert!(result.is_err() && waves.into_inner() == 3);
    }
}

/// Only damage spells a byte the long way round, or through a spare escape.
#[test]
fn damage_to_a_block_with_alphabets_gives_the_same_bytes_on_every_back_end() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut input = listing(400).repeat(3);
    input.iter_mut().step_by(13).for_each(|byte| *byte = b"Q~_"[random.usize(..3)]);
    let model = Model::for_level(1, PlanKind::Narrow);
    let plan = Plan::new(model, Layout::default(), input.len()).unwrap();
    let mut coders = [Isa::Scalar, Isa::detect().unwrap()].map(|isa| CpuCoder::new(isa).unwrap());
    let sound = coders[0].encode(&plan, &Primer::NONE, &input, &|_| ()).unwrap().unwrap();
    assert!(!payload::split(&plan, &Primer::NONE, &sound).unwrap().0.are_plain());
    for _ in 0..40 {
        let mut damaged = sound.clone();
        damaged[random.usize(sound.len() / 4..sound.len())] ^= 0x10;
        let [reference, vector] = coders.each_mut().map(|coder| {
            let mut output = vec![0; plan.len];
            coder.decode(&plan, &Primer::NONE, &damaged, &mut output, &|_| ()).unwrap();
            output
        });
        assert!(reference == vector);
    }
}
