//! The types that go into a product, that it sums in, and that come out.
//!
//! The traits allow only the pairs that exist, so a call with mixed types does not compile.

use std::fmt::Debug;

use bytemuck::Pod;
use half::{bf16, f16};

/// The type of a buffer's elements, for back ends that choose a kernel at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F32,
    Bf16,
    F16,
    I8,
    I32,
}

/// An element of A and B.
pub trait Element: Pod + Debug + Send + Sync {
    /// What its products are summed in.
    type Sum: Sum;
    const FORMAT: Format;
}

/// An element of C.
pub trait Output: Pod + Debug + Send + Sync {
    /// The sums that it is made from.
    type Sum: Sum;
    const FORMAT: Format;
}

/// `f32` or `i32`.
pub trait Sum: Output<Sum = Self> + PartialEq {
    const ZERO: Self;
    const ONE: Self;

    /// The sum, which wraps for integers.
    fn plus(self, other: Self) -> Self;
}

macro_rules! formats {
    ($role:ident: $($type:ty => $format:ident in $sum:ty),*) => {$(
        impl $role for $type {
            type Sum = $sum;
            const FORMAT: Format = Format::$format;
        }
    )*};
}

formats!(Element: f32 => F32 in f32, bf16 => Bf16 in f32, f16 => F16 in f32, i8 => I8 in i32);
formats!(Output: f32 => F32 in f32, i32 => I32 in i32, i8 => I8 in i32);

impl Sum for f32 {
    const ZERO: f32 = 0.0;
    const ONE: f32 = 1.0;

    fn plus(self, other: f32) -> f32 {
        self + other
    }
}

impl Sum for i32 {
    const ZERO: i32 = 0;
    const ONE: i32 = 1;

    fn plus(self, other: i32) -> i32 {
        self.wrapping_add(other)
    }
}
