//! What `trex tune` does for one device: a search, and then a race in real compression.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;
use trex_base::{Error, Isa, Result};
use trex_mixing::model::PlanKind;
use trex_mixing::specimens::sample;

use crate::api::{Options, compress, decompress_with};
use crate::backend::Device;
use crate::codec::mixing::STAGED_LEVEL;
use crate::gpu::{CudaCoder, VulkanGpu, cuda_subject, vulkan_subject};
use crate::stage::Lstm;
use crate::stage::lstm::{Batching, CpuSubject, Workload};
use crate::tune::{Config, Identity, Pattern, Race, Search, Subject, Tuning, Verdict, race};

/// About those of a full wide block.
const GPU_LANES: usize = 2048;
/// A CPU takes its lanes a few at a time, so more would only take longer to time.
const CPU_LANES: usize = 128;
const MOST_CPU_LANES: usize = 1 << 10;
const MOST_GPU_LANES: usize = 1 << 14;
/// The race's text grows from this many bytes for each lane, until a run can be timed.
const SHORTEST_LANE: usize = 8;
const LONGEST_LANE: usize = 1 << 10;
const SHORTEST_RUN: Duration = Duration::from_millis(100);

/// One device, opened for tuning. Configurations are spelled as in `rows=64,steps=384`.
pub struct Tuner {
    device: Device,
    identity: Identity,
    subject: Box<dyn Subject>,
    workload: Workload,
}

/// How to search.
pub struct SearchSettings<'a> {
    /// What to try first.
    pub starts: &'a [String],
    /// Values of knobs that are never tried together.
    pub denied: &'a [String],
    /// Decides the trials, as far as their times do not.
    pub seed: u64,
    /// No trial starts after this, once one has worked.
    pub time: Duration,
    /// Whether to try every configuration in turn, for as long as that takes.
    pub is_exhaustive: bool,
}

/// How one configuration fared.
#[derive(Serialize)]
pub struct Trial {
    /// Its knobs.
    pub config: String,
    /// The speed of the LSTM's recurrence alone, if it got as far as being timed.
    pub mb_s: Option<f64>,
    /// Why it did not.
    pub fault: Option<String>,
}

/// How a search's winner fared in real compression.
pub struct Confirmation {
    /// Its speed over the default's, if the default can be used.
    pub ratio: Option<f64>,
    /// Whether it should take the default's place.
    pub is_gain: bool,
}

impl Tuner {
    /// The CPU, and each GPU that is not the CPU under another name.
    pub fn devices() -> Vec<Device> {
        let cuda = (0..CudaCoder::count().unwrap_or(0)).filter(|&it| CudaCoder::open(it).is_ok());
        let vulkan = VulkanGpu::describe_all().unwrap_or_default().into_iter().enumerate();
        let vulkan = vulkan.filter(|(it, found)| found.is_ok() && !VulkanGpu::is_software(*it));
        let gpus = cuda.map(Device::Cuda).chain(vulkan.map(|(it, _)| Device::Vulkan(it)));
        [Device::Cpu].into_iter().chain(gpus).collect()
    }

    /// Readies `device` to step `lstm`. With `is_cold`, each step reads weights that are in no cache.
    pub fn open(device: Device, lstm: Lstm, lanes: Option<usize>, is_cold: bool) -> Result<Tuner> {
        let most = if device == Device::Cpu { MOST_CPU_LANES } else { MOST_GPU_LANES };
        if lanes.is_some_and(|lanes| !(2..=most).contains(&lanes)) {
            return Err(Error::InvalidOption(format!("tuning takes from 2 to {most} lanes")));
        }
        let (on_cpu, on_gpu) = (lanes.unwrap_or(CPU_LANES), lanes.unwrap_or(GPU_LANES));
        let lane_counts = match device {
            // The narrow plan has one lane, and blocks share a CUDA device's launches.
            Device::Cpu | Device::PreferGpu => vec![1, on_cpu],
            Device::Cuda(_) => vec![on_gpu, 4 * on_gpu],
            Device::Vulkan(it) => vec![if VulkanGpu::is_software(it) { on_cpu } else { on_gpu }],
        };
        let workload = Workload { lstm, lane_counts, is_cold };
        let (identity, subject) = match device {
            Device::Cuda(ordinal) => cuda_subject(ordinal, &workload)?,
            Device::Vulkan(ordinal) => vulkan_subject(ordinal, &workload)?,
            Device::Cpu | Device::PreferGpu => {
                let isa = Isa::detect()?;
                (Batching::identity(isa), Box::new(CpuSubject::new(isa, &workload)?) as _)
            }
        };
        Ok(Tuner { device, identity, subject, workload })
    }

    /// What the device calls itself.
    pub fn name(&self) -> &str {
        &self.identity.device
    }

    /// What is used without tuning.
    pub fn default_config(&self) -> String {
        self.subject.space().spell(&self.subject.space().default)
    }

    /// The winner that `folder` holds for the device. A file that is ignored counts as none.
    pub fn kept(&self, folder: &Path) -> Option<String> {
        let space = self.subject.space();
        self.identity.read(folder, space).ok()?.map(|config| space.spell(&config))
    }

    /// The file that makes `config` the device's in `folder`: its path, and what it holds.
    pub fn record(&self, folder: &Path, config: &str) -> Result<(PathBuf, String)> {
        let space = self.subject.space();
        Ok((self.identity.path(folder), self.identity.record(space, &space.config(config)?)))
    }

    /// Whether `config` matches none of `denied`, and passes the tiers that come before timing.
    pub fn is_usable(&mut self, config: &str, denied: &[String]) -> Result<bool> {
        let config = self.subject.space().config(config)?;
        Ok(!self.patterns(denied)?.iter().any(|pattern| pattern.matches(&config))
            && self.subject.build(&config)?.is_ok()
            && self.subject.is_exact()?)
    }

    /// The fastest exact configuration that it finds, and how many there were to choose from.
    pub fn search(
        &mut self,
        settings: &SearchSettings,
        mut on_trial: impl FnMut(Trial),
    ) -> Result<(String, usize)> {
        let (space, began) = (self.subject.space(), Instant::now());
        let denied = self.patterns(settings.denied)?;
        let starts =
            if settings.is_exhaustive { space.configs() } else { self.parse(settings.starts)? };
        let mut search = Search::new(&mut *self.subject, &starts, &denied, settings.seed);
        let (points, mut has_worked) = (search.points(), false);
        while let Some(config) = search.propose() {
            let spelled = search.space().spell(&config);
            let verdict = search.evaluate(&config).map_err(|error| match error {
                Error::Device(reason) => Error::Device(format!(
                    "{reason}; if that happens again, leave out what it ran: --deny {spelled}"
                )),
                other => other,
            })?;
            let (mb_s, fault) = match verdict {
                Verdict::Timed(time) => (Some(1.0 / time.as_secs_f64()), None),
                Verdict::Wrong => (None, Some("its results are wrong".into())),
                Verdict::Refused(reason) => (None, Some(reason)),
            };
            has_worked |= mb_s.is_some();
            on_trial(Trial { config: spelled, mb_s, fault });
            if has_worked && !settings.is_exhaustive && began.elapsed() >= settings.time {
                break;
            }
        }
        let nothing = || Error::InvalidOption("no configuration that is allowed works".into());
        let winner = search.finish()?.ok_or_else(nothing)?;
        Ok((self.subject.space().spell(&winner), points))
    }

    /// The median speed of each of `configs` in MB/s, over some rounds in which they take turns.
    pub fn speeds(&mut self, configs: &[String], rounds: usize) -> Result<Vec<f64>> {
        let configs = self.parse(configs)?;
        let times = Search::time_in_turns(&mut *self.subject, &configs, rounds)?;
        Ok(times.iter().map(|time| 1.0 / time.as_secs_f64()).collect())
    }

    /// Runs level 9 with `config`, against the default if that [is usable](Tuner::is_usable).
    ///
    /// A race that is still on after `time` shows no gain.
    pub fn confirm(
        &mut self,
        config: &str,
        denied: &[String],
        time: Duration,
    ) -> Result<Confirmation> {
        let (config, default) =
            (self.subject.space().config(config)?, self.subject.space().default.clone());
        if config == default {
            return Ok(Confirmation { ratio: Some(1.0), is_gain: false });
        }
        let began = Instant::now();
        let has_default = self.is_usable(&self.default_config(), denied)?;
        let challenger = self.ways_to_compress(config);
        // With no default to race, the CPU at least vouches for the bytes.
        let holder = match has_default {
            true => self.ways_to_compress(default),
            false => challenger.iter().map(|way| way.clone().device(Device::Cpu)).collect(),
        };
        let rivals = [holder, challenger];
        let most_lanes = self.workload.lane_counts.iter().copied().max().unwrap_or(1);
        let mut lane_len = SHORTEST_LANE;
        // The first run opens the device.
        self.run(&rivals[0], &sample(most_lanes * lane_len))?;
        let (text, archives) = loop {
            lane_len *= 2;
            let text = sample(most_lanes * lane_len);
            let (taken, archives) = self.run(&rivals[0], &text)?;
            // A block that is stored shows nothing of what its coder did.
            let is_coded = archives.iter().all(|archive| archive.len() < text.len());
            if lane_len >= LONGEST_LANE
                || began.elapsed() >= time
                || (is_coded && taken >= SHORTEST_RUN)
            {
                break (text, archives);
            }
        };
        let run = |is_challenger| match self.run(&rivals[usize::from(is_challenger)], &text)? {
            (taken, written) if written == archives => Ok(taken),
            _ => Err(Error::Device("two configurations wrote different archives".into())),
        };
        run(true)?;
        if !has_default {
            return Ok(Confirmation { ratio: None, is_gain: true });
        }
        race(run, || began.elapsed() < time)
            .map(|Race { ratio, is_gain }| Confirmation { ratio: Some(ratio), is_gain })
    }

    /// Level 9 with `config`, for each kind of block.
    fn ways_to_compress(&self, config: Config) -> Vec<Options> {
        let is_cpu = self.identity.kind == "cpu";
        let options =
            Options::new().level(STAGED_LEVEL).stage(self.workload.lstm.clone()).no_prior();
        let options = if is_cpu { options.threads(1) } else { options.device(self.device) };
        let options = options.tuned(Tuning::Fixed(self.identity.kind, config));
        let way = |&lanes: &usize| {
            let plan = if lanes == 1 { PlanKind::Narrow } else { PlanKind::Wide };
            options.clone().plan(plan).lanes(lanes as u32)
        };
        self.workload.lane_counts.iter().map(way).collect()
    }

    fn run(&self, ways: &[Options], text: &[u8]) -> Result<(Duration, Vec<Vec<u8>>)> {
        let (began, mut archives) = (Instant::now(), Vec::new());
        for options in ways {
            let archive = compress(text, options)?;
            // Only there does a decoder step the LSTM otherwise than an encoder.
            if let Device::Cuda(_) = self.device {
                decompress_with(&archive, options)?;
            }
            archives.push(archive);
        }
        Ok((began.elapsed(), archives))
    }

    fn patterns(&self, texts: &[String]) -> Result<Vec<Pattern>> {
        texts.iter().map(|text| self.subject.space().pattern(text)).collect()
    }

    fn parse(&self, configs: &[String]) -> Result<Vec<Config>> {
        configs.iter().map(|text| self.subject.space().config(text)).collect()
    }
}
