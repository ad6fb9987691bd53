//! The arithmetic coder: a 64-bit range, shares of 65536, and 32 bits moved at a time.
//!
//! A whole nibble is one step. Nibble `n` owns the shares from `starts[n]` up to `starts[n + 1]`.

use trex_base::{Limit, Result};

/// All the shares of one step.
pub const TOTAL: u32 = 1 << 16;

/// One direction of a lane's stream. Coders are written once over this.
pub trait RangeCoder: Send {
    const DECODES: bool;

    /// The share that the stream points at. Only a decoder has one.
    fn peek(&self) -> u16;

    /// Whether the stream points below `share`. Only a decoder knows.
    fn is_below(&self, share: u32) -> bool;

    /// Keeps `width` shares from `start`.
    fn narrow(&mut self, start: u32, width: u32);

    /// Codes a flag that is set with `share`, from 1 to 65535. A decoder ignores `known`.
    #[inline(always)]
    fn flag(&mut self, share: u32, known: bool) -> bool {
        let set = if Self::DECODES { self.is_below(share) } else { known };
        if set {
            self.narrow(0, share);
        } else {
            self.narrow(share, TOTAL - share);
        }
        set
    }
}

pub struct RangeEncoder {
    low: u64,
    range: u64,
    bytes: Vec<u8>,
    /// Set if `bytes` could not grow. Coding goes on, which keeps error paths out of the hot loop.
    out_of_memory: bool,
}

impl Default for RangeEncoder {
    fn default() -> RangeEncoder {
        RangeEncoder::new()
    }
}

impl RangeEncoder {
    pub fn new() -> RangeEncoder {
        RangeEncoder { low: 0, range: u64::MAX, bytes: Vec::new(), out_of_memory: false }
    }

    #[inline(always)]
    fn add(&mut self, amount: u64) {
        let carried;
        (self.low, carried) = self.low.overflowing_add(amount);
        if carried {
            for byte in self.bytes.iter_mut().rev() {
                *byte = byte.wrapping_add(1);
                if *byte != 0 {
                    break;
                }
            }
        }
    }

    #[inline(always)]
    fn emit(&mut self) {
        match self.bytes.try_reserve(4) {
            Ok(()) => self.bytes.extend_from_slice(&self.low.to_be_bytes()[..4]),
            Err(_) => self.out_of_memory = true,
        }
    }

    /// Ends the stream on a value in the range that ends in zeros, which a decoder supplies itself.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let zeros = (1 << self.range.ilog2()) - 1;
        self.add(self.low.wrapping_neg() & zeros);
        self.emit();
        if self.out_of_memory {
            return Err(Limit::Allocation { bytes: self.bytes.len() }.into());
        }
        let len = self.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        self.bytes.truncate(len);
        Ok(self.bytes)
    }
}

impl RangeCoder for RangeEncoder {
    const DECODES: bool = false;

    fn peek(&self) -> u16 {
        0
    }

    fn is_below(&self, _: u32) -> bool {
        false
    }

    #[inline(always)]
    fn narrow(&mut self, start: u32, width: u32) {
        let unit = self.range >> 16;
        self.add(unit * u64::from(start));
        self.range = unit * u64::from(width);
        if self.range >> 32 == 0 {
            self.emit();
            self.low <<= 32;
            self.range <<= 32;
        }
    }
}

pub struct RangeDecoder<'a> {
    /// The stream's value, less the range's start.
    value: u64,
    range: u64,
    rest: &'a [u8],
}

impl RangeDecoder<'_> {
    pub fn new(bytes: &[u8]) -> RangeDecoder<'_> {
        let mut decoder = RangeDecoder { value: 0, range: u64::MAX, rest: bytes };
        decoder.refill();
        decoder.refill();
        decoder
    }

    #[inline(always)]
    fn refill(&mut self) {
        let mut word = [0; 4];
        if let Some((first, rest)) = self.rest.split_first_chunk() {
            (word, self.rest) = (*first, rest);
        } else {
            word[..self.rest.len()].copy_from_slice(self.rest);
            self.rest = &[];
        }
        self.value = self.value << 32 | u64::from(u32::from_be_bytes(word));
    }
}

impl RangeCoder for RangeDecoder<'_> {
    const DECODES: bool = true;

    /// A damaged stream may point past the last share, and reads as that one.
    #[inline(always)]
    fn peek(&self) -> u16 {
        (self.value / (self.range >> 16)).min(u64::from(u16::MAX)) as u16
    }

    #[inline(always)]
    fn is_below(&self, share: u32) -> bool {
        self.value < (self.range >> 16) * u64::from(share)
    }

    #[inline(always)]
    fn narrow(&mut self, start: u32, width: u32) {
        let unit = self.range >> 16;
        self.value -= unit * u64::from(start);
        self.range = unit * u64::from(width);
        if self.range >> 32 == 0 {
            self.refill();
            self.range <<= 32;
        }
    }
}
