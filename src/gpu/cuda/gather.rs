//! Packs an encoded batch's streams together on the device, and fetches them as payloads.

use std::iter::zip;

use trex_base::{Error, Result, copied, zeroed};
use trex_mixing::alphabets::BlockAlphabets;
use trex_mixing::model::{Plan, Primer};
use trex_mixing::payload;

use super::abi::{GATHER_WORDS, Gather, THREADS};
use super::layout::{Layout, padded_lanes};
use super::scratch::Scratch;
use crate::device::cuda::{Device, Grid, Kernel, Module};

pub struct Gatherer {
    kernel: Kernel,
    packed: Scratch,
}

impl Gatherer {
    pub fn load(module: &Module) -> Result<Gatherer> {
        Ok(Gatherer { kernel: module.kernel("gather")?, packed: Scratch::default() })
    }

    /// The device memory that it keeps for the next batch.
    pub fn bytes(&self) -> usize {
        self.packed.len()
    }

    /// `work` has the streams where `layout` says.
    pub fn payloads(
        &mut self,
        device: &Device,
        work: &Scratch,
        layout: &Layout,
        plans: &[Plan],
        primer: &Primer,
        alphabets: &[BlockAlphabets],
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut spans = layout.spans.clone();
        work.download(layout.spans_address, &mut spans)?;
        if zip(&spans, &layout.spans).any(|(span, room)| span.len > room.len) {
            return Err(Error::Device("a lane reports an impossible length".into()));
        }
        let total: u64 = spans.iter().map(|span| span.len).sum();
        let start = self.packed.reserve(device, 4 * total)?;
        let destinations = spans
            .iter()
            .scan(start, |next, span| Some(std::mem::replace(next, *next + 4 * span.len)));
        work.upload(layout.destinations, &destinations.collect::<Vec<_>>())?;
        let longest = spans.iter().map(|span| span.len).fold(1, u64::max);
        let grid = Grid {
            columns: spans.len() as u32,
            rows: longest.div_ceil(GATHER_WORDS as u64) as u32,
            threads: THREADS as u32,
        };
        let arguments = Gather { spans: layout.spans_address, destinations: layout.destinations };
        self.kernel.launch(grid, &arguments)?;

        let mut words = zeroed::<u32>(total as usize)?;
        self.packed.download(start, &mut words)?;
        words.iter_mut().for_each(|word| *word = word.to_be());
        let mut bytes: &[u8] = bytemuck::cast_slice(&words);
        let mut streams = spans.iter().map(|span| {
            let stream = bytes.split_off(..4 * span.len as usize).expect("all were fetched");
            &stream[..stream.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
        });
        let payloads = zip(plans, alphabets).map(|(plan, alphabets)| {
            let streams: Vec<_> = streams.by_ref().take(padded_lanes(plan)).collect();
            let (last, others) = streams[..plan.lanes].split_last().expect("there is a lane");
            payload::join(plan, primer, alphabets, others, copied(last)?)
        });
        payloads.collect()
    }
}
