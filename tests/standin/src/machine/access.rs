//! Loads, stores and atomics, each checked for space, bounds, alignment and initialisation.

use super::memory::{LOCAL_WINDOW, PARAM_WINDOW, Region, SHARED_WINDOW, window_of};
use super::registers::*;
use super::vector::{add_wide, extend, signs};
use super::{Surroundings, Warp};
use crate::fault::Result;
use crate::ptx::{Atomic, Instruction, Op, Space, Type};
use crate::{Fault, Status};

/// Runs a memory instruction that moves `elements` values for each of `lanes`.
#[inline(always)]
pub fn access(
    warp: &mut Warp,
    around: &mut Surroundings,
    instruction: &Instruction,
    (space, elements): (Space, u8),
    mut lanes: u32,
) -> Result<()> {
    let Warp { registers, local, recent_loads, .. } = warp;
    let base = instruction.src[0];
    let (offsets, windows) = add_wide(
        (registers.row(base.lo), registers.row(base.hi)),
        (&[instruction.offset as u32; LANES], &[(instruction.offset >> 32) as u32; LANES]),
    );
    let bytes = instruction.ty.bytes() * u32::from(elements);
    let is_load = matches!(instruction.op, Op::Load { .. });
    let is_store = matches!(instruction.op, Op::Store { .. });

    while lanes != 0 {
        let (window, group) = match window_of(space) {
            Some(window) => (window, lanes),
            None => {
                let window = windows[first(lanes)];
                (window, lanes & lanes_where(|lane| windows[lane] == window))
            }
        };
        lanes &= !group;
        let fault = |status, problem: &str, culprits: u32| {
            let lane = first(culprits);
            access_fault(status, problem, lane, bytes, window, offsets[lane])
        };

        let (region, actual_space) = match window {
            SHARED_WINDOW => (&mut *around.shared, Space::Shared),
            LOCAL_WINDOW => (&mut *local, Space::Local),
            PARAM_WINDOW => (&mut *around.parameters, Space::Param),
            _ => {
                let Some(allocation) = around.memory.allocation(window) else {
                    return Err(fault(Status::IllegalAddress, "out of bounds", group));
                };
                if allocation.space == Space::Global {
                    allocation.sectors += recent_loads.count(window, &offsets, group, is_load);
                }
                (&mut allocation.region, allocation.space)
            }
        };
        let writable = !matches!(actual_space, Space::Const | Space::Param);
        if space != Space::Generic && space != actual_space || !is_load && !writable {
            return Err(fault(Status::IllegalAddress, "wrong state space", group));
        }

        // The local memory of a warp is its threads' frames, one after another.
        let (len, stride) = match actual_space {
            Space::Local => (around.kernel.local_bytes, region.len / LANES as u32),
            _ => (region.len, 0),
        };
        let limit = (len + 1).saturating_sub(bytes);
        let bad = group
            & lanes_where(|lane| (offsets[lane] >= limit) | (offsets[lane] & (bytes - 1) != 0));
        if bad != 0 {
            return Err(match offsets[first(bad)] >= limit {
                true => fault(Status::IllegalAddress, "out of bounds", bad),
                false => fault(Status::MisalignedAddress, "misaligned", bad),
            });
        }
        let places = row_of(|lane| offsets[lane].wrapping_add(stride * lane as u32));
        if !is_store && !region.is_all_written() {
            for lane in each(group) {
                if !region.is_written(places[lane], bytes) {
                    return Err(fault(Status::LaunchFailed, "uninitialised", 1 << lane));
                }
            }
        }

        if let Op::Atomic { update, .. } = instruction.op {
            *match actual_space {
                Space::Global => &mut around.counts.global_atomics,
                _ => &mut around.counts.shared_atomics,
            } += u64::from(group.count_ones());
            atomic(update, instruction, registers, region, &places, group, around.random);
        } else if is_load {
            load(instruction, elements, registers, region, &places, group);
        } else {
            let start = around.random.u32(..32);
            store(instruction, elements, registers, region, &places, group, start);
        }
    }
    Ok(())
}

#[cold]
fn access_fault(
    status: Status,
    problem: &str,
    lane: usize,
    bytes: u32,
    window: u32,
    offset: u32,
) -> Fault {
    let place = match window {
        SHARED_WINDOW => format!("shared offset {offset}"),
        LOCAL_WINDOW => format!("local offset {offset}"),
        PARAM_WINDOW => format!("parameter offset {offset}"),
        _ => format!("{window:#x}_{offset:08x}"),
    };
    Fault::new(status, format!("{problem}: lane {lane} accesses {bytes} bytes at {place}"))
}

/// The word that is `skip` words past each place.
#[inline(always)]
fn gather(words: &[u32], places: &Row, skip: u32, lanes: u32) -> Row {
    let mut row = [0; LANES];
    if lanes == ALL_LANES {
        for lane in 0..LANES {
            row[lane] = words[(places[lane] / 4 + skip) as usize];
        }
    } else {
        for lane in each(lanes) {
            row[lane] = words[(places[lane] / 4 + skip) as usize];
        }
    }
    row
}

#[inline(always)]
fn load(
    instruction: &Instruction,
    elements: u8,
    registers: &mut Registers,
    region: &Region,
    places: &Row,
    lanes: u32,
) {
    let Instruction { ty, keep, .. } = *instruction;
    for (element, destination) in (0..u32::from(elements)).zip(&instruction.dst) {
        let start = element * ty.bytes();
        let words = gather(&region.words, places, start / 4, lanes);
        let (lo, hi) = if ty.bits == 64 {
            (words, gather(&region.words, places, start / 4 + 1, lanes))
        } else {
            let shifted = row_of(|lane| words[lane] >> (places[lane].wrapping_add(start) % 4 * 8));
            let value = extend(ty, &shifted);
            (row_of(|lane| value[lane] & keep), signs(ty, &value))
        };
        registers.write(destination.lo, lanes, &lo);
        registers.write(destination.hi, lanes, &hi);
    }
}

/// Lanes store in turn from `start`, so which of them wins an address depends on the seed.
#[inline(always)]
fn store(
    instruction: &Instruction,
    elements: u8,
    registers: &Registers,
    region: &mut Region,
    places: &Row,
    lanes: u32,
    start: u32,
) {
    let bytes = instruction.ty.bytes();
    for (element, &source) in (0..u32::from(elements)).zip(&instruction.src[1..]) {
        let value = registers.wide(source);
        let turns = each(lanes.rotate_right(start)).map(|turn| (turn + start as usize) % LANES);
        if bytes == 4 {
            let (words, values) = (&mut region.words[..], registers.row(source.lo));
            turns.for_each(|lane| words[(places[lane] / 4 + element) as usize] = values[lane]);
        } else {
            turns.for_each(|lane| region.set(places[lane] + element * bytes, bytes, value(lane)));
        }
    }
    if !region.is_all_written() {
        for lane in each(lanes) {
            region.mark_written(places[lane], bytes * u32::from(elements));
        }
    }
}

fn atomic(
    update: Atomic,
    instruction: &Instruction,
    registers: &mut Registers,
    region: &mut Region,
    places: &Row,
    lanes: u32,
    random: &mut fastrand::Rng,
) {
    let Instruction { ty, src, dst, keep, .. } = *instruction;
    let mut order = [0; LANES];
    for (count, lane) in each(lanes).enumerate() {
        let slot = (usize::from(random.u16(..)) * (count + 1)) >> 16;
        order[count] = order[slot];
        order[slot] = lane;
    }
    for &lane in &order[..lanes.count_ones() as usize] {
        let old = region.get(places[lane], ty.bytes());
        let [operand, replacement] = [src[1], src[2]].map(|reg| registers.wide(reg)(lane));
        region.set(places[lane], ty.bytes(), updated(update, ty, old, operand, replacement));
        registers.write_lane(dst[0], lane, old, keep);
    }
}

#[inline(always)]
fn updated(update: Atomic, ty: Type, old: u64, operand: u64, replacement: u64) -> u64 {
    let (old, operand) = (ty.value(old), ty.value(operand));
    (match update {
        Atomic::Add => old + operand,
        Atomic::Min => old.min(operand),
        Atomic::Max => old.max(operand),
        Atomic::And => old & operand,
        Atomic::Or => old | operand,
        Atomic::Xor => old ^ operand,
        Atomic::Increment if old >= operand => 0,
        Atomic::Increment => old + 1,
        Atomic::Decrement if old == 0 || old > operand => operand,
        Atomic::Decrement => old - 1,
        Atomic::Exchange => operand,
        Atomic::CompareAndSwap if old == operand => replacement.into(),
        Atomic::CompareAndSwap => old,
    }) as u64
}
