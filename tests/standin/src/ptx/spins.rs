//! Finds the loops in which a kernel waits for another block: those that poll and write nothing.

use super::{Instruction, Op};

/// Keeps only the yields that lie in such loops, and says whether there are any. `code` is as
/// `layout` leaves it, with each loop ending in its backward jump.
pub fn keep_spinning_yields(code: &mut [Instruction]) -> bool {
    let writes = |step: &Instruction| matches!(step.op, Op::Store { .. } | Op::Atomic { .. });
    let mut is_waiting = vec![false; code.len()];
    for (end, instruction) in code.iter().enumerate() {
        if let Op::Branch { target, .. } = instruction.op
            && let Some(body) = code.get(target as usize..end)
            && !body.iter().any(writes)
        {
            is_waiting[target as usize..end].fill(true);
        }
    }
    let mut spins = false;
    for (instruction, is_waiting) in code.iter_mut().zip(is_waiting) {
        match instruction.op {
            Op::Yield if is_waiting => spins = true,
            Op::Yield => instruction.op = Op::Nothing,
            _ => {}
        }
    }
    spins
}
