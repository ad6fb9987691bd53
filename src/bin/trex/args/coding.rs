//! The settings that decide an archive's bytes, with the variables that stand in for them.

use anyhow::{Result, ensure};
use trex::{Device, Options, Overlap, PlanKind, PriorUse};

use super::environment;
use super::machine::Machine;
use super::setter::set;
use super::values;

const DEFAULT_LEVEL: u8 = 5;

/// The flags that decide an archive's bytes, but for the prior itself.
#[derive(Clone, Copy, Default)]
pub struct Coding {
    pub level: Option<u8>,
    pub plan: Option<PlanKind>,
    pub lanes: Option<u32>,
    pub chunk: Option<u32>,
    pub overlap: Option<Overlap>,
    pub block_size: Option<usize>,
    pub no_absorb: bool,
    pub prior_use: Option<PriorUse>,
}

impl Coding {
    pub fn level(&self) -> Result<u8> {
        Ok(self.level.or(environment::LEVEL.get(values::level)?).unwrap_or(DEFAULT_LEVEL))
    }

    pub fn apply(&self, mut options: Options, machine: &Machine) -> Result<Options> {
        let wants_gpu = machine.prefers_gpu() || machine.device() != Device::Cpu;
        ensure!(
            !wants_gpu || self.plan != Some(PlanKind::Narrow),
            "a GPU codes only the wide plan; leave out --plan narrow"
        );
        let plan = self.plan.or(wants_gpu.then_some(PlanKind::Wide));
        let is_wide = plan == Some(PlanKind::Wide);
        let chunk = environment::GPU_CHUNK.get(values::size)?.filter(|_| is_wide);
        let overlap = environment::GPU_OVERLAP.get(values::overlap)?.filter(|_| is_wide);

        options = set(options, plan, Options::plan);
        options = set(options, self.lanes, Options::lanes);
        options = set(options, self.chunk.or(chunk), Options::chunk);
        options = set(options, self.overlap.or(overlap), Options::overlap);
        options = set(options, self.block_size, Options::block_size);
        options = set(options, self.prior_use, Options::prior_use);
        Ok(options.level(self.level()?).absorb(!self.no_absorb))
    }
}
