//! The codec for one byte over and over, as in the unused parts of disk images.

use std::borrow::Cow;

use trex_base::{Result, filled};

use super::interface::Codec;

pub(crate) struct Run {
    pub len: usize,
}

impl Run {
    /// `None` unless all the bytes of `text`, which has some, are the same.
    pub fn of(text: &[u8]) -> Option<Run> {
        (text[1..] == text[..text.len() - 1]).then_some(Run { len: text.len() })
    }
}

impl Codec for Run {
    fn encode(&self, text: &mut Vec<u8>, _: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        Ok(Some(vec![text[0]]))
    }

    fn decode(&self, payload: Cow<[u8]>, _: Option<Vec<u8>>) -> Result<Vec<u8>> {
        filled(payload[0], self.len)
    }
}
