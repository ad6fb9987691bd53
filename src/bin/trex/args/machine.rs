//! The flags that say what the work may use: threads, memory and devices.

use anyhow::Result;
use trex::{Device, Options};

use super::environment::{cache_folder, threads, variable};
use super::setter::set;
use super::values;
use crate::ui::messages;

// A doc comment here would replace the help's opening.
#[derive(clap::Args)]
pub struct Machine {
    /// How many threads code; 0 is all [default: 0]
    #[arg(short = 'T', long, value_name = "N", value_parser = values::count::<usize>)]
    pub threads: Option<usize>,
    /// The memory limit [default: half of what is available]
    #[arg(short = 'M', long, alias = "memlimit", value_name = "SIZE")]
    #[arg(value_parser = values::size::<u64>)]
    pub memory: Option<u64>,
    /// Use the wide plan on a GPU, or on the CPU if there is none
    #[arg(long)]
    pub gpu: bool,
    /// As --gpu, with the CPU taking blocks too
    #[arg(long)]
    pub hybrid: bool,
    /// Demand a back end: cpu, cuda[:N], or for level 9 vulkan[:N]
    #[arg(long, value_parser = values::device)]
    pub device: Option<Device>,
}

impl Machine {
    pub fn device(&self) -> Device {
        let preferred = self.prefers_gpu().then_some(Device::PreferGpu);
        self.device.or(preferred).unwrap_or_default()
    }

    pub fn prefers_gpu(&self) -> bool {
        self.gpu || self.hybrid
    }

    pub fn memory(&self) -> Result<Option<u64>> {
        Ok(self.memory.or(variable("TREX_MEMORY", values::size)?))
    }

    /// Options that say only what the work may use.
    pub fn options(&self) -> Result<Options> {
        let device = self.device();
        let options = Options::new().device(device).hybrid(self.hybrid && device != Device::Cpu);
        let options = set(options, threads(self.threads)?, Options::threads);
        let options = set(options, self.memory()?, Options::memory_limit);
        let options = set(options, cache_folder(), Options::tuning);
        Ok(options.on_notice(|line| messages::notice(line)))
    }
}
