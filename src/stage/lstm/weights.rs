//! The public [`Lstm`]: a network's weights, read from a file or built in, as a stage.

use std::fmt;
use std::io::Read;
use std::sync::{Arc, LazyLock};

use trex_base::{Error, Result};
use trex_mixing::model::stage::{Predictor, Stage, StageBlock};

use super::batching::Batching;
use super::float::Floats;
use super::network::Network;
use super::predictor::LstmPredictor;
use super::quantise::quantise;
use super::shape::Part;
use super::tensors::Reader;

/// The largest network takes about 37 MB in f32.
const MAX_FILE_LEN: u64 = 64 << 20;

/// The tensor by which a training run's checkpoint is known.
pub(crate) const CHECKPOINT_STEP: &str = "training.step";

static BAKED_FILE: &[u8] = include_bytes!("../../../corpus/baked.safetensors");

/// The LSTM stage, with its weights. It is cheap to clone.
#[derive(Clone)]
pub struct Lstm(Arc<Loaded>);

struct Loaded {
    file: Vec<u8>,
    network: Network,
    hash: u64,
}

impl Lstm {
    pub(crate) const NAME: &str = "lstm";

    /// The weights that are built into trex. They are the same in every release.
    pub fn baked() -> Lstm {
        static BAKED: LazyLock<Lstm> =
            LazyLock::new(|| Lstm::from_bytes(BAKED_FILE).expect("a test reads the baked weights"));
        BAKED.clone()
    }

    pub(crate) fn is_baked(&self) -> bool {
        self.0.hash == Lstm::baked().0.hash
    }

    /// Reads a safetensors file: one that trex wrote, or PyTorch's floats, which it quantises.
    ///
    /// It refuses a checkpoint, since an archive would be lost when training went on.
    pub fn from_bytes(bytes: &[u8]) -> Result<Lstm> {
        let reader = Reader::new(bytes)?;
        if reader.has(CHECKPOINT_STEP) {
            let reason = "this is a checkpoint, which training overwrites; use what it ends with";
            return Err(Error::BadWeights(reason.into()));
        }
        let file = match reader.holds::<i8>(&Part::Embedding.name()) {
            true => bytes.to_vec(),
            false => quantise(&Floats::read(&reader, reader.shape()?, "")?),
        };
        let network = Network::read(&Reader::new(&file)?)?;
        Ok(Lstm(Arc::new(Loaded { hash: network.hash(), network, file })))
    }

    /// As [`from_bytes`](Lstm::from_bytes), from a reader. It gives up after 64 MiB.
    pub fn read(reader: impl Read) -> Result<Lstm> {
        let mut bytes = Vec::new();
        reader.take(MAX_FILE_LEN).read_to_end(&mut bytes)?;
        Lstm::from_bytes(&bytes)
    }

    /// Its file, in int8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.file
    }

    /// What archives and messages call these weights.
    pub fn id(&self) -> u32 {
        (self.0.hash >> 32) as u32
    }

    /// The whole of the hash that [`id`](Lstm::id) is a part of.
    pub(crate) fn hash(&self) -> u64 {
        self.0.hash
    }

    pub(crate) fn network(&self) -> &Network {
        &self.0.network
    }
}

impl Stage for Lstm {
    fn name(&self) -> &str {
        Lstm::NAME
    }

    fn weights_id(&self) -> Option<u32> {
        Some(self.id())
    }

    fn memory(&self, block: &StageBlock) -> u64 {
        LstmPredictor::memory(self.network(), block)
    }

    fn start(&self, block: &StageBlock) -> Result<Box<dyn Predictor + '_>> {
        Ok(Box::new(LstmPredictor::new(self.network(), block, &Batching::DEFAULT, None)?))
    }
}

impl fmt::Debug for Lstm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Lstm({:08x})", self.id())
    }
}
