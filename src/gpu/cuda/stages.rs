//! Codes blocks that have stages: every lane codes a byte, and then the stages move.

use std::collections::hash_map::{Entry, HashMap};

use trex_base::Result;
use trex_mixing::model::Plan;

use super::abi::{HEAD_SEGMENT, Launch, Step, THREADS, WARP};
use super::direction::Direction;
use super::network::DeviceNetwork;
use super::ptx;
use super::recurrence::{LstmKernels, Recurrence, STEPS_AHEAD};
use super::rule::LstmRule;
use super::stage_layout::StageLayout;
use crate::device::cuda::{Buffer, Device, Grid, Kernel, Module};
use crate::stage::lstm::head;
use crate::stage::{MAX_SAMPLED_LANES, embed};

/// How many thread blocks copy a block's first weights.
const SEED_THREAD_BLOCKS: usize = 8;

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
        let (module, nodes) = (device.load(ptx::STAGED)?, embed::first_nodes());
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
        network: Option<&DeviceNetwork>,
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
            lanes.min(MAX_SAMPLED_LANES) * 8 * (step.features_len as usize).div_ceil(HEAD_SEGMENT);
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
                self.launch(self.seed, [SEED_THREAD_BLOCKS, THREADS], &step)?;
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
