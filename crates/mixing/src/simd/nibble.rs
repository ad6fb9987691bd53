//! The vector arithmetic of one nibble: all fifteen nodes are predicted at once, and coded in one step.

use super::vector::Vector;
use crate::model::matches::MATCH_INPUT;
use crate::model::mixer::{PerNode, UNLIKELY};
use crate::model::node::{self, Bucket, EVIDENCE_SCALE, LOG_PARTS, Rule, step};
use crate::range_coder::{RangeCoder, TOTAL};

/// Masks for the four nodes on the way to a nibble.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Path {
    /// All ones in those nodes.
    pub nodes: PerNode,
    /// 32767 in those that took a one.
    pub targets: PerNode,
    /// All ones in the byte of the side that each took.
    pub taken: Bucket,
    /// All ones in the byte of the other side.
    pub other: Bucket,
}

pub(super) static PATHS: [Path; 16] = {
    let (words, bytes) = (PerNode([0; 16]), Bucket([[0; 2]; 16]));
    let mut paths = [Path { nodes: words, targets: words, taken: bytes, other: bytes }; 16];
    let mut index = 0;
    while index < 64 {
        let (path, (node, side)) = (&mut paths[index / 4], step(index / 4, index % 4));
        path.nodes.0[node] = -1;
        path.targets.0[node] = i16::MAX * side as i16;
        path.taken.0[node][side] = 255;
        path.other.0[node][1 - side] = 255;
        index += 1;
    }
    paths
};

/// A match's input for each nibble that it may predict, and last for none.
pub(super) static MATCH_INPUTS: [PerNode; 17] = {
    let mut inputs = [PerNode([0; 16]); 17];
    let mut index = 0;
    while index < 64 {
        let (node, side) = step(index / 4, index % 4);
        inputs[index / 4].0[node] = if side == 1 { MATCH_INPUT } else { -MATCH_INPUT };
        index += 1;
    }
    inputs
};

/// For each depth: the shuffle that gives every nibble its node, and all ones where it takes a one.
const DEPTHS: [([u8; 32], [i16; 16]); 4] = {
    let mut depths = [([0; 32], [0; 16]); 4];
    let mut index = 0;
    while index < 64 {
        let (nibble, depth) = (index / 4, index % 4);
        let (node, side) = step(nibble, depth);
        depths[depth].0[2 * nibble] = (2 * node % 16) as u8;
        depths[depth].0[2 * nibble + 1] = (2 * node % 16) as u8 + 1;
        depths[depth].1[nibble] = -(side as i16);
        index += 1;
    }
    depths
};

/// [`UNLIKELY`] as the start and the drop of each of its sixteen segments.
const SEGMENTS: [[u16; 16]; 2] = {
    let mut segments = [[0; 16]; 2];
    let mut index = 0;
    while index < 16 {
        segments[0][index] = UNLIKELY[index];
        segments[1][index] = UNLIKELY[index] - UNLIKELY[index + 1];
        index += 1;
    }
    segments
};

/// [`node::confidence`] by the count of zero bytes in the nodes, and the root's strength.
static CONFIDENCES: [[u8; 8]; 33] = {
    let mut classes = [[0; 8]; 33];
    let mut index = 0;
    while index < 31 * 8 {
        classes[index / 8][index % 8] =
            node::confidence(30 - index as u32 / 8, index as u32 % 8) as u8;
        index += 1;
    }
    classes
};

/// [`Bucket::confidence`].
#[inline(always)]
pub(super) fn confidence<V: Vector>(bucket: V, strength: u32) -> usize {
    let zeros = (bucket.equal_bytes(V::splat(0)) >> 2).count_ones();
    usize::from(CONFIDENCES[zeros as usize][strength as usize]) % node::CONFIDENCES
}

#[inline(always)]
fn high_nibbles<V: Vector>(bytes: V) -> V {
    bytes.shift_right::<4>().and(V::splat(0x0F0F))
}

/// The inputs from logarithms of counts.
#[inline(always)]
pub(super) fn evidence<V: Vector>(logs: V) -> V {
    logs.byte_difference(EVIDENCE_SCALE as i8)
}

/// [`node::count_log`] of every byte.
#[inline(always)]
pub(super) fn count_logs<V: Vector>(counts: V) -> V {
    let fifteens = V::splat(0x0F0F);
    let quarters = counts.shift_right::<2>().and(V::splat(0x3F3F));
    let fine = counts.min_bytes(fifteens).look_up_bytes(&LOG_PARTS[0]);
    let middle = quarters.min_bytes(fifteens).look_up_bytes(&LOG_PARTS[1]);
    fine.add(middle).add(high_nibbles(counts).look_up_bytes(&LOG_PARTS[2]))
}

/// [`Bucket::adapt`].
#[inline(always)]
pub(super) fn adapt<V: Vector>(bucket: V, path: &Path, rule: &Rule) -> V {
    let levels = high_nibbles(bucket);
    let rise = levels.look_up_bytes(&rule.rise).and(V::load(&path.taken));
    let fall = levels.look_up_bytes(&rule.fall).and(V::load(&path.other));
    bucket.add_bytes_saturating(rise).sub_bytes_saturating(fall)
}

/// [`crate::model::mixer::squash`] of every word.
#[inline(always)]
pub(super) fn squash<V: Vector>(sums: V) -> V {
    let size = sums.abs().min_unsigned(V::splat(4095));
    let segment = size.shift_right::<8>();
    let drop = segment.look_up_words(&SEGMENTS[1]).multiply_high(size.shift_left::<8>());
    segment.look_up_words(&SEGMENTS[0]).sub(drop).xor(sums.not_negative())
}

/// Codes a nibble from each node's chance of a one. Gives it and its share. A decoder ignores `known`.
#[inline(always)]
pub(super) fn code<V: Vector, S: RangeCoder>(
    stream: &mut S,
    chances: V,
    known: usize,
) -> (usize, u32) {
    // Word n follows nibble n down the tree. Sixteen shares are held back, so that none gets zero.
    let mut starts = V::load(&[0u16, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
    let mut widths = V::splat((TOTAL - 16) as i16);
    for (depth, (order, takes_one)) in DEPTHS.iter().enumerate() {
        let chances =
            if depth == 0 { chances.splat_root() } else { chances.shuffle_halves(V::load(order)) };
        let ones = widths.multiply_high(chances);
        let zeros = widths.sub(ones);
        starts = starts.add(zeros.and(V::load(takes_one)));
        widths = zeros.xor(zeros.xor(ones).and(V::load(takes_one)));
    }
    let nibble =
        if S::DECODES { starts.count_at_most(stream.peek()).wrapping_sub(1) } else { known } % 16;
    let width = u32::from(widths.get::<[u16; 16]>()[nibble]) + 1;
    stream.narrow(u32::from(starts.get::<[u16; 16]>()[nibble]), width);
    (nibble, width)
}
