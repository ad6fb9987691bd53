//! The coder on a device: it groups blocks into batches, and moves their bytes there and back.

mod abi;
#[cfg(test)]
mod header;
mod held;
mod layout;
mod lookups;
mod network;
mod recurrence;
mod rule;
mod scratch;
mod stages;
mod subject;
mod suite;
#[cfg(test)]
mod tests;
mod waves;

use std::collections::hash_map::{Entry, HashMap};
use std::iter::{repeat_n, zip};
use std::sync::Arc;

use trex_base::{Error, Result, zeroed};
use trex_mixing::alphabets::BlockAlphabets;
use trex_mixing::model::{Model, Plan, Primer};
use trex_mixing::{Progress, payload};

use super::phases::{CompressPhases, Stopwatch};
use super::staging::Staging;
use super::{Capacity, LstmKernel};
use crate::device::cuda::{self, Device, Grid, Kernel, Module};
use crate::tune::Tuning;
use abi::{
    GATHER_WORDS, Gather, RESIDENT_STAGED_THREAD_BLOCKS, RESIDENT_THREAD_BLOCKS, THREADS,
    tile_threads,
};
use held::{Held, Shelf};
use layout::{Arena, Arenas, Layout, padded_lanes, worst_stream_words};
use network::HeldNetwork;
use rule::LstmRule;
use scratch::Scratch;
use stages::StageKernels;
pub(crate) use subject::cuda_subject;
pub(crate) use suite::check_lstm;
use waves::{Batch, Direction, RowKernels, coder_threads, run_together};

const PTX: &str = include_str!("../../../kernels/built/wide.ptx");
/// The most blocks that share launches. It is well within the height of a grid.
const MAX_BATCH_LEN: usize = 8 << 10;
/// Texts up to this long are joined on the host, which costs less than a copy for each.
const SMALL_TEXT_LEN: usize = 64 << 10;

/// An open device with the kernels loaded, and a stream of its own. It is `Send`.
pub(crate) struct GpuCoder {
    ordinal: usize,
    device: Device,
    module: Module,
    gather: Kernel,
    /// By model id, from a row's first use.
    rows: HashMap<u8, RowKernels>,
    /// From the first block that has stages.
    stages: Option<StageKernels>,
    /// From the first block that has an LSTM.
    rule: Option<LstmRule>,
    forced: Option<LstmKernel>,
    shelf: Shelf,
    tables: Scratch,
    state: Scratch,
    work: Scratch,
    gathered: Scratch,
    watch: Stopwatch,
}

/// What a batch reads and does not own. It must outlive the batch's launches.
pub(crate) struct Holdings {
    start: Arc<Held>,
    network: Option<Arc<HeldNetwork>>,
}

/// What opens a second coder that holds the same priors as the first.
pub(crate) struct Sibling(usize, Shelf);

impl Sibling {
    pub fn open(&self) -> Result<GpuCoder> {
        Ok(GpuCoder { shelf: self.1.clone(), ..GpuCoder::open(self.0)? })
    }
}

impl GpuCoder {
    /// How many CUDA devices there are: at least one, or [`Error::NoDevice`] with the reason.
    pub fn count() -> Result<usize> {
        cuda::device_count()
    }

    /// Opens a device, or gives [`Error::NoDevice`] with the reason.
    pub fn open(ordinal: usize) -> Result<GpuCoder> {
        let open = || {
            let device = Device::open(ordinal)?;
            let module = device.load(PTX)?;
            let gather = module.kernel("gather")?;
            let (rows, [tables, state, work, gathered]) = <(_, [Scratch; 4])>::default();
            let (shelf, watch) = (Shelf::default(), Stopwatch::start());
            Ok(GpuCoder {
                ordinal,
                device,
                module,
                gather,
                rows,
                stages: None,
                rule: None,
                forced: None,
                shelf,
                tables,
                state,
                work,
                gathered,
                watch,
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

    pub fn sibling(&self) -> Sibling {
        Sibling(self.ordinal, self.shelf.clone())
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
    pub fn capacity(&self, plan: &Plan, staging: Staging) -> Capacity {
        let each = if staging == Staging::NONE {
            RESIDENT_THREAD_BLOCKS
        } else {
            RESIDENT_STAGED_THREAD_BLOCKS
        };
        let resident = self.device.multiprocessors as usize * each * THREADS;
        let threads = coder_threads(plan.model, plan.lanes);
        let to_fill = resident / (plan.lanes * tile_threads(plan.model)).next_multiple_of(threads);
        let Arenas { tables, state, work } =
            Layout::new(&[*plan], staging, &worst_streams(&[*plan]), Arenas::default()).arenas;
        let per_block = tables.used() + state.used() + work.used() + plan.len as u64;
        let held = self.tables.len() + self.state.len() + self.work.len() + self.gathered.len();
        // A device that cannot answer will fail again, where that can be reported.
        let room = (held + self.device.free_memory().unwrap_or(0)) as u64;
        let to_fit = room / 4 * 3 / per_block;
        let streams = to_fit.clamp(1, 2);
        let batch = (to_fit / streams).min(to_fill.min(MAX_BATCH_LEN) as u64).max(1);
        Capacity { batch: batch as usize, streams: streams as usize }
    }

    /// Puts what a model starts from on the device, where it stays until another prior or
    /// network is used.
    pub fn hold(&mut self, model: &Model, primer: &Primer) -> Result<Holdings> {
        self.watch.restart();
        let (start, sent) = self.shelf.get(&self.device, model, primer)?;
        if model.primed {
            self.watch.phases.prior_bytes += sent;
            self.watch.lap(|phases| &mut phases.prior_upload);
        }
        let mut network = None;
        if let Some(lstm) = Staging::lstm_among(primer.stages) {
            let (held, sent) = self.shelf.network(&self.device, lstm)?;
            network = Some(held);
            self.watch.phases.prior_bytes += sent;
            self.watch.lap(|phases| &mut phases.prior_upload);
        }
        Ok(Holdings { start, network })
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
            let mut address = layout.blocks[0].text;
            for texts in batch.chunk_by(|one, next| are_small(&one.0, &next.0)) {
                if let [(.., text)] = texts {
                    self.work.upload(address, text)?;
                } else {
                    let mut joined = zeroed(texts.iter().map(|(plan, ..)| plan.len).sum())?;
                    zip(&mut joined, texts.iter().flat_map(|(.., text)| *text))
                        .for_each(|(to, from): (&mut u8, _)| *to = *from);
                    self.work.upload(address, &joined)?;
                }
                address += texts.iter().map(|(plan, ..)| plan.len as u64).sum::<u64>();
            }
            self.watch.lap(|phases| &mut phases.input_upload);
            self.run(&plans, &layout, &held, Direction::Encode, progress)?;
            payloads.extend(self.collect_payloads(&plans, primer, &alphabets, layout)?);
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
            let mut address = layout.blocks[0].text;
            for texts in batch.chunk_by_mut(|one, next| are_small(&one.0, &next.0)) {
                let len = texts.iter().map(|(plan, ..)| plan.len).sum();
                if let [(.., text)] = texts {
                    self.work.download(address, text)?;
                } else {
                    let mut joined = zeroed(len)?;
                    self.work.download(address, &mut joined)?;
                    let places = texts.iter_mut().flat_map(|(.., text)| text.iter_mut());
                    zip(places, joined).for_each(|(to, from)| *to = from);
                }
                address += len as u64;
            }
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
    ) -> Result<(Layout, Holdings)> {
        let model = plans[0].model;
        let staging = Staging::of(primer.stages)
            .ok_or_else(|| Error::Device("a stage has no kernels".into()))?;
        let held = self.hold(model, primer)?;
        let needs = Layout::new(plans, staging, stream_words, Arenas::default()).arenas;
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

        let mut layout = Layout::new(plans, staging, stream_words, arenas);
        layout.blocks.iter_mut().for_each(|block| held.start.lend(model, primer, block));
        self.watch.lap(|phases| &mut phases.host_preparation);
        if model.alphabets {
            self.upload_alphabets(&mut layout, alphabets)?;
        }
        self.work.upload(layout.blocks_address, &layout.blocks)?;
        self.work.upload(layout.spans_address, &layout.spans)?;
        layout.stages.iter().try_for_each(|stages| stages.upload(&self.work))?;
        self.watch.lap(|phases| &mut phases.input_upload);
        Ok((layout, held))
    }

    /// Most small blocks have plain alphabets, and those share one copy.
    fn upload_alphabets(&self, layout: &mut Layout, alphabets: &[BlockAlphabets]) -> Result<()> {
        let mut plain = None;
        for (block, alphabets) in zip(&mut layout.blocks, alphabets) {
            let room = block.alphabets;
            if alphabets.are_plain() {
                block.alphabets = *plain.get_or_insert(room);
            }
            if block.alphabets == room {
                self.work.upload(room, std::slice::from_ref(&**alphabets))?;
            }
        }
        Ok(())
    }

    fn run(
        &mut self,
        plans: &[Plan],
        layout: &Layout,
        held: &Holdings,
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

    /// Packs an encoded batch's streams together on the device, and fetches them.
    fn collect_payloads(
        &mut self,
        plans: &[Plan],
        primer: &Primer,
        alphabets: &[BlockAlphabets],
        layout: Layout,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut spans = layout.spans.clone();
        self.work.download(layout.spans_address, &mut spans)?;
        if zip(&spans, &layout.spans).any(|(span, room)| span.len > room.len) {
            return Err(Error::Device("a lane reports an impossible length".into()));
        }
        let total: u64 = spans.iter().map(|span| span.len).sum();
        let start = self.gathered.reserve(&self.device, 4 * total)?;
        let destinations = spans
            .iter()
            .scan(start, |next, span| Some(std::mem::replace(next, *next + 4 * span.len)));
        self.work.upload(layout.destinations, &destinations.collect::<Vec<_>>())?;
        let longest = spans.iter().map(|span| span.len).fold(1, u64::max);
        let grid = Grid {
            columns: spans.len() as u32,
            rows: longest.div_ceil(GATHER_WORDS as u64) as u32,
            threads: THREADS as u32,
        };
        let arguments = Gather { spans: layout.spans_address, destinations: layout.destinations };
        self.gather.launch(grid, &arguments)?;

        let mut words = zeroed::<u32>(total as usize)?;
        self.gathered.download(start, &mut words)?;
        words.iter_mut().for_each(|word| *word = word.to_be());
        let mut bytes: &[u8] = bytemuck::cast_slice(&words);
        let mut streams = spans.iter().map(|span| {
            let stream = bytes.split_off(..4 * span.len as usize).expect("all were fetched");
            &stream[..stream.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
        });
        let payloads = zip(plans, alphabets).map(|(plan, alphabets)| {
            let streams: Vec<_> = streams.by_ref().take(padded_lanes(plan)).collect();
            let (last, others) = streams[..plan.lanes].split_last().expect("there is a lane");
            let mut owned = zeroed(last.len())?;
            owned.copy_from_slice(last);
            payload::join(plan, primer, alphabets, others, owned)
        });
        payloads.collect()
    }
}

fn share_a_batch(one: (&Plan, &Primer), other: (&Plan, &Primer)) -> bool {
    let start = |primer: &Primer| (primer.identity(), Staging::of(primer.stages));
    run_together(one.0, other.0) && start(one.1) == start(other.1)
}

/// The room that each lane of these blocks needs to encode, in words.
fn worst_streams(plans: &[Plan]) -> Vec<usize> {
    let of_block = |plan: &Plan| {
        let spare = repeat_n(0, padded_lanes(plan) - plan.lanes);
        repeat_n(worst_stream_words(plan), plan.lanes).chain(spare)
    };
    plans.iter().flat_map(of_block).collect()
}

/// The streams one after another, each filled out with zeros to its length in words.
fn to_words(streams: &[&[u8]], lens: &[usize]) -> Result<Vec<u32>> {
    let mut words = zeroed::<u32>(lens.iter().sum())?;
    let mut start = 0;
    for (stream, len) in zip(streams, lens) {
        bytemuck::cast_slice_mut(&mut words[start..])[..stream.len()].copy_from_slice(stream);
        start += len;
    }
    words.iter_mut().for_each(|word| *word = u32::from_be(*word));
    Ok(words)
}

fn are_small(one: &Plan, other: &Plan) -> bool {
    one.len.max(other.len) <= SMALL_TEXT_LEN
}
