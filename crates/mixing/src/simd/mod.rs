//! The vector loop. It is written once, and compiled for each row, direction and instruction set.
#![allow(unsafe_code)]
#![cfg_attr(
    not(any(
        target_arch = "x86_64",
        all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
    )),
    allow(unused)
)]

mod absorb;
mod blend;
mod copies;
mod group;
mod lane_coder;
mod lookahead;
mod matching;
mod mix;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod nibble;
mod state;
mod text;
mod vector;
mod waves;
#[cfg(target_arch = "x86_64")]
mod x86;

use trex_base::Isa;

use crate::model::Model;
use crate::range_coder::RangeCoder;
use group::HotLoop;
pub(crate) use waves::run;

/// The loop for a model on `isa`, if that is a vector set that this CPU has.
pub(crate) fn hot_loop<S: RangeCoder>(isa: Isa, model: &Model) -> Option<HotLoop<S>> {
    let found = None;
    #[cfg(target_arch = "x86_64")]
    let found = found.or(x86::hot_loop(isa, model));
    #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
    let found = found.or(neon::hot_loop(isa, model));
    found
}
