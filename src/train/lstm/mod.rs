//! Training an LSTM in floats, and rounding it to the integers that coders run.

mod activation;
mod evaluate;
mod optimiser;
mod pass;
mod run;
pub(crate) mod suite;

use std::fmt;
use std::io::{self, Read};

use trex_base::{Error, Isa, Result};

use super::limits::{check_samples_len, training_pool};
use super::samples::Samples;
use crate::stage::Lstm;
use crate::stage::lstm::{Shape, quantise};
use run::{Run, STEP_LEN};

const MAX_KEPT: usize = 256 << 20;
const DEFAULT_PASSES: u64 = 4;
const STEPS_PER_CHECKPOINT: u64 = 200;
/// At most this many stretches of the samples are held out, and at most this long.
const HELD_OUT: (usize, usize) = (64, 4096);
/// They are at most one part in this many.
const HELD_OUT_PART: usize = 16;

type SaveFn = Box<dyn FnMut(&[u8]) -> io::Result<()> + Send>;

/// Trains an [`Lstm`] on samples of the data that it will be used on.
///
/// It keeps an even spread of at most 256 MiB of the samples. The weights do not depend on the
/// thread count or on being resumed, but they do on the CPU's instructions, as floats do.
///
/// ```
/// let mut trainer = trex::LstmTrainer::new().bytes(20_000);
/// trainer.add("so it goes, ".repeat(500).as_bytes())?;
/// let trained = trainer.finish()?;
/// let options = trex::Options::new().level(9).stage(trained.lstm);
/// # Ok::<(), trex::Error>(())
/// ```
#[must_use]
pub struct LstmTrainer {
    samples: Samples,
    bytes: Option<u64>,
    threads: usize,
    resumed: Option<Vec<u8>>,
    save: Option<SaveFn>,
    progress: Box<dyn Fn(f64) + Send + Sync>,
}

/// A new LSTM, and how it does by itself on samples that it has not seen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainedLstm {
    /// The network, in int8.
    pub lstm: Lstm,
    /// The length of the held-out samples.
    pub held_out: u64,
    /// Their cost in bits a byte, before the network was quantised.
    pub float_bits: f64,
    /// The same in int8.
    pub int8_bits: f64,
}

impl LstmTrainer {
    /// A trainer with no samples, on every CPU core.
    pub fn new() -> LstmTrainer {
        LstmTrainer {
            samples: Samples::new(MAX_KEPT),
            bytes: None,
            threads: 0,
            resumed: None,
            save: None,
            progress: Box::new(|_| ()),
        }
    }

    /// How many bytes to learn from in all. The default is four times the samples' length.
    pub fn bytes(mut self, bytes: u64) -> LstmTrainer {
        self.bytes = Some(bytes);
        self
    }

    /// How many threads train. The default, 0, is all that the process may use. Up to four help.
    pub fn threads(mut self, threads: usize) -> LstmTrainer {
        self.threads = threads;
        self
    }

    /// Gives `save` a checkpoint after about every megabyte, and at the end. Its error ends the run.
    ///
    /// A checkpoint is a safetensors file, in which the float weights have PyTorch's names.
    pub fn on_checkpoint(
        mut self,
        save: impl FnMut(&[u8]) -> io::Result<()> + Send + 'static,
    ) -> LstmTrainer {
        self.save = Some(Box::new(save));
        self
    }

    /// Goes on from a checkpoint of a run on the same samples.
    pub fn resume(mut self, checkpoint: Vec<u8>) -> LstmTrainer {
        self.resumed = Some(checkpoint);
        self
    }

    /// Tells `callback`, from any thread, how far [`finish`](LstmTrainer::finish) has come, from 0
    /// to 1.
    pub fn on_progress(mut self, callback: impl Fn(f64) + Send + Sync + 'static) -> LstmTrainer {
        self.progress = Box::new(callback);
        self
    }

    /// Reads one sample to its end: a record, or a file of any length.
    pub fn add(&mut self, sample: impl Read) -> Result<()> {
        self.samples.read(sample)
    }

    /// Trains the network. It needs at least 1 KiB of samples.
    pub fn finish(mut self) -> Result<TrainedLstm> {
        let text = std::mem::replace(&mut self.samples, Samples::new(0)).pieces().concat();
        check_samples_len(text.len())?;
        let bytes = self.bytes.unwrap_or(DEFAULT_PASSES * text.len() as u64);
        if bytes == 0 {
            return Err(Error::InvalidOption(
                "training needs at least 1 byte to learn from".into(),
            ));
        }
        let (isa, (training, held_out)) = (Isa::detect()?, hold_out(&text));
        let mut run = Run::new(Shape::TRAINED, &training, isa);
        if let Some(checkpoint) = self.resumed.take() {
            run.resume(&checkpoint)?;
        }
        let pool = training_pool(self.threads)?;
        pool.install(|| self.train(&mut run, bytes.div_ceil(STEP_LEN)))?;

        let weights = &run.optimiser.weights;
        let lstm = Lstm::from_bytes(&quantise(weights))?;
        Ok(TrainedLstm {
            held_out: evaluate::predicted(&held_out) as u64,
            float_bits: evaluate::float_cost(weights, isa, &held_out)?,
            int8_bits: evaluate::int8_cost(lstm.network(), isa, &held_out)?,
            lstm,
        })
    }

    fn train(&mut self, run: &mut Run, steps: u64) -> Result<()> {
        while run.optimiser.step < steps {
            run.step(steps)?;
            let done = run.optimiser.step;
            (self.progress)(done as f64 / steps as f64);
            if let Some(save) = &mut self.save
                && (done.is_multiple_of(STEPS_PER_CHECKPOINT) || done == steps)
            {
                save(&run.checkpoint())?;
            }
        }
        Ok(())
    }
}

/// The text to learn from, and the equally long stretches that are left out of it.
fn hold_out(text: &[u8]) -> (Vec<u8>, Vec<&[u8]>) {
    let len = HELD_OUT.1.min(text.len() / HELD_OUT_PART);
    let count = HELD_OUT.0.min(text.len() / HELD_OUT_PART / len);
    let parts = text.chunks_exact(text.len() / count);
    let (training, held_out): (Vec<_>, Vec<_>) =
        parts.map(|part| part.split_at(part.len() - len)).unzip();
    (training.concat(), held_out)
}

impl Default for LstmTrainer {
    fn default() -> LstmTrainer {
        LstmTrainer::new()
    }
}

impl fmt::Debug for LstmTrainer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (f.debug_struct("LstmTrainer").field("bytes", &self.bytes).field("threads", &self.threads))
            .finish_non_exhaustive()
    }
}
