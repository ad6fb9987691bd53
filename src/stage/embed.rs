//! Learned embeddings: each context hashes to a vector, and their sum meets one for each node.
//!
//! The stage learns from its own errors. Its additions wrap, so the lanes' order does not matter.

use trex_base::{Isa, Result, Table, array_of, prefetch, vectorised};
use trex_mixing::model::context::{Context, History, Traits, hash_key, slot};
use trex_mixing::model::stage::{CodedByte, Predictor, Stage, StageBlock};

use super::arithmetic::{own_error, rounded, to_logit};
use super::sampling::sampled_lanes;
use super::tree::{NODES, nibble_logits, path};

pub(crate) const WIDTH: usize = 16;
/// Each is salted with its place here.
pub(crate) const CONTEXTS: [Context; 10] = [
    Context::Order(1),
    Context::Order(2),
    Context::Order(3),
    Context::Order(4),
    Context::Order(6),
    Context::Word,
    Context::WordPair,
    Context::Field,
    Context::Sparse(0xFFFF00),
    Context::Shape(8),
];
const TRAITS: Traits = Traits { words: true, spelling: true };

/// The bits that are dropped from a context's vector when it is read, and the limit of their sum.
pub(crate) const ENTRY_SHIFT: u32 = 8;
pub(crate) const SUM_LIMIT: i32 = 32767;
/// The same for a node's vector. With these limits no dot product leaves 31 bits.
pub(crate) const NODE_SHIFT: u32 = 12;
pub(crate) const NODE_LIMIT: i32 = 4095;
/// The bits that a dot product has beyond a logit's.
pub(crate) const DOT_SHIFT: u32 = 12;
/// The learning rates of the contexts and the nodes, as bits dropped from a gradient.
pub(crate) const ENTRY_RATE_SHIFT: u32 = 11;
pub(crate) const NODE_RATE_SHIFT: u32 = 13;

pub(crate) type Vector = [i32; WIDTH];

/// The stage of learned embeddings. It starts each block from nothing.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Embeddings;

impl Embeddings {
    pub(crate) const NAME: &str = "embed";

    /// The stage, which has no settings.
    pub fn new() -> Embeddings {
        Embeddings
    }
}

/// The table of a block of `len` bytes has two to this power vectors, which start as zeros.
pub(crate) fn table_bits(len: usize) -> u32 {
    (len.next_power_of_two().ilog2() + 2).clamp(8, 19)
}

/// What the nodes' vectors start from. They are noise, since zeros on both sides would never learn.
pub(crate) fn first_nodes() -> Vec<Vector> {
    let noise = |index: usize| (hash_key(hash_key(index as u64, 1) >> 29, 2) >> 32) as i32 >> 10;
    (0..NODES).map(|node| array_of(|index| noise(node * WIDTH + index))).collect()
}

impl Stage for Embeddings {
    fn name(&self) -> &str {
        Embeddings::NAME
    }

    fn memory(&self, block: &StageBlock) -> u64 {
        let vectors = (1 << table_bits(block.len)) + NODES;
        (vectors * size_of::<Vector>() + block.lanes * size_of::<Lane>()) as u64
    }

    fn start(&self, block: &StageBlock) -> Result<Box<dyn Predictor + '_>> {
        let (bits, mut lane) = (table_bits(block.len), Lane::default());
        lane.find_slots(bits);
        let (table, lanes) = (Table::new(1 << bits)?, vec![lane; block.lanes]);
        Ok(Box::new(EmbeddingPredictor {
            isa: block.isa,
            bits,
            table,
            nodes: first_nodes(),
            lanes,
            step: 0,
        }))
    }
}

#[derive(Clone, Copy, Default)]
struct Lane {
    history: History,
    slots: [u32; CONTEXTS.len()],
    /// Of the slots' vectors.
    sum: Vector,
    /// Its own, on the bits of the byte that is being learned.
    errors: [i32; 8],
}

struct EmbeddingPredictor {
    isa: Isa,
    bits: u32,
    table: Table<Vector>,
    nodes: Vec<Vector>,
    lanes: Vec<Lane>,
    step: usize,
}

#[inline(always)]
fn read_node(node: &Vector) -> Vector {
    array_of(|index| (node[index] >> NODE_SHIFT).clamp(-NODE_LIMIT, NODE_LIMIT))
}

#[inline(always)]
fn add(vector: &mut Vector, change: impl Fn(usize) -> i32) {
    *vector = array_of(|index| vector[index].wrapping_add(change(index)));
}

impl Lane {
    #[inline(always)]
    fn find_slots(&mut self, bits: u32) {
        for (salt, context) in CONTEXTS.into_iter().enumerate() {
            self.slots[salt] = slot(self.history.hash(context, salt, None), bits) as u32;
        }
    }

    #[inline(always)]
    fn logit(&self, node: &Vector) -> i16 {
        let mut dot = 0;
        for (index, entry) in node.iter().enumerate() {
            dot += entry * self.sum[index];
        }
        to_logit(dot >> DOT_SHIFT)
    }

    #[inline(always)]
    fn update_contexts(&mut self, byte: u8, nodes: &[Vector], table: &mut [Vector]) {
        let mut gradient = [0; WIDTH];
        for (depth, (node, bit)) in path(byte).into_iter().enumerate() {
            let node = read_node(&nodes[node]);
            self.errors[depth] = own_error(self.logit(&node), bit);
            add(&mut gradient, |index| node[index] * self.errors[depth]);
        }
        for slot in self.slots {
            add(&mut table[slot as usize], |index| rounded(gradient[index], ENTRY_RATE_SHIFT));
        }
    }

    #[inline(always)]
    fn update_nodes(&self, byte: u8, nodes: &mut [Vector]) {
        for ((node, _), error) in path(byte).into_iter().zip(self.errors) {
            add(&mut nodes[node], |index| rounded(self.sum[index] * error, NODE_RATE_SHIFT));
        }
    }

    #[inline(always)]
    fn gather(&mut self, table: &[Vector]) {
        let mut sum = [0; WIDTH];
        for slot in self.slots {
            let entry = &table[slot as usize];
            add(&mut sum, |index| entry[index] >> ENTRY_SHIFT);
        }
        self.sum = array_of(|index| sum[index].clamp(-SUM_LIMIT, SUM_LIMIT));
    }
}

impl Predictor for EmbeddingPredictor {
    fn predict(&self, lane: usize, high_nibble: Option<u8>) -> [i16; 16] {
        let lane = &self.lanes[lane];
        vectorised(
            self.isa,
            #[inline(always)]
            || {
                nibble_logits(
                    high_nibble,
                    #[inline(always)]
                    |node| lane.logit(&read_node(&self.nodes[node])),
                )
            },
        )
    }

    fn advance(&mut self, first_lane: usize, bytes: &[CodedByte]) {
        let lanes = &mut self.lanes[first_lane..][..bytes.len()];
        vectorised(
            self.isa,
            #[inline(always)]
            || {
                for (lane, coded) in lanes.iter_mut().zip(bytes) {
                    lane.update_contexts(coded.byte, &self.nodes, &mut self.table);
                    lane.history.push(coded.byte, TRAITS);
                    lane.find_slots(self.bits);
                    lane.slots.iter().for_each(|&slot| prefetch(&self.table[slot as usize]));
                }
                for lane in sampled_lanes(bytes.len(), self.step) {
                    lanes[lane].update_nodes(bytes[lane].byte, &mut self.nodes);
                }
                for lane in lanes {
                    lane.gather(&self.table);
                }
            },
        );
        self.step += 1;
    }
}
