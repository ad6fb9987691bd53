//! The checksum of a block's content.

use trex_base::{Error, Result};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The hash of a block's content. A worker takes it without knowing where the block will lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Digest(pub(super) u64);

impl Digest {
    pub fn of(content: &[u8]) -> Digest {
        Digest(xxh3_64(content))
    }

    /// Ties the content to its place: `seed` hashes whatever says where the block belongs.
    pub(super) fn checksum(self, seed: u64) -> u64 {
        xxh3_64_with_seed(&self.0.to_le_bytes(), seed)
    }
}

/// What a header promises about the content of its block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checksum {
    pub(super) seed: u64,
    pub(super) expected: u64,
    /// The bits that the header keeps.
    pub(super) mask: u64,
    /// Where the header starts in the archive.
    pub(super) position: u64,
}

impl Checksum {
    pub fn expected(&self) -> u64 {
        self.expected
    }

    pub fn header_start(&self) -> u64 {
        self.position
    }

    pub fn verify(&self, content: &[u8]) -> Result<()> {
        let actual = Digest::of(content).checksum(self.seed) & self.mask;
        if actual == self.expected || trex_base::SKIPS_CHECKSUMS {
            return Ok(());
        }
        Err(self.failure())
    }

    pub fn failure(&self) -> Error {
        Error::Corrupt(format!("the block at offset {} fails its checksum", self.position))
    }
}
