//! What a benchmark reports beside its figures: how the input was coded, and on what.

use trex_base::Result;
use trex_mixing::model::{Overlap, PlanKind};

use crate::api::Options;
use crate::backend::Device;
use crate::codec::PriorId;

/// How a block would be coded, with every default filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    /// Its plan.
    pub plan: PlanKind,
    /// How many lanes it is cut into.
    pub lanes: u32,
    /// The most bytes that a lane codes in one wave.
    pub chunk: u32,
    /// How much of its own history a lane knows when a chunk starts.
    pub overlap: Overlap,
    /// What it starts from.
    pub prior: PriorId,
}

/// How the first block of `input` would be coded, if a coder is worth running on it.
pub fn shape(options: &Options, input: &[u8]) -> Result<Shape> {
    let params = options.encoder_params()?;
    let block = match &input[..input.len().min(params.block_len)] {
        [] => &[0],
        block => block,
    };
    let codec = params.job(block, false)?.mixing;
    Ok(Shape {
        plan: codec.plan.model.kind,
        lanes: codec.plan.lanes as u32,
        chunk: codec.plan.chunk as u32,
        overlap: codec.plan.overlap,
        prior: codec.prior,
    })
}

/// What has done the work since the last call, which may not be what was asked for.
pub fn take_device_used(options: &Options) -> Device {
    options.gpu.as_ref().map_or(Device::Cpu, |gpu| gpu.take_device_used())
}
