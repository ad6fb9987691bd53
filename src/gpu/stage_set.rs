//! Which stages a device can run, and what tells one set of them from another.

use std::any::Any;
use std::sync::Arc;

use trex_mixing::model::stage::Stage;

use crate::stage::lstm::Shape;
use crate::stage::{Embeddings, Lstm};

/// A block's stages, all of which have kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StageSet {
    pub embeds: bool,
    /// The network's shape, and the hash of its weights.
    pub lstm: Option<(Shape, u64)>,
}

impl StageSet {
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub const NONE: StageSet = StageSet { embeds: false, lstm: None };

    /// `None` if one of `stages` is not built in.
    pub fn of(stages: &[Arc<dyn Stage>]) -> Option<StageSet> {
        let embeds = find::<Embeddings>(stages).is_some();
        let lstm = StageSet::lstm_among(stages).map(|lstm| (lstm.network().shape, lstm.hash()));
        let known = usize::from(embeds) + usize::from(lstm.is_some());
        (known == stages.len()).then_some(StageSet { embeds, lstm })
    }

    pub fn lstm_among(stages: &[Arc<dyn Stage>]) -> Option<&Lstm> {
        find(stages)
    }
}

fn find<T: Stage>(stages: &[Arc<dyn Stage>]) -> Option<&T> {
    stages.iter().find_map(|stage| (&**stage as &dyn Any).downcast_ref())
}
