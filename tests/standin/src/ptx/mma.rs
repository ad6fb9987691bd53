//! The shapes and types of `mma`, and the compute capability that each needs.

use super::decode::{Decoder, Destination};
use super::opcodes::unknown;
use super::parser::Operand;
use super::{Collective, Factors, Matrix, Op, Reg, RowIndex, SINK_ROW, Type, ZERO_ROW};
use crate::fault::{Result, fail};

/// `words` is the whole opcode, types included.
pub fn translate(decoder: &mut Decoder, words: &[&str], operands: &[Operand]) -> Result<()> {
    let ["mma", "sync", "aligned", shape, "row", "col", ref types @ ..] = *words else {
        return unknown();
    };
    let factors = match *types {
        ["s32", a @ ("s8" | "u8"), b @ ("s8" | "u8"), "s32"] => {
            Factors::Bytes { signed: [a == "s8", b == "s8"] }
        }
        ["f32", "f16", "f16", "f32"] => Factors::Half,
        ["f32", "bf16", "bf16", "f32"] => Factors::Brain,
        _ => return unknown(),
    };
    let (row_tiles, depth_tiles, target) = match (factors, shape) {
        (Factors::Bytes { .. }, "m8n8k16") => (1, 1, 75),
        (Factors::Bytes { .. }, "m16n8k32") => (2, 2, 80),
        (Factors::Half, "m16n8k8") => (2, 1, 75),
        (Factors::Brain, "m16n8k8") => (2, 1, 80),
        (Factors::Half | Factors::Brain, "m16n8k16") => (2, 2, 80),
        _ => return unknown(),
    };
    if decoder.target < target {
        fail!(InvalidPtx, "this needs `.target sm_{target}`");
    }

    let [d, a, b, c] = operands else {
        return unknown();
    };
    let mut sources = |operand, count| -> Result<[Reg; 2]> {
        let rows = fragment(operand, count)?.iter().map(|part| Ok(decoder.source(part, 32)?.lo));
        Ok(pairs(&rows.collect::<Result<Vec<_>>>()?, ZERO_ROW))
    };
    let a = sources(a, row_tiles * depth_tiles)?;
    let (b, c) = (sources(b, depth_tiles)?, sources(c, 2 * row_tiles)?);
    let d = fragment(d, 2 * row_tiles)?.iter().map(|part| Ok(decoder.destination(part)?.reg.lo));
    let d = pairs(&d.collect::<Result<Vec<_>>>()?, SINK_ROW);
    let op = Op::Collective(Collective::Multiply(Matrix { factors, row_tiles, depth_tiles }));
    let destinations = d.map(|reg| Destination { reg, bits: 64 });
    decoder.emit(op, Type::U32, &destinations, &[a[0], a[1], b[0], c[0], c[1]]);
    Ok(())
}

/// The parts of an operand that must be `count` words in braces.
fn fragment<'a>(operand: &'a Operand<'a>, count: u8) -> Result<&'a [Operand<'a>]> {
    let is_word =
        |part| matches!(part, &Operand::Register { bits: 32, .. } | &Operand::Immediate(_));
    match operand {
        Operand::List(parts) if parts.len() == usize::from(count) && parts.iter().all(is_word) => {
            Ok(parts)
        }
        _ => unknown(),
    }
}

fn pairs(rows: &[RowIndex], absent: RowIndex) -> [Reg; 2] {
    let row = |index: usize| rows.get(index).copied().unwrap_or(absent);
    [0, 2].map(|index| Reg { lo: row(index), hi: row(index + 1) })
}
