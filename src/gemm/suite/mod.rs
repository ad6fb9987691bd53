//! Checks a back end against exact arithmetic. It serves both the tests and the self-test.

mod backend;
mod case;
mod checks;
mod cpu;
mod data;
mod number;
mod oracle;
mod refusals;

pub use backend::{Backend, Call, Input, Outcome};
pub use checks::{Report, Settings, run};
pub use cpu::{CpuUnderTest, check_cpu};
