//! The caller's choices.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use trex_base::Isa;
use trex_mixing::model::stage::Stage;
use trex_mixing::model::{Layout, Overlap, PlanKind, PriorUse};

use crate::backend::{Device, NoticeFn, PhasesFn, ProgressFn, SharedGpu};
use crate::codec::PriorChoice;
use crate::codec::mixing::Supplies;
use crate::gpu::phases::CompressPhases;
use crate::pipeline::PollFn;
use crate::prior::{Prior, ProjectedPrior};
use crate::tune::Tuning;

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
    pub(crate) level: u8,
    pub(crate) plan: Option<PlanKind>,
    pub(crate) layout: Layout,
    pub(crate) block_size: Option<usize>,
    pub(crate) supplies: Supplies,
    pub(crate) threads: usize,
    pub(crate) memory_limit: Option<u64>,
    pub(crate) max_output: Option<u64>,
    pub(crate) isa: Option<Isa>,
    pub(crate) verify: bool,
    pub(crate) gpu: Option<Arc<SharedGpu>>,
    pub(crate) hybrid: bool,
    pub(crate) tuning: Tuning,
    pub(crate) phases: Option<PhasesFn>,
    pub(crate) progress: Option<ProgressFn>,
    pub(crate) notice: Option<NoticeFn>,
    pub(crate) poll: Option<PollFn>,
}

impl Options {
    /// Level 5 and the narrow plan, on every CPU core.
    pub fn new() -> Options {
        Options {
            level: 5,
            plan: None,
            layout: Layout::default(),
            block_size: None,
            supplies: Supplies::default(),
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
    /// one is an [`Error::InvalidOption`](crate::Error::InvalidOption).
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
        self.supplies.priors.choice = PriorChoice::Given(prior.clone());
        self
    }

    /// As [`prior`](Options::prior), with a projection of the caller's. The archive records it.
    pub fn projected_prior(mut self, prior: &ProjectedPrior) -> Options {
        self.supplies.priors.choice = PriorChoice::Projected(prior.clone());
        self
    }

    /// Starts every block from nothing. An archive that uses the baked prior still decodes.
    pub fn no_prior(mut self) -> Options {
        self.supplies.priors.choice = PriorChoice::None;
        self
    }

    /// How blocks use their prior's counts.
    pub fn prior_use(mut self, usage: PriorUse) -> Options {
        self.supplies.priors.usage = usage;
        self
    }

    /// Asks `find` for the prior of this [`id`](Prior::id), when an archive needs one not given.
    pub fn on_missing_prior(
        mut self,
        find: impl Fn(u32) -> Option<Prior> + Send + Sync + 'static,
    ) -> Options {
        self.supplies.priors.find = Some(Arc::new(find));
        self
    }

    /// Adds a stage to the level's model, in place of any with the same name. A block has up to four.
    ///
    /// Decoding takes its stages from the archive. It needs this only to be given a stage from
    /// outside trex, or an [`Lstm`](crate::Lstm) with other weights than the baked ones. A GPU runs
    /// only trex's own stages, and leaves blocks with others to the CPU. Compressing with one of those
    /// on [`Device::Cuda`] is an [`Error::InvalidOption`](crate::Error::InvalidOption).
    pub fn stage(mut self, stage: impl Stage) -> Options {
        self.supplies.stages.add(Arc::new(stage));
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
    /// [`Error::OverLimit`](crate::Error::OverLimit), which names the need.
    pub fn memory_limit(mut self, bytes: u64) -> Options {
        self.memory_limit = Some(bytes);
        self
    }

    /// Caps what decoding gives, for archives that are not trusted. By default there is no cap.
    ///
    /// The block that would pass the cap is not decoded, and gives [`Error::OverLimit`](crate::Error::OverLimit). A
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

    pub(crate) fn tuned(mut self, tuning: Tuning) -> Options {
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
            .field("prior", &self.supplies.priors.choice)
            .field("prior_use", &self.supplies.priors.usage)
            .field(
                "stages",
                &self.supplies.stages.0.iter().map(|stage| stage.name()).collect::<Vec<_>>(),
            )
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
