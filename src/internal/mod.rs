//! What the `trex` command and the Python package need beyond the API. It may change in any release.

pub mod distributed;
pub mod measuring;
pub mod selftest;
pub mod streams;
pub mod tuning;

/// Matrix products on the CPU and their suite, for `tests/gemm` and `benches/gemm.rs`.
pub mod gemm {
    pub use crate::gemm::{
        Activation, Blocking, Cpu, Encode, Epilogue, Finish, Format, Instructions, Layout, Matrix,
        MatrixMut, Operand, Problem, suite,
    };
}

pub use crate::codec::mixing::STAGED_LEVEL;
