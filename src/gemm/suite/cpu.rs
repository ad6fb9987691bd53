//! The CPU as a back end of the suite.

use fastrand::Rng;
use rayon::ThreadPool;
use trex_base::{Isa, Result, start_pool};

use super::backend::{Backend, Call, Input, Outcome};
use super::checks::{Report, Settings, run};
use crate::gemm::cpu::{Blocking, Cpu, Instructions};
use crate::gemm::matrix::{Matrix, MatrixMut};

/// An odd number, so that shares come out uneven.
const THREADS: usize = 3;

/// Runs the suite on each set of kernels that belongs to `isa` and that this CPU has.
pub fn check_cpu(isa: Isa, settings: Settings) -> Result<Report> {
    let mut total = Report::default();
    // NEON has no kernels of its own, and runs the portable ones.
    let isa = if isa == Isa::Neon { Isa::Scalar } else { isa };
    for set in Instructions::ALL.into_iter().filter(|set| set.isa() == isa) {
        let Some(cpu) = Cpu::with_instructions(set) else { continue };
        let report = run(&CpuUnderTest::new(cpu)?, settings);
        total.cases += report.cases;
        total.failures.extend(report.failures.iter().map(|line| format!("{}: {line}", set.name())));
    }
    Ok(total)
}

/// Takes each call by a route of its own: packed or not, threaded or not, in usual or tiny blocks.
pub struct CpuUnderTest {
    cpu: Cpu,
    pool: ThreadPool,
}

impl CpuUnderTest {
    pub fn new(cpu: Cpu) -> Result<CpuUnderTest> {
        Ok(CpuUnderTest { cpu, pool: start_pool(THREADS)? })
    }
}

impl Backend for CpuUnderTest {
    fn another(&self) -> Result<Self> {
        CpuUnderTest::new(self.cpu)
    }

    fn multiply<T: Input, O: Outcome<Sum = T::Sum>>(&self, call: Call<T, O>) -> Result<()> {
        let Call { a, b, c, epilogue, variant } = call;
        let a = Matrix { data: &a.buffer[a.start..], layout: a.layout };
        let b = Matrix { data: &b.buffer[b.start..], layout: b.layout };
        let c = MatrixMut { data: &mut c.buffer[c.start..], layout: c.layout };
        let mut rng = Rng::with_seed(variant);
        let mut cpu = self.cpu.threaded(rng.bool());
        // Tiny blocks bring every loop and every kind of split within reach of a small case.
        if rng.bool() {
            let [rows, cols, steps, few_rows, split_steps] =
                [20, 100, 40, 50, 60].map(|end| rng.usize(..end));
            cpu = cpu.blocking(Blocking { rows, cols, steps, few_rows, split_steps, task_work: 0 });
        }
        let packs = b.layout.batches == 1 && rng.bool();
        self.pool.install(|| match packs {
            true => cpu.multiply_packed(a, &cpu.pack(b)?, c, epilogue),
            false => cpu.multiply(a, b, c, epilogue),
        })
    }
}
