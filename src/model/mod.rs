//! What is predicted from what: the table of models, their parts, and the plan of a block.
//!
//! Every back end takes its constants and scalar rules from here.

pub(crate) mod blend;
pub(crate) mod context;
pub(crate) mod matches;
pub(crate) mod menu;
pub(crate) mod mixer;
pub(crate) mod node;
mod plan;
mod primer;
mod row;
mod rows;
pub(crate) mod stage;
pub(crate) mod sure;
#[cfg(test)]
mod tests;

pub(crate) use plan::{Layout, MAX_BLOCK_LEN, Plan, Wave};
pub use plan::{Overlap, PlanKind};
pub use primer::PriorUse;
pub(crate) use primer::{HELD_CONTEXTS, HELD_MATCHES, Primer};
pub(crate) use row::{MAX_INPUTS, MAX_MATCHES, Model};
pub(crate) use rows::MODELS;
