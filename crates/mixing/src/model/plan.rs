//! How a block is cut into lanes, chunks and waves, and how large its tables are.

use std::ops::Range;

use trex_base::{Error, Result};

use super::alphabet::Alphabets;
use super::context::MIN_TABLE_BITS;
use super::match_flag::FlagModel;
use super::matches::{Home, MatchModel, Place};
use super::mixer::{GRADIENT_LANES, weights_len};
use super::primer::Primer;
use super::row::{MAX_MATCHES, Model, PlanKind};

/// The longest block that any plan codes.
pub const MAX_BLOCK_LEN: usize = 1 << 30;
const MAX_NARROW_LANES: u32 = 8;
const MAX_WIDE_LANES: u32 = 1 << 16;
/// Replaying may cost at most this many times the work of coding.
const MAX_OVERLAP_PER_CHUNK: u64 = 64;

const NARROW_CHUNK: u32 = 64 << 10;
const WIDE_CHUNK: u32 = 128;
/// Not a power of two. Copies a whole number of lanes apart are coded in one wave and cannot see
/// each other, and disk images and databases are full of copies at round distances.
const WIDE_LANE_LEN: usize = 32_000;
/// The first chunk of a ramp, which grows by an eighth of the bytes done.
const RAMP_START: usize = 16;
const ROOMY_LEARNED_BITS: u32 = 20;
/// Past this many entries, a shared match table has one for every eighth byte.
const ROOMY_MATCH_LEN: usize = 1 << 20;
/// 512 MiB, which keeps a full wide block within 1 GB.
const MAX_LEARNED_BITS: u32 = 24;
/// The tables of a wide block's lanes have about this power of two of buckets in all, if that
/// leaves each of them [`LEAST_LANE_BITS`].
const ALL_LANES_BITS: u32 = 21;
const LEAST_LANE_BITS: u32 = 10;

/// How much of its own history a lane's context table knows when a chunk starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    /// The table is kept from chunk to chunk.
    #[default]
    All,
    /// The table is cleared, and this many bytes are replayed into it.
    Bytes(u32),
}

/// The choices that override a model's own plan. A block header records them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub lanes: Option<u32>,
    pub chunk: Option<u32>,
    pub overlap: Overlap,
    /// No learned table and no ramp. Only the wide plan has either.
    pub no_absorb: bool,
}

/// Everything that decides the bytes of one block. A plan that exists is valid.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub model: &'static Model,
    pub len: usize,
    /// No lane is empty.
    pub lanes: usize,
    /// The length of every lane but the last, which may be shorter.
    pub lane_len: usize,
    pub chunk: usize,
    pub overlap: Overlap,
    /// Whether waves are absorbed into the learned table, shared match tables and shared weights.
    pub absorbs: bool,
    /// Each team's table has this power of two of buckets.
    pub table_bits: u32,
    /// The learned table has this power of two of buckets. Unless waves are absorbed it stays empty.
    pub learned_bits: u32,
    /// The bits that number a lane.
    pub lane_bits: u32,
}

/// One chunk of every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wave {
    pub number: usize,
    /// Offsets in a lane.
    pub start: usize,
    pub end: usize,
}

/// The bits that it takes to number `count` things.
fn bits_for(count: usize) -> u32 {
    count.next_power_of_two().trailing_zeros()
}

impl Plan {
    /// Plans a block of `len` bytes, from 1 to [`MAX_BLOCK_LEN`].
    ///
    /// Whether `layout` is refused does not depend on `len`.
    pub fn new(model: &'static Model, layout: Layout, len: usize) -> Result<Plan> {
        let (most_lanes, default_lanes, default_chunk) = match model.kind {
            PlanKind::Narrow => (MAX_NARROW_LANES, 1, NARROW_CHUNK),
            PlanKind::Wide => (MAX_WIDE_LANES, len.div_ceil(WIDE_LANE_LEN), WIDE_CHUNK),
        };
        let chunk = layout.chunk.unwrap_or(default_chunk) as usize;
        let refuse = |reason: String| Err(Error::InvalidOption(reason));
        if !(1..=MAX_BLOCK_LEN).contains(&len) {
            return refuse("the block size must be from 1 byte to 1 GiB".into());
        }
        if layout.lanes.is_some_and(|lanes| !(1..=most_lanes).contains(&lanes)) {
            return refuse(format!("this plan takes from 1 to {most_lanes} lanes"));
        }
        if !(1..=MAX_BLOCK_LEN).contains(&chunk) {
            return refuse("the chunk must be from 1 byte to 1 GiB".into());
        }
        let remembered = match layout.overlap {
            Overlap::All => len,
            Overlap::Bytes(bytes) if u64::from(bytes) > chunk as u64 * MAX_OVERLAP_PER_CHUNK => {
                return refuse(format!(
                    "the overlap must be at most {MAX_OVERLAP_PER_CHUNK} times the chunk"
                ));
            }
            Overlap::Bytes(bytes) => chunk.saturating_add(bytes as usize),
        };

        let lane_len = len.div_ceil(layout.lanes.map_or(default_lanes, |lanes| lanes as usize));
        let lanes = len.div_ceil(lane_len);
        let wide = model.kind == PlanKind::Wide;
        let absorbs = wide && lanes > 1 && !layout.no_absorb;
        let team_bytes = remembered.min(lane_len) * if wide { 1 } else { lanes };
        // A small block can afford a bucket for every nibble of every context. A large one gets a
        // sixteenth of a bucket for each byte of each context, since most contexts recur.
        let lookups = bits_for(len) + bits_for(model.learned.len());
        let learned_bits = (lookups + 1)
            .min(lookups.max(ROOMY_LEARNED_BITS + 4) - 4)
            .clamp(MIN_TABLE_BITS, MAX_LEARNED_BITS);
        let lane_bits = bits_for(lanes);
        let share = if wide { ALL_LANES_BITS - lane_bits } else { model.table_bits };
        let most_table_bits = model.table_bits.min(share.max(LEAST_LANE_BITS));
        Ok(Plan {
            model,
            len,
            lanes,
            lane_len,
            chunk,
            overlap: layout.overlap,
            absorbs,
            table_bits: (bits_for(team_bytes) + bits_for(model.adaptive.len()) + 1)
                .clamp(MIN_TABLE_BITS + u32::from(model.paired), most_table_bits),
            learned_bits: if absorbs { learned_bits } else { MIN_TABLE_BITS },
            lane_bits,
        })
    }

    /// How many lanes share a table and a mixer.
    pub fn team_size(&self) -> usize {
        match self.model.kind {
            PlanKind::Narrow => self.lanes,
            PlanKind::Wide => 1,
        }
    }

    pub fn teams(&self) -> usize {
        self.lanes / self.team_size()
    }

    /// The part of the block that a lane codes.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Range<usize> {
        lane * self.lane_len..self.len.min((lane + 1) * self.lane_len)
    }

    pub fn waves(&self) -> impl Iterator<Item = Wave> + use<> {
        let plan = *self;
        let wave_at = move |number, start: usize| {
            let ramp = if plan.absorbs { RAMP_START + start / 8 } else { plan.chunk };
            let end = plan.lane_len.min(start + ramp.min(plan.chunk));
            (start < end).then_some(Wave { number, start, end })
        };
        std::iter::successors(wave_at(0, 0), move |wave| wave_at(wave.number + 1, wave.end))
    }

    /// Whether the payload opens with alphabets. Stages predict nibbles, so they rule alphabets out.
    pub fn has_alphabets(&self, primer: &Primer) -> bool {
        self.model.alphabets && primer.stages.is_empty()
    }

    /// Whether all lanes wait for the stages after every byte, as a wide block's do if it has any.
    pub fn in_lockstep(&self, primer: &Primer) -> bool {
        self.model.kind == PlanKind::Wide && !primer.stages.is_empty()
    }

    /// The offsets of a wave that lanes code without waiting for each other.
    pub fn slices(
        &self,
        wave: Wave,
        primer: &Primer,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = if self.in_lockstep(primer) { 1 } else { wave.end - wave.start };
        (wave.start..wave.end).step_by(len).map(move |start| start..start + len)
    }

    /// How many chunks there are, over all lanes.
    pub fn chunks(&self) -> u64 {
        let last = self.lane(self.lanes - 1).len();
        self.waves().map(|wave| (self.lanes - usize::from(wave.start >= last)) as u64).sum()
    }

    /// The bytes that a wave codes, over all lanes.
    pub fn wave_len(&self, wave: Wave) -> usize {
        let last = self.lane(self.lanes - 1).len();
        (self.lanes - 1) * (wave.end - wave.start) + wave.end.min(last) - wave.start.min(last)
    }

    /// The most bytes that any wave codes in one lane.
    pub fn longest_chunk(&self) -> usize {
        let ramp = if self.absorbs { RAMP_START + self.lane_len / 8 } else { self.chunk };
        self.chunk.min(ramp).min(self.lane_len)
    }

    /// One lane in this many teaches the shared weights in a wave.
    pub fn gradient_stride(&self) -> usize {
        self.lanes.div_ceil(GRADIENT_LANES)
    }

    /// Whether a lane's gradients in this wave go to the shared weights.
    pub fn sends_gradients(&self, lane: usize, wave: Wave) -> bool {
        self.absorbs && (lane + wave.number).is_multiple_of(self.gradient_stride())
    }

    /// The table that holds a context input has this power of two of slots, which are buckets or pairs.
    #[inline(always)]
    pub fn bucket_bits(&self, model: &Model, input: usize) -> u32 {
        if input < model.first_learned_input() {
            self.table_bits - u32::from(model.paired)
        } else {
            self.learned_bits
        }
    }

    /// A match model's table has this power of two of entries, unless it is a prior's.
    pub fn match_bits(&self, model: &MatchModel) -> u32 {
        let bytes = match model.home {
            Home::Team => self.lane_len * self.team_size(),
            Home::Block if self.absorbs => self.len.min(ROOMY_MATCH_LEN.max(self.len / 8)),
            Home::Block | Home::Prior(_) => 1,
        };
        bits_for(bytes).clamp(1, model.bits)
    }

    /// The length of each match table that has this home. The others have 0.
    pub fn match_table_lens(&self, home: Home) -> [usize; MAX_MATCHES] {
        std::array::from_fn(|index| {
            let model = self.model.matches.get(index).filter(|model| model.home == home);
            model.map_or(0, |model| 1 << self.match_bits(model))
        })
    }

    /// A place as a match table holds it. Later places are greater, and offset 0 is never used.
    #[inline(always)]
    pub fn pack(&self, place: Place) -> u32 {
        place.offset << self.lane_bits | place.lane
    }

    #[inline(always)]
    pub fn unpack(&self, entry: u32) -> Place {
        Place { lane: entry & ((1 << self.lane_bits) - 1), offset: entry >> self.lane_bits }
    }

    /// The bytes that a CPU coder allocates for this block, beside its input and output.
    pub fn memory(&self) -> u64 {
        const BUCKET: u64 = 32;
        const LANE_STATE: u64 = 1024;
        /// A logged update, in a list that may have grown to twice its need.
        const UPDATE: u64 = 16;
        let model = self.model;
        let match_tables = |home| 4 * self.match_table_lens(home).iter().sum::<usize>() as u64;
        let flag_model = model.flag_share.map_or(0, |_| size_of::<FlagModel>() as u64);
        let own_weights = weights_len(model, model.own_sets) as u64 * BUCKET;
        let team =
            (BUCKET << self.table_bits) + match_tables(Home::Team) + own_weights + flag_model;
        // Each shared weight has an energy and a gradient of twice its size.
        let shared_weights = weights_len(model, model.shared_sets) as u64 * BUCKET * 5;
        let updates_per_byte =
            2 * model.most_steps() * model.learned.len() + 2 * model.matches.len();
        let logged = if self.absorbs { self.lanes as u64 * self.longest_chunk() as u64 } else { 0 };
        let shared = (BUCKET << self.learned_bits) + match_tables(Home::Block) + shared_weights;
        // A block that an encoder splits in two must fit where a whole one did.
        self.teams() as u64 * team
            + self.lanes.max(2) as u64 * LANE_STATE
            + shared
            + u64::from(model.alphabets) * size_of::<Alphabets>() as u64
            + logged * updates_per_byte as u64 * UPDATE
    }
}
