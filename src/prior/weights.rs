//! The mixer weights that a primed model starts from, stored as steps away from its untrained ones.

use trex_base::{Result, varint};
use trex_mixing::model::mixer::{PerNode, seed_weights, weights_len};
use trex_mixing::model::{Model, PriorUse};

use super::encoding::{MAX_NUMBER_LEN, malformed};

/// Weights are stored in steps of this, which costs nothing in compression and makes most one byte.
const STEP: i32 = 256;
const USES: [PriorUse; 2] = [PriorUse::Predict, PriorUse::Seed];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Weights {
    pub model: &'static Model,
    pub usage: PriorUse,
    pub values: Vec<PerNode>,
}

impl Weights {
    pub fn untrained(model: &'static Model, usage: PriorUse) -> Weights {
        let mut values = vec![PerNode::default(); weights_len(model, model.own_sets)];
        seed_weights(model, &mut values);
        Weights { model, usage, values }
    }

    /// Each weight that is used.
    fn nodes(&mut self) -> impl Iterator<Item = &mut i16> {
        self.values.iter_mut().flat_map(|nodes| &mut nodes.0[1..])
    }

    /// These weights, each a multiple of `steps` from its untrained one. Coarse ones store smaller,
    /// since more of them are no distance at all.
    pub fn rounded(&self, steps: i32) -> Weights {
        let (mut rounded, grain) = (Weights::untrained(self.model, self.usage), steps * STEP);
        for (weight, distance) in rounded.nodes().zip(self.distances(grain)) {
            *weight = moved(*weight, (distance * grain).into());
        }
        rounded
    }

    /// How many times `grain` each weight is from its untrained one.
    fn distances(&self, grain: i32) -> Vec<i32> {
        let (mut to, mut from) = (self.clone(), Weights::untrained(self.model, self.usage));
        let distances =
            to.nodes().zip(from.nodes()).map(|(to, from)| i32::from(*to) - i32::from(*from));
        distances.map(|distance| (distance + grain / 2).div_euclid(grain)).collect()
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![self.model.id, u8::from(self.usage == USES[1])];
        for run in self.distances(STEP).chunk_by(|one, next| *one == 0 && *next == 0) {
            varint::put(&mut bytes, (run[0] << 1 ^ run[0] >> 31) as u32);
            if run[0] == 0 {
                varint::put(&mut bytes, run.len() as u32 - 1);
            }
        }
        bytes
    }

    /// Gives `None` for the weights of a model that this version lacks, which no block here can need.
    pub(super) fn parse(bytes: &[u8]) -> Result<Option<Weights>> {
        let &[id, usage @ 0..=1, ref steps @ ..] = bytes else {
            return Err(malformed("weights"));
        };
        let Some(model) = Model::by_id(id).filter(|model| model.primed) else {
            return Ok(None);
        };
        let mut weights = Weights::untrained(model, USES[usize::from(usage)]);
        weights.take_steps(steps).ok_or_else(|| malformed("weights"))?;
        Ok(Some(weights))
    }

    fn take_steps(&mut self, mut bytes: &[u8]) -> Option<()> {
        let mut nodes = self.nodes();
        while !bytes.is_empty() {
            let number = i64::from(varint::take(&mut bytes, MAX_NUMBER_LEN)?);
            let skipped = if number == 0 { varint::take(&mut bytes, MAX_NUMBER_LEN)? } else { 0 };
            let weight = nodes.nth(skipped as usize)?;
            *weight = moved(*weight, (number >> 1 ^ -(number & 1)) * i64::from(STEP));
        }
        nodes.next().is_none().then_some(())
    }
}

fn moved(weight: i16, distance: i64) -> i16 {
    (i64::from(weight) + distance).clamp(i16::MIN.into(), i16::MAX.into()) as i16
}
