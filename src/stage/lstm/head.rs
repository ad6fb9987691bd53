//! The output layer, which adapts to the block. Every back end follows its arithmetic to the bit.

use trex_mixing::model::stage::CodedByte;

use super::network::{Network, OUTPUT_SHIFT};
use crate::stage::arithmetic::{own_error, rounded, to_logit};
use crate::stage::tree::path;

/// The rate ends at the first of these. It starts higher by the second, and has lost half of that
/// after as many updates as the third.
pub(crate) const RATE: (u32, u32, u32) = (3000, 24_000, 20_000);
/// The layer follows the blend's error, and its own by one part in two to this power. Without that
/// part it runs away wherever the blend has stopped listening to it.
pub(crate) const OWN_ERROR_BITS: u32 = 3;

pub(crate) struct Head<'a> {
    /// A row for each node.
    weights: Vec<i16>,
    biases: &'a [i16],
    features: usize,
}

/// For each bit of a lane's byte: a row, and how far to move it along the lane's features.
pub(super) type Gradient = [(usize, i32); 8];

/// The rate at a step in which `lanes` lanes update the layer.
pub(crate) fn rate(step: usize, lanes: usize) -> i32 {
    let (last, extra, half_life) = RATE;
    let updates = step as u64 * lanes as u64;
    (last + (u64::from(extra * half_life) / (u64::from(half_life) + updates)) as u32) as i32
}

/// What a step adds before it drops 15 bits. Most changes are below one, and would round to nothing.
pub(crate) fn dither(step: usize) -> i32 {
    ((step as u32).wrapping_mul(0x9E37_79B9) >> 17) as i32
}

impl Head<'_> {
    pub fn new(network: &Network) -> Head<'_> {
        let features = network.shape.features();
        Head { weights: network.output.clone(), biases: &network.output_biases, features }
    }

    /// `outputs` are those of all of a lane's layers.
    #[inline(always)]
    pub fn logit(&self, node: usize, outputs: &[i8]) -> i16 {
        let row = &self.weights[node * self.features..][..self.features];
        let features = &outputs[outputs.len() - self.features..][..self.features];
        let mut sum = 0i32;
        for index in 0..self.features {
            sum = sum.wrapping_add(i32::from(row[index]) * i32::from(features[index]));
        }
        to_logit((sum >> OUTPUT_SHIFT) + i32::from(self.biases[node]))
    }

    #[inline(always)]
    pub(super) fn gradient(&self, outputs: &[i8], coded: &CodedByte, rate: i32) -> Gradient {
        let mut gradient = Gradient::default();
        for (depth, (node, bit)) in path(coded.byte).into_iter().enumerate() {
            let own = own_error(self.logit(node, outputs), bit);
            let blended = i32::from(coded.errors[depth]);
            let error = blended + ((own - blended) >> OWN_ERROR_BITS);
            gradient[depth] = (node, rounded(error * rate, 15));
        }
        gradient
    }

    /// The additions saturate, so a step's gradients are applied in the order of their lanes.
    #[inline(always)]
    pub(super) fn update(&mut self, outputs: &[i8], gradient: &Gradient, dither: i32) {
        let features = &outputs[outputs.len() - self.features..][..self.features];
        for &(node, size) in gradient.iter().filter(|(_, size)| *size != 0) {
            let row = &mut self.weights[node * self.features..][..self.features];
            for index in 0..self.features {
                let change = (i32::from(features[index]) * i32::from(size as i16) + dither) >> 15;
                row[index] = row[index].saturating_add(change as i16);
            }
        }
    }
}
