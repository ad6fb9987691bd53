//! Orders a kernel's basic blocks so that running the lowest address first reconverges a warp.
//!
//! nvcc's own order will not do, since it may put a block after the join that it leads to. Here
//! every block precedes those it reaches, and each loop is contiguous and ends in its only
//! backward jump. So threads wait for each other at joins, at the end of an iteration and after
//! a loop, even when other paths leave early.

use std::ops::Range;

use super::{Instruction, Op};

struct BasicBlock {
    /// Empty for the jump that closes a loop.
    code: Range<usize>,
    /// The branch's target first, if there is one.
    successors: Vec<usize>,
}

/// Reorders `code`, whose last instruction is an unguarded exit.
pub fn arrange(code: &[Instruction]) -> Vec<Instruction> {
    let mut blocks = split(code);
    let mut order = Vec::new();
    let members = vec![true; blocks.len()];
    place(&mut blocks, members, 0, &mut order);

    let mut arranged = Vec::new();
    let mut starts = vec![0; blocks.len()];
    for (position, &index) in order.iter().enumerate() {
        let block = &blocks[index];
        starts[index] = arranged.len() as u32;
        arranged.extend_from_slice(&code[block.code.clone()]);
        let Some((&target, &otherwise)) = block.successors.first().zip(block.successors.last())
        else {
            continue;
        };
        let branch = Op::Branch { target: target as u32, otherwise: otherwise as u32 };
        match arranged[starts[index] as usize..].last_mut() {
            Some(Instruction { op: op @ Op::Branch { .. }, .. }) => *op = branch,
            Some(_) if order.get(position + 1) == Some(&target) => {}
            _ => arranged.push(Instruction::bare(branch, code[blocks[target].code.start].line)),
        }
    }
    for instruction in &mut arranged {
        if let Op::Branch { target, otherwise } = &mut instruction.op {
            (*target, *otherwise) = (starts[*target as usize], starts[*otherwise as usize]);
        }
    }
    arranged
}

fn split(code: &[Instruction]) -> Vec<BasicBlock> {
    let mut starts = vec![0, code.len()];
    for (index, instruction) in code.iter().enumerate() {
        match instruction.op {
            Op::Branch { target, .. } => starts.extend([target as usize, index + 1]),
            Op::Exit | Op::Trap => starts.push(index + 1),
            _ => {}
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let block = |(index, bounds): (usize, &[usize])| {
        let last = &code[bounds[1] - 1];
        let mut successors = Vec::new();
        if let Op::Branch { target, .. } = last.op {
            successors.push(starts.partition_point(|&start| start < target as usize));
        }
        if last.guard.is_some() || !matches!(last.op, Op::Branch { .. } | Op::Exit | Op::Trap) {
            successors.push(index + 1);
        }
        let code = bounds[0]..bounds[1];
        BasicBlock { code, successors }
    };
    starts.windows(2).enumerate().map(block).collect()
}

/// Appends to `order` the `members` that `entry` reaches. The loops among them are their strongly
/// connected components, which Kosaraju's method finds in topological order.
fn place(
    blocks: &mut Vec<BasicBlock>,
    mut members: Vec<bool>,
    entry: usize,
    order: &mut Vec<usize>,
) {
    let mut finished = Vec::new();
    visit(blocks, &mut members, entry, &mut finished);
    let mut predecessors = vec![Vec::new(); blocks.len()];
    let mut unplaced = vec![false; blocks.len()];
    for &index in &finished {
        unplaced[index] = true;
        for &successor in &blocks[index].successors {
            predecessors[successor].push(index);
        }
    }
    for &head in finished.iter().rev() {
        let mut component = Vec::new();
        let mut pending = vec![head];
        while let Some(index) = pending.pop() {
            if std::mem::take(&mut unplaced[index]) {
                component.push(index);
                pending.extend(&predecessors[index]);
            }
        }
        if component.len() > 1 || component == [head] && blocks[head].successors.contains(&head) {
            place_loop(blocks, &component, head, order);
        } else {
            order.extend(component);
        }
    }
}

fn place_loop(blocks: &mut Vec<BasicBlock>, body: &[usize], head: usize, order: &mut Vec<usize>) {
    let latch = blocks.len();
    let start = blocks[head].code.start;
    blocks.push(BasicBlock { code: start..start, successors: vec![head] });
    let mut members = vec![false; blocks.len()];
    for &index in body {
        members[index] = true;
        for successor in &mut blocks[index].successors {
            if *successor == head {
                *successor = latch;
            }
        }
    }
    place(blocks, members, head, order);
    order.push(latch);
}

fn visit(blocks: &[BasicBlock], unvisited: &mut [bool], index: usize, finished: &mut Vec<usize>) {
    if std::mem::take(&mut unvisited[index]) {
        for &successor in &blocks[index].successors {
            visit(blocks, unvisited, successor, finished);
        }
        finished.push(index);
    }
}
