//! How a product is cut up on a device: the knobs, their defaults, and what fits.

use crate::device::vulkan::{Adapter, MatrixShape};
use crate::gemm::element::Format;
use crate::tune::{Config, Knob, Space};

const KNOBS: &[Knob] = &[
    Knob { name: "matrices", values: &[0, 1] },
    Knob { name: "subgroups", values: &[1, 2, 4, 8] },
    Knob { name: "tiles_m", values: &[1, 2, 4] },
    Knob { name: "tiles_n", values: &[1, 2, 4] },
    Knob { name: "k_step", values: &[32, 64, 128] },
    Knob { name: "padding", values: &[0, 1] },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiles {
    /// Whether to use cooperative matrices, for the types that the device has them for.
    pub matrices: bool,
    /// In a workgroup. A power of two.
    pub subgroups: u32,
    /// The tiles that a subgroup keeps in registers, down C and along it.
    pub tiles_m: u32,
    pub tiles_n: u32,
    /// The bytes of each line that are in shared memory at a time. A power of two.
    pub k_step: u32,
    /// Whether lines there are set apart, so that they start in different banks.
    pub padding: bool,
}

/// What some [`Tiles`] come to for one type on one device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Geometry {
    pub uses_matrices: bool,
    /// The rows and columns of C that a workgroup makes.
    pub patch: [u32; 2],
    /// The first of the constants of `kernels/vulkan/gemm_launch.glsl`, in its order.
    pub constants: [u32; 11],
}

impl Tiles {
    /// For a device that has not been tuned.
    pub fn default_for(adapter: &Adapter, matrices: bool) -> Tiles {
        // A tile of the dot-product kernel has only an element for each thread.
        let each = if matrices { 2 } else { 4 };
        let usual = Tiles {
            matrices,
            subgroups: 4,
            tiles_m: each,
            tiles_n: each,
            k_step: 64,
            padding: true,
        };
        // Within the least that Vulkan allows a device to have.
        let small = Tiles { matrices: false, subgroups: 1, tiles_m: 2, tiles_n: 2, ..usual };
        let fits = [Format::I8, Format::F16].iter().all(|&it| usual.geometry(adapter, it).is_ok());
        if fits { usual } else { small }
    }

    /// The tiles that int8 products may have on a device.
    pub fn space(adapter: &Adapter) -> Space {
        let shape = adapter.int8_matrices;
        let default = Tiles::default_for(adapter, shape.is_some());
        let Tiles { matrices, subgroups, tiles_m, tiles_n, k_step, padding } = default;
        Space {
            knobs: KNOBS,
            default: vec![matrices.into(), subgroups, tiles_m, tiles_n, k_step, padding.into()],
            constraint: Box::new(move |config| {
                let tiles = Tiles::of(config);
                !tiles.matrices || shape.is_some_and(|shape| tiles.k_step >= shape.k)
            }),
        }
    }

    pub fn of(config: &Config) -> Tiles {
        let [matrices, subgroups, tiles_m, tiles_n, k_step, padding] =
            std::array::from_fn(|knob| config[knob]);
        Tiles {
            matrices: matrices != 0,
            subgroups,
            tiles_m,
            tiles_n,
            k_step,
            padding: padding != 0,
        }
    }

    /// An error says which of the device's limits they pass.
    pub(super) fn geometry(&self, adapter: &Adapter, inputs: Format) -> Result<Geometry, String> {
        let (offered, per_word) = match inputs {
            Format::I8 => (adapter.int8_matrices, 4),
            Format::F16 => (adapter.f16_matrices, 2),
            _ => (None, 1),
        };
        let (matrices, size) = (offered.filter(|_| self.matrices), adapter.subgroup_size);
        let [tile_m, tile_n] = near_square(size);
        let tile = matrices.unwrap_or(MatrixShape { m: tile_m, n: tile_n, k: per_word });
        let step_words = (self.k_step / 4).max(tile.k / per_word);
        // A matrix is loaded from lines that are aligned to its depth, or to 16 bytes.
        let padding_words = u32::from(self.padding) * (tile.k / per_word).min(4);
        let [down, along] = near_square(self.subgroups);
        let patch = [down * self.tiles_m * tile.m, along * self.tiles_n * tile.n];

        let threads = size * self.subgroups;
        if threads > adapter.most_threads {
            return Err(format!("it has {threads} threads, of {} allowed", adapter.most_threads));
        }
        let leaving = matrices.map_or(0, |tile| self.subgroups * tile.m * tile.n);
        let shared = 4 * ((patch[0] + patch[1]) * (step_words + padding_words) + leaving);
        if shared > adapter.shared_bytes {
            let most = adapter.shared_bytes;
            return Err(format!("it needs {shared} bytes of shared memory, of {most} allowed"));
        }
        let (Tiles { tiles_m, tiles_n, .. }, MatrixShape { m, n, k }) = (*self, tile);
        let constants =
            [threads, size, down, along, tiles_m, tiles_n, m, n, k, step_words, padding_words];
        Ok(Geometry { uses_matrices: matrices.is_some(), patch, constants })
    }
}

/// The rows and columns of a grid of `count` things, which is a power of two.
fn near_square(count: u32) -> [u32; 2] {
    let rows = 1 << (count.ilog2() / 2);
    [rows, count / rows]
}
