//! The caller's choices, and their checked forms.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fmt, io};

use trex_base::{Error, Isa, Result, available_threads};
use trex_mixing::CpuCoder;
use trex_mixing::model::stage::Stage;
use trex_mixing::model::{Layout, MAX_BLOCK_LEN, Overlap, PlanKind, PriorUse};

use super::method::{Recipe, Shape};
use super::priors::{Choice, Priors};
use super::shared_gpu::SharedGpu;
use super::stages::{STAGED_LEVEL, Stages};
use crate::format::MAX_LEN;
use crate::gpu::phases::CompressPhases;
use crate::prior::{Prior, ProjectedPrior};
use crate::stage::lstm::Batching;
use crate::tune::Tuning;

/// More threads than this only exhaust the process's limits.
const MAX_THREADS: usize = 1024;

pub(super) type ProgressFn = Arc<dyn Fn(u64) + Send + Sync>;
pub(super) type NoticeFn = Arc<dyn Fn(&str) + Send + Sync>;
pub(super) type PollFn = fn() -> io::Result<()>;
pub(super) type PhasesFn = Arc<dyn Fn(&CompressPhases) + Send + Sync>;

/// Where wide blocks are coded. Narrow blocks are always coded on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU.
    #[default]
    Cpu,
    /// The first CUDA device. Failing that, the first Vulkan one steps the LSTM of blocks for which
    /// a short trial shows it to be faster than the CPU. If there is neither, or the device fails,
    /// the CPU takes over after one notice.
    PreferGpu,
    /// The CUDA device of this number. If it is missing or fails, that is an error.
    Cuda(usize),
    /// The Vulkan device of this number, which steps the [`Lstm`](crate::Lstm) while the CPU does
    /// the rest, and all of a block that has none. If it is missing or fails, that is an error.
    Vulkan(usize),
}

/// How to compress or decompress.
///
/// The level, the plan (kind, lanes, chunk, overlap, absorb and block size), the prior and the
/// stages decide an archive's bytes. A later release may write other bytes for the same choices, and
/// reads all earlier archives. Decoding ignores them, except that it needs any trained prior, weights
/// or outside stage that an archive names. Values are checked when the options are used.
///
/// ```
/// let options = trex::Options::new().level(8).threads(4).verify(true);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Options {
    level: u8,
    plan: Option<PlanKind>,
    layout: Layout,
    block_size: Option<usize>,
    priors: Priors,
    stages: Stages,
    threads: usize,
    memory_limit: Option<u64>,
    max_output: Option<u64>,
    isa: Option<Isa>,
    verify: bool,
    gpu: Option<Arc<SharedGpu>>,
    hybrid: bool,
    tuning: Tuning,
    phases: Option<PhasesFn>,
    progress: Option<ProgressFn>,
    notice: Option<NoticeFn>,
    poll: Option<PollFn>,
}

impl Options {
    /// Level 5 and the narrow plan, on every CPU core.
    pub fn new() -> Options {
        Options {
            level: 5,
            plan: None,
            layout: Layout::default(),
            block_size: None,
            priors: Priors::default(),
            stages: Stages::default(),
            threads: 0,
            memory_limit: None,
            max_output: None,
            isa: None,
            verify: false,
            gpu: None,
            hybrid: false,
            tuning: Tuning::Defaults,
            phases: None,
            progress: None,
            notice: None,
            poll: None,
        }
    }

    /// From 1, the fastest, to 8, the smallest that context mixing alone gives. Level 9 adds
    /// [`Embeddings`](crate::Embeddings) and an [`Lstm`](crate::Lstm) to that, and is far slower.
    pub fn level(mut self, level: u8) -> Options {
        self.level = level;
        self
    }

    /// By default the plan is narrow on the CPU and wide with any other [`Device`], where the narrow
    /// one is an [`Error::InvalidOption`].
    pub fn plan(mut self, plan: PlanKind) -> Options {
        self.plan = Some(plan);
        self
    }

    /// How many lanes a block is cut into.
    pub fn lanes(mut self, lanes: u32) -> Options {
        self.layout.lanes = Some(lanes);
        self
    }

    /// How many bytes a lane codes in one wave.
    pub fn chunk(mut self, bytes: u32) -> Options {
        self.layout.chunk = Some(bytes);
        self
    }

    /// How much of its own history a lane knows when a chunk starts.
    pub fn overlap(mut self, overlap: Overlap) -> Options {
        self.layout.overlap = overlap;
        self
    }

    /// Whether the lanes of the wide plan learn from each other, as they do by default.
    pub fn absorb(mut self, absorb: bool) -> Options {
        self.layout.no_absorb = !absorb;
        self
    }

    /// The length of a block, from 1 byte to 1 GiB.
    pub fn block_size(mut self, bytes: usize) -> Options {
        self.block_size = Some(bytes);
        self
    }

    /// Starts every block from `prior`, which decoding then needs too, unless it is the baked one.
    ///
    /// It is projected on first use, once for all clones of these options. Without this, the baked
    /// prior starts the blocks that are small, and the lanes that do not [absorb](Options::absorb).
    pub fn prior(mut self, prior: &Prior) -> Options {
        self.priors.choice = Choice::Given(prior.clone());
        self
    }

    /// As [`prior`](Options::prior), with a projection of the caller's. The archive records it.
    pub fn projected_prior(mut self, prior: &ProjectedPrior) -> Options {
        self.priors.choice = Choice::Projected(prior.clone());
        self
    }

    /// Starts every block from nothing. An archive that uses the baked prior still decodes.
    pub fn no_prior(mut self) -> Options {
        self.priors.choice = Choice::None;
        self
    }

    /// How blocks use their prior's counts.
    pub fn prior_use(mut self, usage: PriorUse) -> Options {
        self.priors.usage = usage;
        self
    }

    /// Asks `find` for the prior of this [`id`](Prior::id), when an archive needs one not given.
    pub fn on_missing_prior(
        mut self,
        find: impl Fn(u32) -> Option<Prior> + Send + Sync + 'static,
    ) -> Options {
        self.priors.find = Some(Arc::new(find));
        self
    }

    /// Adds a stage to the level's model, in place of any with the same name. A block has up to four.
    ///
    /// Decoding takes its stages from the archive. It needs this only to be given a stage from
    /// outside trex, or an [`Lstm`](crate::Lstm) with other weights than the baked ones. A GPU runs
    /// only trex's own stages, and leaves blocks with others to the CPU. Compressing with one of those
    /// on [`Device::Cuda`] is an [`Error::InvalidOption`].
    pub fn stage(mut self, stage: impl Stage) -> Options {
        self.stages.add(Arc::new(stage));
        self
    }

    /// How many threads code. The default, 0, is all that the process may use.
    pub fn threads(mut self, threads: usize) -> Options {
        self.threads = threads;
        self
    }

    /// Bounds the host memory for tables and blocks, by default to half of what was available when
    /// the process first asked. Off Linux the default is 4 GiB.
    ///
    /// Fewer threads run to stay within it. If one is too many, the call fails with
    /// [`Error::OverLimit`], which names the need.
    pub fn memory_limit(mut self, bytes: u64) -> Options {
        self.memory_limit = Some(bytes);
        self
    }

    /// Caps what decoding gives, for archives that are not trusted. By default there is no cap.
    ///
    /// The block that would pass the cap is not decoded, and gives [`Error::OverLimit`]. A
    /// [`Decoder`](crate::Decoder) counts from its last seek.
    pub fn max_output(mut self, bytes: u64) -> Options {
        self.max_output = Some(bytes);
        self
    }

    /// Chooses the device. It is opened on first use, and shared by all clones of these options.
    pub fn device(mut self, device: Device) -> Options {
        self.gpu = SharedGpu::new(device).map(Arc::new);
        self
    }

    /// Whether the CPU takes blocks beside the [device](Options::device), where that is sooner done.
    /// Without a device it changes nothing.
    pub fn hybrid(mut self, hybrid: bool) -> Options {
        self.hybrid = hybrid;
        self
    }

    /// Chooses the CPU's instructions, in place of [`Isa::detect`].
    pub fn isa(mut self, isa: Isa) -> Options {
        self.isa = Some(isa);
        self
    }

    /// Steps the LSTM with the kernels that `trex tune` has chosen, and kept in `folder`.
    ///
    /// Without this, no file is read. One that is damaged or stale is ignored, with a notice.
    pub fn tuning(self, folder: impl Into<PathBuf>) -> Options {
        self.tuned(Tuning::Folder(folder.into(), Arc::default()))
    }

    pub(super) fn tuned(mut self, tuning: Tuning) -> Options {
        self.tuning = tuning;
        self
    }

    /// Whether each block is decoded on the CPU, and compared with its input, before it is written.
    pub fn verify(mut self, verify: bool) -> Options {
        self.verify = verify;
        self
    }

    /// Tells `callback`, from any thread, how many more uncompressed bytes are done.
    ///
    /// Over a whole stream the counts add up to its uncompressed length.
    pub fn on_progress(mut self, callback: impl Fn(u64) + Send + Sync + 'static) -> Options {
        self.progress = Some(Arc::new(callback));
        self
    }

    /// Gives `callback` a line of text when the CPU takes over from [`Device::PreferGpu`], or when
    /// a file of [`tuning`](Options::tuning) is ignored.
    pub fn on_notice(mut self, callback: impl Fn(&str) + Send + Sync + 'static) -> Options {
        self.notice = Some(Arc::new(callback));
        self
    }

    /// Tells `callback`, from any thread, where the time of each batch of blocks went.
    pub fn on_phases(
        mut self,
        callback: impl Fn(&CompressPhases) + Send + Sync + 'static,
    ) -> Options {
        self.phases = Some(Arc::new(callback));
        self
    }

    /// Checks the choices that compressing would check, and opens the device.
    pub fn check(&self) -> Result<()> {
        self.recipe()?;
        self.resources().map(drop)
    }

    pub(super) fn recipe(&self) -> Result<Recipe> {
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
        let (level, layout, verify, priors) =
            (self.level, self.layout, self.verify, self.priors.clone());
        let (stages, stage_names) = self.stages.for_level(level)?;
        if let (Some(Device::Cuda(_)), Some(name)) =
            (self.gpu.as_ref().map(|gpu| gpu.device()), stages.first_custom())
        {
            return invalid(&format!("the stage {name:?} runs only on the CPU"));
        }
        let mut recipe =
            Recipe { level, kind, layout, priors, stages, stage_names, block_len: 0, verify };
        recipe.block_len = self.block_size.unwrap_or_else(|| recipe.model(usize::MAX).0.block_len);
        if !(1..=MAX_BLOCK_LEN.min(MAX_LEN)).contains(&recipe.block_len) {
            return invalid("the block size must be from 1 byte to 1 GiB");
        }
        recipe.method(recipe.block_len)?;
        Ok(recipe)
    }

    pub(super) fn resources(&self) -> Result<Resources> {
        let isa = self.isa.map_or_else(Isa::detect, Ok)?;
        // Refuses instructions that the CPU lacks now, and not at the first block.
        CpuCoder::new(isa)?;
        if let Some(gpu) = &self.gpu {
            gpu.open()?;
        }
        Ok(Resources {
            isa,
            threads: match self.threads {
                0 => available_threads(),
                chosen => chosen.min(MAX_THREADS),
            },
            memory_limit: self.effective_memory_limit(),
            priors: self.priors.clone(),
            stages: self.stages.clone(),
            gpu: self.gpu.clone(),
            hybrid: self.hybrid,
            tuning: self.tuning.clone(),
            phases: self.phases.clone(),
            progress: self.progress.clone(),
            notice: self.notice.clone(),
            poll: self.poll,
        })
    }

    pub(super) fn effective_memory_limit(&self) -> u64 {
        self.memory_limit.unwrap_or_else(|| trex_base::available_memory() / 2)
    }

    /// Refuses an output of `len` bytes if that is over the cap.
    pub(super) fn check_output(&self, len: u64) -> Result<()> {
        match self.max_output {
            Some(cap) if len > cap => Err(Error::OverLimit(format!(
                "the content is longer than the output limit of {cap} bytes (--max-output)"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn has_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// With no device, and the plan that a device would code unless another has been chosen.
    pub(super) fn for_cpu_twin(mut self) -> Options {
        self.plan.get_or_insert(PlanKind::Wide);
        self.device(Device::Cpu)
    }
}

/// How the first block of `input` would be coded, if a coder is worth running on it.
pub fn shape(options: &Options, input: &[u8]) -> Result<Shape> {
    let recipe = options.recipe()?;
    let method = match &input[..input.len().min(recipe.block_len)] {
        [] => recipe.method(1),
        block => recipe.method_for(block),
    };
    Ok(method?.shape())
}

/// What has done the work since the last call, which may not be what was asked for.
pub fn take_device_used(options: &Options) -> Device {
    options.gpu.as_ref().map_or(Device::Cpu, |gpu| gpu.take_device_used())
}

/// Has the caller's thread call `poll` now and then while it waits for blocks. An error from that
/// ends the call, and stops the threads that code.
pub fn interruptible(options: Options, poll: fn() -> io::Result<()>) -> Options {
    Options { poll: Some(poll), ..options }
}

impl Default for Options {
    fn default() -> Options {
        Options::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let device = self.gpu.as_ref().map_or(Device::Cpu, |gpu| gpu.device());
        f.debug_struct("Options")
            .field("level", &self.level)
            .field("plan", &self.plan)
            .field("layout", &self.layout)
            .field("block_size", &self.block_size)
            .field("prior", &self.priors.choice)
            .field("prior_use", &self.priors.usage)
            .field("stages", &self.stages.0.iter().map(|stage| stage.name()).collect::<Vec<_>>())
            .field("threads", &self.threads)
            .field("memory_limit", &self.memory_limit)
            .field("max_output", &self.max_output)
            .field("device", &device)
            .field("hybrid", &self.hybrid)
            .field("isa", &self.isa)
            .field("verify", &self.verify)
            .finish_non_exhaustive()
    }
}

/// The checked choices that leave the bytes alone: what the work may use, and whom it tells.
#[derive(Clone)]
pub(super) struct Resources {
    pub isa: Isa,
    pub threads: usize,
    pub memory_limit: u64,
    pub priors: Priors,
    pub stages: Stages,
    pub gpu: Option<Arc<SharedGpu>>,
    pub hybrid: bool,
    pub tuning: Tuning,
    pub phases: Option<PhasesFn>,
    pub progress: Option<ProgressFn>,
    pub notice: Option<NoticeFn>,
    pub poll: Option<PollFn>,
}

impl Resources {
    pub fn note(&self, line: &str) {
        if let Some(callback) = &self.notice {
            callback(line);
        }
    }

    /// The CPU as a host for an LSTM.
    pub fn batching(&self) -> Batching {
        if let Tuning::Defaults = self.tuning {
            return Batching::DEFAULT;
        }
        let (identity, space) = (Batching::identity(self.isa), Batching::space());
        Batching::of(&self.tuning.config(&identity, &space, &|line| self.note(line)))
    }

    pub fn report(&self, phases: CompressPhases) {
        if let Some(callback) = &self.phases {
            callback(&phases);
        }
    }
}
