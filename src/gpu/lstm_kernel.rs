//! The ways in which a CUDA device can spread an LSTM's step over its thread blocks.

/// The kernels that can step an LSTM. They give the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LstmKernel {
    /// A thread block takes some lanes through the whole network.
    Batched,
    /// The hidden units are split across thread blocks, with a launch for each step.
    Tiled,
    /// They are split too, and their weights stay on chip for many steps.
    Resident,
}

impl LstmKernel {
    pub const ALL: [LstmKernel; 3] = [LstmKernel::Batched, LstmKernel::Tiled, LstmKernel::Resident];
}
