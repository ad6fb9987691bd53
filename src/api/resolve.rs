//! Checks the options, and turns them into what each layer takes.

use trex_base::{Error, Isa, Limit, Result, available_memory, available_threads};
use trex_mixing::CpuCoder;
use trex_mixing::model::PlanKind;

use super::options::Options;
use crate::backend::{Device, Environment, Hardware};
use crate::block::{DecodeJob, EncoderParams, Job, Loader};
use crate::codec::mixing::{MixingParams, STAGED_LEVEL};
use crate::format::{BlockHeader, Checksum};
use crate::pipeline::{Pipeline, Resources};

/// More threads than this only exhaust the process's limits.
const MAX_THREADS: usize = 1024;

impl Options {
    /// Checks the choices that compressing would check, and opens the device.
    pub fn check(&self) -> Result<()> {
        self.encoder_params()?;
        self.hardware().map(drop)
    }

    pub(crate) fn encoder_params(&self) -> Result<EncoderParams> {
        let invalid = |message: &str| Err(Error::InvalidOption(message.into()));
        if !(1..=STAGED_LEVEL).contains(&self.level) {
            return invalid("levels are 1 to 9");
        }
        let kind = match (self.plan, &self.gpu) {
            (Some(PlanKind::Narrow), Some(_)) => return invalid("a GPU codes only the wide plan"),
            (Some(kind), _) => kind,
            (None, Some(_)) => PlanKind::Wide,
            (None, None) => PlanKind::Narrow,
        };
        let mixing = MixingParams::new(self.level, kind, self.layout, &self.supplies)?;
        if let (Some(Device::Cuda(_)), Some(name)) =
            (self.gpu.as_ref().map(|gpu| gpu.device()), self.supplies.stages.first_custom())
        {
            return invalid(&format!("the stage {name:?} runs only on the CPU"));
        }
        EncoderParams::new(self.level, mixing, self.block_size, self.verify)
    }

    pub(crate) fn decode_job(&self, header: &BlockHeader, checksum: Checksum) -> Result<DecodeJob> {
        DecodeJob::new(header, checksum, &self.supplies)
    }

    pub(crate) fn pipeline<J: Job, Label>(&self) -> Result<Pipeline<J, Label>> {
        let resources = Resources {
            hardware: self.hardware()?,
            memory_limit: self.effective_memory_limit(),
            hybrid: self.hybrid,
            poll: self.poll,
        };
        Ok(Pipeline::new(resources, Loader::new(self.supplies.priors.clone())))
    }

    pub(crate) fn hardware(&self) -> Result<Hardware> {
        let isa = self.isa.map_or_else(Isa::detect, Ok)?;
        // Refuses instructions that the CPU lacks now, and not at the first block.
        CpuCoder::new(isa)?;
        if let Some(gpu) = &self.gpu {
            gpu.open()?;
        }
        let environment = Environment {
            isa,
            threads: match self.threads {
                0 => available_threads(),
                chosen => chosen.min(MAX_THREADS),
            },
            tuning: self.tuning.clone(),
            phases: self.phases.clone(),
            progress: self.progress.clone(),
            notice: self.notice.clone(),
        };
        Ok(Hardware { environment, gpu: self.gpu.clone() })
    }

    pub(super) fn effective_memory_limit(&self) -> u64 {
        self.memory_limit.unwrap_or_else(|| available_memory() / 2)
    }

    /// Refuses an output of `len` bytes if that is over the cap.
    pub(crate) fn check_output(&self, len: u64) -> Result<()> {
        match self.max_output {
            Some(cap) if len > cap => Err(Limit::Output { cap }.into()),
            _ => Ok(()),
        }
    }
}
