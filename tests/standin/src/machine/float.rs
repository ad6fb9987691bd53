//! Arithmetic on `f32`, computed for all 32 lanes at once whichever of them are active.

use super::registers::{Registers, predicate, row_of};
use crate::ptx::{Float, Instruction};

const SIGN: u32 = 1 << 31;
/// The one NaN that a device's arithmetic gives.
const NAN: u32 = !SIGN;

/// The value of the `f16` in the low half of `bits`.
#[inline(always)]
pub fn widen_half(bits: u32) -> f32 {
    const INFINITY: u32 = 0x7C00;
    let magnitude = bits & 0x7FFF;
    let widened = match magnitude {
        INFINITY.. => magnitude << 13 | f32::INFINITY.to_bits(),
        0x400.. => (magnitude << 13) + ((127 - 15) << 23),
        subnormal => (subnormal as i32 as f32 / (1 << 24) as f32).to_bits(),
    };
    f32::from_bits(widened | bits << 16 & SIGN)
}

/// Orders numbers as integers, with -0 below +0.
#[inline(always)]
fn rank(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    bits ^ (bits >> 31 & i32::MAX)
}

#[inline(always)]
pub fn run(op: Float, instruction: &Instruction, registers: &mut Registers, lanes: u32) {
    let Instruction { ty, src, dst, .. } = instruction;
    let rows = [0, 1, 2].map(|index| registers.row(src[index].lo));
    let [a, b, c] = rows.map(|row| move |lane: usize| f32::from_bits(row[lane]));
    let raw = rows[0];
    macro_rules! numbers {
        (|$i:ident| $value:expr) => {
            row_of(
                #[inline(always)]
                |$i| {
                    let value: f32 = $value;
                    if value.is_nan() { NAN } else { value.to_bits() }
                },
            )
        };
    }
    let result = match op {
        Float::Add => numbers!(|i| a(i) + b(i)),
        Float::Sub => numbers!(|i| a(i) - b(i)),
        Float::Mul => numbers!(|i| a(i) * b(i)),
        Float::MulAdd => numbers!(|i| a(i).mul_add(b(i), c(i))),
        Float::Div => numbers!(|i| a(i) / b(i)),
        Float::Reciprocal => numbers!(|i| a(i).recip()),
        Float::PowerOfTwo => numbers!(|i| a(i).exp2()),
        Float::Abs => numbers!(|i| a(i).abs()),
        Float::Negate => numbers!(|i| -a(i)),
        Float::Min | Float::Max => numbers!(|i| {
            let is_first = (rank(a(i)) < rank(b(i))) == matches!(op, Float::Min);
            if b(i).is_nan() || is_first && !a(i).is_nan() { a(i) } else { b(i) }
        }),
        Float::FlushSubnormal => {
            row_of(|i| if a(i).is_subnormal() { raw[i] & SIGN } else { raw[i] })
        }
        Float::FromHalf => numbers!(|i| widen_half(raw[i])),
        Float::FromInteger if ty.signed => numbers!(|i| raw[i] as i32 as f32),
        Float::FromInteger => numbers!(|i| raw[i] as f32),
        Float::ToNearestInteger => row_of(|i| a(i).round_ties_even() as i32 as u32),
        Float::ToTruncatedInteger => row_of(|i| a(i) as i32 as u32),
        Float::Compare { less, equal, greater, unordered } => row_of(|i| {
            let (a, b) = (a(i), b(i));
            let ordered = less & (a < b) | equal & (a == b) | greater & (a > b);
            predicate(ordered | unordered & (a.is_nan() | b.is_nan()))
        }),
    };
    registers.write(dst[0].lo, lanes, &result);
}
