//! Shuffles, votes, matches and products, for lanes whose fellow members have all arrived.

use super::matrix;
use super::registers::*;
use crate::fault::{Result, fail};
use crate::ptx::{Collective, Instruction};

/// Those of the `arrived` lanes that all their members have joined, with the same mask.
#[inline(always)]
pub fn complete_groups(members: &Row, arrived: u32) -> Result<u32> {
    let mut complete = 0;
    let mut remaining = arrived;
    while remaining != 0 {
        let mask = members[first(remaining)];
        let group = arrived & lanes_where(|lane| members[lane] == mask);
        if group & !mask != 0 {
            let lane = first(group & !mask);
            fail!(LaunchFailed, "lane {lane} is not in its own member mask {mask:#010x}");
        }
        complete |= group & predicate(group == mask);
        remaining &= !group;
    }
    Ok(complete)
}

#[inline(always)]
pub fn run(
    op: Collective,
    instruction: &Instruction,
    registers: &mut Registers,
    lanes: u32,
) -> Result<()> {
    use Collective::*;
    let Instruction { src, dst, .. } = instruction;
    let members = registers.row(src[0].lo);
    let (result, flag) = match op {
        Sync => return Ok(()),
        Multiply(shape) => {
            if lanes != 0 {
                matrix::multiply(shape, instruction, registers);
            }
            return Ok(());
        }
        ShuffleUp | ShuffleDown | ShuffleButterfly | ShuffleIndex => {
            shuffle(op, instruction, registers, lanes)?
        }
        Ballot | All | Any | Uniform => {
            let ayes = registers.true_lanes(src[1].lo);
            let all = |i: usize| predicate(members[i] & !ayes == 0);
            let any = |i: usize| predicate(members[i] & ayes != 0);
            let result = match op {
                All => row_of(all),
                Any => row_of(any),
                Uniform => row_of(|i| all(i) | !any(i)),
                _ => row_of(|i| members[i] & ayes),
            };
            (result, [0; LANES])
        }
        MatchAny | MatchAll => {
            let value = registers.wide(src[1]);
            let same = row_of(|i| members[i] & lanes_where(|other| value(other) == value(i)));
            let all = row_of(|i| predicate(same[i] == members[i]));
            (row_of(|i| same[i] & (all[i] | predicate(op == MatchAny))), all)
        }
    };
    registers.write(dst[0].lo, lanes, &result);
    registers.write(dst[1].lo, lanes, &flag);
    Ok(())
}

/// The values that lanes receive, and whether each came from within its segment.
#[inline(always)]
fn shuffle(
    op: Collective,
    instruction: &Instruction,
    registers: &Registers,
    lanes: u32,
) -> Result<(Row, Row)> {
    let src = &instruction.src;
    let (members, values) = (registers.row(src[0].lo), registers.row(src[1].lo));
    let (operands, controls) = (registers.row(src[2].lo), registers.row(src[3].lo));
    let segment = |i: usize| controls[i] >> 8 & 31;
    let bound = row_of(|i| i as u32 & segment(i) | controls[i] & 31 & !segment(i));
    let wanted = match op {
        Collective::ShuffleUp => row_of(|i| (i as u32).wrapping_sub(operands[i] & 31)),
        Collective::ShuffleDown => row_of(|i| i as u32 + (operands[i] & 31)),
        Collective::ShuffleButterfly => row_of(|i| i as u32 ^ operands[i] & 31),
        _ => row_of(|i| i as u32 & segment(i) | operands[i] & 31 & !segment(i)),
    };
    let in_range = match op {
        Collective::ShuffleUp => row_of(|i| predicate(wanted[i] as i32 >= bound[i] as i32)),
        _ => row_of(|i| predicate(wanted[i] <= bound[i])),
    };
    let from = row_of(|i| (wanted[i] & in_range[i] | i as u32 & !in_range[i]) % 32);
    let strays = lanes & lanes_where(|i| members[i] >> from[i] & 1 == 0);
    if strays != 0 {
        let lane = first(strays);
        let (from, mask) = (from[lane], members[lane]);
        fail!(LaunchFailed, "lane {lane} shuffles from lane {from}, outside its mask {mask:#010x}");
    }
    Ok((row_of(|i| values[from[i] as usize % LANES]), in_range))
}
