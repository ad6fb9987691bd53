//! Where the arrays of a batch's stages lie in device memory.

use std::iter::zip;

use trex_base::Result;
use trex_mixing::model::{Plan, blend};

use super::abi::{BLEND_INPUTS, BlockState, LaneText, StageGradient, StagedBlock};
use super::arena::Arenas;
use super::recurrence::LstmLayout;
use super::scratch::Scratch;
use crate::gpu::stage_set::StageSet;
use crate::stage::embed::{self, Vector};
use crate::stage::tree;

pub struct StageLayout {
    blocks: Vec<StagedBlock>,
    /// The address of the device's copy of `blocks`.
    pub blocks_address: u64,
    pub embeds: bool,
    pub lstm: Option<LstmLayout>,
}

impl StageLayout {
    /// `None` if there are no stages.
    pub fn new(
        plans: &[Plan],
        blocks: &[BlockState],
        stage_set: StageSet,
        arenas: &mut Arenas,
    ) -> Option<StageLayout> {
        if stage_set == StageSet::NONE {
            return None;
        }
        let vector_bytes = if stage_set.embeds { size_of::<Vector>() } else { 0 };
        let features = stage_set.lstm.map_or(0, |(shape, _)| shape.features());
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
            embeds: stage_set.embeds,
            lstm: stage_set.lstm.map(|(shape, _)| LstmLayout::new(shape, texts.collect(), arenas)),
        })
    }

    pub fn upload(&self, work: &Scratch) -> Result<()> {
        work.upload(self.blocks_address, &self.blocks)?;
        self.lstm.iter().try_for_each(|lstm| lstm.upload(work))
    }
}
