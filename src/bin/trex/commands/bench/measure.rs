//! Measures one point on one input, with the device open and the prior projected beforehand.

use std::ops::AddAssign;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use trex::internal::measuring::{Shape, shape, take_device_used};
use trex::{Device, Options, Prior, PriorId, ProjectedPrior, project_device_prior};

use super::points::Point;
use crate::args::coding::Coding;
use crate::args::machine::Machine;
use crate::args::prior::PriorChoice;
use crate::args::values;
use crate::io::archive;
use crate::ui::progress::Progress;

/// A shorter call is repeated for this long, and its fastest run counts.
const LEAST_TIME: Duration = Duration::from_millis(100);
const BUCKET_LEN: u64 = 32;
const WARM_UP: &[u8] =
    b"Coding this projects the prior, and sends it to the device if there is one.";

/// What round trips took, for one input or several.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub bytes: u64,
    pub compressed: u64,
    /// Compressing, then decompressing.
    times: [Duration; 2],
}

impl Cost {
    pub fn ratio(&self) -> f64 {
        self.bytes as f64 / self.compressed as f64
    }

    /// In MB/s, compressing and then decompressing.
    pub fn speeds(&self) -> [f64; 2] {
        self.times.map(|time| self.bytes as f64 / 1e6 / time.as_secs_f64().max(1e-9))
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Cost) {
        self.bytes += more.bytes;
        self.compressed += more.compressed;
        self.times = [0, 1].map(|way| self.times[way] + more.times[way]);
    }
}

/// A point's cost, and how it was coded, with every default filled in.
pub struct Measurement {
    pub coding: Coding,
    pub level: u8,
    pub shape: Shape,
    /// The prior's bits and cap, if there is a prior.
    pub projection: Option<[u32; 2]>,
    pub device: String,
    pub cost: Cost,
}

/// Holds what measurements share: the open device, and a projected prior.
pub struct Runner<'a> {
    machine: &'a Machine,
    /// Clones share the open device.
    options: Options,
    /// The latest table with bits or a cap of the user's.
    projected: Option<ProjectedPrior>,
}

impl Runner<'_> {
    pub fn new(machine: &Machine) -> Result<Runner<'_>> {
        let options = machine.options()?;
        options.check()?;
        Ok(Runner { machine, options, projected: None })
    }

    /// Refuses a point that no input could be coded with.
    pub fn check(&self, point: &Point) -> Result<()> {
        Ok(point.coding(1).apply(self.options.clone(), self.machine)?.check()?)
    }

    pub fn measure(&mut self, point: &Point, content: &[u8]) -> Result<Measurement> {
        let coding = point.coding(content.len());
        let mut options = point.prior.apply(coding.apply(self.options.clone(), self.machine)?);
        let mut projection = [Prior::baked().default_bits(), Prior::baked().default_cap()];
        if let PriorChoice::EveryBlock(prior) = &point.prior {
            let bits = point.prior_bits.unwrap_or(prior.default_bits());
            let cap = point.prior_cap.unwrap_or(prior.default_cap());
            projection = [bits, cap];
            // The library makes a prior's usual table itself, within the memory limit.
            if projection != [prior.default_bits(), prior.default_cap()] {
                options = options.projected_prior(self.project(prior, bits, cap)?);
            }
        }
        let shape = shape(&options, content)?;
        let is_primed = shape.prior != PriorId::None;
        if is_primed {
            trex::compress(WARM_UP, &options)?;
        }
        let cost = round_trip(content, &options)?;
        let (level, projection) = (coding.level()?, is_primed.then_some(projection));
        Ok(Measurement { coding, level, shape, projection, device: self.device_name(), cost })
    }

    fn project(&mut self, prior: &Prior, bits: u32, cap: u32) -> Result<&ProjectedPrior> {
        let is_wanted = |held: &ProjectedPrior| {
            (held.source_hash(), held.bits(), held.cap()) == (prior.hash(), bits, cap)
        };
        if let Some(held) = self.projected.take().filter(is_wanted) {
            return Ok(self.projected.insert(held));
        }
        // Coding would refuse it too, but only once the table was there.
        let len = BUCKET_LEN << bits;
        ensure!(
            self.machine.memory()?.is_none_or(|limit| len <= limit),
            "the prior's table needs {} MiB of memory; raise -M, or lower --prior-bits",
            len.div_ceil(1 << 20)
        );
        Ok(self.projected.insert(project_device_prior(prior, bits, cap)?))
    }

    /// What did the work, which after a fallback is not what was asked for.
    fn device_name(&self) -> String {
        let device = take_device_used(&self.options);
        let is_helped = self.machine.hybrid && matches!(device, Device::Cuda(_));
        format!("{}{}", if is_helped { "cpu+" } else { "" }, values::device_name(device))
    }
}

fn round_trip(content: &[u8], options: &Options) -> Result<Cost> {
    let bytes = content.len() as u64;
    let (_bar, options) = Progress::start(options, true, &|| Some(2 * bytes));
    let (packed, there) = fastest(|| trex::compress(content, &options))?;
    let (restored, back) = fastest(|| {
        // Unlike `decompress_with`, this keeps the copy out of the memory limit.
        let mut restored = Vec::with_capacity(content.len());
        archive::decompress(&mut &packed[..], &mut restored, &options).map(|()| restored)
    })?;
    ensure!(restored == content, "the round trip changed the data; check this machine's memory");
    Ok(Cost { bytes, compressed: packed.len() as u64, times: [there, back] })
}

fn fastest(call: impl Fn() -> trex::Result<Vec<u8>>) -> Result<(Vec<u8>, Duration)> {
    let (began, mut least) = (Instant::now(), Duration::MAX);
    loop {
        let start = Instant::now();
        let result = call()?;
        least = least.min(start.elapsed());
        if began.elapsed() >= LEAST_TIME {
            return Ok((result, least));
        }
    }
}
