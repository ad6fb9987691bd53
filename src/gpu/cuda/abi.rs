//! The constants and structs that the host and the kernels share. `header` writes them as C++.

use trex_mixing::model::matches::MISS_LIMIT;
use trex_mixing::model::{MAX_INPUTS, Model};

use crate::stage::embed;

pub const WARP: usize = 32;
/// Threads in a thread block. The coding kernels also run with fewer warps.
pub const THREADS: usize = 128;
/// The coding kernels use few enough registers for this many thread blocks on a multiprocessor.
pub const RESIDENT_THREAD_BLOCKS: usize = 4;
/// Room for what a lane keeps between launches.
pub const LANE_STATE_BYTES: usize = 208;
/// A choice of weights has a place for each node of each input that a row could have.
pub const WEIGHTS_PER_CHOICE: usize = 16 * MAX_INPUTS;
/// How much of a stream one thread block gathers.
pub const GATHER_WORDS: usize = 1 << 15;
/// A match's confidence stops rising at this length.
pub const LONG_MATCH: usize = 256;
/// The fixed buckets start with one for each nibble that a match may predict. These two follow.
pub const SILENT_BUCKET: usize = 16;
pub const BIAS_BUCKET: usize = 17;

/// As [`RESIDENT_THREAD_BLOCKS`], for the kernels that code with stages. They spill at 4.
pub const RESIDENT_STAGED_THREAD_BLOCKS: usize = 3;
/// The blend has a place for this many weights at each node.
pub const BLEND_INPUTS: usize = 4;
/// How many weights of a row of the LSTM's output layer one warp updates.
pub const HEAD_SEGMENT: usize = 4 * WARP;
/// A warp steps this many units of the LSTM, in this many lanes.
pub const TILE_UNITS: usize = 8;
pub const TILE_LANES: usize = 32;
/// The longest rows of weights that the resident kernel has room for. With the sigmoid they take
/// 32 KiB, so that two thread blocks share a multiprocessor at compute capability 7.5.
pub const RESIDENT_DEPTH: usize = 768;

/// The size of the tile that codes a lane: a thread for each input, up to a quarter or half a warp.
pub fn tile_threads(model: &Model) -> usize {
    model.inputs().next_multiple_of(8)
}

macro_rules! field {
    ($element:ty) => {
        $element
    };
    ($element:ty, $len:expr) => {
        [$element; $len]
    };
}

/// Declares structs in Rust, and lists their fields for the header.
macro_rules! shared_structs {
    ($($(#[$about:meta])* struct $name:ident {
        $($(#[$note:meta])* $field:ident: $element:ident $([$len:expr])?,)*
    })*) => {
        $(
            $(#[$about])*
            #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(C)]
            pub struct $name {
                $($(#[$note])* pub $field: field!($element $(, $len)?),)*
            }
        )*

        /// Each struct's name, and the declarations of its fields in C++.
        #[cfg(test)]
        pub fn declarations() -> Vec<(&'static str, Vec<String>)> {
            vec![$((stringify!($name), vec![$(
                format!("{} {}", stringify!($element), stringify!($field))
                    $(+ &format!("[{}]", $len))?
            ),*])),*]
        }
    };
}

shared_structs! {
    /// The argument of every kernel of a row. Each `u64` in these structs is a device address.
    struct Launch {
        /// A [`BlockState`] for each row of the grid.
        blocks: u64,
        lookups: u64,
        fixed_buckets: u64,
        wave_number: u32,
        wave_start: u32,
        wave_end: u32,
        /// Where a replay began, or else the wave before this one.
        earlier: u32,
        /// The offsets in each lane that this launch covers.
        from: u32,
        to: u32,
    }

    /// A block's plan, and where its arrays are.
    struct BlockState {
        text: u64,
        /// A [`Span`] for each lane.
        spans: u64,
        lane_states: u64,
        /// Its `Alphabets`, if its model has them.
        alphabets: u64,
        first_weights: u64,
        held_buckets: u64,
        held_text: u64,
        own_weights: u64,
        shared_weights: u64,
        gradients: u64,
        energies: u64,
        /// The log of counts for the learned table.
        updates: u64,
        /// By input: the log of places for a shared match table.
        inserts: u64[MAX_INPUTS],
        /// By input: the prior's table of places, the block's table, or the first lane's.
        tables: u64[MAX_INPUTS],
        table_bits: u32[MAX_INPUTS],
        len: u32,
        lanes: u32,
        lane_len: u32,
        lane_bits: u32,
        longest_chunk: u32,
        /// 0 if waves are not absorbed.
        gradient_stride: u32,
        held_bits: u32,
        held_text_len: u32,
        /// Not 0 if the prior's counts seed the lanes' tables.
        seeds: u32,
        padding: u32,
    }

    /// A lane's stream.
    struct Span {
        address: u64,
        /// Not an address, but a count of 32-bit words. An encoder fills it in at its lane's end.
        len: u64,
    }

    /// The argument of `gather`: arrays with a [`Span`] and an address for each stream.
    struct Gather {
        spans: u64,
        destinations: u64,
    }

    /// The argument of the kernels that code one byte of each lane with stages, or update them.
    struct Step {
        launch: Launch,
        /// A [`StagedBlock`] for each row of the grid.
        blocks: u64,
        /// 0 without the embeddings.
        first_nodes: u64,
        first_head: u64,
        head_biases: u64,
        /// What the output layer reads of the batch's first lane. Lanes are `units` bytes apart.
        features: u64,
        units: u32,
        /// 0 without the LSTM.
        features_len: u32,
        dither: i32,
        /// How many thread blocks of a row update the embeddings.
        embed_columns: u32,
    }

    /// Where the arrays of a block's stages are.
    struct StagedBlock {
        /// By lane, choice, node and input.
        blend_weights: u64,
        /// A [`StageGradient`] for each lane.
        gradients: u64,
        embed_table: u64,
        embed_nodes: u64,
        head: u64,
        embed_bits: u32,
        /// How many lanes the batch has before this block's.
        first_lane: u32,
    }

    /// The stages' gradient from a lane's latest byte. Errors go by bit, highest first.
    struct StageGradient {
        /// Of the contexts' vectors, and what to add to each of them.
        sum: i32[embed::WIDTH],
        change: i32[embed::WIDTH],
        embed_errors: i32[8],
        head_errors: i32[8],
        slots: u32[embed::CONTEXTS.len()],
        byte: u32,
    }

    /// The argument of the kernels of the LSTM's recurrence.
    struct LstmLaunch {
        weights: u64,
        multipliers: u64,
        /// A set for each byte, which are the first layer's, and then one for each later layer.
        offsets: u64,
        sigmoid: u64,
        /// A [`LaneText`] for each lane of the batch.
        texts: u64,
        /// By slot, lane and unit. Those before the byte at an offset are in slot `offset % slots`.
        outputs: u64,
        /// By lane and unit.
        cells: u64,
        /// The word of the barrier across the grid.
        arrivals: u64,
        slots: u32,
        lanes: u32,
        hidden: u32,
        layers: u32,
        /// The offsets of the bytes to feed. They are fewer than the slots.
        from: u32,
        to: u32,
        /// Which of their diagonals a launch of the tiled kernel takes.
        diagonal: u32,
        padding: u32,
    }

    /// A lane's part of its block's text.
    struct LaneText {
        address: u64,
        len: u32,
        padding: u32,
    }

    /// The model's scalar rules as tables. A row's evidence tables follow them.
    struct Lookups {
        /// By a sum's high byte: 256 times `squash` at the start of that stretch, and the slope.
        segments: u32[2 * 256],
        /// By the number of bytes set, and the root's strength.
        confidences: u8[32 * 8],
        /// By the bits of a root's two bytes: an adaptive one's, then a learned one's.
        strengths: u8[2 * 256],
        shapes: u8[256],
        small_letters: u8[256],
        count_logs: u8[256],
        /// By step, from the first that is not a byte's first.
        flips: u8[32],
        /// By length, and the number of recent misses.
        match_confidences: u8[((LONG_MATCH + 1) * MISS_LIMIT as usize).next_multiple_of(32)],
    }
}
