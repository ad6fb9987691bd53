//! What a model starts from, kept on the device between calls: its prior, its first weights and
//! any network.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use trex_base::Result;
use trex_mixing::model::matches::Home;
use trex_mixing::model::{HELD_MATCHES, Model, Primer, PriorUse};

use super::abi::Block;
use super::layout::Arena;
use super::lookups::first_weights;
use super::network::HeldNetwork;
use crate::device::cuda::{Buffer, Device};
use crate::stage::Lstm;

/// The coders of one device share it.
#[derive(Clone, Default)]
pub struct Shelf {
    /// The latest of each model, by its id.
    models: Arc<Mutex<HashMap<u8, Arc<Held>>>>,
    network: Arc<Mutex<Option<HashedNetwork>>>,
}

type HashedNetwork = (u64, Arc<HeldNetwork>);

/// One allocation that no kernel writes to.
pub struct Held {
    identity: (u64, PriorUse),
    buffer: Buffer,
    weights: u64,
    buckets: u64,
    text: u64,
    places: [u64; HELD_MATCHES.len()],
}

impl Shelf {
    /// Uploads `primer` unless it is there already. Also gives how many bytes that sent.
    pub fn get(&self, device: &Device, model: &Model, primer: &Primer) -> Result<(Arc<Held>, u64)> {
        let mut shelf = self.models.lock().unwrap_or_else(PoisonError::into_inner);
        // Another prior is freed here, before this one needs the room.
        let kept = shelf.remove(&model.id).filter(|held| held.identity == primer.identity());
        let (held, sent) = match kept {
            Some(held) => (held, 0),
            None => {
                let held = Held::upload(device, model, primer)?;
                let sent = held.buffer.len() as u64;
                (Arc::new(held), sent)
            }
        };
        shelf.insert(model.id, held.clone());
        Ok((held, sent))
    }

    /// As [`get`](Shelf::get), for a network. Only the latest stays.
    pub fn network(&self, device: &Device, lstm: &Lstm) -> Result<(Arc<HeldNetwork>, u64)> {
        let mut shelf = self.network.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = shelf.take().filter(|(hash, _)| *hash == lstm.hash());
        let (held, sent) = match kept {
            Some((_, held)) => (held, 0),
            None => {
                let held = HeldNetwork::upload(device, lstm.network())?;
                let sent = held.bytes();
                (Arc::new(held), sent)
            }
        };
        *shelf = Some((lstm.hash(), held.clone()));
        Ok((held, sent))
    }
}

impl Held {
    fn upload(device: &Device, model: &Model, primer: &Primer) -> Result<Held> {
        let weights = first_weights(model, primer.weights);
        let [long, short] = primer.places.map(bytemuck::cast_slice);
        let parts: [&[u8]; 5] = [
            bytemuck::cast_slice(&weights),
            bytemuck::cast_slice(primer.buckets),
            primer.text,
            long,
            short,
        ];
        let mut arena = Arena::default();
        let offsets = parts.map(|part| arena.take(part.len(), 1));
        let buffer = device.allocate(arena.used() as usize)?;
        let sent = if model.primed { &parts[..] } else { &parts[..1] };
        for (part, offset) in sent.iter().zip(offsets).filter(|(part, _)| !part.is_empty()) {
            buffer.upload(offset as usize, part)?;
        }
        let [weights, buckets, text, places @ ..] = offsets.map(|offset| buffer.address() + offset);
        Ok(Held { identity: primer.identity(), buffer, weights, buckets, text, places })
    }

    /// Points a block at this copy of `primer`.
    pub fn lend(&self, model: &Model, primer: &Primer, block: &mut Block) {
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
