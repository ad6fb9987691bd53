//! The table of opcodes: which operations each PTX statement becomes.
//!
//! An opcode is matched with all of its modifiers, so one that is not understood is an error and
//! never ignored. To add a rare arithmetic opcode, add a line to `machine::scalar`.

use std::collections::HashMap;

use super::decode::{Decoder, Destination};
use super::parser::{Operand, Statement};
use super::*;
use crate::fault::{Result, fail};
use crate::machine::{ScalarOp, window_of};

/// Cache and ordering hints. Memory here is sequentially consistent, so they change nothing.
const HINTS: &[&str] = &[
    "nc", "volatile", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "weak", "relaxed", "acquire",
    "release", "acq_rel", "cta", "gpu", "sys",
];

/// The hints of a load that may spin on a flag.
const POLLING_HINTS: &[&str] = &["volatile", "relaxed", "acquire"];

pub fn translate(
    decoder: &mut Decoder,
    statement: &Statement,
    labels: &HashMap<&str, usize>,
) -> Result<()> {
    let mut words: Vec<&str> = statement.opcode.split('.').collect();
    match words[0] {
        "mma" => return mma::translate(decoder, &words, &statement.operands),
        "mov" | "selp" | "ld" | "ldu" | "st" => {}
        _ if words.contains(&"f32") => {
            return floats::translate(decoder, &words, &statement.operands);
        }
        _ => {}
    }
    let types: Vec<Type> = words.iter().copied().filter_map(Type::named).collect();
    words.retain(|word| Type::named(word).is_none());
    let mut translator = Translator {
        decoder,
        operands: &statement.operands,
        ty: types.last().copied().unwrap_or(Type::U32),
        result_type: types.first().copied().unwrap_or(Type::U32),
    };
    let simple = match (&words[..], &statement.operands[..]) {
        (["bra"] | ["bra", "uni"], [Operand::Name(label)]) => match labels.get(label) {
            Some(&target) => Op::Branch { target: target as u32, otherwise: 0 },
            None => fail!(InvalidPtx, "unknown label `{label}`"),
        },
        (["ret" | "exit"] | ["ret", "uni"], []) => Op::Exit,
        (["trap"], []) => Op::Trap,
        (["membar" | "fence" | "prefetch" | "prefetchu" | "nanosleep", ..], _) => Op::Nothing,
        (["ld" | "ldu" | "st" | "atom" | "red", ..], _) => return translator.memory(&words),
        (["bar", "warp", "sync"] | ["shfl" | "vote" | "match", ..], _) => {
            return translator.collective(&words);
        }
        (["bar" | "barrier", rest @ ..], _) => return translator.barrier(rest),
        (["setp" | "set", ..], _) => return translator.comparison(&words),
        (["mov"], [Operand::List(parts), whole]) => return translator.unpack(parts, whole),
        (["mov"], [_, Operand::List(parts)]) => return translator.pack(parts),
        _ => return translator.arithmetic(&words),
    };
    decoder.emit(simple, Type::U32, &[], &[]);
    Ok(())
}

fn space_named(name: &str) -> Option<Space> {
    match name {
        "global" => Some(Space::Global),
        "const" => Some(Space::Const),
        "shared" => Some(Space::Shared),
        "local" => Some(Space::Local),
        "param" => Some(Space::Param),
        _ => None,
    }
}

fn elements<'a>(operand: &'a Operand<'a>) -> &'a [Operand<'a>] {
    match operand {
        Operand::List(elements) => elements,
        single => std::slice::from_ref(single),
    }
}

pub fn unknown<T>() -> Result<T> {
    fail!(InvalidPtx, "unknown opcode, or wrong operands for it")
}

struct Translator<'a> {
    decoder: &'a mut Decoder,
    operands: &'a [Operand<'a>],
    /// The last type in the opcode, which is that of the sources.
    ty: Type,
    /// The first type in the opcode.
    result_type: Type,
}

impl Translator<'_> {
    /// All operands after the destination, read at these widths.
    fn sources(&mut self, widths: &[u8]) -> Result<Vec<Reg>> {
        if self.operands.len() != widths.len() + 1 {
            return unknown();
        }
        let sources = self.operands[1..].iter().zip(widths);
        sources.map(|(operand, &bits)| self.decoder.source(operand, bits)).collect()
    }

    fn destinations(&mut self) -> Result<Vec<Destination>> {
        let operands = self.operands.first().map_or(&[][..], elements);
        if !(1..=4).contains(&operands.len()) {
            return unknown();
        }
        operands.iter().map(|operand| self.decoder.destination(operand)).collect()
    }

    fn finish(&mut self, op: Op, sources: &[Reg]) -> Result<()> {
        let destinations = self.destinations()?;
        self.decoder.emit(op, self.ty, &destinations, sources);
        Ok(())
    }

    fn sized(&self, narrow: Narrow, wide: Wide) -> Op {
        match self.ty.bits {
            64 => Op::Wide(wide),
            _ => Op::Narrow(narrow),
        }
    }

    fn arithmetic(&mut self, words: &[&str]) -> Result<()> {
        use {Narrow as N, Wide as W};
        let bits = self.ty.bits;
        let (one, two, three) = (&[bits], &[bits; 2], &[bits; 3]);
        let (op, widths): (Op, &[u8]) = match words {
            ["mov"] => (self.sized(N::Move, W::Move), one),
            ["add"] => (self.sized(N::Add, W::Add), two),
            ["sub"] => (self.sized(N::Sub, W::Sub), two),
            ["mul", "lo"] => (self.sized(N::MulAdd, W::MulAdd), two),
            ["mad", "lo"] => (self.sized(N::MulAdd, W::MulAdd), three),
            ["mul", "hi"] if bits == 32 => (Op::Narrow(N::MulHigh), two),
            ["mul", "wide"] if bits == 32 => (Op::Wide(W::WideningMulAdd), two),
            ["mad", "wide"] if bits == 32 => (Op::Wide(W::WideningMulAdd), &[32, 32, 64]),
            ["abs"] if bits < 64 => (Op::Narrow(N::Abs), one),
            ["min"] if bits < 64 => (Op::Narrow(N::Min), two),
            ["max"] if bits < 64 => (Op::Narrow(N::Max), two),
            ["and"] => (self.sized(N::And, W::And), two),
            ["or"] => (self.sized(N::Or, W::Or), two),
            ["xor"] => (self.sized(N::Xor, W::Xor), two),
            ["shl"] => (self.sized(N::ShiftLeft, W::ShiftLeft), &[bits, 32]),
            ["shr"] => (self.sized(N::ShiftRight, W::ShiftRight), &[bits, 32]),
            ["bfe"] if self.ty == Type::U32 => (Op::Narrow(N::UnsignedField), three),
            ["prmt"] => (Op::Narrow(N::Permute), three),
            ["dp4a"] => {
                (Op::Narrow(N::ByteDot { is_first_signed: self.result_type.signed }), three)
            }
            ["selp"] => (self.sized(N::Select, W::Select), &[bits, bits, 1]),
            ["activemask"] => (Op::ActiveMask, &[]),
            ["neg"] => {
                let sources = [Reg::ZERO, self.sources(one)?[0]];
                return self.finish(self.sized(N::Sub, W::Sub), &sources);
            }
            ["not"] => {
                let sources = [self.sources(one)?[0], self.decoder.rows.constant(u64::MAX)?];
                return self.finish(self.sized(N::Xor, W::Xor), &sources);
            }
            ["shf", side @ ("l" | "r"), mode @ ("wrap" | "clamp")] => {
                return self.funnel_shift(*side == "l", *mode == "wrap");
            }
            ["cvt"] => return self.convert(),
            ["cvta", space] => return self.convert_address(space, W::Add),
            ["cvta", "to", space] => return self.convert_address(space, W::Sub),
            _ => return self.scalar(words),
        };
        let sources = self.sources(widths)?;
        self.finish(op, &sources)
    }

    fn scalar(&mut self, words: &[&str]) -> Result<()> {
        let Some((op, count)) = ScalarOp::named(words, self.result_type) else {
            return unknown();
        };
        // Scalar operations cut their operands to size themselves.
        let mut sources = self.sources(&vec![64; count])?;
        let mut destinations = self.destinations()?;
        if matches!(words, ["addc" | "subc" | "madc", ..]) {
            sources.resize(3, Reg::ZERO);
            sources.push(Reg { lo: CARRY_ROW, hi: ZERO_ROW });
        }
        if words.contains(&"cc") {
            destinations.push(Destination::word(CARRY_ROW));
        }
        self.decoder.emit(Op::Scalar(op), self.ty, &destinations, &sources);
        Ok(())
    }

    fn funnel_shift(&mut self, left: bool, wrap: bool) -> Result<()> {
        let mut sources = self.sources(&[32; 3])?;
        let decoder = &mut *self.decoder;
        let (limit, bound) = if wrap { (Narrow::And, 31) } else { (Narrow::Min, 32) };
        let operands = [sources[2], decoder.rows.constant(bound)?];
        sources[2] = decoder.compute(Op::Narrow(limit), Type::U32, &operands)?;
        if left {
            let operands = [decoder.rows.constant(32)?, sources[2]];
            sources[2] = decoder.compute(Op::Narrow(Narrow::Sub), Type::U32, &operands)?;
        }
        self.finish(Op::Narrow(Narrow::Funnel), &sources)
    }

    fn convert(&mut self) -> Result<()> {
        let (from, to) = (self.ty, self.result_type);
        let mut value = self.sources(&[from.bits])?[0];
        let destination = self.destinations()?[0];
        let extend = Op::Narrow(Narrow::Extend);
        if from.bits < to.bits.min(32) && to.bits < destination.bits {
            value = self.decoder.compute(extend, from, &[value])?;
            self.ty = to;
        } else if to.bits <= from.bits {
            self.ty = to;
        }
        if destination.bits < 64 {
            return self.finish(extend, &[value]);
        }
        if self.ty.bits < 32 {
            value = self.decoder.compute(extend, self.ty, &[value])?;
        }
        let op = if self.ty.bits == 64 { Wide::Move } else { Wide::Extend };
        self.finish(Op::Wide(op), &[value])
    }

    fn convert_address(&mut self, space: &str, op: Wide) -> Result<()> {
        let Some(space) = space_named(space).filter(|_| self.ty.bits == 64) else {
            return unknown();
        };
        let address = self.sources(&[64])?[0];
        let Some(window) = window_of(space) else {
            return self.finish(Op::Wide(Wide::Move), &[address]);
        };
        let base = self.decoder.rows.constant(u64::from(window) << 32)?;
        self.finish(Op::Wide(op), &[address, base])
    }

    fn pack(&mut self, parts: &[Operand]) -> Result<()> {
        let bits = self.part_bits(parts)?;
        let mut words = [Reg::ZERO; 2];
        for (index, part) in parts.iter().enumerate() {
            let start = index * usize::from(bits);
            let part = self.decoder.source(part, bits)?;
            let word = &mut words[start / 32];
            *word = match start % 32 {
                0 => part,
                shift => {
                    let operands = [part, self.decoder.rows.constant(1 << shift)?, *word];
                    self.decoder.compute(Op::Narrow(Narrow::MulAdd), Type::U32, &operands)?
                }
            };
        }
        let [lo, hi] = words.map(|word| word.lo);
        self.finish(self.sized(Narrow::Move, Wide::Move), &[Reg { lo, hi }])
    }

    fn unpack(&mut self, parts: &[Operand], whole: &Operand) -> Result<()> {
        let bits = usize::from(self.part_bits(parts)?);
        let whole = self.decoder.source(whole, self.ty.bits)?;
        for (index, part) in self.destinations()?.into_iter().enumerate() {
            let word = Reg::both([whole.lo, whole.hi][index * bits / 32]);
            let shift = self.decoder.rows.constant((index * bits % 32) as u64)?;
            self.decoder.emit(Op::Narrow(Narrow::ShiftRight), Type::U32, &[part], &[word, shift]);
        }
        Ok(())
    }

    fn part_bits(&self, parts: &[Operand]) -> Result<u8> {
        match (parts.len(), self.ty.bits) {
            (2, 16..) | (4, 32..) => Ok(self.ty.bits / parts.len() as u8),
            _ => unknown(),
        }
    }

    fn comparison(&mut self, words: &[&str]) -> Result<()> {
        let bits = self.ty.bits;
        let less = self.sized(Narrow::Less, Wide::Less);
        let less_or_equal = self.sized(Narrow::LessOrEqual, Wide::LessOrEqual);
        let (op, swap) = match words.get(1).copied() {
            Some("eq") => (self.sized(Narrow::Equal, Wide::Equal), false),
            Some("ne") => (self.sized(Narrow::NotEqual, Wide::NotEqual), false),
            Some("lt" | "lo") => (less, false),
            Some("le" | "ls") => (less_or_equal, false),
            Some("gt" | "hi") => (less, true),
            Some("ge" | "hs") => (less_or_equal, true),
            _ => return unknown(),
        };
        let (combine, widths): (Narrow, &[u8]) = match words[2..] {
            [] => (Narrow::Move, &[bits, bits]),
            ["and"] => (Narrow::And, &[bits, bits, 1]),
            ["or"] => (Narrow::Or, &[bits, bits, 1]),
            ["xor"] => (Narrow::Xor, &[bits, bits, 1]),
            _ => return unknown(),
        };
        let mut sources = self.sources(widths)?;
        if swap {
            sources.swap(0, 1);
        }
        let destinations = self.destinations()?;
        if destinations.len() == 1 && sources.len() == 2 {
            return self.finish(op, &sources);
        }
        // The second destination takes the opposite result. The first may be a source of both.
        let holds = self.decoder.compute(op, self.ty, &sources[..2])?;
        let other = self.decoder.compute(Op::Narrow(Narrow::Move), Type::U32, &sources[2..])?;
        let fails = self.decoder.compute(Op::Narrow(Narrow::Equal), Type::U32, &[holds])?;
        for (destination, result) in destinations.into_iter().zip([holds, fails]) {
            self.decoder.emit(Op::Narrow(combine), Type::U32, &[destination], &[result, other]);
        }
        Ok(())
    }

    fn memory(&mut self, words: &[&str]) -> Result<()> {
        let space = words.iter().find_map(|word| space_named(word));
        let space = space.unwrap_or(Space::Generic);
        let polls = words[0] == "ld"
            && matches!(space, Space::Global | Space::Generic)
            && words.iter().any(|word| POLLING_HINTS.contains(word));
        let is_hint = |word: &str| HINTS.contains(&word) || word.contains("::");
        let words = words.iter().copied();
        let words: Vec<_> =
            words.filter(|word| !is_hint(word) && space_named(word).is_none()).collect();
        let count = match words[1..] {
            ["v2"] => 2,
            ["v4"] if self.ty.bits < 64 => 4,
            _ => 1,
        };
        let is_plain = words.len() == 1 || count > 1;
        let (op, destinations, address, values) = match (&words[..], self.operands) {
            (["ld" | "ldu", ..], [to, address]) if is_plain && elements(to).len() == count => {
                let elements = count as u8;
                (Op::Load { space, elements }, self.destinations()?, address, &[][..])
            }
            (["st", ..], [address, from]) if is_plain && elements(from).len() == count => {
                let op = Op::Store { space, elements: count as u8 };
                (op, Vec::new(), address, elements(from))
            }
            (["atom", name], [_, address, values @ ..]) => {
                let update = atomic(name, values.len())?;
                (Op::Atomic { space, update }, self.destinations()?, address, values)
            }
            (["red", name], [address, values @ ..]) => {
                let update = atomic(name, values.len())?;
                (Op::Atomic { space, update }, Vec::new(), address, values)
            }
            _ => return unknown(),
        };
        let (base, offset) = self.decoder.address(address)?;
        let mut sources = vec![base];
        for value in values {
            sources.push(self.decoder.source(value, self.ty.bits)?);
        }
        self.decoder.emit(op, self.ty, &destinations, &sources).offset = offset;
        if polls {
            self.decoder.emit(Op::Yield, Type::U32, &[], &[]);
        }
        Ok(())
    }

    fn collective(&mut self, words: &[&str]) -> Result<()> {
        use Collective::*;
        let (op, widths): (Collective, &[u8]) = match (words, self.operands) {
            (["bar", ..], [members]) => {
                let members = self.decoder.source(members, 32)?;
                self.decoder.emit(Op::Collective(Sync), self.ty, &[], &[members]);
                return Ok(());
            }
            (["shfl", "sync", "up"], _) => (ShuffleUp, &[32; 4]),
            (["shfl", "sync", "down"], _) => (ShuffleDown, &[32; 4]),
            (["shfl", "sync", "bfly"], _) => (ShuffleButterfly, &[32; 4]),
            (["shfl", "sync", "idx"], _) => (ShuffleIndex, &[32; 4]),
            (["vote", "sync", "ballot"], _) => (Ballot, &[1, 32]),
            (["vote", "sync", "all"], _) => (All, &[1, 32]),
            (["vote", "sync", "any"], _) => (Any, &[1, 32]),
            (["vote", "sync", "uni"], _) => (Uniform, &[1, 32]),
            (["match", "any", "sync"], _) => (MatchAny, &[self.ty.bits, 32]),
            (["match", "all", "sync"], _) => (MatchAll, &[self.ty.bits, 32]),
            _ => return unknown(),
        };
        let mut sources = self.sources(widths)?;
        sources.rotate_right(1);
        self.finish(Op::Collective(op), &sources)
    }

    /// Only barrier 0, for the whole block.
    fn barrier(&mut self, words: &[&str]) -> Result<()> {
        let words = words.iter().copied();
        let words: Vec<_> = words.filter(|word| !["cta", "aligned"].contains(word)).collect();
        let reduction = match (&words[..], self.operands) {
            (["sync"], [Operand::Immediate(0)]) => {
                self.decoder.emit(Op::Barrier(Reduction::Count), self.ty, &[], &[]);
                return Ok(());
            }
            (["red", "popc"], [_, Operand::Immediate(0), _]) => Reduction::Count,
            (["red", "and"], [_, Operand::Immediate(0), _]) => Reduction::All,
            (["red", "or"], [_, Operand::Immediate(0), _]) => Reduction::Any,
            _ => return unknown(),
        };
        let sources = self.sources(&[32, 1])?;
        self.finish(Op::Barrier(reduction), &sources[1..])
    }
}

fn atomic(name: &str, values: usize) -> Result<Atomic> {
    Ok(match (name, values) {
        ("add", 1) => Atomic::Add,
        ("min", 1) => Atomic::Min,
        ("max", 1) => Atomic::Max,
        ("and", 1) => Atomic::And,
        ("or", 1) => Atomic::Or,
        ("xor", 1) => Atomic::Xor,
        ("inc", 1) => Atomic::Increment,
        ("dec", 1) => Atomic::Decrement,
        ("exch", 1) => Atomic::Exchange,
        ("cas", 2) => Atomic::CompareAndSwap,
        _ => return unknown(),
    })
}
