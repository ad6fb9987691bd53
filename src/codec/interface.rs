//! What a codec has to do.

use std::borrow::Cow;

use trex_base::Result;

use super::priming::Priming;
use crate::backend::{Task, TaskShape};
use crate::format::BlockHeader;
use crate::prior::ProjectedPrior;

/// A codec, with its parameters for one block.
///
/// It never calls a back end. It hands out a [`Task`] and is later given the answer, so that the
/// tasks of many blocks can share a GPU's launches.
pub(crate) trait Codec: Send + Sync {
    /// Makes the payload of `text`, which it may take, or gives `None` and leaves `text` alone if
    /// that would gain nothing. `answer` is what its task gave.
    fn encode(&self, text: &mut Vec<u8>, answer: Option<Vec<u8>>) -> Result<Option<Vec<u8>>>;

    /// The unchecked text of `payload`, which may be anything. `answer` is what its task gave.
    fn decode(&self, payload: Cow<[u8]>, answer: Option<Vec<u8>>) -> Result<Vec<u8>>;

    /// Writes its id and parameters into a header that names no codec yet.
    fn record(&self, _: &mut BlockHeader) {}

    /// What it wants of the mixing coder, given its text or payload, and its prior's table.
    fn task<'a>(&'a self, _input: &'a [u8], _: Option<&'a ProjectedPrior>) -> Option<Task<'a>> {
        None
    }

    /// The shape of that task, if it will have one.
    fn task_shape(&self) -> Option<TaskShape> {
        None
    }

    /// The prior whose table that task starts from.
    fn priming(&self) -> Option<&Priming> {
        None
    }

    /// The bytes that it and its task allocate, beside the text and the payload.
    fn memory(&self) -> u64 {
        0
    }
}
