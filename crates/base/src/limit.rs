//! The limits that work can meet, with their figures.

/// Why a call ends in `Error::OverLimit`. Sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error(
        "a block needs {} MiB of memory but the limit is {} MiB; raise the {}",
        .need.div_ceil(1 << 20), .limit >> 20, Limit::MEMORY
    )]
    Block { need: u64, limit: u64 },
    #[error("the content is longer than the {} of {} MiB", Limit::MEMORY, .limit >> 20)]
    Content { limit: u64 },
    #[error("the records are longer than the {} of {} MiB", Limit::MEMORY, .limit >> 20)]
    Records { limit: u64 },
    #[error(
        "the archive passes the limit on changes of prior; decode its frames separately, or raise the {}",
        Limit::MEMORY
    )]
    PriorChanges,
    #[error("the archive has too many blocks to salvage; raise the {}", Limit::MEMORY)]
    SalvagedBlocks,
    #[error("the content is longer than the {} of {cap} bytes", Limit::OUTPUT)]
    Output { cap: u64 },
    /// The system refused, whatever the limit is.
    #[error("out of memory for a buffer of {} MiB", .bytes.div_ceil(1 << 20))]
    Allocation { bytes: usize },
}

impl Limit {
    pub(crate) const MEMORY: &str = "memory limit";
    pub(crate) const OUTPUT: &str = "output limit";
}
