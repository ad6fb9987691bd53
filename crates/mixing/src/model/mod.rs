//! What is predicted from what: the table of models, their parts, and the plan of a block.
//!
//! Every back end takes its constants and scalar rules from here.

pub mod alphabet;
pub mod blend;
pub mod context;
pub mod match_flag;
pub mod matches;
pub mod mixer;
pub mod node;
mod plan;
mod primer;
mod row;
mod rows;
pub mod stage;
#[cfg(test)]
mod tests;

pub use plan::{Layout, MAX_BLOCK_LEN, Plan, Wave};
pub use plan::{Overlap, PlanKind};
pub use primer::PriorUse;
pub use primer::{HELD_CONTEXTS, HELD_MATCHES, Primer};
pub use row::{MAX_INPUTS, MAX_MATCHES, Model};
pub use rows::MODELS;
