//! What the fuzz targets share: tight limits, one small prior, and their seeds.

mod case;
pub mod seeds;

use std::io::{Cursor, Read};
use std::sync::LazyLock;

pub use case::Case;
use trex::{Decoder, Error, Options, Prior, Trainer};
use trex_inputs::text;

/// Tables grow with a block's length, so this bounds the time of an execution too.
pub const MAX_OUTPUT: u64 = 8 << 10;

/// Enough for the baked prior, and for little else.
static MEMORY_LIMIT: LazyLock<u64> = LazyLock::new(|| {
    let archive = trex::compress(&text(500, 0), &Options::new()).unwrap();
    trex::list(Cursor::new(archive)).unwrap().memory + (32 << 20)
});

/// A prior that is quick to project.
pub static SMALL_PRIOR: LazyLock<Prior> = LazyLock::new(|| train(4 << 10));

fn train(max_size: usize) -> Prior {
    let mut trainer = Trainer::new().max_size(max_size).threads(1);
    trainer.add(&text(1500, 0)[..]).unwrap();
    trainer.finish().unwrap().prior
}

/// The options with which one would read an archive that is not trusted.
pub fn limited() -> Options {
    let options = Options::new().threads(1).memory_limit(*MEMORY_LIMIT).max_output(MAX_OUTPUT);
    options.on_missing_prior(|_| Some(SMALL_PRIOR.clone()))
}

/// All that a decoder hands over, and the error that stopped it.
pub fn decode(archive: &[u8], options: &Options) -> (Vec<u8>, Option<String>) {
    let mut content = Vec::new();
    let outcome = Decoder::with_options(archive, options).unwrap().read_to_end(&mut content);
    (content, outcome.err().map(|error| Error::from(error).to_string()))
}
