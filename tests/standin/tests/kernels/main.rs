//! Small kernels, run on the interpreter with no C interface in between, except in `safe_api`.

mod arithmetic;
mod cooperative;
mod counts;
mod floats;
mod matrices;
mod memory;
#[cfg(feature = "cuda")]
mod safe_api;
mod schedule;
mod strictness;
mod warps;

use trex_standin::{Config, Driver, Fault, KernelStatistics, Shape};

/// Before a test's body: `%t` is the thread's number in the grid, `%lane` its lane, and `%data` a
/// zeroed buffer. After it, each thread stores `%x`, which starts as zero.
const PROLOGUE: &str = "
.visible .entry test(.param .u64 data, .param .u64 results) {
    .reg .pred %p, %q;
    .reg .b16 %h<4>;
    .reg .b32 %t, %lane, %x, %r<8>;
    .reg .b64 %data, %d<4>;
    ld.param.u64 %data, [data];
    mad.lo.u32 %t, %ctaid.x, %ntid.x, %tid.x;
    mov.u32 %lane, %laneid;
    mov.u32 %x, 0;
";
const EPILOGUE: &str = "
    ld.param.u64 %d0, [results];
    mad.wide.u32 %d0, %t, 4, %d0;
    st.global.u32 [%d0], %x;
    ret;
}";
const FRAME_INSTRUCTIONS: u64 = 8;
const DATA_BYTES: usize = 4096;

struct Case {
    config: Config,
    shape: Shape,
    declarations: &'static str,
    zero_data: bool,
    /// The first words of `%data`.
    input: Vec<u32>,
    target: u32,
    is_cooperative: bool,
}

struct Outcome {
    /// Each thread's `%x`.
    results: Vec<u32>,
    driver: Driver,
    data: u64,
}

impl Case {
    fn new(blocks: u32, threads: u32) -> Case {
        Case {
            config: Config::default(),
            shape: Shape { grid: [blocks, 1, 1], block: [threads, 1, 1], shared_bytes: 0 },
            declarations: "",
            zero_data: true,
            input: Vec::new(),
            target: 75,
            is_cooperative: false,
        }
    }

    fn seeded(mut self, seed: u64, scatter: bool) -> Case {
        (self.config.seed, self.config.scatter) = (seed, scatter);
        self
    }

    fn text(&self, body: &str) -> String {
        let header = format!(".version 7.0\n.target sm_{}\n.address_size 64\n", self.target);
        [&header, self.declarations, PROLOGUE, body, EPILOGUE].concat()
    }

    fn try_run(&self, body: &str) -> Result<Outcome, Fault> {
        let mut driver = Driver::new(self.config.clone());
        let threads = (self.shape.grid[0] * self.shape.block[0]).max(1) as usize;
        let (data, results) = (driver.allocate(DATA_BYTES)?, driver.allocate(4 * threads)?);
        driver.fill(results, 0, 4 * threads)?;
        if self.zero_data {
            driver.fill(data, 0, DATA_BYTES)?;
        }
        driver.upload(data, bytemuck::cast_slice(&self.input))?;
        let module = driver.load_module(&self.text(body))?;
        let kernel = driver.find_function(module, "test")?;
        let launch = if self.is_cooperative { Driver::launch_cooperative } else { Driver::launch };
        launch(&mut driver, kernel, self.shape, bytemuck::bytes_of(&[data, results]))?;
        driver.synchronize()?;
        let results = driver.download(results, 4 * threads)?;
        let results = results.chunks(4).map(bytemuck::pod_read_unaligned).collect();
        Ok(Outcome { results, driver, data })
    }

    fn run(&self, body: &str) -> Outcome {
        self.try_run(body).unwrap_or_else(|fault| panic!("{}\n{body}", fault.message))
    }
}

impl Outcome {
    fn first_word(&mut self) -> u32 {
        bytemuck::pod_read_unaligned(&self.driver.download(self.data, 4).unwrap())
    }

    fn counts(&self) -> &KernelStatistics {
        &self.driver.statistics.kernels["test"]
    }
}

/// Checks each thread's result in a block of two warps, under lockstep and scattered schedules.
#[track_caller]
fn check(body: &str, expected: impl Fn(u32) -> u32) {
    let expected: Vec<u32> = (0..64).map(expected).collect();
    for seed in 0..6 {
        let outcome = Case::new(1, 64).seeded(seed, seed % 2 == 1).run(body);
        assert_eq!(outcome.results, expected, "seed {seed}: {body}");
    }
}
