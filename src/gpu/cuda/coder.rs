//! The coder on a device: it groups blocks into batches, and takes each through its steps.

use std::collections::hash_map::{Entry, HashMap};
use std::iter::repeat_n;
use std::sync::Arc;

use trex_base::{Error, Result};
use trex_mixing::alphabets::BlockAlphabets;
use trex_mixing::model::{Model, Plan, Primer};
use trex_mixing::{Progress, payload};

use super::abi::{RESIDENT_STAGED_THREAD_BLOCKS, RESIDENT_THREAD_BLOCKS, THREADS, tile_threads};
use super::arena::{Arena, Arenas};
use super::cache::DeviceCache;
use super::direction::Direction;
use super::gather::Gatherer;
use super::layout::{Layout, padded_lanes, worst_streams};
use super::network::DeviceNetwork;
use super::primer::DevicePrimer;
use super::ptx;
use super::rule::LstmRule;
use super::scratch::Scratch;
use super::stages::StageKernels;
use super::transfer::{download_texts, to_words, upload_alphabets, upload_texts};
use super::waves::{Batch, RowKernels, coder_threads, run_together};
use crate::device::cuda::{self, Device, Module};
use crate::gpu::capacity::Capacity;
use crate::gpu::lstm_kernel::LstmKernel;
use crate::gpu::phases::{CompressPhases, Stopwatch};
use crate::gpu::stage_set::StageSet;
use crate::tune::Tuning;

/// The most blocks that share launches. It is well within the height of a grid.
const MAX_BATCH_LEN: usize = 8 << 10;

/// An open device with the kernels loaded, and a stream of its own. It is `Send`.
pub(crate) struct CudaCoder {
    ordinal: usize,
    device: Device,
    module: Module,
    gatherer: Gatherer,
    /// By model id, from a row's first use.
    rows: HashMap<u8, RowKernels>,
    /// From the first block that has stages.
    stages: Option<StageKernels>,
    /// From the first block that has an LSTM.
    rule: Option<LstmRule>,
    forced: Option<LstmKernel>,
    cache: Arc<DeviceCache>,
    tables: Scratch,
    state: Scratch,
    work: Scratch,
    watch: Stopwatch,
}

/// What a batch reads and does not own. It must outlive the batch's launches.
pub(crate) struct DeviceModel {
    primer: Arc<DevicePrimer>,
    network: Option<Arc<DeviceNetwork>>,
}

/// What opens a second coder that holds the same priors as the first.
pub(crate) struct CoderFactory {
    ordinal: usize,
    cache: Arc<DeviceCache>,
}

impl CoderFactory {
    pub fn open(&self) -> Result<CudaCoder> {
        Ok(CudaCoder { cache: self.cache.clone(), ..CudaCoder::open(self.ordinal)? })
    }
}

impl CudaCoder {
    /// How many CUDA devices there are: at least one, or [`Error::NoDevice`] with the reason.
    pub fn count() -> Result<usize> {
        cuda::device_count()
    }

    /// Opens a device, or gives [`Error::NoDevice`] with the reason.
    pub fn open(ordinal: usize) -> Result<CudaCoder> {
        let open = || {
            let device = Device::open(ordinal)?;
            let module = device.load(ptx::WIDE)?;
            Ok(CudaCoder {
                ordinal,
                gatherer: Gatherer::load(&module)?,
                device,
                module,
                rows: HashMap::new(),
                stages: None,
                rule: None,
                forced: None,
                cache: Arc::default(),
                tables: Scratch::default(),
                state: Scratch::default(),
                work: Scratch::default(),
                watch: Stopwatch::start(),
            })
        };
        open().map_err(|error| match error {
            Error::Device(reason) => Error::NoDevice(reason),
            other => other,
        })
    }

    pub fn name(&self) -> &str {
        &self.device.name
    }

    pub fn factory(&self) -> CoderFactory {
        CoderFactory { ordinal: self.ordinal, cache: self.cache.clone() }
    }

    /// Where the time went since the last call of this.
    pub fn take_phases(&mut self) -> CompressPhases {
        self.watch.take()
    }

    /// Steps LSTMs with this kernel wherever it can run, or with `None` lets each batch choose.
    pub fn force(&mut self, kernel: Option<LstmKernel>) {
        self.forced = kernel;
    }

    /// Takes its choice among the LSTM's kernels from `tuning`, unless it has one.
    pub fn tune(&mut self, tuning: &Tuning, note: &dyn Fn(&str)) -> Result<()> {
        if self.rule.is_none() {
            let identity = LstmRule::identity(&self.device)?;
            self.rule = Some(LstmRule::of(&tuning.config(&identity, &LstmRule::space(), note)));
        }
        Ok(())
    }

    /// How many blocks like this one the device should have at once.
    pub fn capacity(&self, plan: &Plan, stage_set: StageSet) -> Capacity {
        let each = if stage_set == StageSet::NONE {
            RESIDENT_THREAD_BLOCKS
        } else {
            RESIDENT_STAGED_THREAD_BLOCKS
        };
        let resident = self.device.multiprocessors as usize * each * THREADS;
        let threads = coder_threads(plan.model, plan.lanes);
        let to_fill = resident / (plan.lanes * tile_threads(plan.model)).next_multiple_of(threads);
        let Arenas { tables, state, work } =
            Layout::new(&[*plan], stage_set, &worst_streams(&[*plan]), Arenas::default()).arenas;
        let per_block = tables.used() + state.used() + work.used() + plan.len as u64;
        let kept = self.tables.len() + self.state.len() + self.work.len() + self.gatherer.bytes();
        // A device that cannot answer will fail again, where that can be reported.
        let room = (kept + self.device.free_memory().unwrap_or(0)) as u64;
        let to_fit = room / 4 * 3 / per_block;
        let streams = to_fit.clamp(1, 2);
        let batch = (to_fit / streams).min(to_fill.min(MAX_BATCH_LEN) as u64).max(1);
        Capacity { batch: batch as usize, streams: streams as usize }
    }

    /// Puts what a model starts from on the device, where it stays until another prior or
    /// network is used.
    pub fn hold(&mut self, model: &Model, primer: &Primer) -> Result<DeviceModel> {
        self.watch.restart();
        let (on_device, sent) = self.cache.primer(&self.device, model, primer)?;
        if model.primed {
            self.watch.phases.prior_bytes += sent;
            self.watch.lap(|phases| &mut phases.prior_upload);
        }
        let mut network = None;
        if let Some(lstm) = StageSet::lstm_among(primer.stages) {
            let (held, sent) = self.cache.network(&self.device, lstm)?;
            network = Some(held);
            self.watch.phases.prior_bytes += sent;
            self.watch.lap(|phases| &mut phases.prior_upload);
        }
        Ok(DeviceModel { primer: on_device, network })
    }

    /// As `CpuCoder::encode`, for several wide blocks at once.
    pub fn encode(
        &mut self,
        blocks: &[(Plan, Primer, &[u8])],
        progress: Progress,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut payloads = Vec::new();
        let groups =
            blocks.chunk_by(|one, next| share_a_batch((&one.0, &one.1), (&next.0, &next.1)));
        for batch in groups.flat_map(|group| group.chunks(MAX_BATCH_LEN)) {
            let plans: Vec<_> = batch.iter().map(|(plan, ..)| *plan).collect();
            let alphabets =
                batch.iter().map(|(plan, primer, text)| payload::alphabets_for(plan, primer, text));
            let (alphabets, primer) = (alphabets.collect::<Result<Vec<_>>>()?, &batch[0].1);
            let (layout, held) =
                self.prepare(&plans, primer, &alphabets, &worst_streams(&plans))?;
            let texts: Vec<_> = batch.iter().map(|(.., text)| *text).collect();
            upload_texts(&self.work, &layout, &texts)?;
            self.watch.lap(|phases| &mut phases.input_upload);
            self.run(&plans, &layout, &held, Direction::Encode, progress)?;
            let (device, work) = (&self.device, &self.work);
            let coded = self.gatherer.payloads(device, work, &layout, &plans, primer, &alphabets);
            payloads.extend(coded?);
            self.watch.lap(|phases| &mut phases.download);
        }
        Ok(payloads)
    }

    /// As `CpuCoder::decode`, for several wide blocks at once: each has a payload and a place.
    pub fn decode(
        &mut self,
        blocks: &mut [(Plan, Primer, &[u8], &mut [u8])],
        progress: Progress,
    ) -> Result<()> {
        let groups =
            blocks.chunk_by_mut(|one, next| share_a_batch((&one.0, &one.1), (&next.0, &next.1)));
        for batch in groups.flat_map(|group| group.chunks_mut(MAX_BATCH_LEN)) {
            let plans: Vec<_> = batch.iter().map(|(plan, ..)| *plan).collect();
            let (mut alphabets, mut streams) = (Vec::new(), Vec::new());
            for (plan, primer, payload, _) in &*batch {
                let parts = payload::split(plan, primer, payload)?;
                alphabets.push(parts.0);
                streams.extend(parts.1);
                streams.extend(repeat_n(&[][..], padded_lanes(plan) - plan.lanes));
            }
            let lens: Vec<_> = streams.iter().map(|stream| stream.len().div_ceil(4)).collect();
            let (layout, held) = self.prepare(&plans, &batch[0].1, &alphabets, &lens)?;
            let words = to_words(&streams, &lens)?;
            self.watch.lap(|phases| &mut phases.host_preparation);
            self.work.upload(layout.spans[0].address, &words)?;
            self.watch.lap(|phases| &mut phases.input_upload);
            self.run(&plans, &layout, &held, Direction::Decode, progress)?;
            let mut texts: Vec<_> = batch.iter_mut().map(|(.., text)| &mut **text).collect();
            download_texts(&self.work, &layout, &mut texts)?;
            self.watch.lap(|phases| &mut phases.download);
        }
        Ok(())
    }

    /// Lays a batch out and clears its memory.
    fn prepare(
        &mut self,
        plans: &[Plan],
        primer: &Primer,
        alphabets: &[BlockAlphabets],
        stream_words: &[usize],
    ) -> Result<(Layout, DeviceModel)> {
        let model = plans[0].model;
        let stage_set = StageSet::of(primer.stages)
            .ok_or_else(|| Error::Device("a stage has no kernels".into()))?;
        let held = self.hold(model, primer)?;
        let needs = Layout::new(plans, stage_set, stream_words, Arenas::default()).arenas;
        self.watch.lap(|phases| &mut phases.host_preparation);
        let arenas = Arenas {
            tables: Arena::at(self.tables.reserve(&self.device, needs.tables.used())?),
            state: Arena::at(self.state.reserve(&self.device, needs.state.used())?),
            work: Arena::at(self.work.reserve(&self.device, needs.work.used())?),
        };
        self.tables.zero(needs.tables.used())?;
        self.state.zero(needs.state.used())?;
        self.device.synchronize()?;
        self.watch.lap(|phases| &mut phases.allocation);

        let mut layout = Layout::new(plans, stage_set, stream_words, arenas);
        layout.blocks.iter_mut().for_each(|block| held.primer.bind(model, primer, block));
        self.watch.lap(|phases| &mut phases.host_preparation);
        if model.alphabets {
            upload_alphabets(&self.work, &mut layout, alphabets)?;
        }
        self.work.upload(layout.blocks_address, &layout.blocks)?;
        self.work.upload(layout.spans_address, &layout.spans)?;
        layout.stages.iter().try_for_each(|stages| stages.upload(&self.work))?;
        self.watch.lap(|phases| &mut phases.input_upload);
        Ok((layout, held))
    }

    fn run(
        &mut self,
        plans: &[Plan],
        layout: &Layout,
        held: &DeviceModel,
        direction: Direction,
        progress: Progress,
    ) -> Result<()> {
        let (device, model) = (&self.device, plans[0].model);
        let kernels = match self.rows.entry(model.id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(RowKernels::load(device, &self.module, model)?),
        };
        let mut lockstep = None;
        if let Some(stages) = &layout.stages {
            let loaded = match &mut self.stages {
                Some(loaded) => loaded,
                empty => empty.insert(StageKernels::load(device)?),
            };
            let network = held.network.as_deref();
            let rule = self.forced.map(LstmRule::only).or(self.rule).unwrap_or(LstmRule::DEFAULT);
            lockstep = Some(loaded.start(device, plans, stages, network, direction, rule)?);
        }
        Batch { device, kernels, plans, layout, tables: &self.tables, lockstep }
            .run(direction, progress)?;
        self.watch.lap(|phases| &mut phases.kernel);
        Ok(())
    }
}

fn share_a_batch(one: (&Plan, &Primer), other: (&Plan, &Primer)) -> bool {
    let start = |primer: &Primer| (primer.identity(), StageSet::of(primer.stages));
    run_together(one.0, other.0) && start(one.1) == start(other.1)
}
