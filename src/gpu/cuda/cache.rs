//! Keeps priors and networks on the device between calls, so that each is sent once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use trex_base::Result;
use trex_mixing::model::{Model, Primer, PriorUse};

use super::network::DeviceNetwork;
use super::primer::DevicePrimer;
use crate::device::cuda::Device;
use crate::stage::Lstm;

/// The coders of one device share it.
#[derive(Default)]
pub struct DeviceCache {
    /// By model id.
    primers: Mutex<HashMap<u8, Slot<PrimerIdentity, DevicePrimer>>>,
    network: Mutex<Slot<u64, DeviceNetwork>>,
}

type PrimerIdentity = (u64, PriorUse);

/// The latest upload, with what identifies it.
type Slot<K, T> = Option<(K, Arc<T>)>;

impl DeviceCache {
    /// Uploads `primer` unless it is the model's latest. Also gives how many bytes that sent.
    pub fn primer(
        &self,
        device: &Device,
        model: &Model,
        primer: &Primer,
    ) -> Result<(Arc<DevicePrimer>, u64)> {
        let upload = || DevicePrimer::upload(device, model, primer);
        let mut primers = self.primers.lock();
        fill(primers.entry(model.id).or_default(), primer.identity(), upload, DevicePrimer::bytes)
    }

    /// As [`primer`](DeviceCache::primer), for a network.
    pub fn network(&self, device: &Device, lstm: &Lstm) -> Result<(Arc<DeviceNetwork>, u64)> {
        let upload = || DeviceNetwork::upload(device, lstm.network());
        fill(&mut self.network.lock(), lstm.hash(), upload, DeviceNetwork::bytes)
    }
}

fn fill<K: PartialEq, T>(
    slot: &mut Slot<K, T>,
    key: K,
    upload: impl FnOnce() -> Result<T>,
    bytes: fn(&T) -> u64,
) -> Result<(Arc<T>, u64)> {
    if let Some((_, kept)) = slot.as_ref().filter(|(kept, _)| *kept == key) {
        return Ok((kept.clone(), 0));
    }
    // The old one is freed before the new one needs the room.
    *slot = None;
    let (_, fresh) = slot.insert((key, Arc::new(upload()?)));
    Ok((fresh.clone(), bytes(fresh)))
}
