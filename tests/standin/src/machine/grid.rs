//! Runs the blocks of a launch, in an order and an interleaving that the seed decides.

use super::memory::{Memory, Region};
use super::{Stepper, Surroundings, Warp};
use crate::fault::{Result, fail};
use crate::ptx::Kernel;
use crate::{Config, Fault, KernelStatistics, Status};

/// In an ordinary launch, so that a barrier across its grid never opens.
const RESIDENT_BLOCKS: u64 = 4;
/// Turns last from one instruction, which exposes races, to this power of two, which is fast.
const LONGEST_TURN_LOG2: u32 = 12;

/// The dimensions of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

impl Shape {
    pub(crate) fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.grid.iter().map(|&size| u64::from(size)).product()
    }

    /// Checks the limits of the hardware and of the kernel.
    pub(crate) fn check(&self, kernel: &Kernel, dynamic_shared_limit: u32) -> Result<()> {
        let within = |sizes: [u32; 3], limits: [u32; 3]| {
            sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size))
        };
        let fits = within(self.grid, [i32::MAX as u32, 65535, 65535])
            && within(self.block, [1024, 1024, 64])
            && self.threads() <= kernel.max_threads
            && kernel.required_block.is_none_or(|block| block == self.block)
            && self.shared_bytes <= dynamic_shared_limit;
        if !fits {
            fail!(
                InvalidValue,
                "kernel {}: {self:?} is outside the limits ({} threads, {dynamic_shared_limit} shared bytes)",
                kernel.name,
                kernel.max_threads
            );
        }
        Ok(())
    }
}

struct ThreadBlock {
    position: [u32; 3],
    shared: Region,
    warps: Vec<Warp>,
}

pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub shape: Shape,
    pub is_cooperative: bool,
    pub config: &'a Config,
    pub stepper: Stepper,
    pub memory: &'a mut Memory,
    pub counts: &'a mut KernelStatistics,
    pub random: &'a mut fastrand::Rng,
}

impl Launch<'_> {
    pub fn run(mut self, arguments: &[u8]) -> Result<()> {
        let mut parameters = Region::new(arguments.len() as u32);
        parameters.overwrite(0..parameters.len).copy_from_slice(arguments);
        let mut waiting = permutation(self.shape.blocks(), self.random);
        let room = self.resident_blocks() as usize;
        let mut resident = Vec::new();
        loop {
            let arrivals = waiting.by_ref().take(room - resident.len());
            resident.extend(arrivals.map(|index| self.start_block(index)));
            if resident.is_empty() {
                return Ok(());
            }
            let slot = self.random.usize(..resident.len());
            let block = &mut resident[slot];
            self.take_turn(block, &mut parameters).map_err(|fault| {
                fault.at(format_args!("kernel {}, block {:?}", self.kernel.name, block.position))
            })?;
            if block.warps.iter().all(|warp| warp.live == 0) {
                resident.swap_remove(slot);
            }
        }
    }

    /// An ordinary launch does not promise that blocks run together. So one block of a kernel that
    /// spins is held back, and a barrier across the grid hangs however small the grid is.
    fn resident_blocks(&self) -> u64 {
        match self.shape.blocks() {
            all if self.is_cooperative => all,
            all if self.kernel.spins => (all - 1).clamp(1, RESIDENT_BLOCKS),
            _ => RESIDENT_BLOCKS,
        }
    }

    fn start_block(&self, index: u64) -> ThreadBlock {
        let Launch { kernel, shape, .. } = self;
        let [width, height, _] = shape.grid.map(u64::from);
        let position = [index % width, index / width % height, index / width / height];
        let position = position.map(|coordinate| coordinate as u32);
        let warps = 0..shape.threads().div_ceil(32);
        ThreadBlock {
            position,
            shared: Region::new(kernel.shared_bytes + shape.shared_bytes),
            warps: warps.map(|warp| Warp::new(kernel, shape, position, warp)).collect(),
        }
    }

    fn take_turn(&mut self, block: &mut ThreadBlock, parameters: &mut Region) -> Result<()> {
        let count = block.warps.len();
        let start = self.random.usize(..count);
        let mut candidates = (start..count).chain(0..start);
        let Some(index) = candidates.find(|&index| block.warps[index].runnable() != 0) else {
            return Warp::release_barrier(&mut block.warps, self.kernel, self.shape.threads());
        };
        let longest = 1 << self.random.u32(..=LONGEST_TURN_LOG2);
        let budget = self.random.u32(1..=longest);
        let mut around = Surroundings {
            kernel: self.kernel,
            memory: self.memory,
            parameters,
            shared: &mut block.shared,
            counts: self.counts,
            random: self.random,
            scatter: self.config.scatter,
        };
        let warp = &mut block.warps[index];
        let mut outcome = (self.stepper)(warp, &mut around, budget);
        if warp.steps > self.config.step_limit {
            let message = format!("runaway: over {} instructions", self.config.step_limit);
            outcome = Err(Fault::new(Status::LaunchTimeout, message));
        }
        outcome.map_err(|fault| {
            fault.at(format_args!("warp {index}, PTX line {}", warp.line(self.kernel)))
        })
    }
}

/// The numbers below `count`, from a random start in random strides. A grid is too large to list.
fn permutation(count: u64, random: &mut fastrand::Rng) -> impl Iterator<Item = u64> + use<> {
    let mut stride = random.u64(1..=count);
    while greatest_common_divisor(stride, count) != 1 {
        stride = random.u64(1..=count);
    }
    let next = move |&index: &u64| Some((index + stride) % count);
    std::iter::successors(Some(random.u64(..count)), next).take(count as usize)
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
