//! A block as a piece of work, whichever way it goes.

use trex_base::{Result, copied};

use super::footprint::Footprint;
use crate::backend::Dispatcher;
use crate::codec::Priming;
use crate::prior::ProjectedPrior;

/// What is to be done with a block. It is small: it is made before there is room for the block.
pub(crate) trait Job: Clone + Send + 'static {
    type Output: Send + 'static;

    fn footprint(&self) -> Footprint;

    /// The prior whose table it needs.
    fn priming(&self) -> Option<&Priming>;

    /// Gives each job's result in order, or one error for them all.
    fn run(
        batch: Vec<Loaded<Self>>,
        dispatcher: &mut Dispatcher,
    ) -> Result<Vec<Result<Self::Output>>>;
}

/// A job with all that it reads.
pub(crate) struct Loaded<J> {
    pub(super) job: J,
    pub(super) table: Option<ProjectedPrior>,
    /// The content to encode, or the payload to decode.
    pub(super) input: Vec<u8>,
    /// The length of the content.
    pub len: usize,
}

impl<J: Job> Loaded<J> {
    pub fn try_clone(&self) -> Result<Loaded<J>> {
        let (job, table) = (self.job.clone(), self.table.clone());
        Ok(Loaded { job, table, input: copied(&self.input)?, len: self.len })
    }
}
