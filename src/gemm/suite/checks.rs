//! The checks that make up the suite, in their order, and the report on them.

use std::thread;

use fastrand::Rng;

use super::backend::{Backend, Untyped};
use super::case::{Case, TYPES, Types};
use super::data::Data;
use super::oracle::{self, Verdict};
use super::refusals;

/// Up to this many multiply-adds, every element of a case is checked.
const FUZZ_WORK: usize = 1 << 21;
const REPEATS: usize = 25;
const CONTEXTS: usize = 4;
const CASES_PER_CONTEXT: usize = 5;
/// M × K × N: one for many blocks each way, and one for a tall K.
const LARGE_SHAPES: [[usize; 3]; 2] = [[397, 1601, 421], [25, 40_001, 50]];
const LARGE_SAMPLES: usize = 400;

/// How much to fuzz, and from which seed. The same settings give the same cases.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub cases: usize,
    pub seed: u64,
}

impl Settings {
    pub const DEFAULT: Settings = Settings { cases: 160, seed: 1 };

    /// The defaults, unless `TREX_GEMM_CASES` or `TREX_GEMM_SEED` is set. Prints what it chose.
    pub fn from_env() -> Settings {
        fn read<T: std::str::FromStr>(name: &str, default: T) -> T {
            let Ok(text) = std::env::var(name) else { return default };
            text.parse().unwrap_or_else(|_| panic!("{name}={text} is not a whole number"))
        }
        let cases = read("TREX_GEMM_CASES", Self::DEFAULT.cases);
        let seed = read("TREX_GEMM_SEED", Self::DEFAULT.seed);
        // In one write, since other tests print at the same time.
        let line = format!("TREX_GEMM_CASES={cases} TREX_GEMM_SEED={seed}\n");
        eprint!("{line}");
        Settings { cases, seed }
    }
}

/// How a back end fared.
#[derive(Debug, Default)]
pub struct Report {
    pub cases: usize,
    /// One line for each case that failed, with the seed.
    pub failures: Vec<String>,
}

/// Runs the whole suite.
pub fn run(backend: &impl Backend, settings: Settings) -> Report {
    let mut suite = Suite {
        backend,
        max_work: backend.max_work(),
        types: TYPES.into_iter().filter(|types| backend.supports(types.input)).collect(),
        seed: settings.seed,
        rng: Rng::with_seed(settings.seed),
        report: Report::default(),
    };
    suite.refusals();
    suite.repeats();
    suite.large_sizes();
    suite.contexts();
    // Last, so that asking for more cases changes none of the others.
    suite.fuzz(settings.cases);
    suite.report
}

struct Suite<'a> {
    backend: &'a dyn Untyped,
    max_work: usize,
    /// Those that the back end supports.
    types: Vec<Types>,
    seed: u64,
    rng: Rng,
    report: Report,
}

impl Suite<'_> {
    fn record(&mut self, part: &str, case: &Case, verdict: Verdict) {
        self.report.cases += 1;
        if let Err(fault) = verdict {
            let (seed, number) = (self.seed, self.report.cases);
            let line = format!("GEMM seed {seed}, case {number}, {part}: {case}: {fault}");
            self.report.failures.push(line);
        }
    }

    /// Cases that take the back end's types in turn.
    fn random_cases(&mut self, count: usize) -> Vec<Case> {
        let work = self.max_work.min(FUZZ_WORK);
        let types = self.types.iter().cycle().take(count);
        types.map(|&types| Case::random(&mut self.rng, types, work)).collect()
    }

    fn fuzz(&mut self, count: usize) {
        for case in self.random_cases(count) {
            let verdict = check(self.backend, &case, usize::MAX);
            self.record("fuzzing", &case, verdict);
        }
    }

    fn refusals(&mut self) {
        for types in self.types.clone() {
            for (name, case, data) in refusals::all(&mut self.rng, types) {
                let verdict = match self.backend.call(&case, &data) {
                    (Ok(()), _) => Err("it was not refused".into()),
                    (_, c) if !same_bits(&c, &data.c.values) => Err("it wrote to C".into()),
                    _ => Ok(()),
                };
                self.record(name, &case, verdict);
            }
        }
    }

    /// A tall K is where a back end is tempted to add in whatever order its threads finish.
    fn repeats(&mut self) {
        for types in self.types.clone() {
            let work = self.max_work.min(FUZZ_WORK) / 2;
            let case = Case::dense(&mut self.rng, types, [9, 4500, 25], work);
            let verdict = check_repeats(self.backend, &case);
            self.record("repeats", &case, verdict);
        }
    }

    fn large_sizes(&mut self) {
        for types in self.types.clone() {
            for shape in LARGE_SHAPES {
                let case = Case::dense(&mut self.rng, types, shape, self.max_work);
                let verdict = check(self.backend, &case, LARGE_SAMPLES);
                self.record("large sizes", &case, verdict);
            }
        }
    }

    fn contexts(&mut self) {
        let (backend, cases) = (self.backend, self.random_cases(CONTEXTS * CASES_PER_CONTEXT));
        let work = |cases: &[Case]| -> Result<Vec<Verdict>, String> {
            let context = backend.another().map_err(|error| error.to_string())?;
            Ok(cases.iter().map(|case| check(&*context, case, usize::MAX)).collect())
        };
        thread::scope(|scope| {
            let start =
                |cases| (cases, thread::Builder::new().spawn_scoped(scope, move || work(cases)));
            for (cases, thread) in cases.chunks(CASES_PER_CONTEXT).map(start).collect::<Vec<_>>() {
                let verdicts = match thread {
                    Ok(thread) => thread.join().unwrap_or_else(|_| Err("it panicked".into())),
                    Err(error) => Err(format!("cannot start a thread: {error}")),
                };
                let verdicts = verdicts.unwrap_or_else(|fault| vec![Err(fault); cases.len()]);
                for (case, verdict) in cases.iter().zip(verdicts) {
                    self.record("several contexts", case, verdict);
                }
            }
        });
    }
}

fn output_of(backend: &dyn Untyped, case: &Case, data: &Data) -> Result<Vec<f64>, String> {
    let (result, c) = backend.call(case, data);
    result.map(|()| c).map_err(|error| error.to_string())
}

fn check(backend: &dyn Untyped, case: &Case, samples: usize) -> Verdict {
    let data = Data::new(case);
    oracle::check(case, &data, &output_of(backend, case, &data)?, samples)
}

fn check_repeats(backend: &dyn Untyped, case: &Case) -> Verdict {
    let data = Data::new(case);
    let first = output_of(backend, case, &data)?;
    oracle::check(case, &data, &first, usize::MAX)?;
    for repeat in 1..REPEATS {
        if !same_bits(&output_of(backend, case, &data)?, &first) {
            return Err(format!("repeat {repeat} gave other bits"));
        }
    }
    Ok(())
}

fn same_bits(values: &[f64], others: &[f64]) -> bool {
    values.iter().map(|value| value.to_bits()).eq(others.iter().map(|other| other.to_bits()))
}
