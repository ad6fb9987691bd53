//! Encodes or decodes one block: picks its transforms and its codec, and gives its header a meaning.

mod decode;
mod encode;
mod footprint;
mod job;
mod loader;
mod noise;
mod params;
mod preload;
mod summary;

pub(crate) use decode::DecodeJob;
pub(crate) use encode::EncodeJob;
pub(crate) use footprint::Footprint;
pub(crate) use job::{Job, Loaded};
pub(crate) use loader::Loader;
pub(crate) use params::EncoderParams;
pub(crate) use summary::Summary;
