//! A stand-in for the CUDA driver, for tests on machines with no GPU.
//!
//! `entry` exports the C calls, `driver` keeps the state behind them, `ptx` turns PTX text into
//! instructions and `machine` runs those, a warp at a time. `launcher` is the tests' side: it
//! starts a process that loads this library as its driver.

mod config;
mod driver;
mod entry;
mod fault;
mod launcher;
mod machine;
mod ptx;
mod statistics;

pub use config::Config;
pub use driver::{DEVICE_NAME, Driver};
pub use fault::{Fault, Status};
pub use launcher::{StandIn, is_child};
pub use machine::Shape;
pub use statistics::{AllocationStatistics, KernelStatistics, Sectors, Statistics};
