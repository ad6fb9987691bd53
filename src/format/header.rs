//! What a header says about its block, whichever form the frame has.

use super::settings::Settings;

/// The longest block that a header can describe.
pub(crate) const MAX_LEN: usize = 1 << 30;

/// The model id of a block whose payload is its content, or the one byte that fills it.
pub(crate) const UNCODED: u8 = 0;

/// Everything needed to decode a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlockHeader {
    /// Only a record of what was asked for. Below 16.
    pub level: u8,
    /// Below 64.
    pub model: u8,
    pub settings: Settings,
    pub len: usize,
    pub payload_len: usize,
}

impl BlockHeader {
    pub(super) fn has_valid_lengths(&self) -> bool {
        let payload_fits = match self.model {
            UNCODED => self.payload_len == self.len || self.payload_len == 1,
            _ => (1..self.len).contains(&self.payload_len),
        };
        payload_fits && self.settings.transforms.fit(self.len) && (1..=MAX_LEN).contains(&self.len)
    }

    /// How many bytes the payload codes.
    pub fn coded_len(&self) -> usize {
        self.settings.transforms.output_len(self.len)
    }
}
