//! The caller's choice of a device.

/// Where wide blocks are coded. Narrow blocks are always coded on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU.
    #[default]
    Cpu,
    /// The first CUDA device. Failing that, the first Vulkan one steps the LSTM of blocks for which
    /// a short trial shows it to be faster than the CPU. If there is neither, or the device fails,
    /// the CPU takes over after one notice.
    PreferGpu,
    /// The CUDA device of this number. If it is missing or fails, that is an error.
    Cuda(usize),
    /// The Vulkan device of this number, which steps the [`Lstm`](crate::Lstm) while the CPU does
    /// the rest, and all of a block that has none. If it is missing or fails, that is an error.
    Vulkan(usize),
}
