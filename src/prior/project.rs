//! Projecting: turning a prior's rows into the table that coders read, and indexing its text.

use std::fmt;
use std::sync::Arc;

use trex_base::{Error, Result, Table, available_threads, start_pool};
use trex_mixing::model::context::{History, Traits, slot};
use trex_mixing::model::matches::MatchModel;
use trex_mixing::model::mixer::{PerNode, weights_len};
use trex_mixing::model::node::Bucket;
use trex_mixing::model::{HELD_MATCHES, MODELS, Model, Primer, PriorUse};
use xxhash_rust::xxh3::xxh3_64;

use super::file::{BITS, CAPS, Contents, Prior};
use super::place::{Claim, ProjectionStats, fill};
use super::weights::Weights;

/// Each thread reads every context, so more than this gain little.
const MAX_THREADS: usize = 8;

/// A [`Prior`] as the tables that coders read. Nothing writes to them, and clones share them.
#[derive(Clone)]
pub struct ProjectedPrior(Arc<Tables>);

struct Tables {
    source: Prior,
    cap: u32,
    buckets: Table<Bucket>,
    text: Vec<u8>,
    places: [Table<u32>; HELD_MATCHES.len()],
    weights: Vec<Weights>,
    stats: Vec<ProjectionStats>,
}

/// Projects `prior` into a table of 2^`bits` buckets of 32 bytes, with `bits` from 8 to 24.
///
/// Where contexts want one slot, the one that was seen most often has it. A node's two counts are
/// halved, rounding up, until their sum is at most `cap`, which is from 2 to 255. The work is
/// shared among threads, and the result does not depend on them.
pub fn project_device_prior(prior: &Prior, bits: u32, cap: u32) -> Result<ProjectedPrior> {
    ProjectedPrior::new(prior, bits, cap, available_threads())
}

impl ProjectedPrior {
    pub(crate) fn new(
        prior: &Prior,
        bits: u32,
        cap: u32,
        threads: usize,
    ) -> Result<ProjectedPrior> {
        for (name, value, range) in [("bits", bits, BITS), ("cap", cap, CAPS)] {
            if !range.contains(&value) {
                let (low, high) = range.into_inner();
                let message = format!("a prior's {name} must be from {low} to {high}");
                return Err(Error::InvalidOption(message));
            }
        }
        let Contents { rows, text, weights } = prior.contents()?;
        let mut buckets = Table::new(1 << bits)?;
        let (stats, [long, short]) = start_pool(threads.clamp(1, MAX_THREADS))?.install(|| {
            rayon::join(
                || fill(&mut buckets, &rows, cap),
                || HELD_MATCHES.map(|model| index(&text, &model)),
            )
        });
        let (source, places, stats) = (prior.clone(), [long?, short?], stats?);
        Ok(ProjectedPrior(Arc::new(Tables { source, cap, buckets, text, places, weights, stats })))
    }

    /// The prior that it was made from.
    pub fn source(&self) -> &Prior {
        &self.0.source
    }

    /// The [`Prior::hash`] of its source.
    pub fn source_hash(&self) -> u64 {
        self.source().hash()
    }

    /// Its table has this power of two of buckets.
    pub fn bits(&self) -> u32 {
        self.0.buckets.len().ilog2()
    }

    /// The most that a node's two counts add up to.
    pub fn cap(&self) -> u32 {
        self.0.cap
    }

    /// One for each context that a prior holds.
    pub fn stats(&self) -> &[ProjectionStats] {
        &self.0.stats
    }

    /// The most bytes that projecting `prior` takes.
    pub(crate) fn memory(prior: &Prior, bits: u32) -> u64 {
        // Parsed rows and their runs, or text and its places, for each byte of the file.
        const PER_BYTE: u64 = 20;
        // A few bytes can stand for all of a model's weights, for each of the two uses.
        let primed = MODELS.iter().filter(|model| model.primed);
        let weights: usize = primed.map(|model| 2 * weights_len(model, model.own_sets)).sum();
        (((size_of::<Bucket>() + size_of::<Claim>()) as u64) << bits)
            + PER_BYTE * prior.as_bytes().len() as u64
            + (weights * size_of::<PerNode>()) as u64
    }

    pub(crate) fn primer(&self, model: &Model, usage: PriorUse) -> Primer<'_> {
        let Tables { buckets, text, places, weights, .. } = &*self.0;
        let weights = weights.iter().find(|it| it.model.id == model.id && it.usage == usage);
        Primer {
            stages: &[],
            key: xxh3_64(bytemuck::bytes_of(&[
                self.source_hash(),
                self.bits().into(),
                self.cap().into(),
            ])),
            usage,
            buckets,
            text,
            places: places.each_ref().map(|table| &**table),
            weights: weights.map_or(&[], |weights| &weights.values),
        }
    }
}

impl fmt::Debug for ProjectedPrior {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} in {} bits with a cap of {}", self.source(), self.bits(), self.cap())
    }
}

/// The latest offset in `text` for each hash of the bytes before it.
fn index(text: &[u8], model: &MatchModel) -> Result<Table<u32>> {
    let bits = text.len().next_power_of_two().ilog2().clamp(1, model.bits);
    let mut table = Table::new(1 << bits)?;
    let (places, mut history) = (&mut *table, History::default());
    for (offset, &byte) in (0..).zip(text) {
        places[slot(model.hash(&history), bits)] = offset;
        history.push(byte, Traits { words: false, spelling: false });
    }
    Ok(table)
}
