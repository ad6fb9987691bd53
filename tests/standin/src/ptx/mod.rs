//! From PTX text to kernels that are ready to run.
//!
//! `lexer` and `parser` read the text, `decode`, `opcodes`, `floats` and `mma` choose an operation
//! for each statement, `rows` places its operands, `layout` orders the code for reconvergence,
//! and `spins` finds where it waits.

mod decode;
mod floats;
mod instruction;
mod layout;
mod lexer;
mod mma;
mod opcodes;
mod parser;
mod rows;
mod spins;

pub use decode::{Kernel, decode};
pub use instruction::*;
pub use parser::parse;
