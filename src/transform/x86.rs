//! Lets x86 code be coded with absolute addresses, since calls to one function then look alike.
//!
//! Each operand is changed by a rule that reads none of the bytes that it changes, so taking the
//! operands in the opposite order gives back any bytes.

use std::borrow::Cow;

use trex_base::{Result, copied, owned};
use trex_mixing::model::context::{HASH_MULTIPLIER, slot};

use super::interface::Transform;

const CALL: u8 = 0xE8;
/// It pays if it makes one more call look familiar in this many bytes, and at least so many.
const LEAST_GAIN: (usize, isize) = (4 << 10, 16);
const SEEN_BITS: u32 = 10;

pub(super) struct X86;

impl Transform for X86 {
    fn estimate(&self, input: &[u8]) -> Option<usize> {
        is_code(input).then_some(input.len())
    }

    fn forward(&self, input: &[u8]) -> Result<Vec<u8>> {
        let mut code = copied(input)?;
        make_absolute(&mut code);
        Ok(code)
    }

    fn inverse(&self, output: Cow<[u8]>, len: usize) -> Result<Option<Vec<u8>>> {
        let mut code = owned(output)?;
        make_relative(&mut code);
        Ok(Some(code).filter(|code| code.len() == len))
    }
}

/// The low three bytes of the operand at `at`, if it is a distance of less than 16 MiB that follows
/// a call, or a 64-bit move or `lea` that is relative to the instruction pointer.
#[inline(always)]
fn operand(code: &mut [u8], at: usize) -> Option<&mut [u8; 3]> {
    match code[at - 3..at + 4] {
        [_, _, CALL, .., 0 | 0xFF] => {}
        [0x48 | 0x4C, 0x89 | 0x8B | 0x8D, mode, .., 0 | 0xFF] if mode & 0xC7 == 5 => {}
        _ => return None,
    }
    code[at..].first_chunk_mut()
}

fn operand_places(code: &[u8]) -> std::ops::Range<usize> {
    3..code.len().saturating_sub(3)
}

/// Adds each operand's place to it, and turns it round so that its steadiest byte comes first.
fn make_absolute(code: &mut [u8]) {
    for at in operand_places(code).rev() {
        if let Some(bytes @ &mut [low, middle, high]) = operand(code, at) {
            let target = u32::from_le_bytes([low, middle, high, 0]).wrapping_add(at as u32);
            bytes.copy_from_slice(&target.to_be_bytes()[1..]);
        }
    }
}

/// Undoes [`make_absolute`].
fn make_relative(code: &mut [u8]) {
    for at in operand_places(code) {
        if let Some(bytes @ &mut [high, middle, low]) = operand(code, at) {
            let distance = u32::from_le_bytes([low, middle, high, 0]).wrapping_sub(at as u32);
            bytes.copy_from_slice(&distance.to_le_bytes()[..3]);
        }
    }
}

/// Whether the targets of the calls in `bytes` recur more often than their distances.
fn is_code(bytes: &[u8]) -> bool {
    let (mut seen, mut gain) = ([[0; 1 << SEEN_BITS]; 2], 0);
    let mut recurs = |kind: usize, value: u32| {
        let slot = slot(u64::from(value).wrapping_mul(HASH_MULTIPLIER), SEEN_BITS);
        isize::from(std::mem::replace(&mut seen[kind][slot], value) == value)
    };
    for at in memchr::memchr_iter(CALL, bytes) {
        if let Some(&operand @ [.., 0 | 0xFF]) = bytes[at + 1..].first_chunk::<4>() {
            let distance = u32::from_le_bytes(operand);
            gain += recurs(0, distance.wrapping_add(at as u32)) - recurs(1, distance);
        }
    }
    gain >= LEAST_GAIN.1.max((bytes.len() / LEAST_GAIN.0) as isize)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A call to `target` after every three other bytes.
    fn calls_to(target: impl Fn(i32) -> i32) -> Vec<u8> {
        let call = |at: i32| [[0x90, 0x90, 0x90, CALL], (target(at) - at - 8).to_le_bytes()];
        (0..100).flat_map(|number| call(8 * number)).flatten().collect()
    }

    #[test]
    fn calls_to_one_place_become_alike() {
        let mut code = calls_to(|_| 0x1_0204);
        assert!(is_code(&code));
        make_absolute(&mut code);
        assert_eq!(code, [0x90, 0x90, 0x90, CALL, 1, 2, 0, 0].repeat(100));
    }

    #[test]
    fn loads_change_only_if_they_are_relative_and_near() {
        let changed = |mut code: [u8; 7]| {
            make_absolute(&mut code);
            code[3..6] != [1, 0, 0]
        };
        assert!(changed([0x48, 0x8D, 0x3D, 1, 0, 0, 0]) && changed([0x4C, 0x8B, 5, 1, 0, 0, 0xFF]));
        assert!(!changed([0x48, 0x8D, 0x3C, 1, 0, 0, 0]) && !changed([0x48, 0x8D, 5, 1, 0, 0, 1]));
    }

    #[test]
    fn what_only_looks_like_calls_is_not_code() {
        assert!(!is_code(&calls_to(|at| at + 100)));
        assert!(!is_code("語言".repeat(1000).as_bytes()) && !is_code(&[CALL]));
    }

    #[test]
    fn any_bytes_come_back_however_their_operands_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in 0..2_000 {
            let byte = |_| [CALL, 0, 0xFF, 0x48, 0x8B, 5, 0xE0][random.usize(..7)];
            let original: Vec<u8> = (0..len % 300).map(byte).collect();
            let mut code = original.clone();
            make_absolute(&mut code);
            make_relative(&mut code);
            assert_eq!(code, original);
        }
    }
}
