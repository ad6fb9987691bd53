//! Steps an LSTM in every lane of a batch: where its state lies, and which kernel moves it.

use std::ops::Range;

use trex_base::Result;

use super::abi::{LaneText, LstmLaunch, RESIDENT_DEPTH, THREADS, TILE_LANES, TILE_UNITS, WARP};
use super::arena::Arenas;
use super::network::DeviceNetwork;
use super::ptx;
use super::rule::LstmRule;
use super::scratch::Scratch;
use crate::device::cuda::{Device, Grid, Kernel};
use crate::gpu::lstm_kernel::LstmKernel;
use crate::stage::lstm::Shape;

const WARPS: usize = THREADS / WARP;
/// How many steps are taken at once where the text is known. The outputs of each are kept.
pub const STEPS_AHEAD: usize = 16;

pub struct LstmKernels {
    batched: Kernel,
    tiled: Kernel,
    resident: Kernel,
    multiprocessors: usize,
    /// How many thread blocks of the resident kernel can run together. It may be 0.
    room: usize,
}

/// Where the state of a batch's lanes lies. The lanes of all its blocks make one matrix.
pub struct LstmLayout {
    pub shape: Shape,
    texts: Vec<LaneText>,
    texts_address: u64,
    outputs: u64,
    pub cells: u64,
    arrivals: u64,
}

/// A kernel that has been chosen for a batch.
pub struct Recurrence<'a> {
    pub kind: LstmKernel,
    kernel: &'a Kernel,
    grid: Grid,
    arguments: LstmLaunch,
}

impl LstmLayout {
    pub fn new(shape: Shape, texts: Vec<LaneText>, arenas: &mut Arenas) -> LstmLayout {
        LstmLayout {
            shape,
            texts_address: arenas.work.take(texts.len(), size_of::<LaneText>()),
            outputs: arenas.state.take(texts.len(), (STEPS_AHEAD + 1) * shape.units()),
            cells: arenas.state.take(texts.len(), shape.units() * size_of::<i32>()),
            arrivals: arenas.state.take(1, size_of::<u32>()),
            texts,
        }
    }

    pub fn upload(&self, work: &Scratch) -> Result<()> {
        work.upload(self.texts_address, &self.texts)
    }
}

impl LstmKernels {
    pub fn load(device: &Device) -> Result<LstmKernels> {
        let module = device.load(ptx::LSTM)?;
        let resident = module.kernel("lstm_resident")?;
        Ok(LstmKernels {
            batched: module.kernel("lstm_batched")?,
            tiled: module.kernel("lstm_tiled")?,
            multiprocessors: device.multiprocessors as usize,
            room: resident.resident_blocks(THREADS as u32)? as usize,
            resident,
        })
    }

    /// Whether the resident kernel can keep all of a network's weights on chip.
    pub fn can_keep(&self, shape: Shape) -> bool {
        let longest_row = shape.layers.min(2) * shape.hidden;
        longest_row <= RESIDENT_DEPTH && shape.units() / TILE_UNITS <= self.room
    }

    /// For a batch that is fed up to `steps` bytes at a time, which is at most [`STEPS_AHEAD`].
    pub fn choose(
        &self,
        network: &DeviceNetwork,
        layout: &LstmLayout,
        steps: usize,
        rule: LstmRule,
    ) -> Recurrence<'_> {
        let (shape, lanes) = (network.shape, layout.texts.len());
        let (lane_tiles, unit_tiles) = (lanes.div_ceil(TILE_LANES), shape.units() / TILE_UNITS);
        let wanted = rule.kernel(lanes, self.multiprocessors, steps);
        let (kind, kernel, columns, rows) = match wanted {
            LstmKernel::Batched => (wanted, &self.batched, lane_tiles, 1),
            LstmKernel::Resident if self.can_keep(shape) => {
                let columns = lane_tiles.div_ceil(WARPS).min(self.room / unit_tiles);
                (wanted, &self.resident, columns, unit_tiles)
            }
            _ => (LstmKernel::Tiled, &self.tiled, lane_tiles, unit_tiles / WARPS),
        };
        let arguments = LstmLaunch {
            weights: network.weights,
            multipliers: network.multipliers,
            offsets: network.offsets,
            sigmoid: network.sigmoid,
            texts: layout.texts_address,
            outputs: layout.outputs,
            cells: layout.cells,
            arrivals: layout.arrivals,
            slots: steps as u32 + 1,
            lanes: lanes as u32,
            hidden: shape.hidden as u32,
            layers: shape.layers as u32,
            ..bytemuck::Zeroable::zeroed()
        };
        let grid = Grid { columns: columns as u32, rows: rows as u32, threads: THREADS as u32 };
        Recurrence { kind, kernel, grid, arguments }
    }
}

impl Recurrence<'_> {
    /// The most bytes that it is fed at a time.
    pub fn steps(&self) -> usize {
        self.arguments.slots as usize - 1
    }

    /// The address of the lanes' outputs before their bytes at `offset`. They stay there until the
    /// lanes have been fed more than [`steps`](Recurrence::steps) bytes from there.
    pub fn outputs_before(&self, offset: usize) -> u64 {
        let LstmLaunch { outputs, slots, lanes, hidden, layers, .. } = self.arguments;
        outputs + offset as u64 % u64::from(slots) * u64::from(lanes) * u64::from(hidden * layers)
    }

    /// Queues the steps that feed each lane its bytes at `offsets`.
    pub fn feed(&self, offsets: Range<usize>) -> Result<()> {
        let (from, to) = (offsets.start as u32, offsets.end as u32);
        let arguments = LstmLaunch { from, to, ..self.arguments };
        match self.kind {
            LstmKernel::Batched => self.kernel.launch(self.grid, &arguments),
            LstmKernel::Resident => self.kernel.launch_cooperative(self.grid, &arguments),
            LstmKernel::Tiled => (0..to - from + arguments.layers - 1).try_for_each(|diagonal| {
                self.kernel.launch(self.grid, &LstmLaunch { diagonal, ..arguments })
            }),
        }
    }
}
