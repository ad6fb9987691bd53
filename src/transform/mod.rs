//! Reversible rewritings that make a block's bytes easier to code.

mod chain;
mod crlf;
mod interface;
mod x86;

pub(crate) use chain::Estimate;
use chain::{Chain, Row};

/// Every transform, in the order in which an encoder tries them.
///
/// Archives record the tags, which go up to 63, so a released row keeps its tag and its inverse.
pub(crate) static TRANSFORMS: Chain = Chain(&[
    Row { tag: 1, transform: &crlf::Crlf, in_training: true },
    Row { tag: 2, transform: &x86::X86, in_training: false },
]);
