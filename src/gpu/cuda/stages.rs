//! Codes blocks that have stages: every lane codes a byte, and then the stages move.

use std::collections::hash_map::{Entry, HashMap};
use std::iter::zip;

use trex_base::Result;
use trex_mixing::model::{Plan, blend};

use super::abi::{
    BLEND_INPUTS, Block, HEAD_SEGMENT, LaneText, Launch, StageGradient, StagedBlock, Step, THREADS,
    WARP,
};
use super::layout::Arenas;
use super::network::HeldNetwork;
use super::recurrence::{LstmKernels, LstmLayout, Recurrence, STEPS_AHEAD};
use super::rule::LstmRule;
use super::scratch::Scratch;
use super::waves::Direction;
use crate::device::cuda::{Buffer, Device, Grid, Kernel, Module};
use crate::gpu::staging::Staging;
use crate::stage::embed::{self, Vector};
use crate::stage::lstm::head;
use crate::stage::{TEACHERS, tree};

const PTX: &str = include_str!("../../../kernels/built/staged.ptx");
/// How many thread blocks copy a block's first weights.
const SEEDERS: usize = 8;

/// Where the arrays of a batch's stages lie.
pub struct StageLayout {
    blocks: Vec<StagedBlock>,
    /// The address of the device's copy of `blocks`.
    blocks_address: u64,
    embeds: bool,
    lstm: Option<LstmLayout>,
}

impl StageLayout {
    /// `None` if there are no stages.
    pub fn new(
        plans: &[Plan],
        blocks: &[Block],
        staging: Staging,
        arenas: &mut Arenas,
    ) -> Option<StageLayout> {
        if staging == Staging::NONE {
            return None;
        }
        let vector_bytes = if staging.embeds { size_of::<Vector>() } else { 0 };
        let features = staging.lstm.map_or(0, |(shape, _)| shape.features());
        let mut lanes_before = 0;
        let staged = plans.iter().map(|plan| {
            let blend_weights = blend::SELECTOR.choices(plan.model) * 16 * BLEND_INPUTS;
            let (embed_bits, first_lane) = (embed::table_bits(plan.len), lanes_before);
            lanes_before += plan.lanes as u32;
            StagedBlock {
                blend_weights: arenas.state.take(plan.lanes, blend_weights * size_of::<i16>()),
                gradients: arenas.work.take(plan.lanes, size_of::<StageGradient>()),
                embed_table: arenas.tables.take(1 << embed_bits, vector_bytes),
                embed_nodes: arenas.state.take(tree::NODES, vector_bytes),
                head: arenas.state.take(tree::NODES, features * size_of::<i16>()),
                embed_bits,
                first_lane,
            }
        });
        let texts = zip(plans, blocks).flat_map(|(plan, block)| {
            (0..plan.lanes).map(|lane| plan.lane(lane)).map(|part| LaneText {
                address: block.text + part.start as u64,
                len: part.len() as u32,
                padding: 0,
            })
        });
        Some(StageLayout {
            blocks: staged.collect(),
            blocks_address: arenas.work.take(plans.len(), size_of::<StagedBlock>()),
            embeds: staging.embeds,
            lstm: staging.lstm.map(|(shape, _)| LstmLayout::new(shape, texts.collect(), arenas)),
        })
    }

    pub fn upload(&self, work: &Scratch) -> Result<()> {
        work.upload(self.blocks_address, &self.blocks)?;
        self.lstm.iter().try_for_each(|lstm| lstm.upload(work))
    }
}

pub struct StageKernels {
    module: Module,
    seed: Kernel,
    update: Kernel,
    /// By name, from their first use.
    coders: HashMap<String, Kernel>,
    /// From the first batch that has an LSTM.
    lstm: Option<LstmKernels>,
    first_nodes: Buffer,
}

impl StageKernels {
    pub fn load(device: &Device) -> Result<StageKernels> {
        let (module, nodes) = (device.load(PTX)?, embed::first_nodes());
        let first_nodes = device.allocate(size_of_val(&nodes[..]))?;
        first_nodes.upload(0, &nodes)?;
        Ok(StageKernels {
            seed: module.kernel("seed_stages")?,
            update: module.kernel("update_stages")?,
            module,
            coders: HashMap::new(),
            lstm: None,
            first_nodes,
        })
    }

    /// Picks the kernels for a batch whose memory is prepared.
    pub fn start(
        &mut self,
        device: &Device,
        plans: &[Plan],
        layout: &StageLayout,
        network: Option<&HeldNetwork>,
        direction: Direction,
        rule: LstmRule,
    ) -> Result<Lockstep<'_>> {
        // The recurrence depends on nothing but the bytes, which an encoder already has.
        let (verb, steps) = match direction {
            Direction::Encode => ("encode", STEPS_AHEAD),
            Direction::Decode => ("decode", 1),
        };
        let coder = match self.coders.entry(format!("{verb}_staged_{}", plans[0].model.id)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let kernel = self.module.kernel(entry.key())?;
                entry.insert(kernel)
            }
        };
        let lanes = plans.iter().map(|plan| plan.lanes).fold(1, usize::max);
        let mut step = Step { blocks: layout.blocks_address, ..bytemuck::Zeroable::zeroed() };
        if layout.embeds {
            step.first_nodes = self.first_nodes.address();
            step.embed_columns = (lanes * embed::WIDTH).div_ceil(THREADS) as u32;
        }
        let mut recurrence = None;
        if let Some((network, lstm)) = network.zip(layout.lstm.as_ref()) {
            let kernels = match &mut self.lstm {
                Some(kernels) => kernels,
                empty => empty.insert(LstmKernels::load(device)?),
            };
            recurrence = Some(kernels.choose(network, lstm, steps, rule));
            (step.first_head, step.head_biases) = (network.head, network.head_biases);
            (step.units, step.features_len) =
                (lstm.shape.units() as u32, lstm.shape.features() as u32);
        }
        let head_warps =
            lanes.min(TEACHERS) * 8 * (step.features_len as usize).div_ceil(HEAD_SEGMENT);
        Ok(Lockstep {
            coder,
            seed: &self.seed,
            update: &self.update,
            recurrence,
            step,
            blocks: plans.len() as u32,
            update_columns: step.embed_columns as usize + (head_warps * WARP).div_ceil(THREADS),
            last_offset: plans.iter().map(|plan| plan.lane_len).fold(1, usize::max) - 1,
        })
    }
}

/// The launches that each byte of a batch takes. None of them waits for the device.
pub struct Lockstep<'a> {
    coder: &'a Kernel,
    seed: &'a Kernel,
    update: &'a Kernel,
    recurrence: Option<Recurrence<'a>>,
    /// What all steps have in common.
    step: Step,
    blocks: u32,
    update_columns: usize,
    last_offset: usize,
}

impl Lockstep<'_> {
    /// Queues the offsets of `slice`. `coders` is the columns and threads of the coder's grid.
    pub fn code(&self, coders: [usize; 2], slice: &Launch) -> Result<()> {
        for from in slice.from..slice.to {
            let (offset, unread) = (from as usize, self.step.units - self.step.features_len);
            let outputs = self.recurrence.as_ref().map_or(0, |it| it.outputs_before(offset));
            let step = Step {
                launch: Launch { from, to: from + 1, ..*slice },
                features: outputs + u64::from(unread),
                dither: head::dither(offset),
                ..self.step
            };
            if offset == 0 {
                self.launch(self.seed, [SEEDERS, THREADS], &step)?;
            }
            self.launch(self.coder, coders, &step)?;
            if offset == self.last_offset {
                break;
            }
            self.launch(self.update, [self.update_columns, THREADS], &step)?;
            if let Some(recurrence) = &self.recurrence
                && offset.is_multiple_of(recurrence.steps())
            {
                recurrence.feed(offset..self.last_offset.min(offset + recurrence.steps()))?;
            }
        }
        Ok(())
    }

    fn launch(&self, kernel: &Kernel, [columns, threads]: [usize; 2], step: &Step) -> Result<()> {
        let grid = Grid { columns: columns as u32, rows: self.blocks, threads: threads as u32 };
        kernel.launch(grid, step)
    }
}
