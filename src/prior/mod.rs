//! Priors: what sample text taught, as a file and as the tables that coders read.

mod file;
mod place;
mod project;
pub(crate) mod rows;
#[cfg(test)]
mod tests;
mod tree;
pub(crate) mod weights;

pub use file::Prior;
pub(crate) use file::{Contents, MAX_PRIOR_LEN};
pub(crate) use place::buckets_wanted;
pub(crate) use project::{BITS, CAPS};
pub use project::{ProjectedPrior, ProjectionStats, project_device_prior};

/// The most bytes in which a number is written.
const MAX_NUMBER_LEN: usize = 4;

fn malformed(part: &str) -> trex_base::Error {
    trex_base::Error::BadPrior(format!("its {part} are malformed"))
}
