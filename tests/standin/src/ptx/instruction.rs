//! The decoded form of an instruction.
//!
//! Every operand is a row of the register file, immediates and special registers included. A
//! predicate is 0 or all ones, and a 16-bit value is zero-extended.

use crate::machine::ScalarOp;

pub type RowIndex = u16;

pub const ZERO_ROW: RowIndex = 0;
/// Takes the results that nothing reads.
pub const SINK_ROW: RowIndex = 1;
pub const CARRY_ROW: RowIndex = 2;
pub const FIRST_SPECIAL_ROW: RowIndex = 3;

/// In row order. `Warp::new` fills them in.
#[rustfmt::skip]
pub const SPECIAL_REGISTERS: [&str; 20] = [
    "%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z",
    "%ctaid.x", "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z",
    "%laneid", "%warpid", "%dynamic_smem_size",
    "%lanemask_eq", "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge",
];

/// The rows of a value's two halves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reg {
    pub lo: RowIndex,
    pub hi: RowIndex,
}

impl Reg {
    pub const ZERO: Reg = Reg::both(ZERO_ROW);
    pub const SINK: Reg = Reg::both(SINK_ROW);

    pub const fn both(row: RowIndex) -> Reg {
        Reg { lo: row, hi: row }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    /// 1 for a predicate.
    pub bits: u8,
    pub signed: bool,
}

impl Type {
    pub const U32: Type = Type::unsigned(32);

    pub const fn unsigned(bits: u8) -> Type {
        let signed = false;
        Type { bits, signed }
    }

    pub fn named(name: &str) -> Option<Type> {
        match name.split_at_checked(1)? {
            ("p", "red") => Some(Type::unsigned(1)),
            // To all but `floats` and `mma`, a float is only bits.
            ("f", "32") => Some(Type::U32),
            (kind @ ("b" | "u" | "s"), bits @ ("8" | "16" | "32" | "64")) => {
                Some(Type { bits: bits.parse().ok()?, signed: kind == "s" })
            }
            _ => None,
        }
    }

    pub fn bytes(self) -> u32 {
        u32::from(self.bits).div_ceil(8)
    }

    /// The number that the low bits of `raw` stand for.
    #[inline(always)]
    pub fn value(self, raw: u64) -> i128 {
        let unused = 64 - self.bits;
        match self.signed {
            true => i128::from((raw << unused) as i64 >> unused),
            false => i128::from(raw << unused >> unused),
        }
    }

    #[inline(always)]
    pub fn saturate(self, value: i128) -> i128 {
        let limit = 1 << (self.bits - u8::from(self.signed));
        value.clamp(if self.signed { -limit } else { 0 }, limit - 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

/// Vectorised operations on values of up to 32 bits.
#[derive(Clone, Copy)]
pub enum Narrow {
    Move,
    /// Extends from the instruction's type to 32 bits.
    Extend,
    Add,
    Sub,
    MulAdd,
    MulHigh,
    Abs,
    Min,
    Max,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    /// Bits `c..c + 32` of `b:a`, for `c` up to 32.
    Funnel,
    UnsignedField,
    Permute,
    /// The third operand plus the products of the bytes of the first two. The instruction's type
    /// is that of the second.
    ByteDot {
        is_first_signed: bool,
    },
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Select,
}

/// Vectorised operations with 64-bit operands or results.
#[derive(Clone, Copy)]
pub enum Wide {
    Move,
    /// Extends from 32 bits.
    Extend,
    Add,
    Sub,
    MulAdd,
    /// Multiplies 32-bit values and adds a 64-bit one.
    WideningMulAdd,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Select,
}

/// Vectorised operations on `f32`.
#[derive(Clone, Copy)]
pub enum Float {
    Add,
    Sub,
    Mul,
    MulAdd,
    Div,
    Reciprocal,
    PowerOfTwo,
    Abs,
    Negate,
    Min,
    Max,
    FlushSubnormal,
    FromHalf,
    FromInteger,
    ToNearestInteger,
    ToTruncatedInteger,
    /// Holds in the cases that are set.
    Compare {
        less: bool,
        equal: bool,
        greater: bool,
        unordered: bool,
    },
}

/// The types that an `mma` multiplies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Factors {
    Bytes { signed: [bool; 2] },
    Half,
    Brain,
}

/// An `mma`. Each `Reg` holds two of its registers: the sources are two `Reg`s of A, one of B and
/// two of C.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    pub factors: Factors,
    /// Of 8 rows each.
    pub row_tiles: u8,
    /// Of 16 bytes each.
    pub depth_tiles: u8,
}

#[derive(Clone, Copy)]
pub enum Atomic {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap,
}

/// Operations that wait for the threads of a member mask, which is their first source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Sync,
    ShuffleUp,
    ShuffleDown,
    ShuffleButterfly,
    ShuffleIndex,
    Ballot,
    All,
    Any,
    Uniform,
    MatchAny,
    MatchAll,
    /// Has no mask: its members are the whole warp.
    Multiply(Matrix),
}

/// What a block's barrier makes of its threads' predicates.
#[derive(Clone, Copy)]
pub enum Reduction {
    Count,
    All,
    Any,
}

#[derive(Clone, Copy)]
pub enum Op {
    Narrow(Narrow),
    Wide(Wide),
    Scalar(ScalarOp),
    Float(Float),
    /// The first source of a memory operation is its address.
    Load {
        space: Space,
        elements: u8,
    },
    Store {
        space: Space,
        elements: u8,
    },
    Atomic {
        space: Space,
        update: Atomic,
    },
    Collective(Collective),
    ActiveMask,
    Barrier(Reduction),
    /// Threads that fail the guard go to `otherwise`.
    Branch {
        target: u32,
        otherwise: u32,
    },
    /// Follows a load that may be waiting for another block, and ends the warp's turn.
    Yield,
    Exit,
    Trap,
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub row: RowIndex,
    pub negated: bool,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub guard: Option<Guard>,
    pub dst: [Reg; 4],
    pub src: [Reg; 5],
    /// The bits of a result's low half that fit its register.
    pub keep: u32,
    /// Added to the address.
    pub offset: i64,
    pub line: u32,
    /// False for the extra steps that decoding adds to a PTX instruction.
    pub counted: bool,
}

impl Instruction {
    /// An uncounted instruction with no operands.
    pub fn bare(op: Op, line: u32) -> Instruction {
        Instruction {
            op,
            ty: Type::U32,
            guard: None,
            dst: [Reg::SINK; 4],
            src: [Reg::ZERO; 5],
            keep: u32::MAX,
            offset: 0,
            line,
            counted: false,
        }
    }
}
