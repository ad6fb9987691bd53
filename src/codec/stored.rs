//! The codec whose payload is the text itself.

use std::borrow::Cow;

use trex_base::{Result, owned};

use super::interface::Codec;

pub(crate) struct Stored;

impl Codec for Stored {
    fn encode(&self, text: &mut Vec<u8>, _: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        Ok(Some(std::mem::take(text)))
    }

    fn decode(&self, payload: Cow<[u8]>, _: Option<Vec<u8>>) -> Result<Vec<u8>> {
        owned(payload)
    }
}
