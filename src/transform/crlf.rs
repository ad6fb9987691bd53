//! Lets text with CRLF line ends be coded as if it had LF.
//!
//! A line that ends in one CR and LF loses the CR, and a line that ends in LF alone gains one.
//! Lines that end in several CRs stay as they are, so swapping twice gives back any bytes.

use std::borrow::Cow;

use trex_base::{Result, reserve};

use super::interface::Transform;

pub(super) struct Crlf;

impl Transform for Crlf {
    fn estimate(&self, input: &[u8]) -> Option<usize> {
        Some(swapped_len(input)).filter(|&len| len < input.len())
    }

    fn forward(&self, input: &[u8]) -> Result<Vec<u8>> {
        swap(input)
    }

    fn inverse(&self, output: Cow<[u8]>, len: usize) -> Result<Option<Vec<u8>>> {
        (swapped_len(&output) == len).then(|| swap(&output)).transpose()
    }
}

/// The length of `text` once swapped.
fn swapped_len(text: &[u8]) -> usize {
    let mut len = text.len();
    for end in memchr::memchr_iter(b'\n', text) {
        match returns_before(text, end) {
            0 => len += 1,
            1 => len -= 1,
            _ => (),
        }
    }
    len
}

/// `text` with its line ends swapped.
fn swap(text: &[u8]) -> Result<Vec<u8>> {
    let mut swapped = Vec::new();
    reserve(&mut swapped, swapped_len(text))?;
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text) {
        let returns = returns_before(text, end);
        swapped.extend_from_slice(&text[start..end - usize::from(returns == 1)]);
        swapped.extend_from_slice(if returns == 0 { b"\r\n" } else { b"\n" });
        start = end + 1;
    }
    swapped.extend_from_slice(&text[start..]);
    Ok(swapped)
}

/// How many CRs stand just before `end`, up to two.
fn returns_before(text: &[u8], end: usize) -> usize {
    text[..end].iter().rev().take(2).take_while(|&&byte| byte == b'\r').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_returns_come_and_go() {
        assert_eq!(swap(b"\na\r\nb\nc\r\r\nd\re\r").unwrap(), b"\r\na\nb\r\nc\r\r\nd\re\r");
    }

    #[test]
    fn swapping_twice_restores_every_short_text() {
        for len in 0..=9 {
            for number in 0..3usize.pow(len) {
                let text: Vec<_> =
                    (0..len).map(|at| b"\r\nx"[number / 3usize.pow(at) % 3]).collect();
                let swapped = swap(&text).unwrap();
                assert_eq!(swapped.len(), swapped_len(&text));
                assert_eq!(swap(&swapped).unwrap(), text);
            }
        }
    }
}
