//! What is predicted from what: the table of models, their parts, and the plan of a block.
//!
//! Every back end takes its constants and scalar rules from here.

pub mod alphabet;
pub mod blend;
pub mod context;
pub mod ensemble;
mod held;
pub mod match_flag;
pub mod matches;
pub mod mixer;
pub mod node;
mod plan;
mod primer;
mod row;
mod rows;
pub mod selector;
pub mod stage;
#[cfg(test)]
mod tests;

pub use held::{HELD_CONTEXTS, HELD_MATCHES};
pub use plan::{Layout, MAX_BLOCK_LEN, Overlap, Plan, Wave};
pub use primer::{Primer, PriorUse};
pub use row::{MAX_INPUTS, MAX_MATCHES, Model, PlanKind};
pub use rows::MODELS;
