//! The library's options, from the keywords of `trex.Options`.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use trex::internal::streams::interruptible;
use trex::{Device, Embeddings, Error, Lstm, PlanKind, Prior, Result};

use crate::errors::detached;

/// `trex._options.Settings`.
#[derive(FromPyObject)]
struct Settings {
    level: u8,
    plan: Option<String>,
    block_size: Option<usize>,
    prior: PriorChoice,
    stages: Vec<String>,
    weights: Option<PyBackedBytes>,
    verify: bool,
    device: String,
    threads: usize,
    memory_limit: Option<u64>,
    max_output: Option<u64>,
    is_quiet: bool,
}

#[derive(FromPyObject)]
enum PriorChoice {
    Word(String),
    File(PyBackedBytes),
}

#[pyclass(frozen, module = "trex._native")]
#[derive(Clone)]
pub struct Options {
    pub inner: trex::Options,
    /// They come from coding threads, which must never wait for the GIL.
    notices: Arc<Mutex<Vec<String>>>,
}

#[pymethods]
impl Options {
    #[new]
    fn new(py: Python, settings: Settings) -> PyResult<Options> {
        let notices = Arc::<Mutex<Vec<String>>>::default();
        let mut inner = interruptible(detached(py, || settings.options())?, check_signals);
        if !settings.is_quiet {
            let notices = notices.clone();
            inner = inner.on_notice(move |line| {
                notices.lock().push(line.into());
            });
        }
        Ok(Options { inner, notices })
    }

    /// Refuses what compressing would refuse, and opens the device.
    fn check(&self, py: Python) -> PyResult<()> {
        self.run(py, || self.inner.check())
    }
}

impl Options {
    /// Does `work` without the GIL, and then turns any notices into warnings.
    pub fn run<T: Send>(&self, py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
        let output = detached(py, work)?;
        let notices = std::mem::take(&mut *self.notices.lock());
        for notice in notices {
            py.import("warnings")?
                .call_method1("warn", (notice, py.get_type::<PyRuntimeWarning>(), 2))?;
        }
        Ok(output)
    }
}

fn check_signals() -> io::Result<()> {
    Python::attach(|py| py.check_signals()).map_err(io::Error::other)
}

fn unknown(keyword: &str, value: &str, choices: &str) -> Error {
    Error::InvalidOption(format!("{keyword} must be {choices}, not {value:?}"))
}

impl Settings {
    fn options(&self) -> Result<trex::Options> {
        let mut options = trex::Options::new()
            .level(self.level)
            .verify(self.verify)
            .threads(self.threads)
            .device(self.device()?);
        options = match self.plan.as_deref() {
            None => options,
            Some("narrow") => options.plan(PlanKind::Narrow),
            Some("wide") => options.plan(PlanKind::Wide),
            Some(other) => return Err(unknown("plan", other, "narrow or wide")),
        };
        options = match &self.prior {
            PriorChoice::File(bytes) => options.prior(&Prior::read(&bytes[..])?),
            PriorChoice::Word(word) if word == "baked" => options.prior(&Prior::baked()),
            PriorChoice::Word(word) if word == "none" => options.no_prior(),
            PriorChoice::Word(_) => options,
        };
        let has = |stage| self.stages.iter().any(|it| it == stage);
        if let Some(other) = self.stages.iter().find(|it| *it != "embed" && *it != "lstm") {
            return Err(unknown("a stage", other, "embed or lstm"));
        }
        // In the command's order, whatever the caller's.
        if has("embed") {
            options = options.stage(Embeddings::new());
        }
        if let Some(weights) = &self.weights {
            options = options.stage(Lstm::from_bytes(weights)?);
        } else if has("lstm") {
            options = options.stage(Lstm::baked());
        }
        options = self.block_size.into_iter().fold(options, trex::Options::block_size);
        options = self.memory_limit.into_iter().fold(options, trex::Options::memory_limit);
        Ok(self.max_output.into_iter().fold(options, trex::Options::max_output))
    }

    fn device(&self) -> Result<Device> {
        let (kind, number) = self.device.split_once(':').unwrap_or((&self.device, "0"));
        match (kind, number.parse()) {
            _ if self.device == "cpu" => Ok(Device::Cpu),
            _ if self.device == "gpu" => Ok(Device::PreferGpu),
            ("cuda", Ok(number)) => Ok(Device::Cuda(number)),
            ("vulkan", Ok(number)) => Ok(Device::Vulkan(number)),
            _ => Err(unknown("device", &self.device, "cpu, gpu, cuda[:N] or vulkan[:N]")),
        }
    }
}
