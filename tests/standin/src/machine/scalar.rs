//! The rarer arithmetic, one line for each opcode, computed a lane at a time.
//!
//! Each line works on whole numbers in `i128`. The result is cut to the size of its register,
//! and its overflow beyond the type is the carry for `.cc` forms.

use super::registers::{Registers, each};
use crate::ptx::{CARRY_ROW, Instruction, Type};

#[derive(Clone, Copy)]
pub struct ScalarOp {
    run: fn(&Instruction, Type, &mut Registers, u32),
    result_type: Type,
}

/// One lane's operands.
struct Operands {
    ty: Type,
    result_type: Type,
    raw: [u64; 4],
}

impl Operands {
    #[inline(always)]
    fn bits(&self) -> u32 {
        self.ty.bits.into()
    }

    /// An operand as the instruction's type.
    #[inline(always)]
    fn value(&self, index: usize) -> i128 {
        self.ty.value(self.raw[index])
    }

    #[inline(always)]
    fn unsigned(&self, index: usize) -> i128 {
        Type::unsigned(self.ty.bits).value(self.raw[index])
    }

    #[inline(always)]
    fn carry(&self) -> i128 {
        self.raw[3].into()
    }

    #[inline(always)]
    fn product(&self) -> i128 {
        self.value(0).wrapping_mul(self.value(1))
    }

    /// The product's bits from `start`, as many as the type has.
    #[inline(always)]
    fn product_part(&self, start: u32) -> i128 {
        self.product() >> start & ((1 << self.bits()) - 1)
    }

    fn product_24(&self) -> i128 {
        let ty = Type { bits: 24, ..self.ty };
        ty.value(self.raw[0]) * ty.value(self.raw[1])
    }

    /// The position of the highest bit that differs from the sign.
    #[inline(always)]
    fn top_bit(&self) -> Option<u32> {
        let value = self.value(0);
        ((value ^ value >> 127) as u64).checked_ilog2()
    }

    /// The start and length of a bit field, the length cut at the type's end.
    #[inline(always)]
    fn field(&self, index: usize) -> (u32, u32) {
        let start = u32::from(self.raw[index] as u8).min(self.bits());
        (start, u32::from(self.raw[index + 1] as u8).min(self.bits() - start))
    }

    fn extract_field(&self) -> i128 {
        let (start, bits) = self.field(1);
        match bits {
            0 if self.raw[2] as u8 == 0 => 0,
            0 => self.value(0) >> self.bits(),
            _ => Type { bits: bits as u8, ..self.ty }.value(self.raw[0] >> start),
        }
    }

    #[inline(always)]
    fn insert_field(&self) -> i128 {
        let (start, bits) = self.field(2);
        let field = (!u64::MAX.unbounded_shl(bits)).unbounded_shl(start);
        (self.raw[0].unbounded_shl(start) & field | self.raw[1] & !field).into()
    }

    /// Multiplies the halves of the first operand by bytes of the second, from `first_byte`.
    #[inline(always)]
    fn dot(&self, first_byte: u8) -> i128 {
        let part = Type { bits: 16, ..self.result_type };
        let byte = Type { bits: 8, ..self.ty };
        let term = |i| {
            part.value(self.raw[0] >> (i * part.bits)) as i64
                * byte.value(self.raw[1] >> (8 * (first_byte + i))) as i64
        };
        i128::from((0..2).map(term).sum::<i64>()) + self.value(2)
    }

    #[inline(always)]
    fn truth_table(&self) -> i128 {
        let [a, b, c, table] = self.raw;
        let pick = |value: u64, bit: u64| if bit != 0 { value } else { !value };
        let term = |row: u64| {
            pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1) & pick(!0, table >> row & 1)
        };
        (0..8).fold(0, |result, row| result | term(row)).into()
    }

    /// Two saturated values side by side, the first on top.
    fn pack_saturated(&self) -> i128 {
        let ty = self.result_type;
        let part = |index| ty.saturate(self.value(index)) & ((1 << ty.bits) - 1);
        part(0) << ty.bits | part(1)
    }
}

#[inline(always)]
fn for_each_lane(
    instruction: &Instruction,
    result_type: Type,
    registers: &mut Registers,
    lanes: u32,
    compute: impl Fn(&Operands) -> i128,
) {
    let Instruction { ty, src, dst, keep, .. } = *instruction;
    let mut results = [0; 32];
    {
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| registers.wide(src[index]));
        for lane in each(lanes) {
            let raw = [a(lane), b(lane), c(lane), d(lane)];
            results[lane] = compute(&Operands { ty, result_type, raw });
        }
    }
    registers.write(dst[0].lo, lanes, &results.map(|result| result as u32 & keep));
    registers.write(dst[0].hi, lanes, &results.map(|result| (result >> 32) as u32));
    if dst[1].lo == CARRY_ROW {
        registers.write(CARRY_ROW, lanes, &results.map(|result| (result >> ty.bits) as u32 & 1));
    }
}

impl ScalarOp {
    /// The operation for an opcode without its types, and how many sources it has.
    pub fn named(words: &[&str], result_type: Type) -> Option<(ScalarOp, usize)> {
        macro_rules! table {
            ($x:ident; $($opcode:pat, $sources:literal => $value:expr;)*) => {
                match words {
                    $($opcode => {
                        let run: fn(&Instruction, Type, &mut Registers, u32) =
                            |instruction, ty, registers, lanes| {
                                for_each_lane(instruction, ty, registers, lanes, |$x| $value)
                            };
                        Some((ScalarOp { run, result_type }, $sources))
                    })*
                    _ => None,
                }
            };
        }
        table! { x;
            ["add", "sat"], 2 => x.ty.saturate(x.value(0) + x.value(1));
            ["sub", "sat"], 2 => x.ty.saturate(x.value(0) - x.value(1));
            ["add", "cc"] | ["addc"] | ["addc", "cc"], 2 => x.unsigned(0) + x.unsigned(1) + x.carry();
            ["sub", "cc"] | ["subc"] | ["subc", "cc"], 2 => x.unsigned(0) - x.unsigned(1) - x.carry();
            ["mul", "hi"], 2 => x.product_part(x.bits());
            ["mul", "wide"], 2 => x.product();
            ["mad", "wide"], 3 => x.product().wrapping_add(x.raw[2].into());
            ["mad" | "madc", "lo"] | ["mad" | "madc", "lo", "cc"], 3 =>
                x.product_part(0) + x.unsigned(2) + x.carry();
            ["mad" | "madc", "hi"] | ["mad" | "madc", "hi", "cc"], 3 =>
                x.product_part(x.bits()) + x.unsigned(2) + x.carry();
            ["mul24", "lo"], 2 => x.product_24();
            ["mul24", "hi"], 2 => x.product_24() >> 16;
            ["mad24", "lo"], 3 => x.product_24() + x.value(2);
            ["mad24", "hi"], 3 => (x.product_24() >> 16) + x.value(2);
            // Division by zero does not trap, and nvcc may hoist it above its test.
            ["div"], 2 => x.value(0).checked_div(x.value(1)).unwrap_or(-1);
            ["rem"], 2 => x.value(0).checked_rem(x.value(1)).unwrap_or(-1);
            ["abs"], 1 => x.value(0).abs();
            ["min"], 2 => x.value(0).min(x.value(1));
            ["max"], 2 => x.value(0).max(x.value(1));
            ["sad"], 3 => (x.value(0) - x.value(1)).abs() + x.value(2);
            ["cnot"], 1 => (x.value(0) == 0).into();
            ["popc"], 1 => (x.unsigned(0) as u64).count_ones().into();
            ["clz"], 1 => x.top_bit().map_or(x.bits(), |top| x.bits() - 1 - top).into();
            ["brev"], 1 => (x.raw[0].reverse_bits() >> (64 - x.bits())).into();
            ["bfind"], 1 => x.top_bit().map_or(-1, i128::from);
            ["bfind", "shiftamt"], 1 => x.top_bit().map_or(-1, |top| (x.bits() - 1 - top).into());
            ["bfe"], 3 => x.extract_field();
            ["bfi"], 4 => x.insert_field();
            ["lop3"], 4 => x.truth_table();
            ["dp2a", "lo"], 3 => x.dot(0);
            ["dp2a", "hi"], 3 => x.dot(2);
            ["slct"], 3 => x.raw[usize::from(x.value(2) < 0)].into();
            ["cvt", "sat"], 1 => x.result_type.saturate(x.value(0));
            ["cvt", "pack", "sat"], 2 => x.pack_saturated();
        }
    }

    pub fn run(self, instruction: &Instruction, registers: &mut Registers, lanes: u32) {
        (self.run)(instruction, self.result_type, registers, lanes);
    }
}
