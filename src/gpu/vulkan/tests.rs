//! The LSTM on the first Vulkan device.

use std::sync::Arc;

use rayon::prelude::*;

use super::host::VulkanHost;
use super::kernels::Kernels;
use super::lanes::GROUP_LANES;
use super::suite::VulkanStepper;
use super::{VulkanGpu, vulkan_subject};
use crate::gemm::vulkan::Tiles;
use crate::stage::lstm::suite::{KnownAnswer, saturating_network};
use crate::stage::lstm::{Lstm, Workload};
use crate::tune::{Config, Subject, Tuning};

#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn every_configuration_is_exact_or_is_refused_by_the_static_tier() {
    let workload = Workload { lstm: Lstm::baked(), lane_counts: vec![1], is_cold: false };
    let open = || vulkan_subject(0, &workload).unwrap().1;
    let (mut configs, default) = (open().space().configs(), open().space().default.clone());
    if let Ok(count) = std::env::var("TREX_VULKAN_CONFIGS") {
        fastrand::Rng::with_seed(1).shuffle(&mut configs);
        configs.truncate(count.parse().unwrap());
        configs.push(default.clone());
    }
    let is_built =
        |subject: &mut Box<dyn Subject>, config: &&Config| match subject.build(config).unwrap() {
            Ok(()) if subject.is_exact().unwrap() => true,
            Err(reason) if !reason.contains("does not compile") => false,
            other => panic!("{config:?}: {}", other.err().unwrap_or("it is wrong".into())),
        };
    // Compiling takes most of the time, and one thread.
    let build = |share: &[Config]| {
        let mut subject = open();
        share.iter().filter(|config| is_built(&mut subject, config)).cloned().collect::<Vec<_>>()
    };
    let shares: Vec<_> = (0..2)
        .map(|first| configs.iter().skip(first).step_by(2).cloned().collect::<Vec<_>>())
        .collect();
    let built: Vec<_> = shares.par_iter().flat_map(|share| build(share)).collect();
    eprintln!("{} of {} configurations were built", built.len(), configs.len());
    assert!(built.len() > configs.len() / 2 && built.contains(&default));
}

#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn lanes_beyond_one_round_step_as_the_others_do() {
    let (kernels, network) =
        (Kernels::open(0).unwrap(), &saturating_network(4, &mut fastrand::Rng::with_seed(1)));
    let tiles = Tiles::of(&Tiles::space(kernels.adapter()).default);
    let mut stepper = VulkanStepper(VulkanHost::new(kernels, network, tiles).unwrap());
    assert!(KnownAnswer::new(network, GROUP_LANES + 3, 3).passes(&mut stepper, network).unwrap());
}

#[test]
#[ignore = "needs a Vulkan device: see docs/internals/testing.md"]
fn the_weights_are_sent_once() {
    let gpu = VulkanGpu::open(0).unwrap();
    let [first, second] =
        [(); 2].map(|()| gpu.host(&Lstm::baked(), &Tuning::Defaults, &|_| ()).unwrap());
    assert!(Arc::ptr_eq(&first, &second));
}
