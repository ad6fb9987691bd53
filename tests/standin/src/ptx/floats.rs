//! The opcodes that compute on floats. Those that only move them are treated as moving bits.
//!
//! There are no float atomics, on purpose: their sums depend on the order of threads.

use super::decode::Decoder;
use super::opcodes::unknown;
use super::parser::Operand;
use super::{Float, Op, Type};
use crate::fault::Result;

/// `words` is the whole opcode, types included.
pub fn translate(decoder: &mut Decoder, words: &[&str], operands: &[Operand]) -> Result<()> {
    let flushes = words.contains(&"ftz");
    let words: Vec<&str> = words.iter().copied().filter(|&word| word != "ftz").collect();
    let (op, count) = match words[..] {
        ["add", "f32"] | ["add", "rn", "f32"] => (Float::Add, 2),
        ["sub", "f32"] | ["sub", "rn", "f32"] => (Float::Sub, 2),
        ["mul", "f32"] | ["mul", "rn", "f32"] => (Float::Mul, 2),
        ["fma", "rn", "f32"] => (Float::MulAdd, 3),
        ["div", "rn", "f32"] => (Float::Div, 2),
        ["rcp", "rn" | "approx", "f32"] => (Float::Reciprocal, 1),
        ["ex2", "approx", "f32"] => (Float::PowerOfTwo, 1),
        ["abs", "f32"] => (Float::Abs, 1),
        ["neg", "f32"] => (Float::Negate, 1),
        ["min", "f32"] => (Float::Min, 2),
        ["max", "f32"] => (Float::Max, 2),
        ["cvt", "f32", "f16"] if !flushes => (Float::FromHalf, 1),
        ["cvt", "rn", "f32", "s32" | "u32"] if !flushes => (Float::FromInteger, 1),
        ["cvt", "rni", "s32", "f32"] if !flushes => (Float::ToNearestInteger, 1),
        ["cvt", "rzi", "s32", "f32"] if !flushes => (Float::ToTruncatedInteger, 1),
        ["setp", relation, "f32"] if !flushes => (comparison(relation)?, 2),
        _ => return unknown(),
    };
    if operands.len() != count + 1 {
        return unknown();
    }
    let ty = Type { bits: 32, signed: words.last() == Some(&"s32") };
    let flush = Op::Float(Float::FlushSubnormal);
    let mut sources = Vec::new();
    for operand in &operands[1..] {
        let source = decoder.source(operand, 32)?;
        sources.push(if flushes { decoder.compute(flush, ty, &[source])? } else { source });
    }
    let destination = decoder.destination(&operands[0])?;
    if flushes {
        let result = decoder.compute(Op::Float(op), ty, &sources)?;
        decoder.emit(flush, ty, &[destination], &[result]);
    } else {
        decoder.emit(Op::Float(op), ty, &[destination], &sources);
    }
    Ok(())
}

fn comparison(relation: &str) -> Result<Float> {
    let ordered = relation.strip_suffix('u').filter(|ordered| ordered.len() == 2);
    let (less, equal, greater) = match ordered.unwrap_or(relation) {
        "nan" => (false, false, false),
        "lt" => (true, false, false),
        "le" => (true, true, false),
        "eq" => (false, true, false),
        "ne" => (true, false, true),
        "ge" => (false, true, true),
        "gt" => (false, false, true),
        "num" => (true, true, true),
        _ => return unknown(),
    };
    Ok(Float::Compare { less, equal, greater, unordered: ordered.is_some() || relation == "nan" })
}
