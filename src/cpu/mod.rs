//! Codes blocks on the CPU: with the vector loop where it runs, and else with the reference.
#![allow(unsafe_code)]
#![cfg_attr(
    not(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
    )),
    allow(unused)
)]

mod absorb;
mod blend;
mod group;
mod matching;
mod mix;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod nibble;
mod scout;
mod state;
#[cfg(test)]
mod tests;
mod text;
mod turn;
mod vector;
mod waves;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::coder::range::{RangeDecoder, RangeEncoder, Stream};
use crate::coder::{Outcome, Progress, Text, payload, reference};
use crate::model::menu::{Menus, PLAIN_MENUS};
use crate::model::mixer::PerNode;
use crate::model::{Plan, Primer};
use crate::{Error, Isa, Result};
use text::SharedText;

/// Codes one block at a time. No block learns from another.
///
/// A narrow block runs on the calling thread, a wide one on the current rayon pool.
pub(crate) struct CpuCoder {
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

    /// The payload for `block`, or `None` if it would be no shorter than the block.
    pub fn encode(
        &mut self,
        plan: &Plan,
        primer: &Primer,
        block: &[u8],
        progress: Progress,
    ) -> Result<Option<Vec<u8>>> {
        let streams = (0..plan.lanes).map(|_| RangeEncoder::new()).collect();
        let menus = payload::menus_for(plan, primer, block)?;
        let coded = self.run(plan, primer, &menus, Text::Known(block), streams, progress)?;
        let mut streams =
            coded.streams.into_iter().map(RangeEncoder::finish).collect::<Result<Vec<_>>>()?;
        let last = streams.pop().expect("there is a lane");
        payload::join(plan, primer, &menus, &streams, last)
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
        let (menus, streams) = payload::split(plan, primer, payload)?;
        let streams = streams.into_iter().map(RangeDecoder::new).collect();
        self.run(plan, primer, &menus, Text::Unknown(block), streams, progress)?;
        Ok(())
    }

    /// The weights that the first team has after coding `block`.
    pub fn rehearse(&self, plan: &Plan, primer: &Primer, block: &[u8]) -> Result<Vec<PerNode>> {
        let streams = (0..plan.lanes).map(|_| RangeEncoder::new()).collect();
        Ok(self.run(plan, primer, &PLAIN_MENUS, Text::Known(block), streams, &|_| ())?.weights)
    }

    fn run<'a, S: Stream>(
        &self,
        plan: &Plan,
        primer: &Primer<'a>,
        menus: &'a Menus,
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
        let hot_loop = None;
        #[cfg(target_arch = "x86_64")]
        let hot_loop = hot_loop.or(x86::hot_loop(self.isa, plan.model));
        #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
        let hot_loop = hot_loop.or(neon::hot_loop(self.isa, plan.model));
        if let Some(hot_loop) = hot_loop {
            return waves::run(
                (self.isa, hot_loop),
                plan,
                primer,
                menus,
                SharedText::new(text),
                streams,
                after_wave,
            );
        }
        reference::run(self.isa, plan, primer, menus, text, streams, after_wave)
    }
}
