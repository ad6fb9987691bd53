//! Runs decoded kernels.
//!
//! `grid` schedules blocks and warps, and `warp` steps the 32 threads of one. The other modules
//! hold the state that instructions work on, and the instructions themselves.

mod access;
mod collective;
mod float;
mod grid;
mod matrix;
mod memory;
mod registers;
mod scalar;
mod sectors;
mod vector;
mod warp;

pub use grid::{Launch, Shape};
pub use memory::{Memory, window_of};
pub use scalar::ScalarOp;
pub use warp::{Stepper, Surroundings, Warp};
