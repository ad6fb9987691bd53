//! Checks every back end of this machine: its coder, its matrix products and its LSTM.

use std::collections::BTreeMap;

use serde::Serialize;
use trex_base::{Isa, Result};
use trex_mixing::model::{MODELS, Model, Overlap, PlanKind, PriorUse};
use trex_mixing::specimens::sample;

use crate::api::{Backend, Options, compress, decompress_with};
use crate::backend::Device;
use crate::gemm;
use crate::gemm::suite::{self, Settings};
use crate::gpu::{check_lstm, check_vulkan_lstm};
use crate::prior::Prior;
use crate::stage::lstm::suite::{CpuStepper, Outcome, check_int8};
use crate::stage::{Embeddings, Lstm};
use crate::train::lstm::suite::check_float;

const STAGED_CASE: &str = "both stages";

/// How one back end fared in a suite, or in one case of the LSTM's.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Its [`Backend::name`].
    pub backend: String,
    /// `coder`, `gemm` or `lstm`.
    pub suite: &'static str,
    /// What the case is, if there is only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// How many cases it was given.
    pub cases: usize,
    /// One line for each case that it failed.
    pub failures: Vec<String>,
    /// The errors and times that were measured, by name.
    #[serde(flatten)]
    pub figures: BTreeMap<&'static str, f64>,
}

/// Runs every suite on each available one of `backends`.
///
/// A back end passes a case of the coder's if it writes the reference's archive, and restores the
/// input from it. Its matrix products and its LSTM are held against exact arithmetic.
pub fn selftest(backends: &[Backend]) -> Result<Vec<Check>> {
    let mut cases = Vec::new();
    for case in Case::all() {
        let options = case.apply(Options::new().isa(Isa::Scalar));
        cases.push((compress(&sample(case.len), &options)?, case));
    }
    let mut checks = Vec::new();
    for backend in backends.iter().filter(|backend| backend.available) {
        checks.push(check(backend, &cases));
        let (products, lstm) = match backend.device {
            Device::Cpu | Device::PreferGpu => {
                let isa = backend.isa.map_or_else(Isa::detect, Ok)?;
                let int8 = check_int8("int8", &mut CpuStepper::new(isa));
                (
                    suite::check_cpu(isa, Settings::DEFAULT),
                    Ok(int8.into_iter().chain(check_float(isa)).collect()),
                )
            }
            Device::Cuda(ordinal) => {
                (gemm::check_cuda(ordinal, Settings::DEFAULT), check_lstm(ordinal))
            }
            Device::Vulkan(ordinal) => {
                (gemm::check_vulkan(ordinal, Settings::DEFAULT), check_vulkan_lstm(ordinal))
            }
        };
        // A device that has faulted may not open again, which must not hide the other results.
        let unrun = |suite, error| Check::new(backend, suite, 1, vec![format!("{suite}: {error}")]);
        checks.push(match products {
            Ok(products) => Check::new(backend, "gemm", products.cases, products.failures),
            Err(error) => unrun("gemm", error),
        });
        let lstm = lstm.unwrap_or_else(|error| {
            checks.push(unrun("lstm", error));
            Vec::new()
        });
        checks.extend(lstm.into_iter().map(|Outcome { case, figures, fault }| {
            let failures = fault.iter().map(|fault| format!("LSTM, {case}: {fault}")).collect();
            let check = Check::new(backend, "lstm", 1, failures);
            Check { case: Some(case), figures: figures.into_iter().collect(), ..check }
        }));
    }
    Ok(checks)
}

impl Check {
    fn new(backend: &Backend, suite: &'static str, cases: usize, failures: Vec<String>) -> Check {
        let backend = backend.name.clone();
        Check { backend, suite, case: None, cases, failures, figures: BTreeMap::new() }
    }
}

fn check(backend: &Backend, cases: &[(Vec<u8>, Case)]) -> Check {
    let mut check = Check::new(backend, "coder", 0, Vec::new());
    for (reference, case) in cases {
        let is_left_to_cpu = match backend.device {
            Device::Cpu | Device::PreferGpu => false,
            Device::Cuda(_) => case.kind == PlanKind::Narrow,
            Device::Vulkan(_) => case.kind == PlanKind::Narrow || case.name != STAGED_CASE,
        };
        if is_left_to_cpu {
            continue;
        }
        check.cases += 1;
        let (input, options) = (sample(case.len), case.apply(backend.options()));
        let fault = match compress(&input, &options) {
            Ok(archive) if archive == *reference => match decompress_with(reference, &options) {
                Ok(output) if output == input => continue,
                Ok(_) => "decompressing gave other bytes than the input".into(),
                Err(error) => format!("decompressing: {error}"),
            },
            Ok(_) => "compressing gave other bytes than the reference".into(),
            Err(error) => format!("compressing: {error}"),
        };
        let (level, kind, name) = (case.level, case.kind, case.name);
        let prior = if case.primed { "baked" } else { "no" };
        let failure = format!("level {level}, {kind:?} plan, {prior} prior, {name}: {fault}");
        check.failures.push(failure);
    }
    check
}

struct Case {
    name: &'static str,
    level: u8,
    kind: PlanKind,
    primed: bool,
    len: usize,
    layout: fn(Options) -> Options,
}

impl Case {
    /// Every model in a few layouts. The wide cases are small, since devices may be emulated.
    fn all() -> Vec<Case> {
        let mut cases = Vec::new();
        for &Model { kind, level, primed, .. } in &MODELS {
            let mut add = |name, len, layout| {
                cases.push(Case { name, level, kind, primed, len, layout });
            };
            if primed {
                add("a prior that seeds", 901, |options| options.prior_use(PriorUse::Seed));
            }
            add(STAGED_CASE, 151, |options| {
                options.lanes(4).stage(Embeddings::new()).stage(Lstm::baked())
            });
            if kind == PlanKind::Narrow {
                add("default layout", 12_001, |options| options);
                add("four lanes", 6_003, |options| options.lanes(4));
                continue;
            }
            add("default layout", 700, |options| options);
            add("seven lanes", 5_003, |options| options.lanes(7));
            add("hundreds of lanes at the same buckets", 18_001, |options| options.lanes(300));
            add("independent lanes", 1_001, |options| options.lanes(3).absorb(false));
            add("two blocks with overlap", 2_001, |options| {
                let options = options.lanes(2).block_size(1_200);
                options.chunk(128).overlap(Overlap::Bytes(32))
            });
        }
        cases
    }

    fn apply(&self, options: Options) -> Options {
        let options = if self.primed { options.prior(&Prior::baked()) } else { options.no_prior() };
        (self.layout)(options.level(self.level).plan(self.kind))
    }
}
