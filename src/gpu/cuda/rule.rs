//! Which of the LSTM's kernels a batch gets, and the knobs of that choice.

use trex_base::Result;
use xxhash_rust::xxh3::xxh3_64;

use super::abi::TILE_LANES;
use super::ptx;
use crate::device::cuda::{Device, driver_version};
use crate::gpu::lstm_kernel::LstmKernel;
use crate::tune::{Config, Identity, Knob, Space};

/// More lanes for each multiprocessor than any batch has.
const NEVER: u32 = 1 << 30;
/// The threshold stays near the sizes that are timed, since a rule is kept for all sizes.
const KNOBS: &[Knob] = &[
    Knob { name: "batched_from", values: &[8, 16, 32, 64] },
    Knob { name: "resident_encodes", values: &[0, 1] },
    Knob { name: "resident_decodes", values: &[0, 1] },
];

#[derive(Clone, Copy, Debug)]
pub struct LstmRule {
    /// From this many lanes for each multiprocessor, the batched kernel runs.
    batched_from: u32,
    /// With fewer, whether the resident one does and not the tiled one.
    resident_encodes: bool,
    resident_decodes: bool,
}

impl LstmRule {
    /// Lanes that fill the device need no exchange between thread blocks. With fewer, keeping the
    /// weights pays only if a launch uses them more than once.
    pub const DEFAULT: LstmRule = LstmRule {
        batched_from: TILE_LANES as u32,
        resident_encodes: true,
        resident_decodes: false,
    };

    pub fn only(kernel: LstmKernel) -> LstmRule {
        let batched_from = if kernel == LstmKernel::Batched { 0 } else { NEVER };
        let is_resident = kernel == LstmKernel::Resident;
        LstmRule { batched_from, resident_encodes: is_resident, resident_decodes: is_resident }
    }

    pub fn space() -> Space {
        let LstmRule { batched_from, resident_encodes, resident_decodes } = LstmRule::DEFAULT;
        Space::unconstrained(
            KNOBS,
            vec![batched_from, resident_encodes.into(), resident_decodes.into()],
        )
    }

    pub fn of(config: &Config) -> LstmRule {
        let [batched_from, encodes, decodes] = std::array::from_fn(|knob| config[knob]);
        LstmRule { batched_from, resident_encodes: encodes != 0, resident_decodes: decodes != 0 }
    }

    pub fn identity(device: &Device) -> Result<Identity> {
        let (driver, kernels) =
            (format!("CUDA {}", driver_version()?), xxh3_64(ptx::LSTM.as_bytes()));
        let device = format!("{}, {} multiprocessors", device.name, device.multiprocessors);
        Ok(Identity { kind: "cuda", device, driver, kernels })
    }

    /// For lanes that are fed `steps` bytes at a time, which is one in a decoder.
    pub fn kernel(&self, lanes: usize, multiprocessors: usize, steps: usize) -> LstmKernel {
        let is_resident = if steps == 1 { self.resident_decodes } else { self.resident_encodes };
        if lanes.next_multiple_of(TILE_LANES) / multiprocessors.max(1) >= self.batched_from as usize
        {
            LstmKernel::Batched
        } else if is_resident {
            LstmKernel::Resident
        } else {
            LstmKernel::Tiled
        }
    }
}
