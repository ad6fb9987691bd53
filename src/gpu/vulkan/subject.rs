//! A Vulkan device as a subject for tuning.

use std::time::Duration;

use trex_base::{Error, Result, last_cache_bytes, zeroed};

use super::host::VulkanHost;
use super::kernels::Kernels;
use super::lanes::DeviceLanes;
use super::network::upload_weights;
use super::product_check::ProductCheck;
use super::suite::VulkanStepper;
use crate::device::vulkan::Buffer;
use crate::gemm::vulkan::Tiles;
use crate::stage::lstm::Workload;
use crate::stage::lstm::suite::KnownAnswer;
use crate::tune::{Config, Identity, Space, Subject};

/// Vulkan does not tell the size of a cache. Few GPUs have a larger one.
const ASSUMED_CACHE: usize = 128 << 20;
/// [`ProductCheck`] covers the product, and these only what is round it.
const KNOWN_ANSWER_LANES: usize = 5;
/// Some drivers allow only 4,096 allocations.
const MOST_BUFFERS: usize = 4000;

pub(crate) fn vulkan_subject(
    ordinal: usize,
    workload: &Workload,
) -> Result<(Identity, Box<dyn Subject>)> {
    let (kernels, network, bytes) =
        (Kernels::open(ordinal)?, workload.lstm.network(), workload.bytes());
    let (adapter, device) = (kernels.adapter(), &kernels.gemm.device);
    let cache = if adapter.is_software { last_cache_bytes() } else { ASSUMED_CACHE };
    let copies = workload.copies(cache);
    if copies * network.layers.len() > MOST_BUFFERS {
        let reason = "these weights are too small to be timed with a cold cache";
        return Err(Error::InvalidOption(reason.into()));
    }
    let copies = (0..copies).map(|_| upload_weights(device, network));
    let host = VulkanHost::new(kernels.clone(), network, Tiles::default_for(adapter, false))?;
    let subject = VulkanSubject {
        space: Tiles::space(adapter),
        workload: workload.clone(),
        product_check: ProductCheck::new(&kernels.gemm, host.tiles)?,
        known_answer: KnownAnswer::new(network, KNOWN_ANSWER_LANES, 2),
        lanes: DeviceLanes::new(&host, bytes.len())?,
        copies: copies.collect::<Result<_>>()?,
        copy: 0,
        outputs: zeroed(bytes.len() * network.shape.units())?,
        stepper: VulkanStepper(host),
        bytes,
    };
    Ok((kernels.identity(), Box::new(subject)))
}

struct VulkanSubject {
    space: Space,
    workload: Workload,
    stepper: VulkanStepper,
    product_check: ProductCheck,
    known_answer: KnownAnswer,
    lanes: DeviceLanes,
    copies: Vec<Vec<Buffer>>,
    /// Which of the copies was read last.
    copy: usize,
    bytes: Vec<u8>,
    outputs: Vec<i8>,
}

impl Subject for VulkanSubject {
    fn space(&self) -> &Space {
        &self.space
    }

    fn build(&mut self, config: &Config) -> Result<Result<(), String>> {
        self.stepper.0.tiles = Tiles::of(config);
        Ok(match self.lanes.compile(&self.stepper.0) {
            Ok(None) => Ok(()),
            Ok(Some(statistic)) => Err(format!("it spills registers ({statistic})")),
            Err(Error::Device(reason)) => Err(format!("it does not compile: {reason}")),
            Err(limit) => Err(limit.to_string()),
        })
    }

    fn is_exact(&mut self) -> Result<bool> {
        let host = &self.stepper.0;
        Ok(self.product_check.passes(&host.kernels.gemm, host.tiles)?
            && self.known_answer.passes(&mut self.stepper, self.workload.lstm.network())?)
    }

    fn time(&mut self) -> Result<Duration> {
        let (host, units) = (&self.stepper.0, self.workload.lstm.network().shape.units());
        self.workload.time(1, |kind| {
            let lanes = self.workload.lane_counts[kind];
            self.copy = (self.copy + 1) % self.copies.len();
            let (bytes, outputs) = (&self.bytes[..lanes], &mut self.outputs[..lanes * units]);
            self.lanes.feed(host, &self.copies[self.copy], bytes, outputs)
        })
    }
}
