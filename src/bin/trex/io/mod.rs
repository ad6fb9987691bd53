//! Files and streams: finding and reading inputs, and writing outputs so that no data is lost.

pub mod archive;
mod atomic_file;
pub mod buffered;
pub mod input;
mod metadata;
pub mod output;
pub mod priors;
pub mod protected;
mod signals;
pub mod sources;
pub mod stdio;
pub mod suffix;
pub mod transfer;
pub mod walk;
pub mod weights;
