//! Priors: what sample text taught, as a file and as the tables that coders read.

mod encoding;
mod file;
mod place;
mod project;
pub(crate) mod rows;
#[cfg(test)]
mod tests;
mod tree;
pub(crate) mod weights;

pub use file::Prior;
pub(crate) use file::{BITS, CAPS, Contents, MAX_PRIOR_LEN};
pub use place::ProjectionStats;
pub(crate) use place::buckets_wanted;
pub use project::{ProjectedPrior, project_device_prior};
