//! Turns flags and environment variables into the library's options. A flag beats a variable.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use trex::{Device, Options, Overlap, PlanKind, PriorUse};

use crate::args::{Args, Machine};
use crate::values::{self, variable};
use crate::{phases, prior, report};

const DEFAULT_LEVEL: u8 = 5;

impl Machine {
    pub fn device(&self) -> Device {
        let preferred = self.prefers_gpu().then_some(Device::PreferGpu);
        self.device.or(preferred).unwrap_or_default()
    }

    fn prefers_gpu(&self) -> bool {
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
        Ok(options.on_notice(|line| report::notice(line)))
    }
}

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
        Ok(self.level.or(variable("TREX_LEVEL", values::level)?).unwrap_or(DEFAULT_LEVEL))
    }

    pub fn apply(&self, mut options: Options, machine: &Machine) -> Result<Options> {
        let wants_gpu = machine.prefers_gpu() || machine.device() != Device::Cpu;
        ensure!(
            !wants_gpu || self.plan != Some(PlanKind::Narrow),
            "a GPU codes only the wide plan; leave out --plan narrow"
        );
        let plan = self.plan.or(wants_gpu.then_some(PlanKind::Wide));
        let is_wide = plan == Some(PlanKind::Wide);
        let chunk = variable("TREX_GPU_CHUNK", values::size)?.filter(|_| is_wide);
        let overlap = variable("TREX_GPU_OVERLAP", values::overlap)?.filter(|_| is_wide);

        options = set(options, plan, Options::plan);
        options = set(options, self.lanes, Options::lanes);
        options = set(options, self.chunk.or(chunk), Options::chunk);
        options = set(options, self.overlap.or(overlap), Options::overlap);
        options = set(options, self.block_size, Options::block_size);
        options = set(options, self.prior_use, Options::prior_use);
        Ok(options.level(self.level()?).absorb(!self.no_absorb))
    }
}

/// The options that both directions share.
fn shared(args: &Args) -> Result<Options> {
    let options = args.prior.clone().unwrap_or_default().load()?.apply(args.machine.options()?);
    Ok(if args.phases { options.on_phases(phases::add) } else { options })
}

pub fn for_decoding(args: &Args) -> Result<Options> {
    let options = set(shared(args)?, args.max_output, Options::max_output);
    let options = args.stages.for_decoding(options)?;
    // A missing device is then one error, and not one for each file.
    options.check()?;
    Ok(options.on_missing_prior(prior::search))
}

pub fn for_encoding(args: &Args) -> Result<Options> {
    let level = args
        .level()
        .map(|text| values::level(text).with_context(|| format!("there is no level {text}")))
        .transpose()?;
    let Args { plan, lanes, chunk, overlap, block_size, no_absorb, prior_use, .. } = *args;
    let coding = Coding { level, plan, lanes, chunk, overlap, block_size, no_absorb, prior_use };
    let options = coding.apply(shared(args)?, &args.machine)?.verify(args.verifies());
    let options = args.stages.for_encoding(options, coding.level()?)?;
    ensure!(
        args.stages.has_lstm(coding.level()?)
            || !matches!(args.machine.device(), Device::Vulkan(_)),
        "a Vulkan device runs only the LSTM; add -9 or --stage lstm"
    );
    options.check()?;
    Ok(options)
}

/// Where `trex tune` keeps its winners.
pub fn cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("TREX_CACHE").filter(|folder| !folder.is_empty());
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("trex"));
    named.map(PathBuf::from).or_else(usual)
}

pub fn threads(flag: Option<usize>) -> Result<Option<usize>> {
    Ok(flag.or(variable("TREX_THREADS", values::count)?))
}

/// Applies a builder's `setter` if there is a value.
pub fn set<B, T>(builder: B, value: Option<T>, setter: fn(B, T) -> B) -> B {
    match value {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
