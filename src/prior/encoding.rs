//! What the readers of a prior's sections share.

use trex_base::Error;

/// The most bytes in which a number is written.
pub(super) const MAX_NUMBER_LEN: usize = 4;

pub(super) fn malformed(part: &str) -> Error {
    Error::BadPrior(format!("its {part} are malformed"))
}
