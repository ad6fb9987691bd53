//! One row's kernels, and the order in which they are launched on a batch.

use std::ops::Range;

use trex_base::Result;
use trex_mixing::Progress;
use trex_mixing::model::{Model, Overlap, Plan, Wave};

use super::abi::{Launch, THREADS, WARP, tile_threads};
use super::direction::Direction;
use super::layout::Layout;
use super::lookups::{self, choices};
use super::scratch::Scratch;
use super::stages::Lockstep;
use crate::device::cuda::{Buffer, Device, Grid, Kernel, Module};

/// The most bytes of each lane that one launch covers. A display's watchdog ends long launches.
const SLICE_LEN: usize = 512;
/// Lanes that never meet log nothing and run longer, so that most records take one launch.
const LONE_SLICE_LEN: usize = 4 << 10;
/// The host waits for the device this often, so that progress tells of work done and not queued.
const SLICES_PER_REPORT: usize = 16;

pub struct RowKernels {
    encode: Kernel,
    decode: Kernel,
    seed: Kernel,
    replay: Kernel,
    repair: Kernel,
    add: Kernel,
    /// The fixed buckets, then the row's lookups.
    constants: Buffer,
    lookups_offset: u64,
}

/// Whether two blocks can share launches: they have the same kernels, and the same waves for as
/// long as both last.
pub fn run_together(one: &Plan, other: &Plan) -> bool {
    let schedule = |plan: &Plan| (plan.model.id, plan.chunk, plan.overlap, plan.absorbs);
    schedule(one) == schedule(other)
}

/// The threads in a thread block that codes `lanes` of a model. With few, more blocks are resident.
pub fn coder_threads(model: &Model, lanes: usize) -> usize {
    (lanes * tile_threads(model)).next_multiple_of(WARP).min(THREADS)
}

/// `launch`, cut into launches of `len` that cover `offsets`.
fn slices(launch: Launch, offsets: Range<usize>, len: usize) -> impl Iterator<Item = Launch> {
    let end = offsets.end;
    offsets.step_by(len).map(move |from| Launch {
        from: from as u32,
        to: end.min(from + len) as u32,
        ..launch
    })
}

/// How many bytes of a block a launch codes.
fn coded_by(slice: &Launch, plan: &Plan) -> u64 {
    let [start, end] = [slice.from, slice.to].map(|offset| plan.lane_len.min(offset as usize));
    plan.wave_len(Wave { number: slice.wave_number as usize, start, end }) as u64
}

impl RowKernels {
    pub fn load(device: &Device, module: &Module, model: &Model) -> Result<RowKernels> {
        let kernel = |name: &str| module.kernel(&format!("{name}_{}", model.id));
        let buckets = lookups::fixed_buckets();
        let bytes = [bytemuck::cast_slice(&buckets), &lookups::of_row(model)[..]].concat();
        let constants = device.allocate(bytes.len())?;
        constants.upload(0, &bytes)?;
        Ok(RowKernels {
            encode: kernel("encode")?,
            decode: kernel("decode")?,
            seed: kernel("seed")?,
            replay: kernel("replay")?,
            repair: kernel("repair")?,
            add: kernel("add")?,
            constants,
            lookups_offset: size_of_val(&buckets) as u64,
        })
    }
}

/// Blocks that [`run_together`], with their memory prepared.
pub struct Batch<'a> {
    pub device: &'a Device,
    pub kernels: &'a RowKernels,
    pub plans: &'a [Plan],
    pub layout: &'a Layout,
    pub tables: &'a Scratch,
    /// What codes in the place of the row's own coder, if the blocks have stages.
    pub lockstep: Option<Lockstep<'a>>,
}

impl Batch<'_> {
    /// Codes every wave, and waits for the last.
    pub fn run(&self, direction: Direction, progress: Progress) -> Result<()> {
        let kernels = self.kernels;
        let coder = match direction {
            Direction::Encode => &kernels.encode,
            Direction::Decode => &kernels.decode,
        };
        let mut longest =
            *self.plans.iter().max_by_key(|plan| plan.lane_len).expect("it has blocks");
        let mut slice_len = SLICE_LEN;
        if !longest.absorbs && longest.overlap == Overlap::All {
            // Nothing happens between such waves, so their length does not change the bytes.
            (longest.chunk, slice_len) = (LONE_SLICE_LEN, LONE_SLICE_LEN);
        }
        let slices = |launch, offsets| slices(launch, offsets, slice_len);
        let lanes = self.plans.iter().map(|plan| plan.lanes).fold(1, usize::max);
        let weight_choices = choices(longest.model, longest.model.shared_sets);
        let threads = coder_threads(longest.model, lanes);
        let coders = (lanes * tile_threads(longest.model)).div_ceil(threads);
        let (mut earlier, mut queued) = (0, Vec::new());
        for wave in longest.waves() {
            let launch = Launch {
                blocks: self.layout.blocks_address,
                lookups: kernels.constants.address() + kernels.lookups_offset,
                fixed_buckets: kernels.constants.address(),
                wave_number: wave.number as u32,
                wave_start: wave.start as u32,
                wave_end: wave.end as u32,
                earlier,
                from: 0,
                to: 0,
            };
            earlier = launch.wave_start;
            if wave.number == 0 {
                let copies = if weight_choices == 0 { lanes } else { 1 };
                self.launch(&kernels.seed, [copies, THREADS], &launch)?;
            }
            if let Overlap::Bytes(overlap) = longest.overlap {
                self.tables.zero(self.layout.lane_tables_len)?;
                let start = wave.start.saturating_sub(overlap as usize);
                for slice in slices(Launch { earlier: start as u32, ..launch }, start..wave.start) {
                    self.launch(&kernels.replay, [lanes.div_ceil(THREADS), THREADS], &slice)?;
                }
            }
            for slice in slices(launch, wave.start..wave.end) {
                match &self.lockstep {
                    Some(lockstep) => lockstep.code([coders, threads], &slice)?,
                    None => self.launch(coder, [coders, threads], &slice)?,
                }
                queued.push(self.plans.iter().map(|plan| coded_by(&slice, plan)).sum::<u64>());
                if queued.len() == SLICES_PER_REPORT || slice.to as usize == longest.lane_len {
                    self.device.synchronize()?;
                    progress(queued.drain(..).sum());
                }
            }
            if longest.absorbs && wave.end < longest.lane_len {
                for (pass, columns) in
                    [(&kernels.repair, weight_choices + lanes), (&kernels.add, lanes)]
                {
                    for slice in slices(launch, wave.start..wave.end) {
                        self.launch(pass, [columns, THREADS], &slice)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn launch(
        &self,
        kernel: &Kernel,
        [columns, threads]: [usize; 2],
        launch: &Launch,
    ) -> Result<()> {
        let rows = self.plans.len() as u32;
        kernel.launch(Grid { columns: columns as u32, rows, threads: threads as u32 }, launch)
    }
}
