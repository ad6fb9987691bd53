//! The knobs that fit the CPU's products to the caches.

use trex_base::{Isa, processor_name};
use xxhash_rust::xxh3::xxh3_64;

use crate::gemm::{Blocking, Instructions};
use crate::tune::{Config, Identity, Knob, Space};

const KNOBS: &[Knob] = &[
    Knob { name: "lanes", values: &[2, 4, 8, 16, 32, 64, 128] },
    Knob { name: "rows", values: &[8, 16, 32, 64] },
    Knob { name: "cols", values: &[96, 192, 384, 768] },
    Knob { name: "steps", values: &[12, 24, 48, 96, 384] },
    Knob { name: "few_rows", values: &[0, 1, 4] },
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Batching {
    /// The most lanes whose recurrence is one product, on one thread.
    pub lanes: usize,
    pub blocking: Blocking,
}

impl Batching {
    pub const DEFAULT: Batching = Batching { lanes: 16, blocking: Blocking::DEFAULT };

    pub fn space() -> Space {
        let Batching { lanes, blocking: Blocking { rows, cols, steps, few_rows, .. } } =
            Batching::DEFAULT;
        let default = [lanes, rows, cols, steps, few_rows].map(|value| value as u32);
        Space::unconstrained(KNOBS, default.to_vec())
    }

    pub fn of(config: &Config) -> Batching {
        let [lanes, rows, cols, steps, few_rows] =
            std::array::from_fn(|knob| config[knob] as usize);
        Batching { lanes, blocking: Blocking { rows, cols, steps, few_rows, ..Blocking::DEFAULT } }
    }

    /// The kernels are part of the program, so its version stands for theirs.
    pub fn identity(isa: Isa) -> Identity {
        Identity {
            kind: "cpu",
            device: format!("{}, {}", processor_name(), Instructions::best(isa).name()),
            driver: "none".into(),
            kernels: xxh3_64(env!("CARGO_PKG_VERSION").as_bytes()),
        }
    }
}
