//! What a model starts from, on the device: its first weights and any prior.

use trex_base::Result;
use trex_mixing::model::matches::Home;
use trex_mixing::model::{HELD_MATCHES, Model, Primer, PriorUse};

use super::abi::BlockState;
use super::arena::upload_parts;
use super::lookups::first_weights;
use crate::device::cuda::{Buffer, Device};

/// One allocation that no kernel writes to, and the addresses of its parts.
pub struct DevicePrimer {
    buffer: Buffer,
    weights: u64,
    buckets: u64,
    text: u64,
    places: [u64; HELD_MATCHES.len()],
}

impl DevicePrimer {
    pub fn upload(device: &Device, model: &Model, primer: &Primer) -> Result<DevicePrimer> {
        let weights = first_weights(model, primer.weights);
        let [long, short] = primer.places.map(bytemuck::cast_slice);
        let parts: [&[u8]; 5] = [
            bytemuck::cast_slice(&weights),
            bytemuck::cast_slice(primer.buckets),
            primer.text,
            long,
            short,
        ];
        let sent = if model.primed { parts.len() } else { 1 };
        let (buffer, [weights, buckets, text, places @ ..]) = upload_parts(device, parts, sent)?;
        Ok(DevicePrimer { buffer, weights, buckets, text, places })
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.len() as u64
    }

    /// Points a block at this copy of `primer`.
    pub fn bind(&self, model: &Model, primer: &Primer, block: &mut BlockState) {
        block.first_weights = self.weights;
        (block.held_buckets, block.held_bits) = (self.buckets, primer.bits());
        (block.held_text, block.held_text_len) = (self.text, primer.text.len() as u32);
        block.seeds = (primer.usage == PriorUse::Seed).into();
        for (input, matcher) in (model.contexts()..).zip(model.matches) {
            if let Home::Prior(number) = matcher.home {
                block.tables[input] = self.places[number];
                block.table_bits[input] = primer.places[number].len().ilog2();
            }
        }
    }
}
