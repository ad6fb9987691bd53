//! Searches for the fastest configuration of a kernel, and remembers it. It knows no back end.

mod cache;
mod race;
mod search;
mod space;
mod subject;
#[cfg(test)]
mod tests;

pub(crate) use cache::{Identity, Tuning};
pub(crate) use race::{Race, race};
pub(crate) use search::{Search, Verdict};
pub(crate) use space::{Config, Knob, Pattern, Space};
pub(crate) use subject::{Subject, time_of};
