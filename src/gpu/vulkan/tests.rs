//! The LSTM on the first Vulkan device.

use super::lanes::GROUP_LANES;
use super::*;
use crate::stage::lstm::Workload;
use crate::stage::lstm::suite::saturating_network;

#[test]
#[ignore = "needs a Vulkan device: see docs/vulkan.md"]
fn every_configuration_is_exact_or_is_refused_by_the_static_tier() {
    let workload = Workload { lstm: Lstm::baked(), lane_counts: vec![1], is_cold: false };
    let (_, mut subject) = vulkan_subject(0, &workload).unwrap();
    let (configs, mut built) = (subject.space().configs(), Vec::new());
    for config in &configs {
        match subject.build(config).unwrap() {
            Ok(()) => {
                assert!(subject.is_exact().unwrap(), "{config:?}");
                built.push(config);
            }
            Err(reason) => assert!(!reason.contains("does not compile"), "{config:?}: {reason}"),
        }
    }
    eprintln!("{} of {} configurations were built", built.len(), configs.len());
    assert!(built.len() > configs.len() / 2 && built.contains(&&subject.space().default));
}

#[test]
#[ignore = "needs a Vulkan device: see docs/vulkan.md"]
fn lanes_beyond_one_round_step_as_the_others_do() {
    let (kernels, network) =
        (Kernels::open(0).unwrap(), &saturating_network(4, &mut fastrand::Rng::with_seed(1)));
    let tiles = Tiles::of(&Tiles::space(kernels.adapter()).default);
    let mut stepper = VulkanStepper(VulkanHost::new(kernels, network, tiles).unwrap());
    assert!(Exam::new(network, GROUP_LANES + 3, 3).passes(&mut stepper, network).unwrap());
}

#[test]
#[ignore = "needs a Vulkan device: see docs/vulkan.md"]
fn the_weights_are_sent_once() {
    let gpu = VulkanGpu::open(0).unwrap();
    let [first, second] =
        [(); 2].map(|()| gpu.host(&Lstm::baked(), &Tuning::Defaults, &|_| ()).unwrap());
    assert!(Arc::ptr_eq(&first, &second));
}
