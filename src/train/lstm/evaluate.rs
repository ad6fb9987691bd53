//! What held-out text costs under a network, in bits a byte. The output layer does not adapt.

use std::f64::consts::LN_2;

use trex_base::{Isa, Result};

use super::pass::{Pass, Prepared};
use crate::stage::lstm::head::Head;
use crate::stage::lstm::{Floats, Network, Recurrence, State};
use crate::stage::tree::path;

/// The `offset`th byte of each text.
fn column(texts: &[&[u8]], offset: usize) -> Vec<u8> {
    texts.iter().map(|text| text[offset]).collect()
}

/// How many bytes are predicted in `texts`, which are equally long: all but each one's first.
pub(super) fn predicted(texts: &[&[u8]]) -> usize {
    texts.len() * (texts[0].len() - 1)
}

pub(super) fn float_cost(weights: &Floats, isa: Isa, texts: &[&[u8]]) -> Result<f64> {
    let (network, mut unused) = (Prepared::new(weights, isa)?, Floats::zeros(weights.shape));
    let (mut pass, mut nats) = (Pass::new(weights.shape, texts.len(), 1), 0.0);
    for offset in 1..texts[0].len() {
        pass.forward(&network, &column(texts, offset - 1))?;
        nats += pass.score(&network, &column(texts, offset), &mut unused);
        pass.carry();
    }
    Ok(nats / LN_2 / predicted(texts) as f64)
}

pub(super) fn int8_cost(network: &Network, isa: Isa, texts: &[&[u8]]) -> Result<f64> {
    let (recurrence, shape, lanes) = (Recurrence::new(network, isa)?, network.shape, texts.len());
    let (mut outputs, mut cells) = (vec![0; lanes * shape.units()], vec![0; lanes * shape.units()]);
    let (head, mut sums, mut bits) = (Head::new(network), vec![0; lanes * shape.gate_rows()], 0.0);
    for offset in 1..texts[0].len() {
        let state = State { outputs: &mut outputs, cells: &mut cells };
        recurrence.step(network, &column(texts, offset - 1), state, &mut sums);
        for (outputs, byte) in outputs.chunks(shape.units()).zip(column(texts, offset)) {
            for (node, bit) in path(byte) {
                let odds = f64::from(head.logit(node, outputs)) / 512.0;
                bits += (1.0 + if bit { -odds } else { odds }.exp2()).log2();
            }
        }
    }
    Ok(bits / predicted(texts) as f64)
}
