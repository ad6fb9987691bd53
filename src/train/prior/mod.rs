//! Training a prior from samples.
//!
//! Weights must be learned, and the gain measured, on text that the prior has not seen, or the
//! mixer would trust it far too much. So drafts are made with some samples held out, and only the
//! last one, which is the prior, has them all.

mod count;
mod folds;
mod mixer;
mod prune;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::io::Read;

use rayon::prelude::*;
use trex_base::{Error, Isa, Result};
use trex_mixing::CpuCoder;
use trex_mixing::model::{Layout, MODELS, Model, Plan, PlanKind, Primer, PriorUse};

use super::limits::{check_samples_len, training_pool};
use super::samples::Samples;
use crate::prior::rows::Family;
use crate::prior::weights::Weights;
use crate::prior::{BITS, Contents, MAX_PRIOR_LEN, Prior, ProjectedPrior, buckets_wanted};
use folds::Folds;
use mixer::MixerTrainer;

const DEFAULT_SIZE: usize = 3_000_000;
const MIN_SIZE: usize = 1 << 10;
pub(super) const MAX_KEPT: usize = 32 << 20;
const CAP: u32 = 255;
/// The most that each family's rows get, in hundredths of the room. The text gets the rest.
const SHARES: [usize; Family::ALL.len()] = [45, 18, 8];
/// A piece adds at most this to a count. The coder learns a file's repeats by itself.
const PIECE_LIMIT: u32 = 1;
/// The weights get at most one part in this many of the file.
const WEIGHTS_PART: usize = 5;
/// The multiples of their stored step that weights may be rounded to.
const GRAINS: [i32; 5] = [1, 2, 4, 6, 8];

/// Builds a [`Prior`] from samples of the data that it will be used on.
///
/// It keeps an even spread of at most 32 MiB of the samples, however many there are. The same
/// samples in the same order give the same prior on every machine.
///
/// ```
/// let mut trainer = trex::Trainer::new().max_size(100_000);
/// for number in 0..200 {
///     trainer.add(format!("{{\"id\": {number}, \"state\": \"shipped\"}}\n").as_bytes())?;
/// }
/// let trained = trainer.finish()?;
/// assert!(trained.with_prior < trained.without_prior);
/// # Ok::<(), trex::Error>(())
/// ```
#[must_use]
pub struct Trainer {
    samples: Samples,
    max_size: usize,
    threads: usize,
    progress: Box<dyn Fn(f64) + Send + Sync>,
}

/// A new prior, and how it did on samples that it had not seen, each compressed alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trained {
    /// The prior. It has since learned from the held-out samples too.
    pub prior: Prior,
    /// The length of the held-out samples.
    pub held_out: u64,
    /// Their payloads at the default level with no prior.
    pub without_prior: u64,
    /// Their payloads at the default level with the prior.
    pub with_prior: u64,
}

impl Trainer {
    /// A trainer with no samples, for a prior of at most 3 MB, on every CPU core.
    pub fn new() -> Trainer {
        let progress = Box::new(|_| ());
        Trainer { samples: Samples::new(MAX_KEPT), max_size: DEFAULT_SIZE, threads: 0, progress }
    }

    /// The most that the prior's file may take, from 1 KiB to 64 MiB.
    pub fn max_size(mut self, bytes: usize) -> Trainer {
        self.max_size = bytes;
        self
    }

    /// How many threads train. The default, 0, is all that the process may use.
    pub fn threads(mut self, threads: usize) -> Trainer {
        self.threads = threads;
        self
    }

    /// Tells `callback`, from any thread, how far [`finish`](Trainer::finish) has come, from 0 to 1.
    pub fn on_progress(mut self, callback: impl Fn(f64) + Send + Sync + 'static) -> Trainer {
        self.progress = Box::new(callback);
        self
    }

    /// Reads one sample to its end: a record, or a file of any length.
    pub fn add(&mut self, sample: impl Read) -> Result<()> {
        if !(MIN_SIZE..=MAX_PRIOR_LEN).contains(&self.max_size) {
            return Err(Error::InvalidOption("a prior's size must be from 1 KiB to 64 MiB".into()));
        }
        self.samples.read(sample)
    }

    /// Trains the prior. It needs at least 1 KiB of samples.
    pub fn finish(mut self) -> Result<Trained> {
        self.add(std::io::empty())?;
        let pieces = self.samples.pieces();
        let len: usize = pieces.iter().map(|piece| piece.len()).sum();
        check_samples_len(len)?;
        let (isa, folds) = (Isa::detect()?, Folds::new(pieces, len));
        training_pool(self.threads)?.install(|| self.train(isa, &folds))
    }

    fn train(&self, isa: Isa, folds: &Folds) -> Result<Trained> {
        let mut mixers: Vec<_> = MODELS
            .iter()
            .filter(|model| model.primed)
            .flat_map(|model| {
                [PriorUse::Predict, PriorUse::Seed].map(|usage| Weights::untrained(model, usage))
            })
            .map(MixerTrainer::new)
            .collect();

        let steps = (2 * folds.drafts + 1) as f64;
        let mut draft = Contents::default();
        for (step, fold) in (0..folds.drafts).rev().enumerate() {
            draft = self.draft(&folds.outside(fold), self.max_size / WEIGHTS_PART / 2);
            (self.progress)((2 * step + 1) as f64 / steps);
            let (projected, texts) = (project(&draft)?, folds.training_texts(fold));
            mixers.par_iter_mut().try_for_each(|mixer| {
                texts.iter().try_for_each(|text| mixer.learn(isa, &projected, text))
            })?;
            (self.progress)((2 * step + 2) as f64 / steps);
        }
        draft.weights = fitting(
            mixers.into_iter().map(|mixer| mixer.weights).collect(),
            self.max_size / WEIGHTS_PART,
        );
        let test_texts = folds.test_texts();
        let [without_prior, with_prior] = evaluate(isa, &project(&draft)?, &test_texts)?;

        let weights = draft.weights;
        let contents = Contents {
            weights: weights.clone(),
            ..self.draft(&folds.pieces, stored_len(&weights))
        };
        (self.progress)(1.0);
        let held_out = test_texts.iter().map(|text| text.len() as u64).sum();
        Ok(Trained { prior: to_prior(&contents), held_out, without_prior, with_prior })
    }

    /// The rows and text of `pieces`, leaving `reserved` bytes of the file for the rest.
    fn draft(&self, pieces: &[&[u8]], reserved: usize) -> Contents {
        let room = self.max_size - reserved.max(stored_len(&[]));
        let rows = Family::ALL.map(|family| {
            let budget = (room as u64 * SHARES[family as usize] as u64 / 100) as usize;
            prune::prune(&count::count(pieces, family, PIECE_LIMIT), family, budget)
        });
        let used: usize = rows.iter().map(|rows| rows.to_bytes().len()).sum();
        Contents { rows, text: text::choose(pieces, room - used), weights: Vec::new() }
    }
}

impl Default for Trainer {
    fn default() -> Trainer {
        Trainer::new()
    }
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Trainer").field("max_size", &self.max_size).finish_non_exhaustive()
    }
}

/// The length of a prior that has only these weights.
fn stored_len(weights: &[Weights]) -> usize {
    let contents = Contents { weights: weights.to_vec(), ..Contents::default() };
    Prior::new(&contents, *BITS.start(), CAP).as_bytes().len()
}

/// `weights` in at most `budget` bytes, rounded no more coarsely than that takes. If the coarsest
/// are too long, some are left out: first those for seeding, then the later models'.
fn fitting(mut weights: Vec<Weights>, budget: usize) -> Vec<Weights> {
    while !weights.is_empty() {
        let rounded = GRAINS.map(|grain| weights.iter().map(|it| it.rounded(grain)).collect());
        if let Some(fit) = rounded.into_iter().find(|it: &Vec<_>| stored_len(it) <= budget) {
            return fit;
        }
        let seeding = weights.iter().rposition(|weights| weights.usage == PriorUse::Seed);
        weights.remove(seeding.unwrap_or(weights.len() - 1));
    }
    weights
}

fn to_prior(contents: &Contents) -> Prior {
    let bits = (buckets_wanted(&contents.rows) * 5 / 4).next_power_of_two().ilog2();
    Prior::new(contents, bits.clamp(*BITS.start(), *BITS.end()), CAP)
}

fn project(contents: &Contents) -> Result<ProjectedPrior> {
    let prior = to_prior(contents);
    ProjectedPrior::new(
        &prior,
        prior.default_bits(),
        prior.default_cap(),
        rayon::current_num_threads(),
    )
}

/// The bytes that `texts` take at the default level, without the prior and with it.
fn evaluate(isa: Isa, prior: &ProjectedPrior, texts: &[&[u8]]) -> Result<[u64; 2]> {
    let total = |model: &'static Model, primer: &Primer| -> Result<u64> {
        let sizes = texts.par_iter().map(|text| {
            let plan = Plan::new(model, Layout::default(), text.len())?;
            let payload = CpuCoder::new(isa)?.encode(&plan, primer, text, &|_| ())?;
            Ok(payload.map_or(text.len(), |payload| payload.len()) as u64)
        });
        sizes.sum()
    };
    let primed = Model::primed_for_level(5, PlanKind::Narrow);
    Ok([
        total(Model::for_level(5, PlanKind::Narrow), &Primer::NONE)?,
        total(primed, &prior.primer(primed, PriorUse::Predict))?,
    ])
}
