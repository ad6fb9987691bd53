//! Lists and opens devices, and tests one before it is trusted with a network.

use std::sync::Arc;

use parking_lot::Mutex;
use trex_base::{Error, Result};

use super::host::VulkanHost;
use super::kernels::Kernels;
use super::suite::VulkanStepper;
use crate::device::vulkan::{self, Adapter};
use crate::gemm::vulkan::Tiles;
use crate::stage::lstm::suite::KnownAnswer;
use crate::stage::lstm::{Host, Lstm};
use crate::tune::Tuning;

/// A device's first test has lanes for more than one patch of any tiles on 16 × 16 matrices.
const KNOWN_ANSWER_LANES: usize = 131;
const KNOWN_ANSWER_STEPS: usize = 2;

/// An open device. Threads may share it.
pub(crate) struct VulkanGpu {
    kernels: Arc<Kernels>,
    /// The network that it holds, with the hash of its weights.
    held: Mutex<Option<(u64, Arc<VulkanHost>)>>,
}

impl VulkanGpu {
    /// What each device is, or why it cannot be used. With none at all, the error says why.
    pub fn describe_all() -> Result<Vec<Result<String>>> {
        let describe = |Adapter { name, int8_matrices, subgroup_size, .. }| match int8_matrices {
            Some(it) => {
                format!("{name}; {}x{}x{} matrices, subgroups of {subgroup_size}", it.m, it.n, it.k)
            }
            None => format!("{name}; packed dot products"),
        };
        Ok(vulkan::adapters()?.into_iter().map(|adapter| adapter.map(describe)).collect())
    }

    /// Whether a device is the CPU, under another name.
    pub fn is_software(ordinal: usize) -> bool {
        Adapter::find(ordinal).is_ok_and(|adapter| adapter.is_software)
    }

    /// Opens a device, or says why it cannot be used.
    pub fn open(ordinal: usize) -> Result<VulkanGpu> {
        Ok(VulkanGpu { kernels: Kernels::open(ordinal)?, held: Mutex::default() })
    }

    /// The device as a host for `lstm`, once it has shown that it steps that rightly.
    ///
    /// The weights stay on the device until others are asked for.
    pub fn host(&self, lstm: &Lstm, tuning: &Tuning, note: &dyn Fn(&str)) -> Result<Arc<dyn Host>> {
        let mut held = self.held.lock();
        if let Some((_, host)) = held.as_ref().filter(|(hash, _)| *hash == lstm.hash()) {
            return Ok(host.clone());
        }
        let (kernels, network) = (self.kernels.clone(), lstm.network());
        let config = tuning.config(&kernels.identity(), &Tiles::space(kernels.adapter()), note);
        let known_answer = KnownAnswer::new(network, KNOWN_ANSWER_LANES, KNOWN_ANSWER_STEPS);
        let examined = |tiles| {
            let mut stepper = VulkanStepper(VulkanHost::new(kernels.clone(), network, tiles)?);
            match known_answer.passes(&mut stepper, network) {
                Ok(true) => Ok(stepper.0),
                Ok(false) => Err(Error::Device("it gave a wrong answer to its first test".into())),
                Err(Error::OverLimit(limit)) => {
                    Err(Error::Device(format!("a kernel is too large: {limit}")))
                }
                Err(error) => Err(error),
            }
        };
        // Cooperative matrices are the newest part of any driver, and the likeliest to be at fault.
        let (chosen, plain) = (Tiles::of(&config), Tiles::default_for(kernels.adapter(), false));
        let host = match examined(chosen) {
            Err(fault) if chosen != plain => {
                let line = format!("{fault}; using the device's plainest kernel");
                examined(plain).inspect(|_| note(&line)).map_err(|_| fault)
            }
            outcome => outcome,
        };
        Ok(held.insert((lstm.hash(), Arc::new(host?))).1.clone())
    }
}
