//! Decodes one kernel: lays out its variables, and resolves the operands of its statements.

use std::{collections::HashMap, ops::Range};

use super::parser::{Entry, Module, Operand, Statement, Variable};
use super::rows::Rows;
use super::*;
use crate::fault::{Result, fail};

/// A kernel that is ready to run.
pub struct Kernel {
    pub name: String,
    pub code: Vec<Instruction>,
    /// The value that each row of the register file starts with.
    pub initial_rows: Vec<u32>,
    /// Where each parameter lies in the parameter block.
    pub parameters: Vec<Range<usize>>,
    /// Static shared memory. The dynamic part starts here.
    pub shared_bytes: u32,
    /// Local memory for each thread.
    pub local_bytes: u32,
    pub max_threads: u32,
    pub required_block: Option<[u32; 3]>,
    /// Whether it has a loop that waits for another block.
    pub spins: bool,
}

/// `globals` has the addresses of the module's global and constant variables.
pub fn decode(module: &Module, entry: &Entry, globals: &HashMap<String, u64>) -> Result<Kernel> {
    let mut symbols = globals.clone();
    let mut parameters = Vec::new();
    let (mut parameter_bytes, mut shared_bytes, mut local_bytes) = (0u32, 0u32, 0u32);
    let used = module.variables.iter().filter(|variable| is_used(variable, entry));
    let mut variables: Vec<_> = entry.variables.iter().chain(used).collect();
    variables.sort_by_key(|variable| variable.bytes == 0);
    for variable in variables {
        let end = match variable.space {
            Space::Param => &mut parameter_bytes,
            Space::Shared => &mut shared_bytes,
            Space::Local => &mut local_bytes,
            _ => continue,
        };
        let start = end.next_multiple_of(variable.align);
        *end = start + variable.bytes;
        symbols.insert(variable.name.to_owned(), start.into());
        if variable.space == Space::Param {
            parameters.push(start as usize..*end as usize);
        }
    }
    if shared_bytes > 48 << 10 || parameter_bytes > 4096 {
        fail!(
            InvalidPtx,
            "kernel {} has over 48 KiB of static shared memory or 4 KiB of parameters",
            entry.name
        );
    }

    let mut decoder = Decoder {
        rows: Rows::new(),
        code: Vec::new(),
        template: Instruction::bare(Op::Nothing, 0),
        symbols,
        target: module.target,
    };
    let mut starts = Vec::new();
    for statement in &entry.statements {
        starts.push(decoder.code.len() as u32);
        decoder.statement(statement, entry).map_err(|fault| {
            let Statement { line, opcode, .. } = statement;
            fault.at(format_args!("kernel {}, PTX line {line}, `{opcode}`", entry.name))
        })?;
    }
    let Decoder { rows, mut code, template, .. } = decoder;
    starts.push(code.len() as u32);
    code.push(Instruction::bare(Op::Exit, template.line));
    for instruction in &mut code {
        if let Op::Branch { target, .. } = &mut instruction.op {
            *target = starts[*target as usize];
        }
    }
    let initial_rows = rows.pack(&mut code);
    let mut code = layout::arrange(&code);
    Ok(Kernel {
        name: entry.name.to_owned(),
        spins: spins::keep_spinning_yields(&mut code),
        initial_rows,
        code,
        parameters,
        shared_bytes,
        local_bytes,
        max_threads: entry.max_threads.unwrap_or(1024).min(1024),
        required_block: entry.required_block,
    })
}

fn is_used(variable: &Variable, entry: &Entry) -> bool {
    let is_name =
        |operand: &Operand| matches!(operand, Operand::Name(name) if *name == variable.name);
    let mut operands = entry.statements.iter().flat_map(|statement| &statement.operands);
    operands.any(|operand| match operand {
        Operand::Address(base, _) => is_name(base),
        _ => is_name(operand),
    })
}

/// A register to write.
#[derive(Clone, Copy)]
pub struct Destination {
    pub reg: Reg,
    pub bits: u8,
}

impl Destination {
    pub const SINK: Destination = Destination::word(SINK_ROW);

    pub const fn word(lo: RowIndex) -> Destination {
        let reg = Reg { lo, hi: SINK_ROW };
        Destination { reg, bits: 32 }
    }
}

pub struct Decoder {
    pub rows: Rows,
    code: Vec<Instruction>,
    /// Carries the line and guard of the statement in hand.
    template: Instruction,
    symbols: HashMap<String, u64>,
    /// The compute capability that the module says it needs.
    pub target: i32,
}

impl Decoder {
    fn statement(&mut self, statement: &Statement, entry: &Entry) -> Result<()> {
        let (predicate, negated) = match &statement.guard {
            Some(Operand::Not(predicate)) => (Some(&**predicate), true),
            guard => (guard.as_ref(), false),
        };
        let predicate = predicate.map(|operand| self.source(operand, 1)).transpose()?;
        self.template.guard = predicate.map(|reg| Guard { row: reg.lo, negated });
        self.template.line = statement.line;
        opcodes::translate(self, statement, &entry.labels)?;
        let last = self.code.last_mut();
        last.expect("a statement gives an instruction").counted = true;
        Ok(())
    }

    pub fn emit(&mut self, op: Op, ty: Type, dst: &[Destination], src: &[Reg]) -> &mut Instruction {
        let mut instruction = Instruction { op, ty, ..self.template };
        instruction.src[..src.len()].copy_from_slice(src);
        for (slot, destination) in instruction.dst.iter_mut().zip(dst) {
            *slot = destination.reg;
        }
        if let Some(Destination { bits: bits @ (8 | 16), .. }) = dst.first() {
            instruction.keep = (1 << bits) - 1;
        }
        self.code.push(instruction);
        self.code.last_mut().expect("just pushed")
    }

    /// Emits a step towards a result, into a new 32-bit register.
    pub fn compute(&mut self, op: Op, ty: Type, src: &[Reg]) -> Result<Reg> {
        let result = self.rows.temporary(32)?;
        // Nothing else sees the register, and without a guard it can share a row.
        self.emit(op, ty, &[Destination::word(result.lo)], src).guard = None;
        Ok(result)
    }

    /// The rows of an operand that is read as a value of `bits` bits.
    pub fn source(&mut self, operand: &Operand, bits: u8) -> Result<Reg> {
        match *operand {
            Operand::Register { id, bits } => self.rows.register(id, bits),
            Operand::Immediate(1..) if bits == 1 => self.rows.constant(u32::MAX.into()),
            Operand::Immediate(value) => self.rows.constant(value & u64::MAX >> (64 - bits)),
            Operand::Not(ref predicate) => {
                let operands = [self.source(predicate, 1)?, Reg::ZERO];
                self.compute(Op::Narrow(Narrow::Equal), Type::U32, &operands)
            }
            Operand::Name("WARP_SZ") => self.rows.constant(32),
            Operand::Name(name) => {
                if let Some(index) = SPECIAL_REGISTERS.iter().position(|&known| known == name) {
                    let lo = FIRST_SPECIAL_ROW + index as RowIndex;
                    return Ok(Reg { lo, hi: ZERO_ROW });
                }
                match self.symbols.get(name) {
                    Some(&address) => self.rows.constant(address),
                    None => fail!(InvalidPtx, "unknown name `{name}`"),
                }
            }
            _ => fail!(InvalidPtx, "expected a register, a number or a name"),
        }
    }

    pub fn destination(&mut self, operand: &Operand) -> Result<Destination> {
        match *operand {
            Operand::Register { id, bits } => {
                let Reg { lo, hi } = self.rows.register(id, bits)?;
                let hi = if bits == 64 { hi } else { SINK_ROW };
                Ok(Destination { reg: Reg { lo, hi }, bits })
            }
            Operand::Name("_") => Ok(Destination::SINK),
            _ => fail!(InvalidPtx, "the destination is not a declared register"),
        }
    }

    /// The base and offset of `[base+offset]`.
    pub fn address(&mut self, operand: &Operand) -> Result<(Reg, i64)> {
        match operand {
            Operand::Address(base, offset) => Ok((self.source(base, 64)?, *offset)),
            _ => fail!(InvalidPtx, "expected an address"),
        }
    }
}
