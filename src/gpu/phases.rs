//! Where the time of coding goes.

use std::ops::AddAssign;
use std::time::{Duration, Instant};

/// What some coding did, and how long each step took by the host's clock.
///
/// Steps of different blocks may overlap, so their sum can exceed the time that passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompressPhases {
    /// How many chunks were coded, over all lanes.
    pub chunks: u64,
    /// The bytes of prior that were sent to the device. It is 0 once the prior is held there.
    pub prior_bytes: u64,
    /// Projecting the prior, examining and hashing blocks, and laying out batches.
    pub host_preparation: Duration,
    /// Sending the input to the device.
    pub input_upload: Duration,
    /// Allocating and clearing device memory.
    pub allocation: Duration,
    /// Sending the prior to the device.
    pub prior_upload: Duration,
    /// Running the kernels, or the CPU's coder in their place.
    pub kernel: Duration,
    /// Fetching the output from the device.
    pub download: Duration,
}

impl AddAssign for CompressPhases {
    fn add_assign(&mut self, more: CompressPhases) {
        self.chunks += more.chunks;
        self.prior_bytes += more.prior_bytes;
        self.host_preparation += more.host_preparation;
        self.input_upload += more.input_upload;
        self.allocation += more.allocation;
        self.prior_upload += more.prior_upload;
        self.kernel += more.kernel;
        self.download += more.download;
    }
}

/// Shares time out among the phases.
pub(crate) struct Stopwatch {
    pub phases: CompressPhases,
    since: Instant,
}

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch { phases: CompressPhases::default(), since: Instant::now() }
    }

    /// Leaves the time since the last lap out of every phase.
    pub fn restart(&mut self) {
        self.since = Instant::now();
    }

    /// Adds the time since the last lap to a phase.
    pub fn lap(&mut self, phase: fn(&mut CompressPhases) -> &mut Duration) {
        let since = std::mem::replace(&mut self.since, Instant::now());
        *phase(&mut self.phases) += self.since - since;
    }

    pub fn take(&mut self) -> CompressPhases {
        std::mem::take(&mut self.phases)
    }
}
