//! The compiled kernels, which `kernels/build.sh` writes.

/// The coders of blocks without stages, and what every wide block needs between its waves.
pub const WIDE: &str = include_str!("../../../kernels/built/wide.ptx");
/// The coders of blocks with stages, and the stages' updates.
pub const STAGED: &str = include_str!("../../../kernels/built/staged.ptx");
/// The LSTM's recurrence.
pub const LSTM: &str = include_str!("../../../kernels/built/lstm.ptx");
