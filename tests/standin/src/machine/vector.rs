//! The common arithmetic, computed for all 32 lanes at once whichever of them are active.

use super::registers::{LANES, Registers, Row, predicate, row_of};
use crate::ptx::{Instruction, Narrow, Type, Wide};

/// Extends the low `ty.bits` bits of each value, for a type of at most 32 bits.
#[inline(always)]
pub fn extend(ty: Type, values: &Row) -> Row {
    let unused = 32 - u32::from(ty.bits);
    match ty.signed {
        true => row_of(|i| ((values[i] << unused) as i32 >> unused) as u32),
        false => row_of(|i| values[i] << unused >> unused),
    }
}

#[inline(always)]
pub fn signs(ty: Type, values: &Row) -> Row {
    row_of(|i| predicate(ty.signed) & (values[i] as i32 >> 31) as u32)
}

#[inline(always)]
fn shift_left(value: u32, count: u32) -> u32 {
    value.wrapping_shl(count) & predicate(count < 32)
}

#[inline(always)]
fn shift_right(value: u32, count: u32) -> u32 {
    value.wrapping_shr(count) & predicate(count < 32)
}

#[inline(always)]
fn permuted_byte(low: u32, high: u32, selector: u32) -> u32 {
    let word = if selector & 4 == 0 { low } else { high };
    let byte = word >> (selector % 4 * 8) & 255;
    if selector & 8 == 0 { byte } else { (byte >> 7) * 255 }
}

#[inline(always)]
fn byte(word: u32, number: usize, signed: bool) -> i32 {
    let sign = i32::from(signed) << 7;
    ((word >> (8 * number) & 255) as i32 ^ sign) - sign
}

#[inline(always)]
pub fn narrow(op: Narrow, instruction: &Instruction, registers: &mut Registers, lanes: u32) {
    let Instruction { ty, src, keep, .. } = instruction;
    let (a, b, c) = (registers.row(src[0].lo), registers.row(src[1].lo), registers.row(src[2].lo));
    // Flipping the sign bit turns a signed comparison into an unsigned one.
    let flip = u32::from(ty.signed).wrapping_shl(u32::from(ty.bits) - 1);
    macro_rules! rows {
        (|$i:ident| $value:expr) => {{
            let result = row_of(
                #[inline(always)]
                |$i| $value & keep,
            );
            registers.write(instruction.dst[0].lo, lanes, &result)
        }};
    }
    match op {
        Narrow::Move => rows!(|i| a[i]),
        Narrow::Extend => {
            let a = extend(*ty, a);
            rows!(|i| a[i])
        }
        Narrow::Add => rows!(|i| a[i].wrapping_add(b[i])),
        Narrow::Sub => rows!(|i| a[i].wrapping_sub(b[i])),
        Narrow::MulAdd => rows!(|i| a[i].wrapping_mul(b[i]).wrapping_add(c[i])),
        Narrow::MulHigh if ty.signed => rows!(|i| (signed_product(a[i], b[i]) >> 32) as u32),
        Narrow::MulHigh => rows!(|i| (unsigned_product(a[i], b[i]) >> 32) as u32),
        Narrow::Abs => {
            let a = extend(*ty, a);
            rows!(|i| (a[i] as i32).unsigned_abs())
        }
        Narrow::Min => rows!(|i| (a[i] ^ flip).min(b[i] ^ flip) ^ flip),
        Narrow::Max => rows!(|i| (a[i] ^ flip).max(b[i] ^ flip) ^ flip),
        Narrow::And => rows!(|i| a[i] & b[i]),
        Narrow::Or => rows!(|i| a[i] | b[i]),
        Narrow::Xor => rows!(|i| a[i] ^ b[i]),
        Narrow::ShiftLeft => rows!(|i| shift_left(a[i], b[i])),
        Narrow::ShiftRight if ty.signed => {
            let a = extend(*ty, a);
            rows!(|i| (a[i] as i32 >> b[i].min(31)) as u32)
        }
        Narrow::ShiftRight => rows!(|i| shift_right(a[i], b[i])),
        Narrow::Funnel => {
            rows!(|i| shift_right(a[i], c[i]) | shift_left(b[i], 32u32.wrapping_sub(c[i])))
        }
        Narrow::UnsignedField => {
            rows!(|i| shift_right(a[i], b[i] & 255) & !shift_left(u32::MAX, c[i] & 255))
        }
        Narrow::Permute => rows!(|i| permuted_byte(a[i], b[i], c[i])
            | permuted_byte(a[i], b[i], c[i] >> 4) << 8
            | permuted_byte(a[i], b[i], c[i] >> 8) << 16
            | permuted_byte(a[i], b[i], c[i] >> 12) << 24),
        Narrow::ByteDot { is_first_signed } => {
            let term = |i: usize, n| byte(a[i], n, is_first_signed) * byte(b[i], n, ty.signed);
            rows!(|i| c[i].wrapping_add_signed(term(i, 0) + term(i, 1) + term(i, 2) + term(i, 3)))
        }
        Narrow::Equal => rows!(|i| predicate(a[i] == b[i])),
        Narrow::NotEqual => rows!(|i| predicate(a[i] != b[i])),
        Narrow::Less => rows!(|i| predicate(a[i] ^ flip < b[i] ^ flip)),
        Narrow::LessOrEqual => rows!(|i| predicate(a[i] ^ flip <= b[i] ^ flip)),
        Narrow::Select => rows!(|i| a[i] & c[i] | b[i] & !c[i]),
    }
}

#[inline(always)]
fn signed_product(a: u32, b: u32) -> u64 {
    (i64::from(a as i32) * i64::from(b as i32)) as u64
}

#[inline(always)]
fn unsigned_product(a: u32, b: u32) -> u64 {
    u64::from(a) * u64::from(b)
}

#[inline(always)]
fn halves(value: impl Fn(usize) -> u64) -> (Row, Row) {
    let (mut lo, mut hi) = ([0; LANES], [0; LANES]);
    for lane in 0..LANES {
        let value = value(lane);
        (lo[lane], hi[lane]) = (value as u32, (value >> 32) as u32);
    }
    (lo, hi)
}

#[inline(always)]
pub fn add_wide(a: (&Row, &Row), b: (&Row, &Row)) -> (Row, Row) {
    let lo = row_of(|i| a.0[i].wrapping_add(b.0[i]));
    let hi = row_of(|i| a.1[i].wrapping_add(b.1[i]).wrapping_add(u32::from(lo[i] < a.0[i])));
    (lo, hi)
}

#[inline(always)]
pub fn wide(op: Wide, instruction: &Instruction, registers: &mut Registers, lanes: u32) {
    let (lo, hi) = wide_result(op, instruction, registers);
    registers.write(instruction.dst[0].lo, lanes, &lo);
    registers.write(instruction.dst[0].hi, lanes, &hi);
}

#[inline(always)]
fn wide_result(op: Wide, instruction: &Instruction, registers: &Registers) -> (Row, Row) {
    let Instruction { ty, src, .. } = instruction;
    let (a_lo, a_hi) = (registers.row(src[0].lo), registers.row(src[0].hi));
    let (b_lo, b_hi) = (registers.row(src[1].lo), registers.row(src[1].hi));
    let (a, b, c) = (registers.wide(src[0]), registers.wide(src[1]), registers.wide(src[2]));
    let flip = u64::from(ty.signed) << 63;
    macro_rules! by_halves {
        (|$i:ident, $a:ident, $b:ident| $value:expr) => {{
            let half = |$i: usize, $a: u32, $b: u32| $value;
            (row_of(|i| half(i, a_lo[i], b_lo[i])), row_of(|i| half(i, a_hi[i], b_hi[i])))
        }};
    }
    match op {
        Wide::Move => (*a_lo, *a_hi),
        Wide::Extend => (*a_lo, signs(*ty, a_lo)),
        Wide::Add => add_wide((a_lo, a_hi), (b_lo, b_hi)),
        Wide::Sub => halves(|i| a(i).wrapping_sub(b(i))),
        Wide::MulAdd => halves(|i| a(i).wrapping_mul(b(i)).wrapping_add(c(i))),
        Wide::WideningMulAdd if ty.signed => {
            halves(|i| signed_product(a_lo[i], b_lo[i]).wrapping_add(c(i)))
        }
        Wide::WideningMulAdd => halves(|i| unsigned_product(a_lo[i], b_lo[i]).wrapping_add(c(i))),
        Wide::And => by_halves!(|_i, a, b| a & b),
        Wide::Or => by_halves!(|_i, a, b| a | b),
        Wide::Xor => by_halves!(|_i, a, b| a ^ b),
        Wide::ShiftLeft => halves(|i| a(i).unbounded_shl(b_lo[i])),
        Wide::ShiftRight if ty.signed => halves(|i| (a(i) as i64 >> b_lo[i].min(63)) as u64),
        Wide::ShiftRight => halves(|i| a(i).unbounded_shr(b_lo[i])),
        Wide::Equal => (row_of(|i| predicate(a(i) == b(i))), [0; LANES]),
        Wide::NotEqual => (row_of(|i| predicate(a(i) != b(i))), [0; LANES]),
        Wide::Less => (row_of(|i| predicate(a(i) ^ flip < b(i) ^ flip)), [0; LANES]),
        Wide::LessOrEqual => (row_of(|i| predicate(a(i) ^ flip <= b(i) ^ flip)), [0; LANES]),
        Wide::Select => {
            let chosen = registers.row(src[2].lo);
            by_halves!(|i, a, b| a & chosen[i] | b & !chosen[i])
        }
    }
}
