//! One warp: where each of its threads is, and the loop that steps them.
//!
//! Of the threads that can run, those at the lowest address do, together. With the code ordered
//! as `ptx::layout` leaves it, that reconverges them as early as possible.

use super::access::access;
use super::memory::{Memory, Region};
use super::registers::*;
use super::sectors::RecentLoads;
use super::{Shape, collective, float, vector};
use crate::fault::{Result, fail};
use crate::ptx::*;
use crate::{Fault, KernelStatistics, Status};

/// What a running warp can reach outside itself.
pub struct Surroundings<'a> {
    pub kernel: &'a Kernel,
    pub memory: &'a mut Memory,
    pub parameters: &'a mut Region,
    pub shared: &'a mut Region,
    pub counts: &'a mut KernelStatistics,
    pub random: &'a mut fastrand::Rng,
    pub scatter: bool,
}

/// `Warp::step`, compiled for some instruction set.
pub type Stepper = fn(&mut Warp, &mut Surroundings, u32) -> Result<()>;

pub struct Warp {
    pub(super) registers: Registers,
    pub(super) local: Region,
    pub(super) recent_loads: RecentLoads,
    /// The next instruction of each thread that is not being stepped.
    addresses: Row,
    /// The member mask of each thread in `at_collective`.
    awaited: Row,
    /// Threads that have not exited.
    pub(super) live: u32,
    at_collective: u32,
    pub(super) at_barrier: u32,
    /// The address of the last instruction run, for reports.
    last_address: u32,
    pub(super) steps: u64,
}

impl Warp {
    /// Warp number `index` of the block at `block`.
    pub(super) fn new(kernel: &Kernel, shape: &Shape, block: [u32; 3], index: u32) -> Warp {
        let mut registers = Registers::new(&kernel.initial_rows);
        let [width, height, _] = shape.block;
        let thread = |lane: usize| index * 32 + lane as u32;
        let uniform = |values: [u32; 3]| values.map(|value| [value; LANES]);
        let threads = [
            row_of(|lane| thread(lane) % width),
            row_of(|lane| thread(lane) / width % height),
            row_of(|lane| thread(lane) / width / height),
        ];
        let others = [
            row_of(|lane| lane as u32),
            [index; LANES],
            [shape.shared_bytes; LANES],
            row_of(|lane| 1 << lane),
            row_of(|lane| !(ALL_LANES << lane)),
            row_of(|lane| !(ALL_LANES << lane << 1)),
            row_of(|lane| ALL_LANES << lane << 1),
            row_of(|lane| ALL_LANES << lane),
        ];
        let triples = [threads, uniform(shape.block), uniform(block), uniform(shape.grid)];
        for (row, values) in (FIRST_SPECIAL_ROW..).zip(triples.iter().flatten().chain(&others)) {
            registers.write(row, ALL_LANES, values);
        }
        Warp {
            registers,
            local: Region::new(kernel.local_bytes.next_multiple_of(16) * LANES as u32),
            recent_loads: RecentLoads::default(),
            addresses: [0; LANES],
            awaited: [0; LANES],
            live: lanes_where(|lane| thread(lane) < shape.threads()),
            at_collective: 0,
            at_barrier: 0,
            last_address: 0,
            steps: 0,
        }
    }

    #[inline(always)]
    pub(super) fn runnable(&self) -> u32 {
        self.live & !self.at_collective & !self.at_barrier
    }

    pub(super) fn line(&self, kernel: &Kernel) -> u32 {
        kernel.code[self.last_address as usize].line
    }

    /// Runs about `budget` instructions, or fewer if every thread exits or reaches a barrier.
    #[inline(always)]
    pub fn step(&mut self, around: &mut Surroundings, mut budget: u32) -> Result<()> {
        while budget > 0 && self.runnable() != 0 {
            let (address, lanes, until) = match around.scatter {
                true => self.random_group(around.random),
                false => self.lowest_group(),
            };
            self.run_group(around, address, lanes, until, &mut budget)?;
        }
        if self.runnable() == 0 && self.at_collective != 0 {
            let lane = first(self.at_collective);
            self.last_address = self.addresses[lane];
            let mask = self.awaited[lane];
            fail!(
                LaunchFailed,
                "some threads of the member mask {mask:#010x} miss this instruction"
            );
        }
        Ok(())
    }

    /// The lowest address of a runnable thread, the threads there, and the next such address.
    #[inline(always)]
    fn lowest_group(&self) -> (u32, u32, u32) {
        let addresses = blend(self.runnable(), &self.addresses, &[u32::MAX; LANES]);
        let lowest = addresses.iter().copied().fold(u32::MAX, u32::min);
        let later = addresses.iter().map(|&address| address | predicate(address == lowest));
        let lanes = lanes_where(|lane| addresses[lane] == lowest);
        (lowest, lanes, later.fold(u32::MAX, u32::min))
    }

    /// Some threads that share an address, to run ahead of the others.
    fn random_group(&self, random: &mut fastrand::Rng) -> (u32, u32, u32) {
        let (runnable, start) = (self.runnable(), random.u32(..32));
        let leader = (first(runnable.rotate_right(start)) + start as usize) % LANES;
        let address = self.addresses[leader];
        let there = runnable & lanes_where(|lane| self.addresses[lane] == address);
        (address, there & random.u32(..) | 1 << leader, u32::MAX)
    }

    #[inline(always)]
    fn park(&mut self, lanes: u32, address: u32) {
        self.addresses = blend(lanes, &[address; LANES], &self.addresses);
    }

    /// Steps `group` from `address` until it splits, waits, or catches up with others at `until`.
    #[inline(always)]
    fn run_group(
        &mut self,
        around: &mut Surroundings,
        mut address: u32,
        mut group: u32,
        mut until: u32,
        budget: &mut u32,
    ) -> Result<()> {
        let code = &around.kernel.code[..];
        let (mut left, mut counted) = (*budget, 0);
        while left > 0 && address < until {
            let instruction = &code[address as usize];
            self.last_address = address;
            address += 1;
            left -= 1;
            counted += u64::from(instruction.counted);
            let lanes = match instruction.guard {
                None => group,
                Some(Guard { row, negated }) => {
                    group & (self.registers.true_lanes(row) ^ predicate(negated))
                }
            };
            let registers = &mut self.registers;
            let operand = match instruction.op {
                Op::Load { space, elements } | Op::Store { space, elements } => (space, elements),
                Op::Atomic { space, .. } => (space, 1),
                Op::Narrow(op) => {
                    vector::narrow(op, instruction, registers, lanes);
                    continue;
                }
                Op::Wide(op) => {
                    vector::wide(op, instruction, registers, lanes);
                    continue;
                }
                Op::Scalar(op) => {
                    op.run(instruction, registers, lanes);
                    continue;
                }
                Op::Float(op) => {
                    float::run(op, instruction, registers, lanes);
                    continue;
                }
                Op::Yield => {
                    left = 0;
                    continue;
                }
                Op::Branch { target, otherwise } => {
                    address = if lanes == group { target } else { otherwise };
                    if lanes != group && lanes != 0 {
                        self.park(lanes, target);
                        group &= !lanes;
                        until = 0;
                    }
                    continue;
                }
                Op::Collective(op) => {
                    let complete = self.join(op, code, lanes)?;
                    collective::run(op, instruction, &mut self.registers, complete)?;
                    if complete != lanes {
                        group &= !self.at_collective;
                        until = 0;
                    }
                    continue;
                }
                _ => {
                    let stopped = self.control(instruction, lanes)?;
                    if stopped != 0 {
                        group &= !stopped;
                        until = 0;
                    }
                    continue;
                }
            };
            access(self, around, instruction, operand, lanes)?;
        }
        self.park(group, address);
        *budget = left;
        self.steps += counted;
        around.counts.warp_instructions += counted;
        Ok(())
    }

    /// Runs an instruction that has no sources, and returns the lanes that it stops.
    fn control(&mut self, instruction: &Instruction, lanes: u32) -> Result<u32> {
        match instruction.op {
            Op::Exit => self.live &= !lanes,
            Op::Barrier(_) => {
                self.at_barrier |= lanes;
                self.park(lanes, self.last_address);
            }
            Op::Trap if lanes != 0 => fail!(LaunchFailed, "lane {} traps", first(lanes)),
            Op::ActiveMask => self.registers.write(instruction.dst[0].lo, lanes, &[lanes; LANES]),
            _ => {}
        }
        Ok(lanes & !self.runnable())
    }

    /// Brings `lanes` to the collective in hand, and returns all lanes that can now go through it.
    #[inline(always)]
    fn join(&mut self, op: Collective, code: &[Instruction], lanes: u32) -> Result<u32> {
        let address = self.last_address;
        let members = match op {
            Collective::Multiply(_) if lanes == ALL_LANES => return Ok(lanes),
            Collective::Multiply(_) => &[ALL_LANES; LANES],
            _ => self.registers.row(code[address as usize].src[0].lo),
        };
        if self.at_collective == 0 && collective::complete_groups(members, lanes)? == lanes {
            return Ok(lanes);
        }
        self.awaited = blend(lanes, members, &self.awaited);
        self.at_collective |= lanes;
        self.park(lanes, address);
        // The two arms of a branch may meet at different `bar.warp.sync` instructions.
        let is_here = |other: u32| {
            let is_sync = matches!(code[other as usize].op, Op::Collective(Collective::Sync));
            other == address || op == Collective::Sync && is_sync
        };
        let arrived = each(self.at_collective).filter(|&lane| is_here(self.addresses[lane]));
        let arrived = arrived.fold(0, |lanes, lane| lanes | 1 << lane);
        let complete = collective::complete_groups(&self.awaited, arrived)?;
        self.at_collective &= !complete;
        each(complete).for_each(|lane| self.addresses[lane] += 1);
        Ok(complete)
    }

    /// Lets a block's warps, none of which can run, through the barrier that they wait at.
    pub(super) fn release_barrier(warps: &mut [Warp], kernel: &Kernel, threads: u32) -> Result<()> {
        let waiter = warps.iter().find(|warp| warp.at_barrier != 0);
        let waiter = waiter.expect("a live warp that cannot run is at a barrier");
        let address = waiter.addresses[first(waiter.at_barrier)];
        let instruction = &kernel.code[address as usize];
        let (mut arrived, mut ayes) = (0, 0);
        for warp in warps.iter() {
            let here = warp.at_barrier & lanes_where(|lane| warp.addresses[lane] == address);
            arrived += here.count_ones();
            ayes += (here & warp.registers.true_lanes(instruction.src[0].lo)).count_ones();
        }
        if arrived != threads {
            let message = format!("{} of {threads} threads miss this barrier", threads - arrived);
            let fault = Fault::new(Status::LaunchFailed, message);
            return Err(fault.at(format_args!("PTX line {}", instruction.line)));
        }
        let result = match instruction.op {
            Op::Barrier(Reduction::All) => predicate(ayes == threads),
            Op::Barrier(Reduction::Any) => predicate(ayes != 0),
            _ => ayes,
        };
        for warp in warps {
            warp.registers.write(instruction.dst[0].lo, warp.live, &[result; LANES]);
            warp.addresses = [address + 1; LANES];
            warp.at_barrier = 0;
        }
        Ok(())
    }
}
