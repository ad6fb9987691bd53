//! The flags that say what the work may use: threads, memory and devices.

use anyhow::Result;
use trex::{Device, Options};

use super::environment::{self, cache_folder, threads};
use super::setter::set;
use super::values;
use crate::ui::messages;

const HEADING: &str = "Threads, memory and devices";

#[derive(clap::Args)]
pub struct Machine {
    /// Use this many threads.
    ///
    /// The default, 0, is all that the process may use. The number never changes an archive.
    #[arg(short = 'T', long, value_name = "N", value_parser = values::count::<usize>)]
    #[arg(help_heading = HEADING)]
    pub threads: Option<usize>,
    /// Set the memory limit.
    ///
    /// trex runs fewer threads to stay within it, and if even one is too many, it says how much it
    /// needs. The default is half of what is available on Linux, and 4G elsewhere. It may also be
    /// spelled --memlimit.
    #[arg(short = 'M', long, visible_alias = "memlimit", value_name = "SIZE")]
    #[arg(value_parser = values::size::<u64>, help_heading = HEADING)]
    pub memory: Option<u64>,
    /// Use a GPU if there is one.
    ///
    /// Compressing then uses the wide plan. If there is no GPU, or it fails, trex says so and goes
    /// on with the CPU, which gives the same bytes.
    #[arg(long, help_heading = HEADING)]
    pub gpu: bool,
    /// Use a GPU and the CPU together.
    ///
    /// The result is the same as with --gpu.
    #[arg(long, help_heading = HEADING)]
    pub hybrid: bool,
    /// Use this device, and fail without it.
    ///
    /// Give cpu, cuda[:N] or vulkan[:N], as trex devices shows them. A Vulkan device runs only the
    /// neural network of level 9. The default is the CPU.
    #[arg(long, value_parser = values::device, help_heading = HEADING)]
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
        Ok(self.memory.or(environment::MEMORY.get(values::size)?))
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
