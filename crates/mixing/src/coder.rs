//! Codes blocks on the CPU: with the vector loop where it runs, and else with the reference.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use trex_base::{Error, Isa, Result};

use crate::model::alphabet::{Alphabets, PLAIN_ALPHABETS};
use crate::model::mixer::PerNode;
use crate::model::{Model, Plan, Primer};
use crate::range_coder::{RangeCoder, RangeDecoder, RangeEncoder};
use crate::text::{Outcome, Progress, Text};
use crate::{payload, reference, simd};

/// Codes one block at a time. No block learns from another.
///
/// A narrow block runs on the calling thread, a wide one on the current rayon pool.
pub struct CpuCoder {
    isa: Isa,
    /// While this is set, coding gives up at the end of a wave.
    pub stop: Option<Arc<AtomicBool>>,
}

impl CpuCoder {
    /// Fails if the CPU lacks `isa`.
    pub fn new(isa: Isa) -> Result<CpuCoder> {
        if !isa.is_available() {
            return Err(Error::NoDevice(format!("this CPU lacks {}", isa.name())));
        }
        Ok(CpuCoder { isa, stop: None })
    }

    /// Whether it codes `model` with the vector loop, and not with the reference.
    pub fn is_vectorised(&self, model: &Model) -> bool {
        simd::hot_loop::<RangeEncoder>(self.isa, model).is_some()
    }

    /// The payload for `block`, or `None` if it would be no shorter than the block.
    pub fn encode(
        &mut self,
        plan: &Plan,
        primer: &Primer,
        block: &[u8],
        progress: Progress,
    ) -> Result<Option<Vec<u8>>> {
        let streams = (0..plan.lanes).map(|_| RangeEncoder::new()).collect();
        let alphabets = payload::alphabets_for(plan, primer, block)?;
        let coded = self.run(plan, primer, &alphabets, Text::Known(block), streams, progress)?;
        let mut streams =
            coded.streams.into_iter().map(RangeEncoder::finish).collect::<Result<Vec<_>>>()?;
        let last = streams.pop().expect("there is a lane");
        payload::join(plan, primer, &alphabets, &streams, last)
    }

    /// Fills `block`. A damaged payload gives an error or wrong bytes, so check the result.
    pub fn decode(
        &mut self,
        plan: &Plan,
        primer: &Primer,
        payload: &[u8],
        block: &mut [u8],
        progress: Progress,
    ) -> Result<()> {
        let (alphabets, streams) = payload::split(plan, primer, payload)?;
        let streams = streams.into_iter().map(RangeDecoder::new).collect();
        self.run(plan, primer, &alphabets, Text::Unknown(block), streams, progress)?;
        Ok(())
    }

    /// The weights that the first team has after coding `block`.
    pub fn trained_weights(
        &self,
        plan: &Plan,
        primer: &Primer,
        block: &[u8],
    ) -> Result<Vec<PerNode>> {
        let streams = (0..plan.lanes).map(|_| RangeEncoder::new()).collect();
        Ok(self.run(plan, primer, &PLAIN_ALPHABETS, Text::Known(block), streams, &|_| ())?.weights)
    }

    fn run<'a, S: RangeCoder>(
        &self,
        plan: &Plan,
        primer: &Primer<'a>,
        alphabets: &'a Alphabets,
        text: Text<'a>,
        streams: Vec<S>,
        progress: Progress,
    ) -> Result<Outcome<S>> {
        let after_wave = &|bytes| {
            progress(bytes);
            match &self.stop {
                Some(stop) if stop.load(Relaxed) => Err(std::io::Error::other("stopped").into()),
                _ => Ok(()),
            }
        };
        match simd::hot_loop(self.isa, plan.model) {
            Some(it) => {
                simd::run((self.isa, it), plan, primer, alphabets, text, streams, after_wave)
            }
            None => reference::run(self.isa, plan, primer, alphabets, text, streams, after_wave),
        }
    }
}
