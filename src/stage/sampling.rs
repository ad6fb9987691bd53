//! Which lanes update the weights that all of a block's lanes share.

/// At most this many of a step's lanes do. The changes add up, and more would overshoot.
pub(crate) const MAX_SAMPLED_LANES: usize = 64;

/// Those of a step's `lanes` that do, by their place in it. They take turns from step to step.
pub(super) fn sampled_lanes(lanes: usize, step: usize) -> impl ExactSizeIterator<Item = usize> {
    let stride = lanes.div_ceil(MAX_SAMPLED_LANES).max(1);
    (step % stride..lanes).step_by(stride)
}
