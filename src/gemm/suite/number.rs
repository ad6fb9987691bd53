//! Every type of element as an `f64`, in which the suite makes and checks its values.

use half::{bf16, f16};

/// A type whose values an `f64` holds exactly.
pub trait Number: Copy {
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty: $from:expr),*) => {$(
        impl Number for $type {
            fn from_f64(value: f64) -> $type {
                $from(value)
            }

            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    )*};
}

numbers!(f32: |x| x as f32, i32: |x| x as i32, i8: |x| x as i8);
numbers!(bf16: |x| bf16::from_f32(x as f32), f16: |x| f16::from_f32(x as f32));
