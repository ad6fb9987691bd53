//! Brings what a job reads into memory: its prior's table, and its bytes.

use std::time::Instant;

use trex_base::{Limit, Result};

use super::footprint::Footprint;
use super::job::{Job, Loaded};
use crate::backend::Environment;
use crate::codec::{Priming, Priors};
use crate::gpu::phases::CompressPhases;
use crate::prior::ProjectedPrior;

/// A stream may project this many bytes of tables, and [`TABLE_BYTES_PER_BYTE`] for its content.
/// Otherwise a few tiny blocks, each with a projection of its own, could take hours.
const FREE_TABLE_BYTES: u64 = 4 << 30;
const TABLE_BYTES_PER_BYTE: u64 = 1 << 10;

/// It serves one stream.
pub(crate) struct Loader {
    priors: Priors,
    content_bytes: u64,
    projected_bytes: u64,
}

impl Loader {
    pub fn new(priors: Priors) -> Loader {
        Loader { priors, content_bytes: 0, projected_bytes: 0 }
    }

    /// The length of all the blocks so far.
    pub fn content_bytes(&self) -> u64 {
        self.content_bytes
    }

    /// Drops tables that `footprint` has no use for, until they take at most `spare` bytes.
    pub fn make_room(&self, footprint: &Footprint, spare: u64) {
        self.priors.trim(footprint.table.map(|(key, _)| key), spare);
    }

    pub fn load<J: Job>(
        &mut self,
        job: J,
        len: usize,
        input: impl FnOnce() -> Result<Vec<u8>>,
        environment: &Environment,
    ) -> Result<Loaded<J>> {
        let table = job.priming().map(|priming| self.table(priming, environment)).transpose()?;
        let input = input()?;
        self.content_bytes += len as u64;
        Ok(Loaded { job, table, input, len })
    }

    fn table(&mut self, priming: &Priming, environment: &Environment) -> Result<ProjectedPrior> {
        let earned = self.content_bytes.saturating_mul(TABLE_BYTES_PER_BYTE);
        if self.projected_bytes.saturating_sub(earned) > FREE_TABLE_BYTES {
            return Err(Limit::PriorChanges.into());
        }
        let began = Instant::now();
        let (table, is_new) = self.priors.project(priming, environment.threads)?;
        if is_new {
            self.projected_bytes += priming.memory();
            environment
                .report(CompressPhases { host_preparation: began.elapsed(), ..Default::default() });
        }
        Ok(table)
    }
}
