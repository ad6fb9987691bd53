//! The host half of the private `gemm` module, compiled again for its tests and its bench.
//!
//! The crate that includes this as `gemm` also has `Error`, `Result` and `Isa` at its root.

#![allow(dead_code, unused_imports)]

#[path = "../../src/gemm/cpu/mod.rs"]
mod cpu;
#[path = "../../src/gemm/element.rs"]
mod element;
#[path = "../../src/gemm/epilogue.rs"]
mod epilogue;
#[path = "../../src/gemm/layout.rs"]
mod layout;
#[path = "../../src/gemm/matrix.rs"]
mod matrix;
#[path = "../../src/gemm/problem.rs"]
mod problem;

pub(crate) use {cpu::*, element::*, epilogue::*, layout::*, matrix::*, problem::*};
